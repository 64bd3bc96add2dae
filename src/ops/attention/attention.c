#include "ops/attention/attention.h"

#include "anydnn/anydnn_attention.h"
#include "core/integers.h"
#include "ops/checks.h"
#include "ops/lowering.h"

#include <math.h>

static attention_step shape_of(const operation *op)
{
    const int64_t *queries = operation_tensor(op, ANYDNN_ARG_QUERIES)->dims;
    const int64_t *keys = operation_tensor(op, ANYDNN_ARG_KEYS)->dims;
    const attention_parameters *given = op->details;
    const int64_t before = given->keys_before, after = given->keys_after;
    return (attention_step){
        .batches = queries[0],
        .heads = queries[1],
        .key_heads = keys[1],
        .queries = queries[2],
        .keys = keys[2],
        .key_size = queries[3],
        .value_size = operation_tensor(op, ANYDNN_ARG_VALUES)->dims[3],
        .before = before == ANYDNN_ALL_KEYS ? keys[2] : min64(before, keys[2]),
        .after = after == ANYDNN_ALL_KEYS ? queries[2] : min64(after, queries[2]),
        .scale = (float)given->scale,
        .is_backward = op->settings.propagation == dnnl_backward_data,
    };
}

static status check_parameters(const attention_parameters *s)
{
    if (!(s->scale > 0) || isinf(s->scale))
        return invalid("the scale %g is not positive and finite", s->scale);
    if (min64(s->keys_before, s->keys_after) < ANYDNN_ALL_KEYS)
        return invalid("a query cannot see %" PRId64 " keys before it and %" PRId64 " after",
                       s->keys_before, s->keys_after);
    return dnnl_success;
}

static status check_shape(const attention_step *a)
{
    if (a->key_heads ? a->heads % a->key_heads : a->heads)
        return invalid("%" PRId64 " heads cannot share %" PRId64 " key heads evenly", a->heads,
                       a->key_heads);
    if (min64(a->key_size, a->value_size) < 1 || max64(a->key_size, a->value_size) > MAX_HEAD_SIZE)
        return decline("the head sizes %" PRId64 " and %" PRId64 " are not from 1 to %d",
                       a->key_size, a->value_size, MAX_HEAD_SIZE);
    const int64_t longest = capped_product(max64(a->queries, a->keys), max64(a->heads, 1));
    if (longest > MAX_SEQUENCE_LENGTH)
        return decline("a sequence's heads have %" PRId64 " positions, and the limit is %d",
                       longest, MAX_SEQUENCE_LENGTH);
    return dnnl_success;
}

static status check_float(const operation *op, int key)
{
    const tensor *t = operation_tensor(op, key);
    if (t->rank && t->type != dnnl_f32 && t->type != dnnl_f16 && t->type != dnnl_bf16)
        return decline("%s is %s, not f32, f16 or bf16", role_of(key).text, dtype_name(t->type));
    return dnnl_success;
}

/* A tensor of the queries' type. If it is `any`, its axes get the order of the model's. */
static status resolve_heads(operation *op, int key, attention_view role, int model)
{
    const attention_step a = shape_of(op);
    const dtype type = operation_tensor(op, key)->type;
    const dtype expected = operation_tensor(op, ANYDNN_ARG_QUERIES)->type;
    int64_t dims[ATTENTION_RANK];
    attention_dims(&a, role, dims);
    TRY(check_dims(op, key, ATTENTION_RANK, dims));
    if (type != expected)
        return decline("%s is %s, but the queries are %s", role_of(key).text, dtype_name(type),
                       dtype_name(expected));
    const int64_t *strides = operation_tensor(op, model)->strides;
    choose_order(op, key, strides[1] < strides[2] ? (int[]){0, 2, 1, 3} : (int[]){0, 1, 2, 3});
    return dnnl_success;
}

static status resolve_masks(operation *op, const attention_step *a)
{
    const tensor *mask = operation_tensor(op, ANYDNN_ARG_MASK);
    const tensor *lengths = operation_tensor(op, ANYDNN_ARG_KEY_LENGTHS);
    int64_t dims[ATTENTION_RANK];
    attention_dims(a, ATTENTION_MASK, dims);
    for (int axis = 0; axis < ATTENTION_RANK; axis++)
        dims[axis] = mask->dims[axis] == 1 ? 1 : dims[axis];
    TRY(check_dims(op, ANYDNN_ARG_MASK, ATTENTION_RANK, dims));
    TRY(check_float(op, ANYDNN_ARG_MASK));
    TRY(check_dims(op, ANYDNN_ARG_KEY_LENGTHS, 1, &a->batches));
    if (lengths->rank && lengths->type != dnnl_s32)
        return invalid("the key lengths are %s, not s32", dtype_name(lengths->type));
    choose_row_major(op, ANYDNN_ARG_MASK);
    choose_row_major(op, ANYDNN_ARG_KEY_LENGTHS);
    return dnnl_success;
}

static status resolve(operation *op)
{
    TRY(check_forward(op));
    TRY(check_parameters(op->details));
    for (int key = ANYDNN_ARG_QUERIES; key <= ANYDNN_ARG_VALUES; key++)
        TRY(check_rank(op, key, ATTENTION_RANK, ATTENTION_RANK));
    const attention_step a = shape_of(op);
    TRY(check_shape(&a));
    TRY(check_float(op, ANYDNN_ARG_QUERIES));
    choose_row_major(op, ANYDNN_ARG_QUERIES);
    TRY(resolve_heads(op, ANYDNN_ARG_KEYS, ATTENTION_KEYS, ANYDNN_ARG_QUERIES));
    TRY(resolve_heads(op, ANYDNN_ARG_VALUES, ATTENTION_VALUES, ANYDNN_ARG_KEYS));
    TRY(resolve_heads(op, DNNL_ARG_DST, ATTENTION_RESULT, ANYDNN_ARG_QUERIES));
    TRY(resolve_masks(op, &a));
    if (op->settings.propagation == dnnl_forward_inference)
        return dnnl_success;
    tensor workspace;
    int64_t dims[ATTENTION_RANK];
    attention_dims(&a, ATTENTION_WORKSPACE, dims);
    TRY(tensor_from_strides(&workspace, ATTENTION_RANK, dims, dnnl_f32, NULL));
    return operation_add(op, DNNL_ARG_WORKSPACE, ARGUMENT_OUTPUT, &workspace);
}

