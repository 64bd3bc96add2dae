/* AMX on an emulation of its instructions: its loop on any processor, and whole products on one
 * with AVX-512 and VNNI. One that has AMX also runs every other test on it. */
#include "cpu/kernels/kernels.h"
#include "describe.h"
#include "support/random.h"

#include <stdatomic.h>
#include <string.h>

enum { SIDE = 16, MOST_DEPTH = 70, PITCH = 5 * SIDE };

typedef union {
    float real;
    int32_t integer;
    uint16_t bf16[2];
    uint8_t u8[4];
    int8_t s8[4];
} tile_word;

static _Thread_local tile_word tiles[8][SIDE][SIDE];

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
    const brgemm_args args = {(const char *)a, (const int64_t[]){0, sizeof *a},
                              .b = (const float *)b, .segments = &(segment){.k_size = depth}};
    multiply_on_tiles(kind, &args, (extent){rows, 2 * SIDE}, 0, (float *)sums);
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

static atomic_int sessions;

static void count_session(void)
{
    sessions++;
}

/* The linker sends the library's calls here. */
// NOLINTBEGIN(bugprone-reserved-identifier)
kernel_set __real_choose_kernels(void), __wrap_choose_kernels(void);
const amx_kernel_set *__wrap_choose_amx_kernels(void);

kernel_set __wrap_choose_kernels(void)
{
    kernel_set set = __real_choose_kernels();
    set.has_bf16 = true;
    return set;
}

const amx_kernel_set *__wrap_choose_amx_kernels(void)
{
    static const amx_kernel_set emulated = {count_session, count_session, multiply_on_tiles};
    return &emulated;
}
// NOLINTEND(bugprone-reserved-identifier)

static void fill(dnnl_memory_t memory, const_dnnl_memory_desc_t desc, rng *r)
{
    dnnl_data_type_t type;
    tile_word *words;
    assert_ok(dnnl_memory_desc_query(desc, dnnl_query_data_type, &type));
    assert_ok(dnnl_memory_get_data_handle(memory, (void **)&words));
    for (size_t i = 0; i < dnnl_memory_desc_get_size(desc) / sizeof *words; i++)
        words[i] = random_word(r, type == dnnl_bf16 ? AMX_BF16 : AMX_S8_S8);
}

/* Runs the first implementation and the last, which is the reference. Consumes `pd`. */
static void compare_with_reference(dnnl_stream_t stream, dnnl_engine_t engine,
                                   dnnl_primitive_desc_t pd)
{
    dnnl_exec_arg_t args[] = {{DNNL_ARG_SRC}, {DNNL_ARG_WEIGHTS}, {DNNL_ARG_DST}};
    const_dnnl_memory_desc_t desc;
    rng r = {2};
    for (int i = 0; i < LENGTH(args); i++) {
        desc = dnnl_primitive_desc_query_md(pd, dnnl_query_exec_arg_md, args[i].arg);
        assert_ok(dnnl_memory_create(&args[i].memory, desc, engine, ALLOCATE));
        fill(args[i].memory, desc, &r);
    }
    const size_t size = dnnl_memory_desc_get_size(desc);
    char *results[] = {test_malloc(size), test_malloc(size)};
    for (int i = 0; i < LENGTH(results); i++) {
        dnnl_primitive_t primitive;
        sessions = 0;
        assert_ok(dnnl_primitive_create(&primitive, pd));
        assert_ok(dnnl_memory_set_data_handle(args[2].memory, results[i]));
        assert_ok(dnnl_primitive_execute(primitive, stream, LENGTH(args), args));
        assert_int_equal(sessions > 0, i == 0);
        dnnl_primitive_destroy(primitive);
        while (dnnl_primitive_desc_next_impl(pd) == dnnl_success)
            continue;
    }
    assert_memory_equal(results[0], results[1], size);
    for (int i = 0; i < LENGTH(args); i++)
        dnnl_memory_destroy(args[i].memory);
    test_free(results[0]);
    test_free(results[1]);
    dnnl_primitive_desc_destroy(pd);
}

static void products_are_exact(void **state)
{
    (void)state;
    if (choose_kernels().lanes != MAX_LANES || !choose_kernels().has_vnni)
        skip();
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_desc_t pd;
    assert_ok(dnnl_engine_create(&engine, dnnl_cpu, 0));
    assert_ok(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
#define CHECK(source, weights, result, k)                                                   \
    assert_ok(dnnl_matmul_primitive_desc_create(&pd, engine, DESC(source, ab, 45, k),       \
                                                DESC(weights, ab, k, 150), NULL,            \
                                                DESC(result, ab, 45, 150), NULL));          \
    compare_with_reference(stream, engine, pd);                                             \
    assert_ok(dnnl_convolution_forward_primitive_desc_create(                               \
        &pd, engine, dnnl_forward_inference, dnnl_convolution_direct,                       \
        DESC(source, nhwc, 2, (k) / 8, 7, 6), DESC(weights, hwio, 72, (k) / 8, 3, 3), NULL, \
        DESC(result, nhwc, 2, 72, 7, 6), ones, none, ones, ones, NULL));                    \
    compare_with_reference(stream, engine, pd)
    const dnnl_dims_t ones = {1, 1}, none = {0};
    CHECK(u8, s8, s32, 160);
    CHECK(s8, s8, f32, 2144);
    CHECK(bf16, bf16, f32, 96);
    CHECK(bf16, bf16, bf16, 1120);
#undef CHECK
    dnnl_stream_destroy(stream);
    dnnl_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tiles_give_every_sum),
                                       cmocka_unit_test(products_are_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
