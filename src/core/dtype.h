/* Element types. */
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#include <stdbool.h>

typedef dnnl_data_type_t dtype;

/* 0 for a value that names no type. */
int dtype_bits(dtype type);
/* Rounded up: 1 for the 4-bit types. */
int dtype_size(dtype type);
bool dtype_is_integer(dtype type);
/* As oneDNN spells it: "f32", "f8_e4m3". */
const char *dtype_name(dtype type);

static inline bool dtype_is_byte(dtype type)
{
    return type == dnnl_s8 || type == dnnl_u8;
}
