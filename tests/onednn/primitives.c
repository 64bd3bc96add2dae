/* The CPU engine against oneDNN's, through the same calls: statuses, queries and values. The
 * variables that steer it are in support/sweep.h. */
#include "support/mutations.h"
#include "support/unit_sweep.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Values */

/* oneDNN misreads a deconvolution's row-major weights if they have one tap, and its row-major 8-bit
 * source if there is one output channel. It is right with layouts of its own. */
static void avoid_misread_layouts(problem *p)
{
    bool has_one_tap = true;
    for (int axis = 0; axis < p->window.rank; axis++)
        has_one_tap &= p->window.kernel[axis] == 1;
    if (!has_one_tap && problem_result(p)->dims[1] > 1)
        return;
    for (operand *o = p->operands; o < p->operands + p->operand_count; o++)
        if (o->key == DNNL_ARG_SRC || o->key == DNNL_ARG_WEIGHTS) {
            o->layout = (layout){.tag = dnnl_format_tag_any};
            o->layout_is_fixed = true;
        }
}

/* oneDNN's disagree with its own forward pass. tests/primitives/rnn.c holds ours to difference
 * quotients. */
static bool has_wrong_rnn_gradients(const problem *p)
{
    return p->family == &rnn_backward_family &&
           (problem_operand(p, DNNL_ARG_AUGRU_ATTENTION) ||
            (p->rnn.direction == dnnl_unidirectional_left2right &&
             !problem_operand(p, DNNL_ARG_SRC_ITER)));
}

/* oneDNN writes nothing if the slopes vary along the channels and the next axis alone. */
static bool has_unwritten_prelu_gradients(const problem *p)
{
    if (p->family != &prelu_family || p->propagation != dnnl_backward)
        return false;
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    const operand *slopes = problem_operand(p, DNNL_ARG_WEIGHTS);
    return src->rank > 3 && slopes->dims[2] > 1 &&
           operand_elements(slopes) == src->dims[1] * src->dims[2] &&
           slopes->dims[1] == src->dims[1];
}

static int check_against_onednn(const sweep *c, problem *p, findings *found)
{
    /* Without VNNI, oneDNN adds pairs of 8-bit products in 16 bits, with saturation. */
    operand *weights = problem_operand(p, DNNL_ARG_WEIGHTS);
    if (weights && weights->values.high > 63)
        weights->values = (value_range){-63, 63};
    if (p->family == &deconvolution_family)
        avoid_misread_layouts(p);
    /* It leaves the destination of an empty sum untouched. */
    bool empty_sum = false;
    for (const operand *o = p->operands; o < p->operands + p->operand_count; o++)
        empty_sum |= (o == weights || o->key == DNNL_ARG_DIFF_DST ||
                      (o->key == DNNL_ARG_SRC && problem_operand(p, DNNL_ARG_VARIANCE))) &&
                     operand_elements(o) == 0;
    /* Its gradient of RMS normalisation has a term for a mean, which that does not subtract. */
    if (p->family == &layer_norm_backward_family && p->flags & dnnl_rms_norm &&
        !(p->flags & dnnl_use_global_stats))
        return 0;

    if (has_wrong_rnn_gradients(p) || has_unwritten_prelu_gradients(p))
        return 0;

    const problem plain = problem_simplified(p);
    dnnl_primitive_desc_t pd;
    const dnnl_status_t status = problem_describe(&plain, c->reference, &pd);
    if (status == dnnl_success)
        c->reference->lib->primitive_desc_destroy(pd);
    return empty_sum || status == dnnl_unimplemented ? 0 : check_values(c, p, found);
}

/* Queries */

typedef struct {
    const problem *problem;
    const device *device;
    dnnl_primitive_desc_t pd;
    dnnl_status_t status;
} described;

typedef enum { STATUS_ONLY, INTEGER, REAL, SPATIAL, ENGINE } answer_kind;

