/* The command line of classify. */
#pragma once

#include "oneapi/dnnl/dnnl_types.h"

#include <limits.h>
#include <stdbool.h>

typedef struct {
    char *const *inputs;
    int input_count;
    int batch; /* at least input_count */
    const char *device;
    dnnl_data_type_t type; /* dnnl_data_type_undef for the device's fastest */
    char weights_path[PATH_MAX], config_path[PATH_MAX];
    bool seeded, raw, time, help;
    uint64_t seed;
    const char *save_input, *save_logits; /* NULL unless wanted */
} options;

extern const char options_usage[];

bool options_parse(options *out, int count, char **words);
