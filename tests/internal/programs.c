/* The nodes that no primitive shows whole, on the CPU and on each GPU; and the rewrites and the
 * printer. */
#include "cpu/implementations.h"
#include "driver/discovery.h"
#include "gpu/implementations.h"
#include "ir/print.h"
#include "ir/rewrites.h"
#include "lower/lowering.h"
#include "plan/planner.h"
#include "support/unit_devices.h"

#include <string.h>

enum { X = 1, Y, RESULT, COUNT = 8 };

typedef struct {
    int32_t at[COUNT];
} vector;

static expression e;

static operand vector_in(int slot)
{
    return (operand){slot, dnnl_s32, 1, .dims = {COUNT}, .strides = {1}};
}

static void begin(void)
{
    expression_begin(&e, 1, &(int64_t){COUNT});
}

static ir_value load(int slot)
{
    return expression_load(&e, vector_in(slot));
}

static context *context_of(void **state)
{
    const device *d = *state;
    context *c;
    assert_ok(d->index == 0 ? open_cpu(&c) : open_gpu(d->index - 1, &c));
    return c;
}

/* Runs the expression as a map. RESULT starts as -1 throughout. */
static void assert_gives(void **state, vector x, vector y, vector expected)
{
    context *c = context_of(state);
    const backend *b = c->device.language == LANGUAGE_NONE ? &cpu_backend : &gpu_backend;
    stage_list l;
    plan p;
    queue q;
    assert_ok(stages_init(&l, RESULT));
    assert_ok(lower_map(&l, &e));
    assert_ok(plan_stages(&l, &(plan_target){b->implementations, &c->device, .context = c}, &p));
    stages_free(&l);
    assert_int_equal(p.scratch_size, 0);
    assert_ok(plan_prepare(&p, c));
    assert_ok(c->driver->create_queue(c, &q));

    vector values[] = {[X] = x, [Y] = y, [RESULT] = {{-1, -1, -1, -1, -1, -1, -1, -1}}};
    buffer buffers[RESULT + 1] = {0};
    for (int slot = X; slot <= RESULT; slot++) {
        assert_ok(c->driver->allocate(c, sizeof(vector), &buffers[slot]));
        assert_ok(c->driver->upload(&q, buffers[slot], 0, &values[slot], sizeof(vector)));
    }
    assert_ok(plan_run(&p, &q, buffers));
    assert_ok(c->driver->download(&q, &values[RESULT], buffers[RESULT], 0, sizeof(vector)));
    for (int slot = X; slot <= RESULT; slot++)
        c->driver->free(c, buffers[slot]);
    c->driver->destroy_queue(&q);
    plan_free(&p);
    release(c);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(values[RESULT].at[i], expected.at[i]);
}

static const vector VALUES = {{10, 16777217, -30, 40, INT32_MAX, 60, INT32_MIN, 80}};
static const vector OFFSETS = {{7, 1, -1, COUNT, 4, 0, INT32_MAX, 6}};

static void a_gather_reads_zero_outside(void **state)
{
    begin();
    expression_store(&e, vector_in(RESULT), expression_gather(&e, vector_in(X), load(Y)));
    assert_gives(state, VALUES, OFFSETS,
                 (vector){{80, 16777217, 0, 0, INT32_MAX, 10, 0, INT32_MIN}});
}

static void a_scatter_writes_nothing_outside(void **state)
{
    begin();
    const ir_value offset = load(Y);
    expression_scatter(&e, vector_in(RESULT), offset, load(X));
    assert_gives(state, VALUES, OFFSETS, (vector){{60, 16777217, -1, -1, INT32_MAX, -1, 80, 10}});
}

static void an_index_may_pass_32_bits(void **state)
{
    begin();
    const ir_value index = expression_index(&e, &(int64_t){(INT64_C(1) << 33) + 1});
    const ir_value modulus = expression_constant(&e, 0x1p33);
    expression_store(&e, vector_in(RESULT), expression_apply(&e, IR_remainder, index, modulus));
    assert_gives(state, VALUES, VALUES, (vector){{0, 1, 2, 3, 4, 5, 6, 7}});
}