static status resolve_backward(operation *op)
{
    TRY(resolve_heads(op, DNNL_ARG_DIFF_DST, ATTENTION_RESULT, DNNL_ARG_DST));
    for (int i = 0; i < 3; i++)
        TRY(resolve_heads(op, DNNL_ARG_DIFF_SRC_0 + i, ATTENTION_QUERIES + i, DNNL_ARG_SRC_0 + i));
    return dnnl_success;
}

/* Gives the step the arguments that `keys` names for its views, and plans it. */
static status lower_attention(const operation *op, stage_list *l, step *s,
                              const int keys[ATTENTION_VIEWS])
{
    const bool is_empty = !s->attention.keys || !s->attention.queries || !s->attention.heads;
    typedef staged_output staged_views[ATTENTION_VIEWS];
    NEW(staged_views, staged);
    bool is_output[ATTENTION_VIEWS] = {0};
    s->epilogue.view_count = ATTENTION_VIEWS;
    for (int i = 0; i < ATTENTION_VIEWS; i++) {
        const argument *a = operation_argument(op, keys[i]);
        if (!a)
            continue;
        is_output[i] = a->flags & ARGUMENT_OUTPUT;
        TRY(stage_output(l, operand_of(op, keys[i]), !is_output[i], &(*staged)[i]));
        s->epilogue.views[i] = operand_as_view((*staged)[i].plain);
        if (is_empty && is_output[i])
            TRY(lower_fill(l, (*staged)[i].plain, i == ATTENTION_WORKSPACE ? INFINITY : 0));
    }
    if (!is_empty)
        TRY(stages_add(l, s, true));
    for (int i = 0; i < ATTENTION_VIEWS; i++)
        if (is_output[i])
            TRY(unstage_output(l, &(*staged)[i]));
    return dnnl_success;
}

#define FORWARD_ARGUMENTS                                                         \
    [ATTENTION_QUERIES] = ANYDNN_ARG_QUERIES, [ATTENTION_KEYS] = ANYDNN_ARG_KEYS, \
    [ATTENTION_VALUES] = ANYDNN_ARG_VALUES, [ATTENTION_MASK] = ANYDNN_ARG_MASK,   \
    [ATTENTION_LENGTHS] = ANYDNN_ARG_KEY_LENGTHS, [ATTENTION_WORKSPACE] = DNNL_ARG_WORKSPACE

static status lower(const operation *op, stage_list *l)
{
    static const int keys[ATTENTION_VIEWS] = {
        FORWARD_ARGUMENTS,
        [ATTENTION_RESULT] = DNNL_ARG_DST,
    };
    NEW(step, s);
    s->kind = STEP_ATTENTION;
    s->attention = shape_of(op);
    return lower_attention(op, l, s, keys);
}

operand attention_statistics(stage_list *l, const attention_step *a)
{
    const int64_t padded[] = {a->batches, a->heads, round_up(a->queries, 2), 2};
    return operand_part(operand_temporary(l, dnnl_f32, ATTENTION_RANK, padded), 2, 0, a->queries);
}

static status lower_backward(const operation *op, stage_list *l)
{
    static const int keys[ATTENTION_VIEWS] = {
        FORWARD_ARGUMENTS,
        [ATTENTION_RESULT] = DNNL_ARG_DIFF_DST,
        [ATTENTION_QUERY_GRADIENT] = DNNL_ARG_DIFF_SRC_0,
        [ATTENTION_KEY_GRADIENT] = DNNL_ARG_DIFF_SRC_1,
        [ATTENTION_VALUE_GRADIENT] = DNNL_ARG_DIFF_SRC_2,
    };
    const attention_step a = shape_of(op);
    const operand statistics = attention_statistics(l, &a);
    TRY(lower_copy(l, operand_part(statistics, 3, 0, 1),
                   operand_part(operand_of(op, DNNL_ARG_WORKSPACE), 3, 0, 1)));

    NEW(expression, e);
    expression_begin_over(e, op, DNNL_ARG_DST);
    e->is_helper = true;
    const ir_value y = expression_load(e, operand_of(op, DNNL_ARG_DST));
    const ir_value dy = expression_load(e, operand_of(op, DNNL_ARG_DIFF_DST));
    expression_store(e, operand_part(statistics, 3, 1, 1),
                     expression_reduce(e, IR_add, expression_apply(e, IR_mul, y, dy)));
    TRY(lower_reduce(l, e, 1 << 3));

    NEW(step, s);
    s->kind = STEP_ATTENTION;
    s->attention = a;
    s->epilogue.views[ATTENTION_STATISTICS] = operand_as_view(statistics);
    return lower_attention(op, l, s, keys);
}

const operation_type attention_forward = {
    .kind = ANYDNN_ATTENTION,
    .name = "attention",
    .answers = ANSWERS(prop_kind),
    .resolve = resolve,
    .lower = lower,
};

const operation_type attention_backward = {
    .kind = ANYDNN_ATTENTION,
    .name = "attention backward",
    .answers = ANSWERS(prop_kind),
    .resolve = resolve_backward,
    .lower = lower_backward,
};
