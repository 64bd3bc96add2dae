/* What the planner makes of stages: shared memory, constants that are made once, and loops. */
#include "plan/planner.h"

#include "cpu/implementations.h"
#include "driver/discovery.h"
#include "lower/lowering.h"
#include "plan/arena.h"
#include "support/random.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

enum { SOURCE = 1, TARGET, LENGTH_OF_ALL = 1024 };

static bool meet(const arena_block *a, const arena_block *b)
{
    return a->first <= b->last && b->first <= a->last;
}

static void live_blocks_never_overlap(void **state)
{
    (void)state;
    enum { BLOCKS = 60, TIMES = 40 };
    for (uint64_t seed = 0; seed < 200; seed++) {
        rng r = {seed};
        arena_block blocks[BLOCKS];
        for (int i = 0; i < BLOCKS; i++) {
            const int first = (int)rng_between(&r, 0, TIMES - 1);
            blocks[i] = (arena_block){rng_between(&r, 0, 5000), first,
                                      first + (int)rng_between(&r, 0, 6), i};
        }
        size_t size;
        assert_ok(pack_arena(blocks, BLOCKS, &size));
        int64_t peak = 0;
        for (const arena_block *a = blocks; a < blocks + BLOCKS; a++) {
            int64_t live = 0;
            assert_int_equal(a->offset % ARENA_ALIGNMENT, 0);
            assert_true(a->offset + a->size <= (int64_t)size);
            for (const arena_block *b = blocks; b < blocks + BLOCKS; b++) {
                live += b->first <= a->first && a->first <= b->last ? b->size : 0;
                assert_false(a != b && meet(a, b) && a->size && b->size &&
                             a->offset < b->offset + b->size && b->offset < a->offset + a->size);
            }
            peak = live > peak ? live : peak;
        }
        assert_true((double)size <= 1.3 * (double)peak);
    }
}

static operand vector_in(int slot)
{
    return (operand){slot, dnnl_f32, 1, .dims = {LENGTH_OF_ALL}, .strides = {1}};
}

static operand new_vector(stage_list *l)
{
    return operand_temporary(l, dnnl_f32, 1, &(int64_t){LENGTH_OF_ALL});
}

static void add(stage_list *l, operand to, operand x, operand y)
{
    static expression e;
    expression_begin(&e, to.rank, to.dims);
    const ir_value left = expression_load(&e, x);
    expression_store(&e, to, expression_apply(&e, IR_add, left, expression_load(&e, y)));
    assert_ok(lower_map(l, &e));
}

/* Plans the stages and runs them twice, from a source of 0, 1, 2... The caller frees the plan. */
static plan run(stage_list *l, float target[LENGTH_OF_ALL])
{
    context *cpu;
    queue q;
    plan p;
    float source[LENGTH_OF_ALL];
    for (int i = 0; i < LENGTH_OF_ALL; i++)
        source[i] = (float)i;
    assert_ok(open_cpu(&cpu));
    assert_ok(cpu->driver->create_queue(cpu, &q));
    assert_ok(plan_stages(l, &(plan_target){cpu_backend.implementations, &cpu->device}, &p));
    stages_free(l);
    assert_ok(plan_prepare(&p, cpu));
    for (int turn = 0; turn < 2; turn++) {
        void *scratch = malloc(p.scratch_size + 1);
        assert_ok(plan_run(&p, &q, (const buffer[]){{scratch}, {source}, {target}}));
        free(scratch);
    }
    cpu->driver->destroy_queue(&q);
    release(cpu);
    return p;
}

static void a_chain_needs_two_buffers(void **state)
{
    (void)state;
    stage_list l;
    assert_ok(stages_init(&l, TARGET));
    new_vector(&l); /* which no stage uses */
    operand last = vector_in(SOURCE);
    for (int i = 0; i < 10; i++) {
        const operand next = i == 9 ? vector_in(TARGET) : new_vector(&l);
        add(&l, next, last, vector_in(SOURCE));
        last = next;
    }
    float target[LENGTH_OF_ALL];
    plan p = run(&l, target);
    assert_int_equal(p.scratch_size, 2 * sizeof target);
    for (int i = 0; i < LENGTH_OF_ALL; i++)
        assert_true(target[i] == 11 * i);
    plan_free(&p);
}

