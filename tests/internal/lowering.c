/* The lowering helpers, on the CPU, in the uses that no primitive's random problems reach. */
#include "lower/lowering.h"
#include "cpu/implementations.h"
#include "plan/planner.h"
#include "support/unit.h"

#include <stdlib.h>

enum { SOURCE = 1, TARGET, CAPACITY = 256 };

/* The source holds 0, 1, 2, ... and the target -1. */
typedef struct {
    stage_list stages;
    float source[CAPACITY], target[CAPACITY];
} bench;

static void begin(bench *b)
{
    assert_ok(stages_init(&b->stages, TARGET));
    for (int i = 0; i < CAPACITY; i++) {
        b->source[i] = (float)i;
        b->target[i] = -1;
    }
}

static void run(bench *b)
{
    static const device_info host;
    plan p;
    assert_ok(plan_stages(&b->stages, &(plan_target){cpu_backend.implementations, &host}, &p));
    stages_free(&b->stages);
    void *scratch = malloc(p.scratch_size + 1);
    const buffer buffers[] = {{scratch}, {b->source}, {b->target}};
    assert_ok(plan_run(&p, NULL, buffers));
    plan_free(&p);
    free(scratch);
}

static tensor matrix(int64_t rows, int64_t columns, dnnl_format_tag_t tag)
{
    tensor t;
    assert_ok(tensor_from_tag(&t, 2, (const int64_t[]){rows, columns}, dnnl_f32, tag));
    return t;
}

static operand matrix_in(int slot, int64_t rows, int64_t columns)
{
    const tensor t = matrix(rows, columns, dnnl_ab);
    return operand_of_tensor(slot, &t);
}

static void parts_may_cut_through_blocks_and_groups(void **state)
{
    (void)state;
    const tensor blocked = matrix(64, 2, dnnl_Ab8a);
    const operand groups = operand_repeat(matrix_in(SOURCE, 22, 1), 0, 3);
    for (int start = 0; start < 10; start++)
        for (int length = 1; length < 55; length++) {
            bench b;
            begin(&b);
            const operand part =
                operand_part(operand_of_tensor(TARGET, &blocked), 0, start, length);
            assert_ok(lower_copy(&b.stages, part, operand_part(groups, 0, 1, length)));
            run(&b);
            for (int row = 0; row < 64; row++) {
                const int group = row < start || row >= start + length ? -1 : (row - start + 1) / 3;
                const float *first = &b.target[tensor_axis_offset(&blocked, 0, row)];
                assert_true(first[0] == group && first[blocked.strides[1]] == group);
            }
        }
}

static void padding_stops_at_the_end_of_a_part(void **state)
{
    (void)state;
    const tensor whole = matrix(13, 1, dnnl_Ab8a);
    for (int64_t start = 0; start <= 8; start += 8) {
        tensor part;
        assert_ok(tensor_part(&part, &whole, (dnnl_dims_t){5, 1}, (dnnl_dims_t){start}));
        bench b;
        begin(&b);
        assert_ok(lower_padding(&b.stages, TARGET, &part));
        run(&b);
        for (int i = 0; i < 17; i++)
            assert_true(b.target[i] == (start == 8 && i >= 13 && i < 16 ? 0 : -1));
    }
}

static void a_row_is_stored_once_however_long(void **state)
{
    (void)state;
    for (int length = 0; length <= 120; length += 60) {
        bench b;
        begin(&b);
        const operand rows = matrix_in(SOURCE, 2, length), totals = matrix_in(TARGET, 2, 1);
        expression e;
        expression_begin(&e, 2, rows.dims);
        const ir_value sum = expression_reduce(&e, IR_add, expression_load(&e, rows));
        expression_store(&e, totals,
                         expression_apply(&e, IR_add, sum, expression_load(&e, totals)));
        assert_ok(lower_reduce(&b.stages, &e, 1 << 1));
        run(&b);
        const int first = length * (length - 1) / 2 - 1;
        assert_true(b.target[0] == first && b.target[1] == first + length * length);
    }
}

static void a_walk_may_skip_and_run_backwards(void **state)
{
    (void)state;
    bench b;
    begin(&b);
    const operand source = matrix_in(SOURCE, 1, 8), target = matrix_in(TARGET, 1, 1);
    arrangement row = {0}, column = {0}, one = {0};
    arrange(&row, 0, 1, 1);
    arrange(&row, 1, 3, 1)->first = 1;
    arrange(&column, 1, 3, -2)->first = 7;
    arrange(&column, 0, 1, 1);
    arrange_whole(&one, target.dims, 0, 2);
    const contract_step dot = {
        .k = 3, .a = operand_view(&source, &row), .b = operand_view(&source, &column)};
    expression e;
    expression_begin(&e, 2, target.dims);
    expression_store(&e, target, expression_input(&e, 0));
    assert_ok(lower_contract(&b.stages, &e, &one, &dot));
    run(&b);
    assert_true(b.target[0] == 1 * 7 + 2 * 5 + 3 * 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_may_cut_through_blocks_and_groups),
        cmocka_unit_test(padding_stops_at_the_end_of_a_part),
        cmocka_unit_test(a_row_is_stored_once_however_long),
        cmocka_unit_test(a_walk_may_skip_and_run_backwards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