static void a_cast_rounds_and_saturates(void **state)
{
    begin();
    expression_store(&e, vector_in(RESULT), expression_cast(&e, load(X), dnnl_s8));
    assert_gives(state, VALUES, VALUES, (vector){{10, 127, -30, 40, 127, 60, -128, 80}});
    begin();
    expression_store(&e, vector_in(RESULT), expression_cast(&e, load(X), dnnl_f8_e5m2));
    assert_gives(state, (vector){{9, 11, 13, 15, -17, 100, 0, 1}}, VALUES,
                 (vector){{8, 12, 12, 16, -16, 96, 0, 1}});
}

static void integer_formulas_never_trap(void **state)
{
    const vector x = {{7, -7, 7, INT32_MIN, 12, -1, 1, 5}}, y = {{2, 2, 0, -1, 10, 70, 30, -3}};
    const struct {
        ir_op op;
        vector expected;
    } cases[] = {
        {IR_quotient, {{3, -3, 0, INT32_MAX, 1, 0, 0, -1}}},
        {IR_remainder, {{1, -1, 7, 0, 2, -1, 1, 2}}},
        {IR_bit_and, {{2, 0, 0, INT32_MIN, 8, 70, 0, 5}}},
        {IR_bit_xor, {{5, -5, 7, INT32_MAX, 6, -71, 31, -8}}},
        {IR_shift_left, {{28, -28, 7, 0, 12288, 0, 1 << 30, 0}}},
        {IR_shift_right, {{1, -2, 7, -1, 0, -1, 0, 0}}},
    };
    for (int i = 0; i < (int)(sizeof cases / sizeof *cases); i++) {
        begin();
        const ir_value left = load(X);
        expression_store(&e, vector_in(RESULT), expression_apply(&e, cases[i].op, left, load(Y)));
        assert_gives(state, x, y, cases[i].expected);
    }
}

static void a_listing_has_no_repeated_or_dead_node(void **state)
{
    (void)state;
    begin();
    const ir_value first = load(X);
    expression_apply(&e, IR_exp, load(Y));
    const ir_value again = load(X);
    expression_store(&e, vector_in(RESULT), expression_apply(&e, IR_mul, first, again));
    context *cpu;
    stage_list l;
    plan p;
    text listing = {0};
    assert_ok(open_cpu(&cpu));
    assert_ok(stages_init(&l, RESULT));
    assert_ok(lower_map(&l, &e));
    plan_target target = {cpu_backend.implementations, &cpu->device, .listing = &listing};
    assert_ok(plan_stages(&l, &target, &p));
    assert_non_null(strstr(listing.chars, "map 8\n"
                                          "  %0:i32 = load @1:s32[0 + 1]\n"
                                          "  %1:i64 = mul %0 %0\n"
                                          "  store @3:s32[0 + 1] %1\n"));
    text_free(&listing);
    plan_free(&p);
    stages_free(&l);
    release(cpu);
}

static int test_device(device *tested, const device *cpu, const void *unused)
{
    (void)unused;
    struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gather_reads_zero_outside),
        cmocka_unit_test(a_scatter_writes_nothing_outside),
        cmocka_unit_test(an_index_may_pass_32_bits),
        cmocka_unit_test(a_cast_rounds_and_saturates),
        cmocka_unit_test(integer_formulas_never_trap),
    };
    const struct CMUnitTest once[] = {cmocka_unit_test(a_listing_has_no_repeated_or_dead_node)};
    return run_tests_on(tested, tests) +
           (tested == cpu ? cmocka_run_group_tests(once, NULL, NULL) : 0);
}

int main(void)
{
    return test_every_device(test_device, NULL);
}
