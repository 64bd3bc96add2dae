/* Reduce steps that add integers, which f32 does exactly only up to 2^24. */
#pragma once

#include "ir/step.h"

/* Neither a byte nor a difference of two is as large. */
enum { BYTE_TERM_BOUND = 512 };

/* If the step's only reduction adds integers as they are loaded, or differences of two, a bound on
 * those terms. Else 0. */
int64_t integer_term_bound(const step *s);
/* Whether it is such a step, and the sum may be one that f32 would round and 64 bits can hold. */
bool has_long_integer_sum(const step *s);
/* Whether the program does nothing with its reductions but store them as s32. */
bool stores_reductions_as_s32(const epilogue *e);
