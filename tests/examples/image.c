#include "common/image.h"
#include "common/file.h"
#include "harness.h"

#include <math.h>
#include <stb_image_write.h>
#include <stdio.h>

#define PATH "scratch.png"

enum { SIDE = 4 };

/* With this mean and deviation, a value is its pixel's byte less 51. */
static const image_recipe recipe = {
    6, SIDE, {0.2f, 0.2f, 0.2f}, {1 / 255.0f, 1 / 255.0f, 1 / 255.0f}};

static void round_trip(int width, int height, int channels, const uint8_t *pixels,
                       float planes[3][SIDE][SIDE])
{
    assert_true(stbi_write_png(PATH, width, height, channels, pixels, 0));
    assert_done(image_load(PATH, &recipe, &planes[0][0][0]));
    remove(PATH);
}

static void shrinks_a_ramp_and_keeps_its_centre(void **state)
{
    (void)state;
    uint8_t pixels[12][24][3];
    for (int y = 0; y < 12; y++)
        for (int x = 0; x < 24; x++)
            memcpy(pixels[y][x], (uint8_t[]){10 * x, 20 * y, 77}, 3);
    float planes[3][SIDE][SIDE];
    round_trip(24, 12, 3, &pixels[0][0][0], planes);

    /* Halved to 12 x 6, the crop starts at (4, 1). Its edge rows feel the picture's border. */
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 0; x < SIDE; x++) {
            assert_int_equal(lroundf(planes[0][y][x] + 51), 20 * (4 + x) + 5);
            assert_int_equal(lroundf(planes[1][y][x] + 51), 40 * (1 + y) + 10);
            assert_int_equal(lroundf(planes[2][y][x] + 51), 77);
        }
}

static void enlarges_grey_and_transparent_slivers(void **state)
{
    (void)state;
    uint8_t pixels[50 * 4];
    memset(pixels, 200, sizeof pixels);
    for (int channels = 1; channels <= 4; channels++) {
        float planes[3][SIDE][SIDE];
        round_trip(1, 50, channels, pixels, planes);
        for (int colour = 0; colour < 3; colour++)
            assert_int_equal(lroundf(planes[colour][colour][SIDE - 1] + 51), 200);
    }
}

static void names_what_is_no_picture(void **state)
{
    (void)state;
    float planes[3 * SIDE * SIDE];
    assert_refused(image_load("absent.png", &recipe, planes), "cannot open absent.png");
    assert_refused(image_load(".", &recipe, planes), "not a regular file");
    assert_done(file_write(PATH, "words", 5));
    assert_refused(image_load(PATH, &recipe, planes), "cannot decode " PATH);
    remove(PATH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shrinks_a_ramp_and_keeps_its_centre),
        cmocka_unit_test(enlarges_grey_and_transparent_slivers),
        cmocka_unit_test(names_what_is_no_picture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
