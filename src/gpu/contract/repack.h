/* Tensor cores want operands of one size, contiguous along K in aligned lines. These copy the ones
 * that are not into scratch memory, and rewrite the step to read the copies. */
#pragma once

#include "plan/planner.h"

typedef enum { OPERAND_A, OPERAND_B } contract_operand;

static inline bool is_f8(dtype type)
{
    return type == dnnl_f8_e4m3 || type == dnnl_f8_e5m2;
}

/* Declines unless tensor cores can multiply these types, and there is enough to multiply. */
status check_tensor_core_work(const step *s);

typedef struct {
    view elements;
    int64_t dims[MAX_RANK];
    int rank, k_axis, line_axis;
} operand_lines;

/* A batch axis along which it is broadcast has length 1. */
operand_lines lines_of(const step *s, contract_operand which);
/* Scratch memory for `o`, with K innermost in lines of `pitch` elements. */
view reserve_lines(planner *p, const operand_lines *o, dtype type, int64_t pitch);

/* Whether the operand is contiguous along K, or else along the rows or columns, with all other
 * strides multiples of 16 bytes. */
bool is_k_major(const planner *p, const step *s, contract_operand which);
bool is_mn_major(const planner *p, const step *s, contract_operand which);
/* Whether it is contiguous along K, in lines that start on multiples of 4 bytes, and the product is
 * so light that a copy would take about as long. */
bool is_read_in_words(const planner *p, const step *s, contract_operand which);
status repack(planner *p, step *s, contract_operand which);
/* The same, and converts the elements. */
status repack_as(planner *p, step *s, contract_operand which, dtype type);

/* With few channels, as in an RGB image, one tap's K is too short. The taps of the last spatial
 * axis are then merged into K, as overlapping lines of a padded copy. Other steps are unchanged. */
status merge_taps_into_k(planner *p, step *s);
