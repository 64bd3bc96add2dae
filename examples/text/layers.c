#include "text/layers.h"

#include "common/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char text[128];
} tensor_name;

static tensor_name name_of(const transformer *t, const char *layer, const char *part)
{
    tensor_name name;
    snprintf(name.text, sizeof name.text, "%s%s.%s", t->scope, layer, part);
    return name;
}

dnnl_primitive_desc_t *next_desc(transformer *t)
{
    dnnl_primitive_desc_destroy(t->desc);
    t->desc = NULL;
    return &t->desc;
}

bool transformer_open(transformer *t, const model_family *family, const char *folder, uint64_t seed)
{
    if (t->type != dnnl_f32 && t->type != dnnl_f16 && t->type != dnnl_bf16)
        return FAIL("the data type %d is not f32, f16 or bf16", t->type);
    TRY(checkpoint_open(&t->model, family, folder, seed));
    t->line = pipeline_create(t->engine);
    return t->line != NULL;
}

bool transformer_finish(transformer *t)
{
    checkpoint_close(&t->model);
    return pipeline_finish(t->line);
}

void transformer_close(transformer *t)
{
    dnnl_primitive_desc_destroy(t->desc);
    pipeline_destroy(t->line);
    checkpoint_close(&t->model);
    free(t->words);
    free(t->positions);
}

bool transformer_look_up(const transformer *t, int32_t token, int position, float *row)
{
    const model_size *size = &t->model.size;
    if (token < 0 || token >= size->vocabulary)
        return FAIL("the token %d is not in a vocabulary of %d", token, size->vocabulary);
    const size_t width = size->width;
    for (size_t i = 0; i < width; i++)
        row[i] = t->words[token * width + i] + t->positions[position * width + i];
    return true;
}

dnnl_memory_t in_slot(transformer *t, const_dnnl_memory_desc_t desc, int slot)
{
    return desc ? pipeline_tensor(t->line, desc, slot) : NULL;
}

dnnl_memory_t transformer_rows(transformer *t, int width, int slot)
{
    const shape dims = {2, {(dnnl_dim_t)t->batch * t->length, width}};
    return in_slot(t, pipeline_describe(t->line, &dims, t->type, dnnl_ab), slot);
}

shape shape_of_heads(const transformer *t, int heads, int length)
{
    return (shape){4, {t->batch, heads, length, t->model.size.width / t->model.size.heads}};
}

const_dnnl_memory_desc_t describe_heads(transformer *t, int heads, int length)
{
    const shape dims = shape_of_heads(t, heads, length);
    return pipeline_describe(t->line, &dims, t->type, dnnl_acbd);
}

static dnnl_memory_t constant_vector(transformer *t, dnnl_dim_t length, const float *values)
{
    const_dnnl_memory_desc_t desc =
        pipeline_describe(t->line, &(shape){1, {length}}, dnnl_f32, dnnl_a);
    return desc ? pipeline_constant(t->line, desc, values) : NULL;
}

static shape shape_of_weights(dnnl_memory_t source, dnnl_memory_t result)
{
    return (shape){2, {shape_of(result).dims[1], shape_of(source).dims[1]}};
}

/* The library chooses the layout of the weights. `bias` may be NULL. */
static bool append_product(transformer *t, dnnl_memory_t source, dnnl_memory_t result,
                           const float *values, dnnl_memory_t bias, const dense *layer)
{
    const shape dims = shape_of_weights(source, result);
    const_dnnl_memory_desc_t any = pipeline_describe(t->line, &dims, t->type, dnnl_format_tag_any);
    const_dnnl_primitive_attr_t fused =
        pipeline_post_ops(t->line, layer->accumulates, layer->activation);
    TRY(any && fused &&
        OK(dnnl_inner_product_forward_primitive_desc_create(
            next_desc(t), t->engine, dnnl_forward_inference, desc_of(source), any,
            bias ? desc_of(bias) : NULL, desc_of(result), fused)));
    dnnl_memory_t weights = pipeline_constant(
        t->line, dnnl_primitive_desc_query_md(t->desc, dnnl_query_weights_md, 0), values);
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_SRC, source},
                                         {DNNL_ARG_WEIGHTS, weights},
                                         {DNNL_ARG_BIAS, bias},
                                         {DNNL_ARG_DST, result},
                                         {0}};
    return weights && pipeline_append(t->line, t->desc, arguments);
}

