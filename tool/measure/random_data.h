#pragma once

#include "problem.h"

/* Gives an operand's memory random values, or its constant. One seed gives one set of values. */
bool fill_memory(dnnl_memory_t memory, const operand *o, const_dnnl_memory_desc_t layout, int seed);

/* The value is the operand's constant, or 1. */
bool host_scalar_create(const operand *o, dnnl_memory_t *out);
