/* The loop over AMX's tiles, on an emulation of its instructions, so that any processor tests it.
 * One that has AMX also runs every other test on it. */
#include "cpu/kernels/kernels.h"
#include "support/random.h"
#include "support/unit.h"

#include <string.h>

enum { SIDE = 16, MOST_DEPTH = 70, PITCH = 5 * SIDE };

typedef union {
    float real;
    int32_t integer;
    uint16_t bf16[2];
    uint8_t u8[4];
    int8_t s8[4];
} tile_word;

static tile_word tiles[8][SIDE][SIDE];

static void load_tile(int tile, const void *from, int64_t pitch)
{
    for (int row = 0; row < SIDE; row++)
        memcpy(tiles[tile][row], (const char *)from + row * pitch, sizeof **tiles);
}

static void store_tile(int tile, void *to, int64_t pitch)
{
    for (int row = 0; row < SIDE; row++)
        memcpy((char *)to + row * pitch, tiles[tile][row], sizeof **tiles);
}

typedef void word_product(tile_word *sum, tile_word a, tile_word b);

static void add_bf16(tile_word *sum, tile_word a, tile_word b)
{
    for (int i = 0; i < 2; i++)
        sum->real +=
            (tile_word){.bf16 = {0, a.bf16[i]}}.real * (tile_word){.bf16 = {0, b.bf16[i]}}.real;
}

static void add_u8_s8(tile_word *sum, tile_word a, tile_word b)
{
    for (int i = 0; i < 4; i++)
        sum->integer += a.u8[i] * b.s8[i];
}

static void add_s8_s8(tile_word *sum, tile_word a, tile_word b)
{
    for (int i = 0; i < 4; i++)
        sum->integer += a.s8[i] * b.s8[i];
}

static void add_products(word_product *add, int sums, int a, int b)
{
    for (int m = 0; m < SIDE; m++)
        for (int k = 0; k < SIDE; k++)
            for (int n = 0; n < SIDE; n++)
                add(&tiles[sums][m][n], tiles[a][m][k], tiles[b][k][n]);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the intrinsics' names
#define _tile_loadd load_tile
#define _tile_stored store_tile
#define _tile_zero(tile) memset(tiles[tile], 0, sizeof *tiles)
#define _tile_dpbf16ps(...) add_products(add_bf16, __VA_ARGS__)
#define _tile_dpbusd(...) add_products(add_u8_s8, __VA_ARGS__)
#define _tile_dpbssd(...) add_products(add_s8_s8, __VA_ARGS__)
// NOLINTEND(bugprone-reserved-identifier)
#define INLINE static inline
#include "cpu/kernels/amx_tiles.h"

static tile_word random_word(rng *r, amx_product kind)
{
    /* Small whole numbers keep the sums of bf16 exact. */
    const tile_word low = {(float)rng_between(r, -9, 9)}, high = {(float)rng_between(r, -9, 9)};
    return kind == AMX_BF16 ? (tile_word){.bf16 = {low.bf16[1], high.bf16[1]}}
                            : (tile_word){.integer = (int32_t)rng_next(r)};
}

static void check_product(rng *r, amx_product kind, int rows, int depth)
{
    static word_product *const add[] = {
        [AMX_BF16] = add_bf16, [AMX_U8_S8] = add_u8_s8, [AMX_S8_S8] = add_s8_s8};
    static tile_word a[AMX_ROWS][PITCH], b[PITCH][WIDEST_PANEL], sums[AMX_ROWS][WIDEST_PANEL];
    memset(a, 0, sizeof a);
    memset(b, 0xff, sizeof b); /* NaN, where nothing may be read */
    for (int k = 0; k < depth; k++)
        for (int i = 0; i < 2 * SIDE; i++) {
            a[i][k] = random_word(r, kind);
            b[k][i] = random_word(r, kind);
        }
    multiply_tiles(kind, rows > SIDE, (const char *)a, sizeof *a, (const float *)b, depth,
                   &(lookahead){0}, (float *)sums);
    for (int m = 0; m < rows; m++)
        for (int n = 0; n < 2 * SIDE; n++) {
            tile_word expected = {0};
            for (int k = 0; k < depth; k++)
                add[kind](&expected, a[m][k], b[k][n]);
            assert_int_equal(sums[m][n].integer, expected.integer);
        }
}

static void tiles_give_every_sum(void **state)
{
    (void)state;
    rng r = {1};
    for (amx_product kind = AMX_BF16; kind <= AMX_S8_S8; kind++)
        for (int depth = 1; depth <= MOST_DEPTH; depth++)
            check_product(&r, kind, depth % 3 ? AMX_ROWS : SIDE, depth);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tiles_give_every_sum)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
