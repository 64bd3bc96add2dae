/* f32 on tensor cores. A float is exactly the sum of three bf16 parts. Six of the nine products of
 * parts leave out less than f32's rounding does; see kernels/hopper/split_f32.cu. */
#pragma once

#include "gpu/contract/repack.h"

enum { F32_PARTS = 3, PART_PRODUCTS = 6 };

/* Copies `o` as bf16 lines. Each `block` terms along K become three runs of so many: their first
 * parts, their second and their third. The last block is filled up with zeros. */
status plan_split_f32(planner *p, const operand_lines *o, int block, view *parts);
