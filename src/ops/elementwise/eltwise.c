/* A function of each element. */
#include "ops/attributes/post_ops.h"
#include "ops/checks.h"
#include "ops/lowering.h"

static status resolve(operation *op)
{
    const operation_settings *s = &op->settings;
    TRY(check_forward(op));
    TRY(eltwise_check(s->algorithm, s->alpha, s->beta));
    TRY(check_layout(op, DNNL_ARG_SRC));
    TRY(check_same_dims(op, DNNL_ARG_DST, DNNL_ARG_SRC));
    choose_like(op, DNNL_ARG_DST, DNNL_ARG_SRC);
    return dnnl_success;
}

static status lower(const operation *op, stage_list *l)
{
    const operation_settings *s = &op->settings;
    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DST);
    const ir_value x = fuse_load(e, op, DNNL_ARG_SRC);
    fuse_store(e, op, expression_eltwise(e, s->algorithm, x, s->alpha, s->beta));
    return lower_map(l, e);
}

const operation_type eltwise_forward = {
    .kind = dnnl_eltwise,
    .name = "eltwise",
    .answers = ANSWERS(prop_kind) | ANSWERS(alg_kind) | ANSWERS(alpha_f32) | ANSWERS(beta_f32),
    .serves = SERVES_POST_OPS,
    .resolve = resolve,
    .lower = lower,
};
