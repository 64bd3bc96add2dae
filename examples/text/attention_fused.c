/* Attention as anydnn's one primitive, which reads a stacked projection in place. */
#include "anydnn/anydnn_attention.h"
#include "common/failure.h"
#include "text/attention.h"

#include <math.h>

bool create_key_limits(transformer *t)
{
    const_dnnl_memory_desc_t lengths =
        pipeline_describe(t->line, &(shape){1, {t->batch}}, dnnl_s32, dnnl_a);
    t->key_limits = lengths ? pipeline_buffer(t->line, lengths) : NULL;
    return t->key_limits != NULL;
}

bool set_key_limits(const transformer *t, dnnl_stream_t stream, const float *lengths)
{
    return pipeline_write(t->line, stream, t->key_limits, lengths);
}

dnnl_memory_t projected_heads(transformer *t, int part)
{
    const int heads = t->model.size.heads;
    const shape dims = shape_of_heads(t, heads, t->length);
    const_dnnl_memory_desc_t all = describe_heads(t, PROJECTIONS * heads, t->length);
    return in_slot(t, pipeline_describe_part(t->line, all, &dims, (dnnl_dims_t){0, part * heads}),
                   PROJECTED);
}

bool add_attention(transformer *t, dnnl_memory_t keys, dnnl_memory_t values)
{
    const model_size *size = &t->model.size;
    dnnl_memory_t queries = projected_heads(t, QUERIES);
    dnnl_memory_t result = in_slot(t, describe_heads(t, size->heads, t->length), ATTENDED);
    const_dnnl_primitive_attr_t plain = pipeline_attributes(t->line, false, false);
    const dnnl_exec_arg_t arguments[] = {
        {ANYDNN_ARG_QUERIES, queries}, {ANYDNN_ARG_KEYS, keys},
        {ANYDNN_ARG_VALUES, values},   {ANYDNN_ARG_KEY_LENGTHS, t->key_limits},
        {DNNL_ARG_DST, result},        {0}};
    return queries && keys && values && result && plain &&
           OK(anydnn_attention_forward_primitive_desc_create(
               next_desc(t), t->engine, dnnl_forward_inference, desc_of(queries), desc_of(keys),
               desc_of(values), NULL, desc_of(t->key_limits), desc_of(result),
               sqrtf((float)size->heads / size->width), ANYDNN_ALL_KEYS, ANYDNN_ALL_KEYS, plain)) &&
           pipeline_append(t->line, t->desc, arguments);
}

bool add_self_attention(transformer *t, dnnl_memory_t source, dense projections)
{
    dnnl_memory_t projected = transformer_rows(t, PROJECTIONS * t->model.size.width, PROJECTED);
    return projected && add_dense(t, source, projected, projections) &&
           add_attention(t, projected_heads(t, KEYS), projected_heads(t, VALUES));
}
