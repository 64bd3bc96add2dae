/* Hands a problem to the builder. */

#include "builder/builder.h"
#include "problem.h"

#define LINKED(function) .function = dnnl_##function,
static const creators linked = {.attention_forward = anydnn_attention_forward_primitive_desc_create,
                                .attention_backward =
                                    anydnn_attention_backward_primitive_desc_create,
                                CREATOR_FUNCTIONS(LINKED)};

static const_dnnl_memory_desc_t layout_of(const void *p, int argument)
{
    return problem_layout(p, argument);
}

static dnnl_engine_t engine_of(const problem *p, int argument, dnnl_engine_t engine)
{
    const operand *o = problem_operand(p, argument);
    return o ? operand_engine(o, engine) : engine;
}

static recipe forward_recipe(const problem *p, dnnl_engine_t engine)
{
    const window *w = &p->window;
    return (recipe){
        .kind = p->kind->kind,
        .propagation = p->forward,
        .engine = engine,
        .source_engine = engine_of(p, DNNL_ARG_SRC, engine),
        .destination_engine = engine_of(p, DNNL_ARG_DST, engine),
        .layout = layout_of,
        .owner = p,
        .before_depthwise = p->before_depthwise,
        .attributes = p->attributes,
        .algorithm = p->algorithm,
        .alpha = p->alpha,
        .beta = p->beta,
        .epsilon = p->epsilon,
        .flags = p->cell ? 0 : p->flags, /* an RNN's are for its gradients */
        .axis = p->axis,
        .size = p->groups,
        .window = {w->kernel, w->strides, w->dilation, w->padding_before, w->padding_after},
        .factors = p->factors,
        .scale_type = p->scale_type,
        .diff_scale_type = p->scale_type,
        .cell = p->cell,
        .direction = p->direction,
    };
}

dnnl_status_t problem_describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    recipe r = forward_recipe(p, engine);
    if (!p->backward)
        return build_primitive_desc(&linked, &r, out);
    /* A layer's gradients are products of their own, and need no hint. */
    dnnl_primitive_desc_t hint = NULL;
    dnnl_status_t status = p->kind->goes_backward & BACKWARD_WEIGHTS
                               ? dnnl_success
                               : build_primitive_desc(&linked, &r, &hint);
    if (status != dnnl_success)
        return status;
    r.is_backward = true;
    r.propagation = p->backward;
    r.flags = p->flags;
    r.hint = hint;
    status = build_primitive_desc(&linked, &r, out);
    if (hint)
        dnnl_primitive_desc_destroy(hint);
    return status;
}