bool add_product(transformer *t, dnnl_memory_t source, dnnl_memory_t result, const float *weights)
{
    return append_product(t, source, result, weights, NULL, &(dense){0});
}

static bool read_transposed(const checkpoint *model, const char *name, const shape *dims,
                            float *values)
{
    const dnnl_dim_t rows = dims->dims[0], columns = dims->dims[1];
    float *stored = allocate(shape_values(dims), sizeof *stored);
    const bool read = stored && checkpoint_read(model, name, &(shape){2, {columns, rows}}, stored);
    for (dnnl_dim_t row = 0; read && row < rows; row++)
        for (dnnl_dim_t column = 0; column < columns; column++)
            values[row * columns + column] = stored[column * rows + row];
    free(stored);
    return read;
}

static bool read_stacked(const transformer *t, const dense *layer, shape dims, float *weights,
                         float *bias)
{
    int parts = 1;
    while (parts < COUNT(layer->names) && layer->names[parts])
        parts++;
    dims.dims[0] /= parts;
    for (int i = 0; i < parts; i++, weights += shape_values(&dims), bias += dims.dims[0]) {
        const tensor_name name = name_of(t, layer->names[i], "weight");
        TRY(layer->is_stored_transposed ? read_transposed(&t->model, name.text, &dims, weights)
                                        : checkpoint_read(&t->model, name.text, &dims, weights));
        TRY(checkpoint_read(&t->model, name_of(t, layer->names[i], "bias").text,
                            &(shape){1, {dims.dims[0]}}, bias));
    }
    return true;
}

bool add_dense(transformer *t, dnnl_memory_t source, dnnl_memory_t result, dense layer)
{
    const shape dims = shape_of_weights(source, result);
    const size_t count = shape_values(&dims);
    float *values = allocate(count + dims.dims[0], sizeof *values);
    dnnl_memory_t bias = NULL;
    if (values && read_stacked(t, &layer, dims, values, values + count))
        bias = constant_vector(t, dims.dims[0], values + count);
    const bool added = bias && append_product(t, source, result, values, bias, &layer);
    free(values);
    return added;
}

/* The first BERT checkpoints have other names for a normalisation's scale and shift. */
static dnnl_memory_t read_vector(transformer *t, tensor_name name, tensor_name old_name)
{
    const shape dims = {1, {t->model.size.width}};
    const char *stored = checkpoint_has(&t->model, old_name.text) ? old_name.text : name.text;
    float *values = allocate(shape_values(&dims), sizeof *values);
    dnnl_memory_t vector = NULL;
    if (values && checkpoint_read(&t->model, stored, &dims, values))
        vector = constant_vector(t, dims.dims[0], values);
    free(values);
    return vector;
}

bool add_normalisation(transformer *t, dnnl_memory_t source, dnnl_memory_t result, const char *name)
{
    dnnl_memory_t scale = read_vector(t, name_of(t, name, "weight"), name_of(t, name, "gamma"));
    TRY(scale);
    dnnl_memory_t shift = read_vector(t, name_of(t, name, "bias"), name_of(t, name, "beta"));
    const_dnnl_primitive_attr_t plain = pipeline_attributes(t->line, false, false);
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_SRC, source},
                                         {DNNL_ARG_SCALE, scale},
                                         {DNNL_ARG_SHIFT, shift},
                                         {DNNL_ARG_DST, result},
                                         {0}};
    return shift && plain &&
           OK(dnnl_layer_normalization_forward_primitive_desc_create(
               next_desc(t), t->engine, dnnl_forward_inference, desc_of(source), desc_of(result),
               NULL, t->model.size.epsilon, dnnl_use_scale | dnnl_use_shift, plain)) &&
           pipeline_append(t->line, t->desc, arguments);
}