static void stages_of_constants_run_once(void **state)
{
    (void)state;
    float values[LENGTH_OF_ALL], target[LENGTH_OF_ALL];
    for (int i = 0; i < LENGTH_OF_ALL; i++)
        values[i] = (float)(i % 7);
    stage_list l;
    assert_ok(stages_init(&l, TARGET));
    const operand given = operand_constant(&l, values, LENGTH_OF_ALL);
    const operand twice = new_vector(&l), thrice = new_vector(&l), mixed = new_vector(&l);
    add(&l, twice, given, given);
    add(&l, thrice, twice, given);
    add(&l, mixed, thrice, vector_in(SOURCE));
    add(&l, vector_in(TARGET), mixed, thrice);
    plan p = run(&l, target);
    int each_time = 0;
    for (const task *t = p.tasks; t; t = t->next)
        each_time += !t->runs_once;
    assert_int_equal(each_time, 2);
    assert_int_equal(p.constants_size, sizeof values);
    assert_int_equal(p.scratch_size, sizeof values);
    for (int i = 0; i < LENGTH_OF_ALL; i++)
        assert_true(target[i] == i + 6 * values[i]);
    plan_free(&p);
}

/* Running sums of rows. The total outlives the stage that reads it last, since the loop comes
 * round. */
static void a_loop_moves_its_slices(void **state)
{
    (void)state;
    enum { ROWS = 16, COLUMNS = LENGTH_OF_ALL / ROWS };
    const int64_t dims[] = {ROWS, COLUMNS}, row[] = {1, COLUMNS};
    for (int is_reversed = 0; is_reversed < 2; is_reversed++) {
        stage_list l;
        assert_ok(stages_init(&l, TARGET));
        const operand total = operand_temporary(&l, dnnl_f32, 2, row),
                      late = operand_temporary(&l, dnnl_f32, 2, row);
        assert_ok(lower_fill(&l, total, 0));
        stages_begin_loop(&l, ROWS);
        const operand x =
            operand_in_loop(&l, operand_spread(vector_in(SOURCE), 2, dims, 3), 0, is_reversed);
        const operand y =
            operand_in_loop(&l, operand_spread(vector_in(TARGET), 2, dims, 3), 0, is_reversed);
        add(&l, total, total, x);
        assert_ok(lower_copy(&l, y, total));
        assert_ok(lower_copy(&l, late, x));
        add(&l, y, y, late);
        stages_end_loop(&l);
        float target[LENGTH_OF_ALL];
        plan p = run(&l, target);
        for (int i = 0; i < LENGTH_OF_ALL; i++) {
            int expected = i;
            for (int j = i; j >= 0 && j < LENGTH_OF_ALL; j += is_reversed ? COLUMNS : -COLUMNS)
                expected += j;
            assert_true(target[i] == expected);
        }
        plan_free(&p);
    }
}

/* The vector implementation widens f16 into scratch memory. The plain one needs none. */
static void too_much_scratch_takes_the_next_implementation(void **state)
{
    (void)state;
    enum { SIDE = 64, WIDENED = SIDE * SIDE * sizeof(float) };
    static device_info device;
    static expression e;
    const int64_t dims[] = {SIDE, SIDE};
    const view factor = {SOURCE, dnnl_f16, .strides = {SIDE, 1}};
    arrangement axes = {0};
    arrange_whole(&axes, dims, 0, 2);
    for (int lacking = 0; lacking < 2; lacking++) {
        stage_list l;
        plan p;
        device.largest_allocation = WIDENED - lacking;
        assert_ok(stages_init(&l, TARGET));
        expression_begin_storing(&e, operand_spread(vector_in(TARGET), 2, dims, 3));
        assert_ok(lower_contract(&l, &e, &axes, &(contract_step){.k = SIDE, factor, factor}));
        assert_ok(plan_stages(&l, &(plan_target){cpu_backend.implementations, &device}, &p));
        assert_int_equal(p.scratch_size, lacking ? 0 : WIDENED);
        assert_non_null(strstr(p.name, lacking ? "plain_contract" : "vector_contract"));
        plan_free(&p);
        stages_free(&l);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(live_blocks_never_overlap),
        cmocka_unit_test(a_chain_needs_two_buffers),
        cmocka_unit_test(stages_of_constants_run_once),
        cmocka_unit_test(a_loop_moves_its_slices),
        cmocka_unit_test(too_much_scratch_takes_the_next_implementation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
