/* The structs behind dnnl_primitive_attr_t and dnnl_post_ops_t. */
#pragma once

#include "core/hash.h"
#include "core/tensor.h"

enum { MAX_POST_OPS = 32 };

typedef struct {
    dnnl_primitive_kind_t kind; /* eltwise, sum, binary, prelu or convolution */
    dnnl_alg_kind_t algorithm;  /* eltwise, binary */
    float alpha, beta;          /* eltwise */
    float scale;                /* sum */
    int32_t zero_point;         /* sum */
    dtype type;                 /* sum: what to read the destination as; convolution: its output */
    int mask;                   /* prelu */
    tensor operand, condition;  /* binary; only select has a condition */
    struct {
        dtype weights_type, bias_type;
        int64_t kernel, stride, padding;
    } depthwise;
} post_op;

typedef struct dnnl_post_ops {
    int count;
    post_op *entries;
} post_ops;

/* Scales, zero points or precomputed reductions of one argument. */
typedef struct {
    int key; /* the execution argument that holds them, as DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC */
    int mask;
    dtype type;
    int on_host;
    dnnl_quantization_mode_t mode;
    int group_rank;
    dnnl_dims_t groups;
} quantization;

typedef struct {
    int64_t count; /* 0 until they are set */
    int mask;
    float *values;
} rnn_scales;

typedef struct dnnl_primitive_attr {
    struct {
        dnnl_scratchpad_mode_t scratchpad;
        dnnl_fpmath_mode_t fpmath;
        int fpmath_applies_to_integers;
        dnnl_accumulation_mode_t accumulation;
        int deterministic;
        dnnl_rounding_mode_t dst_rounding, diff_src_rounding, diff_weights_rounding;
    } modes;
    post_ops post_ops;
    int quantization_count;
    quantization *quantizations; /* sorted by key */
    struct {
        tensor mask;
        int enabled;
        dtype seed_type;
        int has_offset, on_host;
    } dropout;
    struct {
        float data_scale, data_shift;
        rnn_scales weights, projection;
    } rnn;
} attributes;

/* The defaults, with the process's fpmath mode. They own no memory. */
attributes attributes_default(void);
status attributes_copy(attributes *out, const attributes *in);
void attributes_free(attributes *attr);
void attributes_hash(const attributes *attr, digest *sum);
/* Null when `key` has none. */
const quantization *attributes_quantization(const attributes *attr, int key);
