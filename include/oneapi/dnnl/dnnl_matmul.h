/// @file
/// Matrix products.

#ifndef ONEAPI_DNNL_DNNL_MATMUL_H
#define ONEAPI_DNNL_DNNL_MATMUL_H

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Describes the product of ... x M x K sources and ... x K x N weights, plus an optional bias. All
/// have one rank. Batch axes of length 1 are broadcast, as is any such axis of the bias.
DNNL_API dnnl_status_t dnnl_matmul_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, const_dnnl_memory_desc_t src_desc,
    const_dnnl_memory_desc_t weights_desc, const_dnnl_memory_desc_t bias_desc,
    const_dnnl_memory_desc_t dst_desc, const_dnnl_primitive_attr_t attr);

/// Describes a fully connected layer: an N x IC source and OC x IC weights, with the same spatial
/// axes if any, give N x OC. The bias is optional.
DNNL_API dnnl_status_t dnnl_inner_product_forward_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t weights_desc,
    const_dnnl_memory_desc_t bias_desc, const_dnnl_memory_desc_t dst_desc,
    const_dnnl_primitive_attr_t attr);

/// Describes the gradient of a fully connected layer's source.
DNNL_API dnnl_status_t dnnl_inner_product_backward_data_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t weights_desc,
    const_dnnl_memory_desc_t diff_dst_desc, const_dnnl_primitive_desc_t hint_fwd_pd,
    const_dnnl_primitive_attr_t attr);

/// Describes the gradient of a fully connected layer's weights and, optionally, of its bias.
DNNL_API dnnl_status_t dnnl_inner_product_backward_weights_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, const_dnnl_memory_desc_t src_desc,
    const_dnnl_memory_desc_t diff_weights_desc, const_dnnl_memory_desc_t diff_bias_desc,
    const_dnnl_memory_desc_t diff_dst_desc, const_dnnl_primitive_desc_t hint_fwd_pd,
    const_dnnl_primitive_attr_t attr);

/// Computes `C = alpha * A * B + beta * C` on the CPU, at once. The matrices are row-major, M x K,
/// K x N and M x N, with rows @p lda, @p ldb and @p ldc elements apart. @p transa and @p transb are
/// 'T' for a matrix that is stored transposed, otherwise 'N'.
DNNL_API dnnl_status_t dnnl_sgemm(char transa, char transb, dnnl_dim_t M, dnnl_dim_t N,
                                  dnnl_dim_t K, float alpha, const float *A, dnnl_dim_t lda,
                                  const float *B, dnnl_dim_t ldb, float beta, float *C,
                                  dnnl_dim_t ldc);

/// Computes `C = alpha * (A - ao) * (B - bo) + beta * C + co`, with the conventions of
/// dnnl_sgemm(). @p offsetc says what @p co is: 'F' one value, 'C' a column of M, or 'R' a row of
/// N.
DNNL_API dnnl_status_t dnnl_gemm_u8s8s32(char transa, char transb, char offsetc, dnnl_dim_t M,
                                         dnnl_dim_t N, dnnl_dim_t K, float alpha, const uint8_t *A,
                                         dnnl_dim_t lda, uint8_t ao, const int8_t *B,
                                         dnnl_dim_t ldb, int8_t bo, float beta, int32_t *C,
                                         dnnl_dim_t ldc, const int32_t *co);

/// The same, with a signed @p A.
DNNL_API dnnl_status_t dnnl_gemm_s8s8s32(char transa, char transb, char offsetc, dnnl_dim_t M,
                                         dnnl_dim_t N, dnnl_dim_t K, float alpha, const int8_t *A,
                                         dnnl_dim_t lda, int8_t ao, const int8_t *B, dnnl_dim_t ldb,
                                         int8_t bo, float beta, int32_t *C, dnnl_dim_t ldc,
                                         const int32_t *co);

#ifdef __cplusplus
}
#endif

#endif
