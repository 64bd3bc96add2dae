#pragma once

#include "graph/onnx/call.h"

typedef struct {
    term *integers, *scale, *point; /* the zero point may be null */
} quantized_tensor;

term *quantize(term *x, term *scale, term *zero_point, element_type type, bool saturates);
/* To u8, so that its range and zero fit. */
quantized_tensor quantize_by_range(term *x);
/* A vector has one value for each row of the first operand, or each column of the second. Null
 * gives zero. */
term *per_line(term *values, term *matrix, bool is_second);
