/* The kinds of input in cases.c, put into the random problems of every family, on every engine. The
 * variables that steer it are in support/sweep.h. */
#include "support/elements.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"
#include "support/unit_sweep.h"

#include <inttypes.h>
#include <math.h>

static rng rng_for(const problem *p)
{
    return rng_branch((rng){~p->seed}, p->number);
}

static int check(const sweep *c, const problem *p, const solution *s, findings *found)
{
    return check_implementations(p, s, c->tested, c->settings->every_implementation, found);
}

static bool is_comparison(dnnl_alg_kind_t algorithm)
{
    return algorithm >= dnnl_binary_ge && algorithm <= dnnl_binary_ne;
}

static bool ignores_nan(const problem *p)
{
    bool ignores = is_comparison(p->algorithm) || (p->algorithm == dnnl_eltwise_pow && !p->beta);
    for (const post_op *entry = p->post_ops; entry < p->post_ops + p->post_op_count; entry++)
        ignores |= is_comparison(entry->algorithm) ||
                   (entry->algorithm == dnnl_eltwise_pow && !entry->beta);
    return ignores;
}

/* A result that is still a number cannot have depended on the NaN. */
static void find_swallowed_nan(const problem *p, const contents *before, const contents *after,
                               findings *found)
{
    for (int o = 0; o < p->operand_count; o++)
        for (int64_t i = 0; after->of[o] && i < operand_elements(&p->operands[o]); i++)
            if (!isnan(after->of[o][i]) && after->of[o][i] != before->of[o][i]) {
                findings_add(found,
                             "  the reference swallows NaN: element %" PRId64 " of %s is %g\n", i,
                             argument_name(p->operands[o].key).text, after->of[o][i]);
                return;
            }
}

/* One element of the data, or of the gradient that comes in, is `value`. */
static int plant(const sweep *c, problem *p, double value, findings *found)
{
    const operand *gradient = problem_operand(p, DNNL_ARG_DIFF_DST);
    const operand *data = gradient ? gradient : &p->operands[0];
    if (element_is_integer(data->type) || element_size(data->type) == 1 || data->is_output ||
        operand_elements(data) == 0)
        return 0;
    rng r = rng_for(p);
    const int64_t last = operand_elements(data) - 1, any = rng_between(&r, 0, last);
    const int64_t place = ONE_OF(&r, 0, last, any, any);

    solution s;
    int checks = 0;
    if (solve(p, c->reference, &s, found) == dnnl_success) {
        contents before = s.outputs;
        s.outputs = (contents){0};
        s.inputs.of[data - p->operands][place] = value;
        if (solve_again(p, c->reference, &s, found) == dnnl_success)
            checks = check(c, p, &s, found);
        if (isnan(value) && !ignores_nan(p))
            find_swallowed_nan(p, &before, &s.outputs, found);
        contents_free(&before);
    }
    if (found->text[0])
        findings_add(found, "  element %" PRId64 " of %s was %g\n", place,
                     argument_name(data->key).text, value);
    solution_free(&s);
    return checks;
}

static int with_nan(const sweep *c, problem *p, findings *found)
{
    return plant(c, p, NAN, found);
}

static int with_infinity(const sweep *c, problem *p, findings *found)
{
    /* Far from 0, this derivative underflows in f32 alone, and infinity times it is then NaN. */
    if (p->algorithm == dnnl_eltwise_gelu_tanh && problem_operand(p, DNNL_ARG_DIFF_DST))
        problem_operand(p, DNNL_ARG_SRC)->values = (value_range){-4, 4};
    return plant(c, p, p->number % 2 ? -INFINITY : INFINITY, found);
}

static bool is_accepted(const problem *p, const device *d)
{
    dnnl_primitive_desc_t pd = NULL;
    const dnnl_status_t status = problem_describe(p, d, &pd);
    dnnl_primitive_desc_destroy(pd);
    return status == dnnl_success;
}

/* Whether the primitive is told of its layout. */
static bool is_described(const problem *p, const operand *o)
{
    const bool may_share_descriptor =
        p->epsilon && (o->rank == 1 || p->flags & dnnl_fuse_norm_add_relu ||
                       o->key == DNNL_ARG_MEAN || o->key == DNNL_ARG_VARIANCE);
    return !o->layout_is_fixed && !(o->key & DNNL_ARG_ATTR_SCALES) && !may_share_descriptor &&
           (p->family != &separable_family || o->key == DNNL_ARG_SRC);
}

static void share_no_memory(problem *p)
{
    for (int i = 0; i < p->operand_count; i++)
        p->operands[i].in_place = false;
}

