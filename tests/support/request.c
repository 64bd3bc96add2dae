#include "support/request.h"

#include "support/family.h"

/* Null if the problem has no such operand. */
static const_dnnl_memory_desc_t request_desc(const void *owner, int key)
{
    const request *r = owner;
    const operand *o = problem_operand(r->problem, key);
    return o ? r->descs[o - r->problem->operands] : NULL;
}

dnnl_engine_t operand_engine(const operand *o, const device *d)
{
    return o->on_host ? d->host : d->engine;
}

dnnl_status_t operand_describe(const operand *o, const library *lib, dnnl_memory_desc_t *desc)
{
    const layout *l = &o->layout;
    if (l->tag)
        return lib->memory_desc_create_with_tag(desc, o->rank, o->dims, o->type, l->tag);
    const int64_t *strides = NULL;
    dnnl_dims_t parent_dims = {0};
    for (int axis = 0; axis < o->rank; axis++) {
        parent_dims[axis] = l->before[axis] + o->dims[axis] + l->after[axis];
        if (l->strides[axis])
            strides = l->strides;
    }
    if (!operand_is_part(o))
        return lib->memory_desc_create_with_strides(desc, o->rank, o->dims, o->type, strides);

    dnnl_memory_desc_t parent;
    RETURN_UNLESS_OK(
        lib->memory_desc_create_with_strides(&parent, o->rank, parent_dims, o->type, strides));
    const dnnl_status_t status =
        lib->memory_desc_create_submemory(desc, parent, o->dims, l->before);
    lib->memory_desc_destroy(parent);
    return status;
}

static dnnl_status_t append_depthwise(const request *r, dnnl_post_ops_t post_ops, int64_t stride)
{
    const operand *weights =
        problem_operand(r->problem, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS);
    const operand *bias = problem_operand(r->problem, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS);
    const operand *dst = problem_operand(r->problem, DNNL_ARG_DST);
    return r->lib->post_ops_append_dw(
        post_ops, weights->type, bias ? bias->type : dnnl_data_type_undef,
        dst ? dst->type : dnnl_f32, weights->dims[3], stride, weights->dims[3] / 2);
}

static dnnl_status_t append_post_op(const request *r, dnnl_post_ops_t post_ops, int index)
{
    const post_op *entry = &r->problem->post_ops[index];
    const_dnnl_memory_desc_t other = request_desc(r, post_op_key(index, DNNL_ARG_SRC_1));
    const_dnnl_memory_desc_t condition = request_desc(r, post_op_key(index, DNNL_ARG_SRC_2));
    switch (entry->kind) {
    case dnnl_eltwise:
        return r->lib->post_ops_append_eltwise(post_ops, entry->algorithm, entry->alpha,
                                               entry->beta);
    case dnnl_binary:
        return condition
                   ? r->lib->post_ops_append_binary_v2(post_ops, entry->algorithm, other, condition)
                   : r->lib->post_ops_append_binary(post_ops, entry->algorithm, other);
    case dnnl_prelu:
        return r->lib->post_ops_append_prelu(
            post_ops, problem_operand(r->problem, post_op_key(index, DNNL_ARG_WEIGHTS))->mask);
    case dnnl_convolution:
        return append_depthwise(r, post_ops, (int64_t)entry->alpha);
    default:
        return r->lib->post_ops_append_sum(post_ops, entry->alpha, 0, dnnl_data_type_undef);
    }
}

static dnnl_status_t set_post_ops_of(const request *r)
{
    dnnl_post_ops_t post_ops;
    RETURN_UNLESS_OK(r->lib->post_ops_create(&post_ops));
    dnnl_status_t status = dnnl_success;
    for (int i = 0; i < r->problem->post_op_count && status == dnnl_success; i++)
        status = append_post_op(r, post_ops, i);
    if (status == dnnl_success)
        status = r->lib->primitive_attr_set_post_ops(r->attr, post_ops);
    r->lib->post_ops_destroy(post_ops);
    return status;
}

