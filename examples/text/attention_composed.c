/* Attention as two matmuls and a softmax, which oneDNN runs too. */
#include "common/failure.h"
#include "text/attention.h"

#include <math.h>
#include <stdlib.h>

/* The limits are a mask that is added to the scores. */
bool create_key_limits(transformer *t)
{
    const shape dims = {4, {t->batch, 1, 1, t->length}};
    const_dnnl_memory_desc_t mask = pipeline_describe(t->line, &dims, dnnl_f32, dnnl_abcd);
    t->key_limits = mask ? pipeline_buffer(t->line, mask) : NULL;
    return t->key_limits != NULL;
}

bool set_key_limits(const transformer *t, dnnl_stream_t stream, const float *lengths)
{
    /* Not infinite, so that an empty sentence gives numbers, and within the range of f16. */
    const float hidden = -3e4f;
    float *mask = allocate(t->batch, t->length * sizeof *mask);
    TRY(mask);
    for (int i = 0; i < t->batch * t->length; i++)
        mask[i] = i % t->length < (int)lengths[i / t->length] ? 0 : hidden;
    const bool set = pipeline_write(t->line, stream, t->key_limits, mask);
    free(mask);
    return set;
}

static bool add_matmul(transformer *t, dnnl_memory_t left, dnnl_memory_t right,
                       dnnl_memory_t result, const_dnnl_primitive_attr_t attributes)
{
    const int mask_key = DNNL_ARG_ATTR_MULTIPLE_POST_OP(1) | DNNL_ARG_SRC_1;
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_SRC, left},
                                         {DNNL_ARG_WEIGHTS, right},
                                         {DNNL_ARG_DST, result},
                                         {mask_key, t->key_limits},
                                         {0}};
    return left && right && result &&
           OK(dnnl_matmul_primitive_desc_create(next_desc(t), t->engine, desc_of(left),
                                                desc_of(right), NULL, desc_of(result),
                                                attributes)) &&
           pipeline_append(t->line, t->desc, arguments);
}

/* The scale and the mask are post-ops. */
static bool add_scores(transformer *t, dnnl_memory_t scores, const_dnnl_primitive_attr_t plain)
{
    const model_size *size = &t->model.size;
    const int head_size = size->width / size->heads;
    const shape turned = {4, {t->batch, size->heads, head_size, t->length}};
    dnnl_memory_t queries = in_slot(t, describe_heads(t, size->heads, t->length), PROJECTED);
    dnnl_memory_t keys =
        in_slot(t, pipeline_describe(t->line, &turned, t->type, dnnl_adbc), PROJECTED + KEYS);
    dnnl_primitive_attr_t fused = NULL;
    dnnl_post_ops_t post_ops = NULL;
    const bool added =
        OK(dnnl_post_ops_create(&post_ops)) &&
        OK(dnnl_post_ops_append_eltwise(post_ops, dnnl_eltwise_linear, 1 / sqrtf(head_size), 0)) &&
        OK(dnnl_post_ops_append_binary(post_ops, dnnl_binary_add, desc_of(t->key_limits))) &&
        OK(dnnl_primitive_attr_clone(&fused, plain)) &&
        OK(dnnl_primitive_attr_set_post_ops(fused, post_ops)) &&
        add_matmul(t, queries, keys, scores, fused);
    dnnl_primitive_attr_destroy(fused);
    dnnl_post_ops_destroy(post_ops);
    return added;
}

bool add_self_attention(transformer *t, dnnl_memory_t source, dense projections)
{
    const model_size *size = &t->model.size;
    for (int part = QUERIES; part < PROJECTIONS; part++) {
        dnnl_memory_t projected = transformer_rows(t, size->width, PROJECTED + part);
        TRY(projected && add_dense(t, source, projected, (dense){{projections.names[part]}}));
    }
    const shape square = {4, {t->batch, size->heads, t->length, t->length}};
    dnnl_memory_t scores =
        in_slot(t, pipeline_describe(t->line, &square, t->type, dnnl_abcd), EXPANDED);
    const_dnnl_memory_desc_t heads = describe_heads(t, size->heads, t->length);
    const_dnnl_primitive_attr_t plain = pipeline_attributes(t->line, false, false);
    const dnnl_exec_arg_t in_place[] = {{DNNL_ARG_SRC, scores}, {DNNL_ARG_DST, scores}, {0}};
    return scores && plain && add_scores(t, scores, plain) &&
           OK(dnnl_softmax_forward_primitive_desc_create(
               next_desc(t), t->engine, dnnl_forward_inference, dnnl_softmax_accurate,
               desc_of(scores), desc_of(scores), square.rank - 1, plain)) &&
           pipeline_append(t->line, t->desc, in_place) &&
           add_matmul(t, scores, in_slot(t, heads, PROJECTED + VALUES), in_slot(t, heads, ATTENDED),
                      plain);
}
