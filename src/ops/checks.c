#include "ops/checks.h"

#include "anydnn/anydnn_attention.h"
#include "core/names.h"
#include "ops/lowering.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const named_value roles[] = {
    {DNNL_ARG_SRC, "the source"},
    {DNNL_ARG_SRC_1, "source 1"},
    {DNNL_ARG_SRC_2, "source 2"},
    {DNNL_ARG_DST, "the destination"},
    {DNNL_ARG_WEIGHTS, "the weight tensor"},
    {DNNL_ARG_BIAS, "the bias"},
    {DNNL_ARG_AUGRU_ATTENTION, "the attention"},
    {DNNL_ARG_DST_ITER, "the last state"},
    {DNNL_ARG_DST_ITER_C, "the last cell state"},
    {DNNL_ARG_WEIGHTS_ITER, "the state's weight tensor"},
    {DNNL_ARG_WEIGHTS_PEEPHOLE, "the peephole tensor"},
    {DNNL_ARG_WEIGHTS_PROJECTION, "the projection"},
    {ANYDNN_ARG_MASK, "the mask"},
    {ANYDNN_ARG_KEY_LENGTHS, "the tensor of key lengths"},
    {DNNL_ARG_MEAN, "the mean"},
    {DNNL_ARG_VARIANCE, "the variance"},
    {DNNL_ARG_SCALE, "the scale"},
    {DNNL_ARG_SHIFT, "the shift"},
    {DNNL_ARG_WORKSPACE, "the workspace"},
    {DNNL_ARG_SCRATCHPAD, "the scratchpad"},
    {DNNL_ARG_DIFF_SRC, "the source's gradient"},
    {DNNL_ARG_DIFF_DST, "the destination's gradient"},
    {DNNL_ARG_DIFF_WEIGHTS, "the weights' gradient"},
    {DNNL_ARG_DIFF_BIAS, "the bias's gradient"},
    {DNNL_ARG_ATTR_PRECOMPUTED_REDUCTIONS | DNNL_ARG_SRC, "the source's precomputed reduction"},
    {DNNL_ARG_ATTR_DROPOUT_MASK, "the dropout mask"},
    {DNNL_ARG_ATTR_DROPOUT_PROBABILITY, "the dropout probability"},
    {DNNL_ARG_ATTR_DROPOUT_SEED, "the dropout seed"},
    {DNNL_ARG_ATTR_DROPOUT_OFFSET, "the dropout offset"},
    {DNNL_ARG_ATTR_ROUNDING_SEED, "the rounding seed"},
    {0},
};

role_text role_of(int key)
{
    role_text role;
    const int link = key / DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
    const int kind = key & (DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS);
    const char *name = name_among(roles, key % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE & ~kind, NULL);
    if (key >= DNNL_ARG_MULTIPLE_SRC && key < DNNL_ARG_MULTIPLE_DST)
        snprintf(role.text, sizeof role.text, "source %d", key - DNNL_ARG_MULTIPLE_SRC);
    else if (key >= DNNL_ARG_MULTIPLE_DST && key < DNNL_ARG_ATTR_SCALES)
        snprintf(role.text, sizeof role.text, "destination %d", key - DNNL_ARG_MULTIPLE_DST);
    else if (!name)
        snprintf(role.text, sizeof role.text, "argument %d", key);
    else if (link)
        snprintf(role.text, sizeof role.text, "%s of post-op %d", name, link - 1);
    else
        snprintf(role.text, sizeof role.text, "%s%s",
                 kind == DNNL_ARG_ATTR_SCALES ? "the scale of "
                 : kind                       ? "the zero point of "
                                              : "",
                 name);
    return role;
}

static status check_known(const char *name, float value)
{
    if (is_run_time_value(value))
        return invalid("%s cannot be DNNL_RUNTIME_F32_VAL", name);
    return dnnl_success;
}

static status check_rnn_scales(const char *of, const float *scales, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        TRY(check_known("an RNN's scale", scales[i]));
        if (!isfinite(scales[i]) || scales[i] == 0)
            return invalid("an RNN's %s cannot have the scale %g", of, scales[i]);
    }
    return dnnl_success;
}

static status check_attribute_values(const attributes *attr)
{
    for (int i = 0; i < attr->post_ops.count; i++)
        if (attr->post_ops.entries[i].zero_point == DNNL_RUNTIME_S32_VAL)
            return invalid("a sum post-op's zero point cannot be DNNL_RUNTIME_S32_VAL");
    TRY(check_known("an RNN's shift", attr->rnn.data_shift));
    if (!isfinite(attr->rnn.data_shift))
        return invalid("an RNN's data cannot have the shift %g", attr->rnn.data_shift);
    TRY(check_rnn_scales("data", &attr->rnn.data_scale, 1));
    TRY(check_rnn_scales("weights", attr->rnn.weights.values, attr->rnn.weights.count));
    return check_rnn_scales("projection", attr->rnn.projection.values, attr->rnn.projection.count);
}

status check_values(const operation *op)
{
    const operation_settings *s = &op->settings;
    TRY(check_known("alpha", s->alpha));
    TRY(check_known("beta", s->beta));
    TRY(check_known("epsilon", s->epsilon));
    TRY(check_known("k", s->k));
    TRY(check_known("p", s->p));
    for (int i = 0; i < op->argument_count; i++)
        TRY(check_known("a source's scale", op->arguments[i]->weight));
    return check_attribute_values(&op->attributes);
}