/* A last post-op adds the destination to itself. */
static int with_aliasing(const sweep *c, problem *p, findings *found)
{
    operand *dst = problem_operand(p, DNNL_ARG_DST);
    if (!dst || !dst->is_output || dst->on_host || problem_has_sum(p) || !is_described(p, dst) ||
        p->post_op_count == MAX_POST_OPS || p->operand_count == MAX_OPERANDS)
        return 0;
    share_no_memory(p);
    if (dst->layout.tag == dnnl_format_tag_any)
        dst->layout = (layout){0};
    operand *alias = add_operand(p, post_op_key(p->post_op_count, DNNL_ARG_SRC_1), dst->type,
                                 dst->rank, dst->dims);
    alias->layout = dst->layout;
    alias->in_place = true;
    p->post_ops[p->post_op_count++] = (post_op){dnnl_binary, dnnl_binary_add};
    return is_accepted(p, c->reference) ? check_values(c, p, found) : 0;
}

/* Gives an operand with a descriptor of its own plain strides, and picks one of its longer axes. */
static operand *pick_axis(problem *p, bool may_be_output, int64_t longest, int *axis)
{
    rng r = rng_for(p);
    share_no_memory(p);
    for (int tries = 0; tries < 32; tries++) {
        operand *o = &p->operands[rng_between(&r, 0, p->operand_count - 1)];
        *axis = (int)rng_between(&r, 0, o->rank - 1);
        if (o->dims[*axis] < 2 || o->dims[*axis] > longest || operand_elements(o) == 0 ||
            o->on_host || !is_described(p, o) || (o->is_output && !may_be_output))
            continue;
        if (o->layout.tag || operand_is_part(o) || !o->layout.strides[0]) {
            o->layout = (layout){0};
            for (int64_t i = o->rank - 1, stride = 1; i >= 0; stride *= o->dims[i--])
                o->layout.strides[i] = stride;
        }
        return o;
    }
    return NULL;
}

static int with_zero_stride(const sweep *c, problem *p, findings *found)
{
    int axis;
    operand *o = pick_axis(p, false, INT64_MAX, &axis);
    /* A backward pass may read what its forward pass writes, and all zeros stand for row-major. */
    if (!o || o->rank == 1 || (p->family->forward && o->key != DNNL_ARG_DIFF_DST))
        return 0;
    o->layout.strides[axis] = 0;
    solution s = {problem_inputs(p), .tolerance = problem_accuracy(p)};
    /* Errors that repeat do not cancel. */
    s.tolerance.absolute *= sqrt(o->dims[axis]);
    s.tolerance.relative *= sqrt(o->dims[axis]);
    double *values = s.inputs.of[o - p->operands];
    int64_t inner = 1;
    for (int i = axis + 1; i < o->rank; i++)
        inner *= o->dims[i];
    for (int64_t i = 0; i < operand_elements(o); i++)
        values[i] = values[i - i / inner % o->dims[axis] * inner];
    const int checks =
        solve_again(p, c->reference, &s, found) == dnnl_success ? check(c, p, &s, found) : 0;
    solution_free(&s);
    return checks;
}

static bool has_room(const device *d, int64_t bytes)
{
    /* AddressSanitizer would write a note on every eight of them. */
    if (has_address_sanitizer())
        return false;
    dnnl_memory_desc_t desc;
    dnnl_memory_t memory = NULL;
    assert_ok(dnnl_memory_desc_create_with_tag(&desc, 1, (dnnl_dims_t){bytes}, dnnl_u8, dnnl_a));
    const dnnl_status_t status = dnnl_memory_create(&memory, desc, d->engine, ALLOCATE);
    dnnl_memory_destroy(memory);
    dnnl_memory_desc_destroy(desc);
    return status == dnnl_success;
}

/* The last index of one axis lies past 2^31 elements. Only the pages that hold elements are used.
 */
static int with_far_elements(const sweep *c, problem *p, findings *found)
{
    int axis;
    operand *o = pick_axis(p, true, 16, &axis);
    if (!o)
        return 0;
    const int64_t stride = (INT64_C(1) << 31) / (o->dims[axis] - 1) / 256 * 256 + 256;
    for (int i = 0; i < o->rank; i++)
        if (i != axis && o->layout.strides[i] * o->dims[i] > stride)
            return 0;
    if (!has_room(c->tested, stride * o->dims[axis] * element_size(o->type)))
        return 0;
    o->layout.strides[axis] = stride;
    o->layout.is_far_apart = true;
    return check_values(c, p, found);
}

static int with_misalignment(const sweep *c, problem *p, findings *found)
{
    for (int i = 0; i < p->operand_count; i++)
        p->operands[i].misaligned = true;
    return check_values(c, p, found);
}

static int at_end_of_page(const sweep *c, problem *p, findings *found)
{
    for (int i = 0; i < p->operand_count; i++)
        p->operands[i].ends_page = true;
    return check_values(c, p, found);
}

static bool has_nan(const problem *p, const contents *outputs)
{
    for (int o = 0; o < p->operand_count; o++)
        for (int64_t i = 0; outputs->of[o] && i < operand_elements(&p->operands[o]); i++)
            if (isnan(outputs->of[o][i]))
                return true;
    return false;
}

