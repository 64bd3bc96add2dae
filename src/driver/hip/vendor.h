/* rocBLAS and MIOpen, which serve HIP devices when ANYDNN_VENDOR_LIBS is 1. */
#pragma once

#include "core/dtype.h"
#include "driver/driver.h"

/* These load the library, or decline and say why it does not serve `c`, which may be null. */
status rocblas_check_usable(const context *c);
status miopen_check_usable(const context *c);

/* A batch of matrices as BLAS has them: columns are contiguous, and start `leading` apart. */
typedef struct {
    dtype type;
    bool is_transposed; /* it takes part as its transpose */
    int leading;
    int64_t batch_stride;
} blas_matrices;

/* c = alpha * a * b + beta * c, where c has m rows and n columns. */
typedef struct {
    int m, n, k, batches;
    double alpha, beta;
    blas_matrices a, b, c;
    size_t workspace_size;
} blas_product;

/* The addresses that one call uses. */
typedef struct {
    const void *a, *b;
    void *c, *workspace;
} vendor_operands;

status rocblas_multiply(const queue *q, const blas_product *product, vendor_operands at);

enum { MIOPEN_MAX_RANK = 5 };

/* Axes: [image or filter, channel, spatial...]. */
typedef struct {
    int dims[MIOPEN_MAX_RANK], strides[MIOPEN_MAX_RANK];
} dense_images;

/* The images a, filtered by b, give c. Both ends of an axis have the same padding. */
typedef struct {
    dtype type;
    int spatial_rank, groups;
    int paddings[3], strides[3], dilations[3];
    dense_images a, b, c;
    uint64_t solution; /* miopen_choose() fills in these two */
    size_t workspace_size;
} dense_convolution;

/* Asks MIOpen for its best way, which it picks without timing. Declines if it has none. */
status miopen_choose(context *c, dense_convolution *convolution);
status miopen_compile(context *c, const dense_convolution *convolution);
status miopen_convolve(const queue *q, const dense_convolution *convolution, vendor_operands at);
