#pragma once

#include "gpu/codegen/builder.h"

/* Declines a device that has no mma.sync with asynchronous copies. */
status check_mma(const device_info *device);
/* The type's name in PTX's matrix instructions, which take f32 as tf32. */
const char *ptx_type(dtype type);

/* Includes kernels/nvidia/mma.cl, for the types of `c`. It needs the epilogue before it. */
void include_mma(builder *b, const contract_step *c);