/* Axes that must agree have one length, so emptying a length everywhere often keeps them so. */
static int with_empty_axis(const sweep *c, problem *p, findings *found)
{
    rng r = rng_for(p);
    const operand *model = &p->operands[rng_between(&r, 0, p->operand_count - 1)];
    solution s = {.tolerance = problem_accuracy(p)};
    const int64_t length = model->dims[rng_between(&r, 0, model->rank - 1)];
    for (operand *o = p->operands; o < p->operands + p->operand_count; o++) {
        o->layout = (layout){o->layout.tag};
        for (int axis = 0; axis < o->rank; axis++)
            if (o->dims[axis] == length && length > 1)
                o->dims[axis] = 0;
    }
    /* The library works out the statistics of groups, and the result of a depthwise post-op. */
    if (length < 2 || length == p->size || p->family == &separable_family ||
        !is_accepted(p, c->reference))
        return 0;
    s.inputs = problem_inputs(p);
    const int checks =
        solve_again(p, c->reference, &s, found) == dnnl_success ? check(c, p, &s, found) : 0;
    /* Outputs start as NaN. A reduction's mean of nothing and a post-op's root may be NaN too. */
    if (p->algorithm != dnnl_reduction_mean && p->family != &eltwise_family && !p->post_op_count &&
        has_nan(p, &s.outputs))
        findings_add(found, "  the reference leaves a result unwritten\n");
    solution_free(&s);
    return checks;
}

static const struct edge_case {
    const char *name;
    int (*check)(const sweep *c, problem *p, findings *found);
} edge_cases[] = {
    {"NaN", with_nan},
    {"infinity", with_infinity},
    {"a post-op that reads the destination", with_aliasing},
    {"a stride of zero", with_zero_stride},
    {"elements past 2^31", with_far_elements},
    {"pointers aligned to their element", with_misalignment},
    {"an empty axis", with_empty_axis},
    {"tensors that end a page", at_end_of_page}, /* last, since GPUs leave it out */
};

/* A form costs a GPU engine two or three compiles, which is nearly all of its time. */
static double count_forms(const settings *s, int edge_case, int number, const device *d)
{
    const family *f = families[number];
    if (edge_cases[edge_case].check == with_misalignment && !d->handles_are_addresses)
        return 0;
    if (edge_cases[edge_case].check == at_end_of_page)
        return d->engine == d->host && !f->needs_matrix_units ? 12 : 0;
    if (f->needs_matrix_units)
        return d->has_matrix_units ? 1 : 0;
    if (d->engine == d->host)
        return 4;
    if (s->only_family)
        return 1;
    /* Each family gets one edge case, and another with another seed. */
    const bool has_turn = (number + s->seed) % (LENGTH(edge_cases) - 1) == (unsigned)edge_case;
    return !has_turn ? 0 : !d->is_processor ? 1 : is_slow(d) ? 0 : ONE_PROBLEM / 4;
}

typedef struct {
    sweep *first, *end;
} sweep_range;

static void every_family_passes(void **state)
{
    const sweep_range *range = *state;
    int checks = 0, cases = 0, failures = 0;
    for (sweep *c = range->first; c < range->end; c++) {
        sweep_run(c);
        cases += c->cases;
        checks += c->checks;
        failures += c->failures;
    }
    assert_int_equal(failures, 0);
    /* Families that decline nearly everything would make the test pass for nothing. A few problems
     * may all be unsuitable by chance. */
    if (8 * checks <= cases && cases < 100)
        skip();
    assert_true(8 * checks > cases);
}

static int report_crashed_cases(void **state)
{
    const sweep_range *range = *state;
    for (sweep *c = range->first; c < range->end; c++)
        report_crashed_case(&(void *){c});
    return 0;
}

static int test_device(device *tested, const device *cpu, const void *context)
{
    static sweep sweeps[LENGTH(edge_cases) * FAMILY_COUNT];
    const settings *s = context;
    for (int i = 0; i < LENGTH(sweeps); i++) {
        const int h = i / FAMILY_COUNT, f = i % FAMILY_COUNT;
        sweeps[i] =
            (sweep){s, families[f], tested, cpu, count_forms(s, h, f, tested), edge_cases[h].check};
    }
    /* A shard has too few problems of each edge case to judge it by itself. */
    const bool is_whole = s->shard_count == 1;
    const int size = is_whole ? FAMILY_COUNT : LENGTH(sweeps);
    sweep_range ranges[LENGTH(edge_cases)];
    struct CMUnitTest tests[LENGTH(edge_cases)];
    int count = 0;
    for (int first = 0; first < LENGTH(sweeps); first += size) {
        bool has_cases = false;
        for (int i = first; i < first + size; i++)
            has_cases |= sweep_has_cases(&sweeps[i]);
        ranges[count] = (sweep_range){&sweeps[first], &sweeps[first + size]};
        tests[count] = (struct CMUnitTest){
            is_whole ? edge_cases[first / FAMILY_COUNT].name : "every edge case",
            every_family_passes, NULL, report_crashed_cases, &ranges[count]};
        count += has_cases;
    }
    return _cmocka_run_group_tests(tested->name, tests, count, NULL, NULL);
}

int main(void)
{
    settings s;
    if (!settings_from_environment(&s))
        return EXIT_FAILURE;
    return test_every_device(test_device, &s);
}
