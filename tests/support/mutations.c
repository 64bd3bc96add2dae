#include "support/mutations.h"

#include "support/family.h"

/* Each returns false if it does not apply to the problem. `o` is one of the primitive's own
 * tensors, and has lost its layout. */
typedef bool mutation(problem *p, operand *o, rng *r);

static bool lengthen_axis(problem *p, operand *o, rng *r)
{
    (void)p;
    o->dims[rng_between(r, 0, o->rank - 1)] += 2;
    return true;
}

static bool add_axis(problem *p, operand *o, rng *r)
{
    (void)p, (void)r;
    o->dims[o->rank++] = 2;
    return true;
}

static bool drop_axis(problem *p, operand *o, rng *r)
{
    (void)p, (void)r;
    return --o->rank > 0;
}

static bool leave_layout_open(problem *p, operand *o, rng *r)
{
    (void)p, (void)r;
    o->layout.tag = dnnl_format_tag_any;
    return true;
}

static bool pass_null(problem *p, operand *o, rng *r)
{
    (void)r;
    const bool leaves_scales =
        p->family == &concat_family && problem_operand(p, DNNL_ARG_ATTR_SCALES | o->key);
    *o = p->operands[--p->operand_count];
    return !leaves_scales;
}

static bool go_backward(problem *p, operand *o, rng *r)
{
    (void)o;
    const bool applies = p->propagation;
    p->propagation = ONE_OF(r, dnnl_prop_kind_undef, dnnl_backward, dnnl_backward_data);
    return applies;
}

static bool borrow_algorithm(problem *p, operand *o, rng *r)
{
    (void)o;
    const bool applies = p->algorithm;
    p->algorithm = ONE_OF(r, dnnl_alg_kind_undef, dnnl_lrn_across_channels, dnnl_reduction_max);
    return applies;
}

static bool negate_parameters(problem *p, operand *o, rng *r)
{
    (void)o, (void)r;
    p->alpha = -p->alpha;
    p->beta = -p->beta;
    return p->alpha || p->beta;
}

static bool miss_axis(problem *p, operand *o, rng *r)
{
    p->axis = ONE_OF(r, -1, o->rank);
    return family_has_axis(p->family) && p->family != &concat_family; /* oneDNN would crash */
}

static bool change_size(problem *p, operand *o, rng *r)
{
    (void)o;
    const bool applies = p->size;
    p->size = ONE_OF(r, -1, 7, 1000);
    return applies;
}

static bool add_flag(problem *p, operand *o, rng *r)
{
    (void)o;
    p->flags |= ONE_OF(r, dnnl_fuse_norm_relu, dnnl_rms_norm, 0x100);
    return p->epsilon || p->rnn.cell;
}

static bool change_direction(problem *p, operand *o, rng *r)
{
    (void)o;
    p->rnn.direction = rng_between(r, dnnl_unidirectional_left2right, dnnl_bidirectional_sum);
    return p->rnn.cell;
}

static int64_t *any_axis(const problem *p, int64_t *values, rng *r)
{
    return &values[p->window.rank ? rng_between(r, 0, p->window.rank - 1) : 0];
}

static bool stop_stride(problem *p, operand *o, rng *r)
{
    (void)o;
    *any_axis(p, p->window.strides, r) = ONE_OF(r, 0, -1);
    return p->window.rank;
}

static bool negate_dilation(problem *p, operand *o, rng *r)
{
    (void)o;
    *any_axis(p, p->window.dilations, r) = -1;
    return p->window.rank;
}

/* The total, and with it the destination's shape, stays the same. */
static bool shift_padding(problem *p, operand *o, rng *r)
{
    (void)o;
    const int64_t shift = ONE_OF(r, -9, -3, -1, 1, 3, 9);
    p->window.pad_before[0] += shift;
    p->window.pad_after[0] -= shift;
    return p->window.rank;
}

static bool lengthen_post_op_axis(problem *p, operand *o, rng *r)
{
    o = problem_operand(p, post_op_key(0, DNNL_ARG_SRC_1));
    if (!o)
        return false;
    o->layout = (layout){0};
    return lengthen_axis(p, o, r);
}

static bool add_post_op_axis(problem *p, operand *o, rng *r)
{
    o = problem_operand(p, post_op_key(0, DNNL_ARG_SRC_1));
    if (!o)
        return false;
    o->layout = (layout){0};
    return add_axis(p, o, r);
}

static const struct {
    mutation *apply;
    const char *description;
    bool names_operand;
} mutations[] = {
    {lengthen_axis, "a longer axis in ", true},
    {lengthen_axis, "a longer axis in ", true},
    {add_axis, "an extra axis in ", true},
    {drop_axis, "a missing axis in ", true},
    {leave_layout_open, "the layout `any` for ", true},
    {pass_null, "a null descriptor for ", true},
    {go_backward, "no forward propagation kind"},
    {borrow_algorithm, "another primitive's algorithm"},
    {negate_parameters, "alpha and beta negated"},
    {miss_axis, "an axis out of range"},
    {change_size, "another size"},
    {add_flag, "another flag"},
    {change_direction, "another direction"},
    {stop_stride, "a stride below 1"},
    {negate_dilation, "a negative dilation"},
    {shift_padding, "padding moved to the other end"},
    {lengthen_post_op_axis, "a longer axis in a post-op's operand"},
    {add_post_op_axis, "an extra axis in a post-op's operand"},
};

label mutate(problem *p)
{
    rng r = rng_branch((rng){~p->seed}, p->number);
    for (;;) {
        problem changed = *p;
        operand *o = &changed.operands[rng_between(&r, 0, p->operand_count - 1)];
        const int key = o->key;
        const int64_t choice = rng_between(&r, 0, LENGTH(mutations) - 1);
        o->layout = (layout){0};
        if (key >= DNNL_ARG_ATTR_SCALES || !mutations[choice].apply(&changed, o, &r))
            continue;
        *p = changed;
        label description;
        snprintf(description.text, sizeof description.text, "%s%.20s",
                 mutations[choice].description,
                 mutations[choice].names_operand ? argument_name(key).text : "");
        return description;
    }
}
