/* Descriptors of every family with enormous axes. Each is planned or refused, at once. */
#include "safety/engines.h"
#include "support/sweep.h"
#include "support/unit_objects.h"

enum { PROBLEMS_PER_FAMILY = 12 };

/* Axes that must agree have one length, so changing a length everywhere often keeps them so. */
static void stretch(problem *p, rng *r)
{
    const operand *model = &p->operands[rng_between(r, 0, p->operand_count - 1)];
    const int64_t old = model->dims[rng_between(r, 0, model->rank > 0 ? model->rank - 1 : 0)];
    const int64_t length = ((int64_t)1 << ONE_OF(r, 18, 20, 24, 28, 31, 31, 32, 34, 36, 40, 62)) -
                           rng_between(r, 0, 1);
    for (operand *o = p->operands; o < p->operands + p->operand_count; o++) {
        o->layout = (layout){o->layout.tag};
        for (int axis = 0; axis < o->rank; axis++)
            if (o->dims[axis] == old)
                o->dims[axis] = length;
    }
}

static bool is_planned(const problem *p, const device *d)
{
    dnnl_primitive_desc_t pd;
    const dnnl_status_t status = problem_describe(p, d, &pd);
    if (status == dnnl_invalid_arguments || status == dnnl_unimplemented)
        return false;
    assert_ok(status);
    int64_t scratch = -1;
    assert_ok(dnnl_primitive_desc_query(pd, dnnl_query_memory_consumption_s64, 0, &scratch));
    assert_true(scratch >= 0);
    dnnl_primitive_desc_destroy(pd);
    return true;
}

static void enormous_axes_are_planned_or_refused(void **state)
{
    const device *d = device_or_skip(state);
    settings s;
    assert_true(settings_from_environment(&s));
    int planned = 0;
    for (int i = 0; i < FAMILY_COUNT; i++)
        for (int number = 0; number < PROBLEMS_PER_FAMILY * s.scale; number++) {
            if (s.only_family && s.only_family != families[i])
                break;
            problem p = family_problem(families[i], s.seed, number * SIZES_PER_FORM);
            rng r = rng_branch(rng_branch((rng){s.seed}, i), number);
            for (int times = 0; times <= number % 2; times++)
                stretch(&p, &r);
            if (s.verbose)
                sweep_print_case(&p, "Running");
            planned += is_planned(&p, d);
        }
    print_message("%d were planned\n", planned);
    assert_true(planned > 0 || s.only_family);
}

static dnnl_status_t describe_relu(const device *d, int64_t length, int64_t stride)
{
    dnnl_memory_desc_t desc;
    dnnl_primitive_desc_t pd = NULL;
    assert_ok(dnnl_memory_desc_create_with_strides(&desc, 1, (dnnl_dims_t){length}, dnnl_f32,
                                                   (dnnl_dims_t){stride}));
    const dnnl_status_t status = dnnl_eltwise_forward_primitive_desc_create(
        &pd, d->engine, dnnl_forward_inference, dnnl_eltwise_relu, desc, desc, 0, 0, NULL);
    dnnl_primitive_desc_destroy(pd);
    dnnl_memory_desc_destroy(desc);
    return status;
}

static void the_limits_are_exact(void **state)
{
    const int64_t most = INT64_C(1) << 40, furthest = (INT64_C(1) << 48) / sizeof(float) - 1;
    assert_ok(describe_relu(*state, most, 1));
    assert_status(describe_relu(*state, most + 1, 1), dnnl_invalid_arguments);
    assert_error_mentions("1099511627777, is past the limit");
    assert_ok(describe_relu(*state, 2, furthest));
    assert_status(describe_relu(*state, 2, furthest + 1), dnnl_invalid_arguments);
}

static void a_stride_that_is_never_taken_may_be_enormous(void **state)
{
    const device *d = *state;
    uint8_t from[] = {0x21, 0x43}, to[] = {0, 0};
    dnnl_memory_desc_t desc;
    dnnl_memory_t source, destination;
    dnnl_primitive_desc_t pd;
    dnnl_primitive_t reorder;
    assert_ok(dnnl_memory_desc_create_with_strides(&desc, 2, (dnnl_dims_t){1, 4}, dnnl_u4,
                                                   (dnnl_dims_t){INT64_MAX, 1}));
    assert_ok(dnnl_memory_create(&source, desc, d->engine, from));
    assert_ok(dnnl_memory_create(&destination, desc, d->engine, to));
    assert_ok(dnnl_reorder_primitive_desc_create(&pd, desc, d->engine, desc, d->engine, NULL));
    assert_ok(dnnl_primitive_create(&reorder, pd));
    assert_ok(apply(reorder, d->stream, source, destination));
    assert_ok(dnnl_stream_wait(d->stream));
    assert_memory_equal(to, from, sizeof from);
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(pd);
    dnnl_memory_destroy(source);
    dnnl_memory_destroy(destination);
    dnnl_memory_desc_destroy(desc);
}

static dnnl_status_t describe_empty(int64_t stride)
{
    dnnl_memory_desc_t desc = NULL;
    const dnnl_status_t status = dnnl_memory_desc_create_with_strides(
        &desc, 2, (dnnl_dims_t){0, 4}, dnnl_u8, (dnnl_dims_t){1, stride});
    dnnl_memory_desc_destroy(desc);
    return status;
}

static void an_empty_tensors_strides_are_bounded_in_both_directions(void **state)
{
    (void)state;
    assert_ok(describe_empty(-1));
    assert_status(describe_empty(INT64_MAX), dnnl_invalid_arguments);
    assert_status(describe_empty(-INT64_MAX), dnnl_invalid_arguments);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(cpu, the_limits_are_exact),
        ON(cpu, a_stride_that_is_never_taken_may_be_enormous),
        cmocka_unit_test(an_empty_tensors_strides_are_bounded_in_both_directions),
        ON(cpu, enormous_axes_are_planned_or_refused),
        ON(opencl, enormous_axes_are_planned_or_refused),
        ON(mock, enormous_axes_are_planned_or_refused),
    };
    return cmocka_run_group_tests(tests, open_engines, close_engines);
}
