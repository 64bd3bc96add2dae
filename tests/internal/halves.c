/* Steps that would take too much scratch memory are done in halves, to the same result. */
#include "cpu/reference/plain.h"
#include "driver/discovery.h"
#include "plan/planner.h"
#include "support/random.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST = 1, SECOND, THIRD, TARGET, FLOATS = 4096, GREED = 1 << 18 };

/* As the plain implementations, after asking for a megabyte for each term or head. */
static status plan_greedily(planner *p, const step *s)
{
    const attention_step *a = &s->attention;
    plan_scratch(p, dnnl_f32,
                 GREED * (s->kind == STEP_CONTRACT ? s->contract.k : a->batches * a->heads));
    return (s->kind == STEP_CONTRACT ? plain_contract : plain_attention).plan(p, s);
}

/* Returns the scratch memory that it took. */
static size_t run(const step *s, kernel_language language, float target[FLOATS])
{
    static float inputs[TARGET][FLOATS];
    static device_info device = {.compute_units = 4};
    rng r = {1};
    for (int i = 0; i < TARGET * FLOATS; i++)
        inputs[i / FLOATS][i % FLOATS] = (float)rng_between(&r, -4, 4) / 4;
    memcpy(target, inputs[0], sizeof inputs[0]);

    const implementation greedy = {s->kind, "greedy", plan_greedily};
    const implementation *const only[] = {&greedy, NULL};
    context *cpu;
    queue q;
    stage_list l;
    plan p;
    device.language = language;
    assert_ok(open_cpu(&cpu));
    assert_ok(cpu->driver->create_queue(cpu, &q));
    assert_ok(stages_init(&l, TARGET));
    assert_ok(stages_add(&l, s, true));
    assert_ok(plan_stages(&l, &(plan_target){only, &device}, &p));
    const size_t size = p.scratch_size;
    void *scratch = malloc(size);
    assert_ok(plan_prepare(&p, cpu));
    assert_ok(plan_run(
        &p, &q, (const buffer[]){{scratch}, {inputs[1]}, {inputs[2]}, {inputs[3]}, {target}}));
    free(scratch);
    plan_free(&p);
    stages_free(&l);
    cpu->driver->destroy_queue(&q);
    release(cpu);
    return size;
}

static void check(const step *s)
{
    static float whole[FLOATS], halved[FLOATS];
    assert_true(run(s, LANGUAGE_NONE, whole) > 32 << 20);
    assert_true(run(s, LANGUAGE_CUDA, halved) <= 32 << 20);
    assert_memory_equal(whole, halved, sizeof whole);
}

/* A padded convolution that is added to its transposed destination. */
static void a_sum_is_halved(void **state)
{
    (void)state;
    enum { IMAGES = 2, PIXELS = 7, COLUMNS = 5, K = 44, TAPS = 3 };
    static step s = {STEP_CONTRACT, .epilogue = {3, {IMAGES, PIXELS, COLUMNS}}};
    s.contract = (contract_step){0,
                                 1,
                                 {{PIXELS, TAPS, 1, 1, 1}},
                                 K,
                                 {FIRST, dnnl_f32, 3, {PIXELS * K, K, 1}},
                                 {SECOND, dnnl_f32, 0, {TAPS * COLUMNS, COLUMNS, 1}}};
    ir_program *p = &s.epilogue.program;
    const int out =
        epilogue_add_view(&s.epilogue, &(view){TARGET, dnnl_f32, 0, {COLUMNS * PIXELS, 1, PIXELS}});
    const ir_value before = ir_load(p, out);
    ir_store(p, out, ir_apply(p, IR_sub, ir_input(p, 0), before));
    check(&s);
}

static void attention_is_halved_by_batch_or_by_head(void **state)
{
    (void)state;
    static step s = {STEP_ATTENTION, .epilogue.view_count = ATTENTION_VIEWS};
    static const int shapes[][3] = {{1, 42, 7}, {5, 8, 1}, {3, 12, 6}};
    for (int i = 0; i < LENGTH(shapes); i++) {
        s.attention =
            (attention_step){shapes[i][0], shapes[i][1], shapes[i][2], 3, 5, 4, 6, 5, 0, 1};
        for (attention_view v = ATTENTION_QUERIES; v <= ATTENTION_RESULT; v++) {
            int64_t dims[ATTENTION_RANK];
            attention_dims(&s.attention, v, dims);
            s.epilogue.views[v] = (view){FIRST + (int)v, dnnl_f32};
            view_lay_out(&s.epilogue.views[v], dims, ATTENTION_RANK);
        }
        check(&s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sum_is_halved),
        cmocka_unit_test(attention_is_halved_by_batch_or_by_head),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