static label ask(const described *d, dnnl_query_t what, answer_kind kind)
{
    union {
        int integer;
        float real;
        const dnnl_dims_t *dims;
        dnnl_engine_t engine;
    } result = {.dims = NULL};
    const dnnl_status_t status = d->device->lib->primitive_desc_query(d->pd, what, 0, &result);
    label answer;
    if (status != dnnl_success || kind == STATUS_ONLY)
        snprintf(answer.text, sizeof answer.text, "%s", dnnl_status2str(status));
    else if (kind == SPATIAL)
        answer = dims_text(d->problem->window.rank, *result.dims, ',');
    else if (kind == ENGINE)
        snprintf(answer.text, sizeof answer.text, "%s",
                 result.engine == d->device->engine ? "its engine" : "another engine");
    else
        snprintf(answer.text, sizeof answer.text, "%.9g",
                 kind == REAL ? result.real : (double)result.integer);
    return answer;
}

typedef enum { PRESENCE, SHAPE, LAYOUT } detail;

static label ask_for_tensor(const described *d, dnnl_query_t what, int index, detail depth)
{
    const library *lib = d->device->lib;
    const_dnnl_memory_desc_t desc = lib->primitive_desc_query_md(d->pd, what, index);
    if (!desc)
        return (label){"null"};
    int rank = 0;
    lib->memory_desc_query(desc, dnnl_query_ndims_s32, &rank);
    if (rank == 0 || depth == PRESENCE)
        return rank ? (label){"present"} : (label){"the zero descriptor"};

    dnnl_data_type_t type = dnnl_data_type_undef;
    dnnl_format_kind_t format = dnnl_format_kind_undef;
    const dnnl_dims_t *dims = NULL, *strides = NULL;
    int64_t offset = 0;
    assert_ok(lib->memory_desc_query(desc, dnnl_query_data_type, &type));
    assert_ok(lib->memory_desc_query(desc, dnnl_query_dims, &dims));
    assert_ok(lib->memory_desc_query(desc, dnnl_query_format_kind, &format));
    if (depth == SHAPE && format == dnnl_format_kind_opaque) /* oneDNN's packed RNN weights */
        format = dnnl_blocked;
    if (depth == LAYOUT && format == dnnl_blocked) {
        assert_ok(lib->memory_desc_query(desc, dnnl_query_strides, &strides));
        assert_ok(lib->memory_desc_query(desc, dnnl_query_submemory_offset_s64, &offset));
    }
    /* The stride of an axis of length 1 means nothing, and oneDNN may rewrite it. */
    dnnl_dims_t steps;
    for (int axis = 0; strides && axis < rank; axis++)
        steps[axis] = (*dims)[axis] == 1 ? 0 : (*strides)[axis];
    label answer;
    snprintf(answer.text, sizeof answer.text, "%s %.40s %s %.40s +%" PRId64, dnnl_dt2str(type),
             dims_text(rank, *dims, 'x').text, dnnl_fmt_kind2str(format),
             strides ? dims_text(rank, steps, ',').text : "", offset);
    return answer;
}

static void expect_same(const char *query, int index, label ours, label theirs, findings *found)
{
    if (strcmp(ours.text, theirs.text) != 0)
        findings_add(found, "  query %s, index %d, gives %s; oneDNN gives %s\n", query, index,
                     ours.text, theirs.text);
}

#define QUERY(name) #name, dnnl_query_##name

static void compare_parameters(const described *ours, const described *theirs, findings *found)
{
    static const struct {
        const char *name;
        dnnl_query_t what;
        answer_kind kind;
    } queries[] = {
        {QUERY(engine), ENGINE},
        {QUERY(scratchpad_engine), ENGINE},
        {QUERY(reorder_src_engine), ENGINE},
        {QUERY(reorder_dst_engine), ENGINE},
        {QUERY(primitive_kind), INTEGER},
        {QUERY(prop_kind), INTEGER},
        {QUERY(alg_kind), INTEGER},
        {QUERY(num_of_inputs_s32), INTEGER},
        {QUERY(num_of_outputs_s32), INTEGER},
        {QUERY(axis_s32), INTEGER},
        {QUERY(alpha_f32), REAL},
        {QUERY(beta_f32), REAL},
        {QUERY(kernel), SPATIAL},
        {QUERY(strides), SPATIAL},
        {QUERY(dilations), SPATIAL},
        {QUERY(padding_l), SPATIAL},
        {QUERY(padding_r), SPATIAL},
        {QUERY(impl_info_str)},
        {QUERY(memory_consumption_s64)},
        {QUERY(time_estimate_f64)},
        {QUERY(epsilon_f32), REAL},
        {QUERY(k_f32), REAL},
        {QUERY(p_f32), REAL},
        {QUERY(flags), INTEGER},
        {QUERY(group_size_s64), INTEGER},
        {QUERY(local_size_s64), INTEGER},
        {QUERY(factors)},
        {QUERY(undef)},
    };
    for (int i = 0; i < LENGTH(queries); i++)
        expect_same(queries[i].name, 0, ask(ours, queries[i].what, queries[i].kind),
                    ask(theirs, queries[i].what, queries[i].kind), found);
}

