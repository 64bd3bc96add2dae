/// @file
/// The microkernel API: products of small blocks, on the CPU, for a caller's own loops and threads.

#ifndef ONEAPI_DNNL_DNNL_UKERNEL_H
#define ONEAPI_DNNL_DNNL_UKERNEL_H

#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_ukernel_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Makes a set of addresses that are all NULL.
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_create(dnnl_ukernel_attr_params_t *attr_params);

/// Names an array with the operand of each binary post-op, in order. The array is not copied.
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_set_post_ops_args(
    dnnl_ukernel_attr_params_t attr_params, const void **post_ops_args);

/// These three name scales of f32.
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_set_A_scales(dnnl_ukernel_attr_params_t attr_params,
                                                             const void *a_scales);
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_set_B_scales(dnnl_ukernel_attr_params_t attr_params,
                                                             const void *b_scales);
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_set_D_scales(dnnl_ukernel_attr_params_t attr_params,
                                                             const void *d_scales);

/// Frees @p attr_params.
DNNL_API dnnl_status_t dnnl_ukernel_attr_params_destroy(dnnl_ukernel_attr_params_t attr_params);

/// Describes @p batch_size products of M x K and K x N, all row-major. C is s32 for bytes, and else
/// f32.
DNNL_API dnnl_status_t dnnl_brgemm_create(dnnl_brgemm_t *brgemm, dnnl_dim_t M, dnnl_dim_t N,
                                          dnnl_dim_t K, dnnl_dim_t batch_size, dnnl_dim_t lda,
                                          dnnl_dim_t ldb, dnnl_dim_t ldc, dnnl_data_type_t a_dt,
                                          dnnl_data_type_t b_dt, dnnl_data_type_t c_dt);

/// Whether the products are added to what C holds. This and the other setters come before
/// dnnl_brgemm_finalize().
DNNL_API dnnl_status_t dnnl_brgemm_set_add_C(dnnl_brgemm_t brgemm, int add_C);

/// Describes D, which is C after the scales of A and B, then @p post_ops, and then division by the
/// scale of D. @p post_ops may be NULL.
DNNL_API dnnl_status_t dnnl_brgemm_set_post_ops(dnnl_brgemm_t brgemm, dnnl_dim_t ldd,
                                                dnnl_data_type_t d_dt,
                                                const_dnnl_post_ops_t post_ops);

/// These three ask for scales. A mask is 0 for one value, or for B, 2 for one in each column.
DNNL_API dnnl_status_t dnnl_brgemm_set_A_scales(dnnl_brgemm_t brgemm, int a_scale_mask);
DNNL_API dnnl_status_t dnnl_brgemm_set_B_scales(dnnl_brgemm_t brgemm, int b_scale_mask);
DNNL_API dnnl_status_t dnnl_brgemm_set_D_scales(dnnl_brgemm_t brgemm, int d_scale_mask);

/// Checks the description, and plans it.
DNNL_API dnnl_status_t dnnl_brgemm_finalize(dnnl_brgemm_t brgemm);

/// Gives #dnnl_pack_type_no_trans for types that can be multiplied, and else #dnnl_pack_type_undef.
DNNL_API dnnl_status_t dnnl_brgemm_get_B_pack_type(dnnl_pack_type_t *pack_type,
                                                   dnnl_data_type_t a_dt, dnnl_data_type_t b_dt);

/// Gives the bytes of scratch memory that each execution needs for itself.
DNNL_API dnnl_status_t dnnl_brgemm_get_scratchpad_size(const_dnnl_brgemm_t brgemm, size_t *size);

/// Tells whether there are scales, post-ops or another type to make a D with.
DNNL_API dnnl_status_t dnnl_brgemm_is_execute_postops_valid(const_dnnl_brgemm_t brgemm, int *valid);

/// These two would take and release AMX's tiles, which anydnn does not use.
DNNL_API dnnl_status_t dnnl_brgemm_set_hw_context(const_dnnl_brgemm_t brgemm);
DNNL_API dnnl_status_t dnnl_brgemm_release_hw_context(void);

/// Makes a finalized @p brgemm ready to execute, on any number of threads at once.
DNNL_API dnnl_status_t dnnl_brgemm_generate(dnnl_brgemm_t brgemm);

/// Computes C. @p A_B_offsets has two offsets in bytes for each product: of its A and of its B.
DNNL_API dnnl_status_t dnnl_brgemm_execute(const_dnnl_brgemm_t brgemm, const void *A_ptr,
                                           const void *B_ptr, const dnnl_dim_t *A_B_offsets,
                                           void *C_ptr, void *scratchpad_ptr);

/// Computes D, and leaves C as it is.
DNNL_API dnnl_status_t dnnl_brgemm_execute_postops(const_dnnl_brgemm_t brgemm, const void *A,
                                                   const void *B, const dnnl_dim_t *A_B_offsets,
                                                   const void *C_ptr, void *D_ptr,
                                                   void *scratchpad_ptr,
                                                   const_dnnl_ukernel_attr_params_t attr_params);

/// Frees @p brgemm.
DNNL_API dnnl_status_t dnnl_brgemm_destroy(dnnl_brgemm_t brgemm);

/// Describes a copy of K x N to blocks of @p out_ld columns, each row-major. The last is filled up
/// with zeros. The two types are the same.
DNNL_API dnnl_status_t dnnl_transform_create(dnnl_transform_t *transform, dnnl_dim_t K,
                                             dnnl_dim_t N, dnnl_pack_type_t in_pack_type,
                                             dnnl_dim_t in_ld, dnnl_dim_t out_ld,
                                             dnnl_data_type_t in_dt, dnnl_data_type_t out_dt);

/// A transform is ready once it is made, so this only checks the handle.
DNNL_API dnnl_status_t dnnl_transform_generate(dnnl_transform_t transform);

/// Makes the copy.
DNNL_API dnnl_status_t dnnl_transform_execute(const_dnnl_transform_t transform, const void *in_ptr,
                                              void *out_ptr);

/// Frees @p transform.
DNNL_API dnnl_status_t dnnl_transform_destroy(dnnl_transform_t transform);

#ifdef __cplusplus
}
#endif

#endif