status check_forward(const operation *op)
{
    const dnnl_prop_kind_t kind = op->settings.propagation;
    if (kind != dnnl_forward_training && kind != dnnl_forward_inference)
        return invalid("propagation kind %d (%s) is not forward", (int)kind, prop_kind_name(kind));
    return dnnl_success;
}

status check_algorithm_among(const operation *op, const dnnl_alg_kind_t *choices, int count)
{
    const dnnl_alg_kind_t algorithm = op->settings.algorithm;
    for (int i = 0; i < count; i++)
        if (algorithm == choices[i])
            return dnnl_success;
    return invalid("algorithm %#x (%s) is not one of its own", (unsigned)algorithm,
                   algorithm_name(algorithm));
}

status check_axis(const operation *op, int key)
{
    const tensor *t = operation_tensor(op, key);
    if (t->rank && (op->settings.axis < 0 || op->settings.axis >= t->rank))
        return invalid("%s is %s, and has no axis %d", role_of(key).text, tensor_shape(t).text,
                       op->settings.axis);
    return dnnl_success;
}

status check_layout(const operation *op, int key)
{
    if (operation_tensor(op, key)->format == dnnl_format_kind_any)
        return invalid("%s needs a layout, and cannot be `any`", role_of(key).text);
    return dnnl_success;
}

status check_rank(const operation *op, int key, int lowest, int highest)
{
    const tensor *t = operation_tensor(op, key);
    if (t->rank == 0 || (t->rank >= lowest && t->rank <= highest))
        return dnnl_success;
    return invalid("%s is %s, and needs %s%d axes", role_of(key).text, tensor_shape(t).text,
                   lowest == highest  ? ""
                   : t->rank < lowest ? "at least "
                                      : "at most ",
                   t->rank < lowest ? lowest : highest);
}

status check_dims(const operation *op, int key, int rank, const int64_t *dims)
{
    const tensor *t = operation_tensor(op, key);
    tensor expected = {.rank = rank};
    memcpy(expected.dims, dims, rank * sizeof *dims);
    if (t->rank && !tensor_same_dims(t, &expected))
        return invalid("%s is %s, and should be %s", role_of(key).text, tensor_shape(t).text,
                       tensor_shape(&expected).text);
    return dnnl_success;
}

status check_same_dims(const operation *op, int key, int model)
{
    const tensor *t = operation_tensor(op, model);
    return check_dims(op, key, t->rank, t->dims);
}

status check_broadcast(const operation *op, int key, int model)
{
    const tensor *t = operation_tensor(op, key), *whole = operation_tensor(op, model);
    bool fits = t->rank == whole->rank;
    for (int axis = 0; axis < t->rank; axis++)
        fits &= t->dims[axis] == whole->dims[axis] || t->dims[axis] == 1 ||
                whole->dims[axis] == DNNL_RUNTIME_DIM_VAL;
    if (t->rank && !fits && t->format != dnnl_format_kind_host_scalar)
        return invalid("%s is %s, and cannot be broadcast to %s, which is %s", role_of(key).text,
                       tensor_shape(t).text, role_of(model).text, tensor_shape(whole).text);
    return dnnl_success;
}

/* Null unless the argument is `any`. */
static tensor *undecided(operation *op, int key)
{
    argument *a = operation_argument(op, key);
    return a && a->tensor.format == dnnl_format_kind_any ? &a->tensor : NULL;
}

void choose_order(operation *op, int key, const int *order)
{
    tensor *t = undecided(op, key);
    if (t)
        tensor_lay_out(t, order);
}

void choose_innermost(operation *op, int key, int axis)
{
    const int rank = operation_tensor(op, key)->rank;
    int order[DNNL_MAX_NDIMS];
    for (int i = 0; i < rank; i++)
        order[i] = i < axis ? i : i < rank - 1 ? i + 1 : axis;
    choose_order(op, key, order);
}

void choose_row_major(operation *op, int key)
{
    choose_innermost(op, key, DNNL_MAX_NDIMS);
}

void choose_like(operation *op, int key, int model)
{
    tensor *t = undecided(op, key);
    if (!t)
        return;
    const operand like = operand_of(op, model);
    bool pads_broadcast = false;
    for (int i = 0; i < like.block_count; i++)
        pads_broadcast |= t->dims[like.blocks[i].axis] < like.dims[like.blocks[i].axis];
    if (pads_broadcast) {
        int order[MAX_OPERAND_RANK];
        operand_order(&like, order);
        tensor_lay_out(t, order);
    } else {
        tensor_lay_out_like(t, operation_tensor(op, model));
    }
}

status resolve_twin(operation *op, int key, int model)
{
    TRY(check_same_dims(op, key, model));
    choose_like(op, key, model);
    return dnnl_success;
}

status resolve_gradients_like_source(operation *op)
{
    if (!undecided(op, DNNL_ARG_DIFF_DST))
        TRY(resolve_twin(op, DNNL_ARG_SRC, DNNL_ARG_DIFF_DST));
    choose_innermost(op, DNNL_ARG_SRC, 1);
    TRY(resolve_twin(op, DNNL_ARG_DIFF_DST, DNNL_ARG_SRC));
    return resolve_twin(op, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST);
}
