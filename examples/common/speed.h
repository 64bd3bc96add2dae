#pragma once

#include "oneapi/dnnl/dnnl.h"

#include <stdbool.h>

typedef struct {
    double seconds; /* the mean for one pass */
    int passes;
} speed;

/* Queues one pass of a network. */
typedef bool network_pass(const void *network, dnnl_stream_t stream);

bool measure_speed(network_pass *run, const void *network, dnnl_stream_t stream, speed *out);
