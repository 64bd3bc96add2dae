/* Opens the device that a user names. */
#pragma once

#include "oneapi/dnnl/dnnl.h"

#include <stdbool.h>

typedef struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_data_type_t fastest_type; /* f16 where matrix units run it, and otherwise f32 */
    int choices;                   /* how many devices its name could stand for */
    char description[256];
} device;

/* `name` is "best", "cpu", "gpu" or, with anydnn, a driver such as "cuda" or "opencl". A GPU may be
 * followed by ":INDEX". Call this before any other function of the library, which reads its list of
 * drivers once. */
bool device_open(device *out, const char *name);
/* The same, but without an index the name stands for device number `turn`, modulo their count. */
bool device_open_in_turn(device *out, const char *name, int turn);

/* Accepts a zeroed device, and one that failed to open. */
void device_close(device *opened);