static void compare_tensor(const described *ours, const described *theirs, const char *name,
                           dnnl_query_t what, int index, detail depth, findings *found)
{
    expect_same(name, index, ask_for_tensor(ours, what, index, depth),
                ask_for_tensor(theirs, what, index, depth), found);
}

static void compare_tensors(const described *ours, const described *theirs, findings *found)
{
    const problem *p = ours->problem;
    detail depth = LAYOUT;
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].layout.tag == dnnl_format_tag_any)
            depth = SHAPE;
    for (int index = 0; index < 3; index++) {
        compare_tensor(ours, theirs, QUERY(src_md), index, depth, found);
        compare_tensor(ours, theirs, QUERY(weights_md), index, depth, found);
        compare_tensor(ours, theirs, QUERY(dst_md), index, depth, found);
        compare_tensor(ours, theirs, QUERY(diff_src_md), index, depth, found);
        compare_tensor(ours, theirs, QUERY(diff_weights_md), index, depth, found);
        compare_tensor(ours, theirs, QUERY(diff_dst_md), index, depth, found);
    }
    compare_tensor(ours, theirs, QUERY(workspace_md), 0, PRESENCE, found);
    compare_tensor(ours, theirs, QUERY(exec_arg_md), DNNL_ARG_WORKSPACE, PRESENCE, found);
    compare_tensor(ours, theirs, QUERY(exec_arg_md), DNNL_ARG_MEAN, PRESENCE, found);
    if (!p->user_scratchpad)
        compare_tensor(ours, theirs, QUERY(scratchpad_md), 0, PRESENCE, found);
    for (const operand *o = p->operands; o < p->operands + p->operand_count; o++)
        if (!o->layout_is_fixed && !(o->key & DNNL_ARG_ATTR_SCALES))
            compare_tensor(ours, theirs, QUERY(exec_arg_md), o->key, depth, found);
}

static described describe(const problem *p, const device *d)
{
    described result = {p, d};
    result.status = problem_describe(p, d, &result.pd);
    return result;
}

static void discard(const described *d)
{
    if (d->status == dnnl_success)
        d->device->lib->primitive_desc_destroy(d->pd);
}

/* Where oneDNN lacks a layout or a type, the simplified problem still shows its answers. */
static int check_queries(const sweep *c, problem *p, findings *found)
{
    if (!problem_implementations(p, c->reference))
        *p = problem_simplified(p);
    const described theirs = describe(p, c->reference), ours = describe(p, c->tested);
    if (ours.status != dnnl_success || theirs.status == dnnl_invalid_arguments)
        findings_add(found, "  the status is %s (%s); oneDNN's is %s\n",
                     dnnl_status2str(ours.status), anydnn_last_error(),
                     dnnl_status2str(theirs.status));
    else if (theirs.status == dnnl_success) {
        compare_parameters(&ours, &theirs, found);
        compare_tensors(&ours, &theirs, found);
    }
    discard(&ours);
    discard(&theirs);
    return theirs.status == dnnl_success;
}

/* Statuses */

static bool fits(const operand *o, const operand *dst, bool may_broadcast)
{
    for (int axis = 0; axis < dst->rank; axis++)
        if (o->dims[axis] != dst->dims[axis] && !(may_broadcast && o->dims[axis] == 1))
            return false;
    return o->rank == dst->rank;
}

static bool differ(const problem *p, int key, int model)
{
    const operand *o = problem_operand(p, key), *like = problem_operand(p, model);
    return o && like && !fits(o, like, false);
}

