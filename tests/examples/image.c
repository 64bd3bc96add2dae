#include "common/image.h"
#include "common/file.h"
#include "harness.h"

#include <math.h>
#include <stb_image_write.h>
#include <stdio.h>

#define PATH "scratch.png"

enum { SIDE = 4 };

/* With this mean and deviation, a value is its pixel's byte less 51. */
static const image_preprocessing preprocessing = {
    6, SIDE, {0.2f, 0.2f, 0.2f}, {1 / 255.0f, 1 / 255.0f, 1 / 255.0f}};

static void round_trip(int width, int height, int channels, const uint8_t *pixels,
                       float planes[3][SIDE][SIDE])
{
    assert_true(stbi_write_png(PATH, width, height, channels, pixels, 0));
    assert_done(image_load(PATH, &preprocessing, &planes[0][0][0]));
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

enum { WIDE = 48, TALL = 32, BLOCK = 16, EXIF_SIZE = 26, ROOM = 1 << 14 };

typedef struct {
    uint8_t bytes[ROOM];
    size_t size;
} encoded;

static void append(void *to, void *bytes, int size)
{
    encoded *file = to;
    assert_true(file->size + size <= ROOM);
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

/* Six grey blocks, all different, as a camera with this orientation stores them. The letters are
 * EXIF's table: the sides of the scene that the first row and the first column show. */
static encoded photograph(int orientation, bool is_png)
{
    static const char *const sides[] = {"", "TL", "TR", "BR", "BL", "LT", "RT", "RB", "LB"};
    const char *shows = sides[orientation];
    const int width = orientation > 4 ? TALL : WIDE, height = WIDE * TALL / width;
    uint8_t pixels[WIDE * TALL];
    for (int at = 0; at < WIDE * TALL; at++) {
        int x = 0, y = 0;
        for (int i = 0; i < 2; i++) {
            const int distance = i ? at % width : at / width;
            if (strchr("TB", shows[i]))
                y = shows[i] == 'T' ? distance : TALL - 1 - distance;
            else
                x = shows[i] == 'L' ? distance : WIDE - 1 - distance;
        }
        pixels[at] = (uint8_t)(20 + 40 * (x / BLOCK + 3 * (y / BLOCK)));
    }
    encoded file = {0};
    assert_true(is_png ? stbi_write_png_to_func(append, &file, width, height, 1, pixels, 0)
                       : stbi_write_jpg_to_func(append, &file, width, height, 1, pixels, 100));
    return file;
}

/* Odd tags are written in one byte order, and even ones in the other. */
static void load_tagged(encoded plain, bool is_png, uint8_t tag, float planes[3][SIDE][SIDE])
{
    uint8_t exif[2][EXIF_SIZE] = {
        {'I', 'I', 42, 0, 8, 0, 0, 0, 1, 0, 0x12, 1, 3, 0, 1, 0, 0, 0, tag},
        {'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1, 1, 0x12, 0, 3, 0, 0, 0, 1, 0, tag}};
    const int head = is_png ? 33 : 20; /* through IHDR, or JFIF's segment */
    encoded file = {0};
    append(&file, plain.bytes, head);
    if (is_png) {
        append(&file, (uint8_t[]){0, 0, 0, EXIF_SIZE, 'e', 'X', 'I', 'f'}, 8);
    } else {
        /* XMP has the same marker, and may come first. */
        append(&file, (uint8_t[]){0xff, 0xe1, 0, 10, 'h', 't', 't', 'p', ':', '/', '/', 0}, 12);
        append(&file, (uint8_t[]){0xff, 0xe1, 0, EXIF_SIZE + 8, 'E', 'x', 'i', 'f', 0, 0}, 10);
    }
    append(&file, exif[tag % 2], EXIF_SIZE);
    if (is_png)
        append(&file, (uint8_t[4]){0}, 4); /* a checksum, which nothing here reads */
    append(&file, plain.bytes + head, (int)plain.size - head);
    assert_done(file_write(PATH, file.bytes, file.size));
    assert_done(image_load(PATH, &preprocessing, &planes[0][0][0]));
    remove(PATH);
}

static void turns_every_orientation_upright(void **state)
{
    (void)state;
    for (int is_png = 0; is_png < 2; is_png++) {
        float upright[3][SIDE][SIDE], found[3][SIDE][SIDE];
        load_tagged(photograph(1, is_png), is_png, 1, upright);
        assert_true(upright[0][0][0] + 30 < upright[0][0][SIDE - 1]);
        assert_true(upright[0][0][0] + 90 < upright[0][SIDE - 1][0]);
        /* 0 and 9 are no orientations. */
        for (int tag = 0; tag <= 9; tag++) {
            load_tagged(photograph(tag % 9 ? tag : 1, is_png), is_png, tag, found);
            for (int at = 0; at < SIDE * SIDE; at++)
                assert_float_equal(found[0][at / SIDE][at % SIDE], upright[0][at / SIDE][at % SIDE],
                                   1.5);
        }
    }
}

static void names_what_is_no_picture(void **state)
{
    (void)state;
    float planes[3 * SIDE * SIDE];
    assert_refused(image_load("absent.png", &preprocessing, planes), "cannot open absent.png");
    assert_refused(image_load(".", &preprocessing, planes), "not a regular file");
    assert_done(file_write(PATH, "words", 5));
    assert_refused(image_load(PATH, &preprocessing, planes), "cannot decode " PATH);
    remove(PATH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shrinks_a_ramp_and_keeps_its_centre),
        cmocka_unit_test(enlarges_grey_and_transparent_slivers),
        cmocka_unit_test(turns_every_orientation_upright),
        cmocka_unit_test(names_what_is_no_picture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
