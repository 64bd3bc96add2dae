/* The names of the API's constants, as oneDNN spells them. None is ever null. */
#pragma once

#include "core/error.h"

const char *status_name(status value);
const char *algorithm_name(dnnl_alg_kind_t value);
const char *primitive_kind_name(dnnl_primitive_kind_t value);
const char *prop_kind_name(dnnl_prop_kind_t value);
const char *rnn_direction_name(dnnl_rnn_direction_t value);
const char *engine_kind_name(dnnl_engine_kind_t value);
const char *fpmath_mode_name(dnnl_fpmath_mode_t value);
const char *cpu_isa_name(dnnl_cpu_isa_t value);

typedef struct {
    unsigned value;
    const char *name;
} named_value;

/* Searches a table that ends with a null name. */
const char *name_among(const named_value *table, unsigned value, const char *otherwise);

// clang-format off
#define NAMED(name) {dnnl_##name, #name}
// clang-format on

/* The name of `value` among the entries that follow. */
#define RETURN_NAME(value, otherwise, ...)                 \
    static const named_value table[] = {__VA_ARGS__, {0}}; \
    return name_among(table, value, otherwise)
