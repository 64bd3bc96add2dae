#pragma once

#include "graph/onnx/call.h"

/* `cache` with the rows of `update` along `axis` written from `starts`, which has one for each
 * index of axis 0. */
term *write_rows(const call *c, term *cache, term *update, int axis, term *starts, bool wraps);
/* Reverses the first `lengths` elements along `axis`. Those broadcast to `x`. */
term *reverse_within(term *x, int axis, term *lengths);
