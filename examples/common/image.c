#include "common/image.h"

#include "common/failure.h"
#include "common/file.h"

#include <limits.h>
#include <math.h>
#include <stb_image.h>
#include <stdlib.h>

enum { RGB = 3 };

/* Where the crop lies along one axis of the photograph. */
typedef struct {
    int length;     /* of the photograph, in pixels */
    double step;    /* pixels of the photograph to one resized pixel */
    int64_t margin; /* resized pixels that the crop leaves out at the start */
} axis;

static axis crop_axis(int length, int shorter, const image_recipe *recipe)
{
    const int64_t resized = (int64_t)length * recipe->shorter_side / shorter;
    return (axis){length, (double)length / resized, (resized - recipe->crop_side) / 2};
}

/* Keys' cubic with a = -0.5. */
static double cubic(double distance)
{
    const double x = fabs(distance);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/* Computes pixel `index` of the crop from a row or a column of pixels. The filter widens
 * when it shrinks the picture, and each pass rounds to bytes, as in Pillow's bicubic resize, on
 * which the models' published accuracy rests. */
static void resample(const axis *along, int index, const uint8_t *line, uint8_t *pixel)
{
    const double centre = (along->margin + index + 0.5) * along->step;
    const double spread = fmax(along->step, 1);
    const int first = (int)fmax(centre - 2 * spread + 0.5, 0);
    const int end = (int)fmin(centre + 2 * spread + 0.5, along->length);

    double sums[RGB] = {0}, total = 0;
    for (int i = first; i < end; i++) {
        const double weight = cubic((i + 0.5 - centre) / spread);
        total += weight;
        for (int colour = 0; colour < RGB; colour++)
            sums[colour] += weight * line[(size_t)i * RGB + colour];
    }
    for (int colour = 0; colour < RGB; colour++)
        pixel[colour] = (uint8_t)fmin(fmax(round(sums[colour] / total), 0), 255);
}

static bool prepare(const uint8_t *pixels, int width, int height, const image_recipe *recipe,
                    float *planes)
{
    const int side = recipe->crop_side, shorter = width < height ? width : height;
    const axis across = crop_axis(width, shorter, recipe),
               down = crop_axis(height, shorter, recipe);
    uint8_t *column = allocate(height, RGB);
    TRY(column);

    for (int x = 0; x < side; x++) {
        for (size_t y = 0; y < (size_t)height; y++)
            resample(&across, x, pixels + y * width * RGB, column + y * RGB);
        for (int y = 0; y < side; y++) {
            uint8_t pixel[RGB];
            resample(&down, y, column, pixel);
            for (int colour = 0; colour < RGB; colour++)
                planes[(colour * side + y) * side + x] =
                    (pixel[colour] / 255.0f - recipe->mean[colour]) / recipe->deviation[colour];
        }
    }
    free(column);
    return true;
}

bool image_load(const char *path, const image_recipe *recipe, float *planes)
{
    mapped_file file;
    TRY(file_map(&file, path));
    int width, height, channels;
    const int size = file.size < INT_MAX ? (int)file.size : INT_MAX;
    uint8_t *pixels =
        stbi_load_from_memory((const uint8_t *)file.bytes, size, &width, &height, &channels, RGB);
    file_unmap(&file);
    if (!pixels)
        return FAIL("cannot decode %s as a JPEG or PNG: %s", path, stbi_failure_reason());

    const bool prepared = width > 0 && height > 0 ? prepare(pixels, width, height, recipe, planes)
                                                  : FAIL("%s has no pixels", path);
    stbi_image_free(pixels);
    return prepared;
}
