#pragma once

#include "graph/onnx/call.h"

/* NumPy's rules for vectors: these make the operands matrices, and take the added axes away. */
term *as_matrix(term *x, bool is_second);
term *without_added_axes(term *product, const term *a, const term *b);

void einsum(call *c);
