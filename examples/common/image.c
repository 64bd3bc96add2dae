#include "common/image.h"

#include "common/failure.h"
#include "common/file.h"
#include "common/orientation.h"

#include <limits.h>
#include <math.h>
#include <stb_image.h>
#include <stdlib.h>

/* Where the crop lies along one axis of the photograph. */
typedef struct {
    int length;     /* of the photograph, in pixels */
    double step;    /* pixels of the photograph to one resized pixel */
    int64_t margin; /* resized pixels that the crop leaves out at the start */
} axis;

static axis crop_axis(int length, int shorter, const image_preprocessing *preprocessing)
{
    const int64_t resized = (int64_t)length * preprocessing->shorter_side / shorter;
    return (axis){length, (double)length / resized, (resized - preprocessing->crop_side) / 2};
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
static void resample(const axis *along, int index, const uint8_t *line, ptrdiff_t stride,
                     uint8_t *pixel)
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
            sums[colour] += weight * line[i * stride + colour];
    }
    for (int colour = 0; colour < RGB; colour++)
        pixel[colour] = (uint8_t)fmin(fmax(round(sums[colour] / total), 0), 255);
}

static bool prepare(picture upright, const image_preprocessing *preprocessing, float *planes)
{
    const int width = upright.width, height = upright.height;
    const int side = preprocessing->crop_side, shorter = width < height ? width : height;
    const axis across = crop_axis(width, shorter, preprocessing),
               down = crop_axis(height, shorter, preprocessing);
    uint8_t *column = allocate(height, RGB);
    TRY(column);

    for (int x = 0; x < side; x++) {
        for (ptrdiff_t y = 0; y < height; y++)
            resample(&across, x, upright.first + y * upright.down, upright.across,
                     column + y * RGB);
        for (int y = 0; y < side; y++) {
            uint8_t pixel[RGB];
            resample(&down, y, column, RGB, pixel);
            for (int colour = 0; colour < RGB; colour++)
                planes[(colour * side + y) * side + x] =
                    (pixel[colour] / 255.0f - preprocessing->mean[colour]) /
                    preprocessing->deviation[colour];
        }
    }
    free(column);
    return true;
}

bool image_load(const char *path, const image_preprocessing *preprocessing, float *planes)
{
    mapped_file file;
    TRY(file_map(&file, path));
    int width, height, channels;
    const int size = file.size < INT_MAX ? (int)file.size : INT_MAX;
    uint8_t *pixels =
        stbi_load_from_memory((const uint8_t *)file.bytes, size, &width, &height, &channels, RGB);
    bool prepared;
    if (!pixels) {
        prepared = FAIL("cannot decode %s as a JPEG or PNG: %s", path, stbi_failure_reason());
    } else if (width <= 0 || height <= 0) {
        prepared = FAIL("%s has no pixels", path);
    } else {
        const picture stored = {pixels, width, height, RGB, (ptrdiff_t)width * RGB};
        prepared = prepare(turn_upright(stored, (const uint8_t *)file.bytes, file.size),
                           preprocessing, planes);
    }
    file_unmap(&file);
    stbi_image_free(pixels);
    return prepared;
}
