#pragma once

#include "gpu/builder.h"

/* Includes kernels/nvidia/mma.cl, for the types of `c`. It needs the epilogue before it. */
void include_mma(builder *b, const contract_step *c);
