/* A list of primitives that run in order, and the owner of everything that they need.
 *
 * Tensors whose lives do not overlap can share a slot: one buffer, as large as the largest of them.
 * Whatever a function here makes is freed by pipeline_destroy(), so a caller just returns when one
 * fails. Functions that make something return NULL on failure. */
#pragma once

#include "common/shape.h"
#include "oneapi/dnnl/dnnl.h"

#include <stdbool.h>

enum { PIPELINE_SLOTS = 8, PIPELINE_MAX_ARGUMENTS = 9 };

typedef struct pipeline pipeline;

pipeline *pipeline_create(dnnl_engine_t engine);
/* `line` may be NULL. */
void pipeline_destroy(pipeline *line);

/* Building */

const_dnnl_memory_desc_t pipeline_describe(pipeline *line, const shape *dims, dnnl_data_type_t type,
                                           dnnl_format_tag_t layout);

/* A box inside `whole`. A NULL `whole` stands for a failure, which is passed on. */
const_dnnl_memory_desc_t pipeline_describe_part(pipeline *line, const_dnnl_memory_desc_t whole,
                                                const shape *dims, const dnnl_dims_t offsets);

/* Attributes for every primitive here, which let them share one scratchpad. The post-ops are an
 * addition of the destination's old values if `accumulate`, and then a ReLU if `relu`. */
const_dnnl_primitive_attr_t pipeline_attributes(pipeline *line, bool accumulate, bool relu);
/* The same, with any activation that has no parameters, or dnnl_alg_kind_undef for none. */
const_dnnl_primitive_attr_t pipeline_post_ops(pipeline *line, bool accumulate,
                                              dnnl_alg_kind_t activation);

/* A tensor in a slot below PIPELINE_SLOTS. It has no buffer until pipeline_finish(). */
dnnl_memory_t pipeline_tensor(pipeline *line, const_dnnl_memory_desc_t desc, int slot);

/* A tensor with a buffer of its own. */
dnnl_memory_t pipeline_buffer(pipeline *line, const_dnnl_memory_desc_t desc);

/* The buffer of a dense f32 tensor, seen as a vector. */
dnnl_memory_t pipeline_flatten(pipeline *line, const_dnnl_memory_t tensor);

/* A tensor with a buffer of its own, which holds row-major `values` after pipeline_finish(). */
dnnl_memory_t pipeline_constant(pipeline *line, const_dnnl_memory_desc_t desc, const float *values);

/* Appends the primitive that `desc` describes. `arguments` ends with a zeroed entry, and those with
 * no memory are left out. */
bool pipeline_append(pipeline *line, const_dnnl_primitive_desc_t desc,
                     const dnnl_exec_arg_t *arguments);

/* The same, but it runs before all that are there, as a gradient does. */
bool pipeline_prepend(pipeline *line, const_dnnl_primitive_desc_t desc,
                      const dnnl_exec_arg_t *arguments);

/* Appends a function of the caller's, for work that differs from one run to the next. */
typedef bool pipeline_call(void *context, dnnl_stream_t stream);
bool pipeline_append_call(pipeline *line, pipeline_call *call, void *context);

/* Allocates the slots and uploads the constants. Call it once, after the last primitive. */
bool pipeline_finish(pipeline *line);

/* Running */

/* Queues every primitive, and does not wait. */
bool pipeline_run(const pipeline *line, dnnl_stream_t stream);

/* These convert between row-major f32 on the host and the tensor's type and layout, and wait. */
bool pipeline_write(const pipeline *line, dnnl_stream_t stream, dnnl_memory_t tensor,
                    const float *values);
bool pipeline_read(const pipeline *line, dnnl_stream_t stream, dnnl_memory_t tensor, float *values);

/* Queues a reorder, and does not wait. */
bool queue_copy(dnnl_stream_t stream, dnnl_memory_t from, dnnl_memory_t to);

/* The size of all buffers on the device. */
size_t pipeline_bytes(const pipeline *line);

/* The descriptor of a tensor. */
const_dnnl_memory_desc_t desc_of(const_dnnl_memory_t tensor);
shape shape_of(const_dnnl_memory_t tensor);
