/* An engine of some library, ready to run problems. */
#pragma once

#include "support/library.h"

#include <stdbool.h>

typedef struct {
    const library *lib;
    int index;
    dnnl_engine_t engine, host; /* the same engine, on the CPU */
    dnnl_stream_t stream;
    char name[128];
    bool handles_are_addresses; /* OpenCL's are not */
    bool has_matrix_units;
    bool is_processor; /* the CPU engine, or a GPU engine that runs on the CPU */
} device;

/* Device 0 is the CPU, and the GPU engines follow. */
int device_count(const library *lib);
dnnl_status_t device_open(device *d, const library *lib, int index);
void device_close(device *d);
/* By a reorder on the device's stream. */
dnnl_status_t device_copy(const device *d, dnnl_memory_t to, dnnl_memory_t from);

/* A GPU engine on the CPU takes a second for each kernel, so it gets only some of the tests unless
 * ANYDNN_TEST_SCALE is set. */
bool is_slow(const device *d);

bool has_address_sanitizer(void);
