/// @file
/// Fused attention: dst = softmax(scale * queries * keys^T + mask) * values.
///
/// | Argument | Dimensions | Type |
/// |---|---|---|
/// | #ANYDNN_ARG_QUERIES | batch, heads, queries, key size | f32, f16 or bf16 |
/// | #ANYDNN_ARG_KEYS | batch, key heads, keys, key size | the same |
/// | #ANYDNN_ARG_VALUES | batch, key heads, keys, value size | the same |
/// | #DNNL_ARG_DST | batch, heads, queries, value size | the same |
/// | #ANYDNN_ARG_MASK, optional | batch, heads, queries, keys; each may be 1 | any of the three |
/// | #ANYDNN_ARG_KEY_LENGTHS, optional | batch | s32 |
///
/// Sizes are from 1 to 256. Each key head serves `heads / key heads` consecutive heads.
///
/// A sequence has only its first `length` keys, and the memory of the others may hold anything.
/// Lengths are read at execution, and clamped between 0 and `keys`. The queries are the sequence's
/// last: query i stands at key `length - queries + i`, and sees from `keys_before` keys before that
/// one to `keys_after` keys after it. A query that sees no key gives zeros. A position that a
/// limit, a length or a mask of -infinity hides has no effect on any result or gradient.

#ifndef ANYDNN_ANYDNN_ATTENTION_H
#define ANYDNN_ANYDNN_ATTENTION_H

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The answer to #dnnl_query_primitive_kind.
#define ANYDNN_ATTENTION ((dnnl_primitive_kind_t)0x4000)

#define ANYDNN_ARG_QUERIES DNNL_ARG_SRC_0
#define ANYDNN_ARG_KEYS DNNL_ARG_SRC_1
#define ANYDNN_ARG_VALUES DNNL_ARG_SRC_2
#define ANYDNN_ARG_MASK 14
#define ANYDNN_ARG_KEY_LENGTHS 15

/// For `keys_before` and `keys_after`: no limit. Causal attention has this and 0.
#define ANYDNN_ALL_KEYS (-1)

/// Describes attention. @p mask_desc and @p lengths_desc may be NULL. @p scale is positive, and
/// usually `1 / sqrt(key size)`. #dnnl_forward_training also writes #DNNL_ARG_WORKSPACE.
DNNL_API dnnl_status_t anydnn_attention_forward_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t queries_desc, const_dnnl_memory_desc_t keys_desc,
    const_dnnl_memory_desc_t values_desc, const_dnnl_memory_desc_t mask_desc,
    const_dnnl_memory_desc_t lengths_desc, const_dnnl_memory_desc_t dst_desc, float scale,
    dnnl_dim_t keys_before, dnnl_dim_t keys_after, const_dnnl_primitive_attr_t attr);

/// Describes the gradients of the attention @p forward, which was made for training. An execution
/// reads all the arguments of that one and #DNNL_ARG_DIFF_DST, and writes the gradients of the
/// queries, keys and values to #DNNL_ARG_DIFF_SRC_0, #DNNL_ARG_DIFF_SRC_1 and #DNNL_ARG_DIFF_SRC_2.
DNNL_API dnnl_status_t anydnn_attention_backward_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine,
    const_dnnl_memory_desc_t diff_queries_desc, const_dnnl_memory_desc_t diff_keys_desc,
    const_dnnl_memory_desc_t diff_values_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const_dnnl_primitive_desc_t forward, const_dnnl_primitive_attr_t attr);

#ifdef __cplusplus
}
#endif

#endif
