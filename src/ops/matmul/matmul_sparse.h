/* A matmul with one factor in CSR or COO. */
#pragma once

#include "ops/lowering.h"

bool has_sparse_factor(const operation *op);
/* Checks it, and adds its lists of indices as arguments. Passes a dense matmul. */
status resolve_sparse_factor(operation *op);
/* Computes the bare product in scratch memory, from which `e` then loads it. */
status lower_sparse_product(const operation *op, stage_list *l, expression *e, ir_value *sum);
