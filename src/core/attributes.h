/* The structs behind dnnl_primitive_attr_t and dnnl_post_ops_t. */
#pragma once

#include "core/hash.h"
#include "core/tensor/tensor.h"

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

/* The setters check their input, and change nothing when they fail. */
status attributes_set_fpmath(attributes *attr, dnnl_fpmath_mode_t mode, bool applies_to_integers);
status attributes_set_accumulation(attributes *attr, dnnl_accumulation_mode_t mode);
status attributes_set_scratchpad(attributes *attr, dnnl_scratchpad_mode_t mode);
status attributes_set_rounding(attributes *attr, int arg, dnnl_rounding_mode_t mode);
dnnl_rounding_mode_t attributes_rounding(const attributes *attr, int arg);
status attributes_set_dropout(attributes *attr, const tensor *mask, dtype seed_type,
                              bool has_offset, bool on_host);
status attributes_set_post_ops(attributes *attr, const post_ops *chain);
/* `kind` is DNNL_ARG_ATTR_SCALES, _ZERO_POINTS or _PRECOMPUTED_REDUCTIONS. The key and the groups
 * of `entry` are filled in here. */
status attributes_set_quantization(attributes *attr, int kind, int arg, quantization entry,
                                   const int64_t *groups);
status rnn_scales_set(rnn_scales *scales, int64_t count, int mask, const float *values);
/* Scales that are not set read as a single 1. */
rnn_scales rnn_scales_or_default(const rnn_scales *scales);
/* Scales of 1 and a shift of 0 count as none, whether they were set or not. */
bool has_rnn_data_quantization(const attributes *attr);
bool has_rnn_quantization(const attributes *attr);
/* Whether it is DNNL_RUNTIME_F32_VAL, for which no execution has an argument. */
bool is_run_time_value(float value);

/* What new attributes start with: the last mode set, else ONEDNN_DEFAULT_FPMATH_MODE. */
dnnl_fpmath_mode_t default_fpmath(void);
status default_fpmath_set(dnnl_fpmath_mode_t mode);

/* The fields that `entry` does not use must be zero. */
status post_ops_append(post_ops *chain, const post_op *entry);
/* Fails unless there is an entry of this kind at `index`. */
status post_ops_entry(const post_ops *chain, int index, dnnl_primitive_kind_t kind,
                      const post_op **entry);
/* The index of the first entry of this kind, or -1. */
int post_ops_find(const post_ops *chain, dnnl_primitive_kind_t kind);
status post_ops_copy(post_ops *out, const post_ops *in);
void post_ops_free(post_ops *chain);

/* Whether `algorithm` is an elementwise function that is defined for these parameters. */
status eltwise_check(dnnl_alg_kind_t algorithm, float alpha, float beta);
