/* One call of a primitive with any attribute, type or encoding, on any library. Unlike a problem,
 * it holds its values, and has only plain layouts. */
#pragma once

#include "support/device.h"
#include "support/random.h"

enum { MAX_ARRAYS = 16 };
/* The key of an array that a binary post-op adds. */
enum { ADDED_TERM = DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1 };

typedef struct {
    int key;
    dnnl_data_type_t type;
    int rank;
    dnnl_dims_t dims;
    double *values; /* row-major; an output's are replaced */
    bool is_output, on_host, is_transposed;
    int run_time_axes; /* a mask of those that are DNNL_RUNTIME_DIM_VAL */
    dnnl_sparse_encoding_t encoding;
    /* Of scales, zero points and reductions: */
    int mask;
    dnnl_dims_t groups; /* or zeros */
    dnnl_quantization_mode_t mode;
} array;

typedef struct {
    dnnl_primitive_kind_t kind;
    int array_count;
    array arrays[MAX_ARRAYS];
    int64_t stride, padding; /* of a convolution along one axis */
    dnnl_fpmath_mode_t fpmath;
    dnnl_accumulation_mode_t accumulation;
    int skipped_implementations; /* implementations before the one that runs */
    int rounded_key;             /* what is rounded stochastically, or 0 */
    struct {
        float scale; /* 0 without the post-op */
        int zero_point;
        dnnl_data_type_t type;
    } sum;
} invocation;

/* Its values are zero. */
array *call_add(invocation *c, int key, dnnl_data_type_t type, int rank, const int64_t *dims);
#define ADD(c, key, type, ...) \
    call_add(c, key, type, LENGTH(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})
array *call_add_scalar(invocation *c, int key, dnnl_data_type_t type, double value, bool on_host);
/* Scales, zero points or reductions of an array. `groups` may be null. */
array *call_add_parameters(invocation *c, int kind, int key, dnnl_data_type_t type, int mask,
                           const int64_t *groups);
/* Null if there is none. */
array *call_array(const invocation *c, int key);
void call_print(const invocation *c);
void call_free(invocation *c);

/* Dropout is on if there is a probability. */
dnnl_status_t call_describe(const invocation *c, const device *d, dnnl_primitive_desc_t *out);
dnnl_status_t call_execute(invocation *c, const device *d, const_dnnl_primitive_t primitive);
dnnl_status_t call_run(invocation *c, const device *d);

int64_t array_elements(const array *a);
/* The value at `index` of the tensor that `a` is, or that it is broadcast to or describes. */
double *array_at(const array *a, const int64_t *index);
/* As element_round(), for all the types that an array may have but e8m0. */
double array_round(dnnl_data_type_t type, double value);
