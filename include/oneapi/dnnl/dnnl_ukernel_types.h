/// @file
/// The types of the microkernel API.

#ifndef ONEAPI_DNNL_DNNL_UKERNEL_TYPES_H
#define ONEAPI_DNNL_DNNL_UKERNEL_TYPES_H

#include "oneapi/dnnl/dnnl_types.h"

/// The API is always there. oneDNN's dnnl_ukernel.hpp tests this macro.
#ifndef DNNL_EXPERIMENTAL_UKERNEL
#define DNNL_EXPERIMENTAL_UKERNEL
#endif

#ifdef __cplusplus
extern "C" {
#endif

/// How a matrix B of K x N lies.
typedef enum {
    dnnl_pack_type_undef = 0,
    dnnl_pack_type_no_trans, ///< row-major
    dnnl_pack_type_trans,    ///< column-major
    dnnl_pack_type_pack32,   ///< neighbours along K share 32 bits; anydnn never asks for it
} dnnl_pack_type_t;

/// The addresses of scales and of the operands of post-ops.
typedef struct dnnl_ukernel_attr_params *dnnl_ukernel_attr_params_t;
typedef const struct dnnl_ukernel_attr_params *const_dnnl_ukernel_attr_params_t;

/// A batch-reduce GEMM: C is the sum of the products of several pairs of matrices.
typedef struct dnnl_brgemm *dnnl_brgemm_t;
typedef const struct dnnl_brgemm *const_dnnl_brgemm_t;

/// A copy of B into the layout that a batch-reduce GEMM reads.
typedef struct dnnl_transform *dnnl_transform_t;
typedef const struct dnnl_transform *const_dnnl_transform_t;

#ifdef __cplusplus
}
#endif

#endif
