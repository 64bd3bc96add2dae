#pragma once

#include "gpu/codegen/builder.h"

/* Declines a device that has no mma.sync for this type. */
status check_mma(const device_info *device, dtype type);
/* Declines unless it is one plain product of f16 or bf16, on Ampere or later. */
status check_16_bit_product(const device_info *device, const step *s);
/* Whether f8 is multiplied as f16, whose sums keep all the bits of f32. */
bool widens_f8(const device_info *device, const contract_step *c);

/* Includes kernels/nvidia/mma.cl, for the types of `c`. It needs the epilogue before it. */
void include_mma(builder *b, const contract_step *c);

typedef struct {
    int n; /* the instruction makes 64 x n sums */
    dtype a, b;
    bool a_is_transposed, b_is_transposed, a_is_in_registers;
    const char *suffix; /* of its name; may be null */
} wgmma_form;

/* Prints an overload of wgmma(sums, a, b, adds). The instruction lists every accumulator as an
 * operand, so no template can serve all widths. */
void print_wgmma(builder *b, wgmma_form form);
