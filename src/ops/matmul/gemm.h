#pragma once

#include "ops/operation.h"

/* Its arguments, all matrices. The offsets are optional, and are broadcast. */
enum {
    GEMM_A = DNNL_ARG_SRC,
    GEMM_B = DNNL_ARG_WEIGHTS,
    GEMM_C = DNNL_ARG_DST,
    GEMM_A_OFFSET = DNNL_ARG_SRC_1,
    GEMM_B_OFFSET = DNNL_ARG_WEIGHTS_1,
    GEMM_C_OFFSET = DNNL_ARG_BIAS,
};

extern const operation_type gemm_operation;
