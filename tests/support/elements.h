/* Element types on the host. Written apart from the library's conversions, to check them. */
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#include <stdbool.h>

int element_size(dnnl_data_type_t type);
bool element_is_integer(dnnl_data_type_t type);
/* The largest finite value. */
double element_limit(dnnl_data_type_t type);

/* The nearest value of `type`, ties to even. Integers saturate; floats overflow to infinity. */
double element_round(dnnl_data_type_t type, double value);
/* `value` must be one that `type` holds. */
void element_store(dnnl_data_type_t type, void *where, double value);
double element_load(dnnl_data_type_t type, const void *where);
