/* The names of the types in which a network can run. */
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#include <stdbool.h>

const char *type_name(dnnl_data_type_t type);
/* Reads the value of --type. */
bool parse_type(const char *text, dnnl_data_type_t *type);