static bool has_misshapen_statistics(const problem *p)
{
    const operand *src = problem_operand(p, DNNL_ARG_SRC);
    const operand *variance = problem_operand(p, DNNL_ARG_VARIANCE);
    return src && variance &&
           (p->family == &layer_norm_family || p->family == &layer_norm_backward_family) &&
           (variance->rank != src->rank - 1 ||
            memcmp(variance->dims, src->dims, variance->rank * sizeof *src->dims) != 0);
}

/* oneDNN does not check these shapes, and would run past the end of a tensor. We refuse them. */
static bool has_unchecked_mismatch(const problem *p)
{
    if (has_misshapen_statistics(p))
        return true;
    if (p->family == &softmax_backward_family)
        return differ(p, DNNL_ARG_DIFF_SRC, DNNL_ARG_DST) ||
               differ(p, DNNL_ARG_DIFF_DST, DNNL_ARG_DST);
    const operand *to = problem_operand(p, DNNL_ARG_DIFF_SRC),
                  *from = problem_operand(p, DNNL_ARG_DIFF_DST);
    if (p->family == &pooling_backward_family)
        return to && from && to->rank != from->rank;
    if (p->family == &prelu_family && p->propagation == dnnl_backward)
        return differ(p, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_WEIGHTS);
    const operand *src = problem_operand(p, DNNL_ARG_SRC), *dst = problem_operand(p, DNNL_ARG_DST);
    if (p->rnn.cell == dnnl_vanilla_augru || p->rnn.cell == dnnl_lbr_augru)
        if (!problem_operand(p, DNNL_ARG_AUGRU_ATTENTION))
            return true;
    if (!src || !dst)
        return false;
    if (p->family == &separable_family) {
        const operand *other = problem_operand(p, post_op_key(0, DNNL_ARG_SRC_1));
        operand middle = *src;
        middle.dims[1] = problem_operand(p, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS)->dims[0];
        return other && !fits(other, &middle, true);
    }
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].key > post_op_key(0, 0) && !p->operands[i].layout_is_fixed &&
            !fits(&p->operands[i], dst, true))
            return true;
    return p->family == &softmax_family ? !fits(src, dst, false)
                                        : p->family == &pooling_family && src->rank != dst->rank;
}

static int check_mistakes(const sweep *c, problem *p, findings *found)
{
    *p = problem_simplified(p);
    if (operand_elements(problem_result(p)) == 0)
        return 0;
    const label mistake = mutate(p);
    const described theirs = describe(p, c->reference), ours = describe(p, c->tested);
    const dnnl_status_t expected =
        has_unchecked_mismatch(p) ? dnnl_invalid_arguments : theirs.status;
    if (ours.status != expected && !(expected == dnnl_unimplemented && ours.status == dnnl_success))
        findings_add(found, "  with %s,\n  the status is %s (%s), not %s; oneDNN's is %s\n",
                     mistake.text, dnnl_status2str(ours.status),
                     ours.status ? anydnn_last_error() : "", dnnl_status2str(expected),
                     dnnl_status2str(theirs.status));
    discard(&ours);
    discard(&theirs);
    return 1;
}

int main(void)
{
    settings s;
    device ours, theirs;
    const library *onednn = library_onednn();
    if (!settings_from_environment(&s) || device_open(&ours, library_anydnn(), 0) ||
        (onednn && device_open(&theirs, onednn, 0)))
        return EXIT_FAILURE;

    static const struct {
        const char *subject;
        int (*check)(const sweep *c, problem *p, findings *found);
    } checks[] = {
        {"values", check_against_onednn},
        {"queries", check_queries},
        {"mistakes", check_mistakes},
    };
    int failures = 0;
    for (int t = 0; t < LENGTH(checks); t++) {
        sweep_test sweeps[FAMILY_COUNT];
        struct CMUnitTest tests[FAMILY_COUNT];
        int count = 0;
        for (int i = 0; i < FAMILY_COUNT; i++)
            if (!families[i]->needs_matrix_units && !families[i]->is_addition) {
                const sweep c = {&s,  families[i],    &ours, onednn ? &theirs : NULL,
                                 112, checks[t].check};
                if (sweep_has_cases(&c))
                    tests[count++] = sweep_as_test(&sweeps[i], checks[t].subject, c);
            }
        failures += _cmocka_run_group_tests(checks[t].subject, tests, count, NULL, NULL);
    }
    device_close(&ours);
    if (onednn)
        device_close(&theirs);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