static dnnl_status_t fill_request(request *r)
{
    const problem *p = r->problem;
    RETURN_UNLESS_OK(r->lib->primitive_attr_create(&r->attr));
    for (int i = 0; i < p->operand_count; i++) {
        const operand *o = &p->operands[i];
        RETURN_UNLESS_OK(operand_describe(o, r->lib, &r->descs[i]));
        if (o->key & DNNL_ARG_ATTR_SCALES)
            RETURN_UNLESS_OK(r->lib->primitive_attr_set_scales_mask(
                r->attr, o->key & ~DNNL_ARG_ATTR_SCALES, o->mask));
    }
    RETURN_UNLESS_OK(r->lib->primitive_attr_set_fpmath_mode(r->attr, p->fpmath));
    if (p->user_scratchpad)
        RETURN_UNLESS_OK(
            r->lib->primitive_attr_set_scratchpad_mode(r->attr, dnnl_scratchpad_mode_user));
    return set_post_ops_of(r);
}

static dnnl_data_type_t type_of_either(const problem *p, int key, int other)
{
    const operand *o = problem_operand(p, problem_operand(p, key) ? key : other);
    return o ? o->type : dnnl_f32;
}

static dnnl_engine_t engine_of(const request *r, int key)
{
    const operand *o = problem_operand(r->problem, key);
    return o ? operand_engine(o, r->device) : r->engine;
}

recipe request_recipe(const request *r)
{
    const problem *p = r->problem;
    const sliding_window *w = &p->window;
    return (recipe){
        .kind = p->family->kind,
        .is_backward = problem_is_backward(p) || problem_operand(p, DNNL_ARG_DIFF_WEIGHTS),
        .propagation = p->propagation,
        .engine = r->engine,
        .source_engine = engine_of(r, DNNL_ARG_SRC),
        .destination_engine = engine_of(r, DNNL_ARG_DST),
        .layout = request_desc,
        .owner = r,
        .attributes = r->attr,
        .hint = r->hint,
        .algorithm = p->algorithm,
        .alpha = p->alpha,
        .beta = p->beta,
        .epsilon = p->epsilon,
        .flags = p->flags,
        .axis = p->axis,
        .size = p->size,
        .window = {w->kernel, w->strides, w->dilations, w->pad_before, w->pad_after},
        .scale_type = type_of_either(p, DNNL_ARG_SCALE, DNNL_ARG_SHIFT),
        .diff_scale_type = type_of_either(p, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT),
        .cell = p->rnn.cell,
        .direction = p->rnn.direction,
    };
}

dnnl_status_t request_create(const request *r, dnnl_primitive_desc_t *pd)
{
    const problem *p = r->problem;
    if (p->family->create)
        return p->family->create(r, pd);
    recipe wanted = request_recipe(r);
    /* oneDNN would follow the null pointer. */
    if (wanted.is_backward && wanted.kind == dnnl_pooling && p->algorithm == dnnl_pooling_max &&
        !r->hint)
        return dnnl_invalid_arguments;
    float factors[MAX_OPERANDS];
    for (int i = 0; i < MAX_OPERANDS; i++)
        factors[i] = p->alpha + p->beta * i;
    wanted.factors = factors;
    return library_build(r->lib, &wanted, pd);
}

dnnl_status_t problem_describe(const problem *p, const device *d, dnnl_primitive_desc_t *pd)
{
    request r = {p, d, d->lib, d->engine};
    if (p->family->forward) {
        const problem forward = p->family->forward(p);
        const dnnl_status_t hinted = problem_describe(&forward, d, &r.hint);
        if (hinted == dnnl_out_of_memory)
            return hinted;
        if (hinted != dnnl_success)
            r.hint = NULL;
    }
    dnnl_status_t status = fill_request(&r);
    if (status == dnnl_success)
        status = request_create(&r, pd);
    for (int i = 0; i < p->operand_count; i++)
        if (r.descs[i])
            d->lib->memory_desc_destroy(r.descs[i]);
    if (r.hint)
        d->lib->primitive_desc_destroy(r.hint);
    if (r.attr)
        d->lib->primitive_attr_destroy(r.attr);
    return status;
}

int problem_implementations(const problem *p, const device *d)
{
    dnnl_primitive_desc_t pd;
    if (problem_describe(p, d, &pd) != dnnl_success)
        return 0;
    int count = 1;
    /* oneDNN would look at the hint again, which is gone by now. */
    const bool can_go_on = !p->family->forward || d->lib == library_anydnn();
    while (can_go_on && d->lib->primitive_desc_next_impl(pd) == dnnl_success)
        count++;
    d->lib->primitive_desc_destroy(pd);
    return count;
}
