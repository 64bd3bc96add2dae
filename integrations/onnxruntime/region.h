/* The bytes of a tensor, as a memory object of anydnn's. */
#pragma once

#include "devices.h"

typedef struct {
    gpu *gpu; /* null on the host */
    size_t size;
    dnnl_memory_t memory; /* null if the size is 0 */
} region;

/* These two set `out` even if they fail, and it must be released. */
OrtStatus *region_of_tensor(region *out, devices *all, const OrtValue *tensor);
OrtStatus *region_on_host(region *out, const devices *all, size_t size);

/* At least one of the two is on a GPU. Returns when the copy is done. */
OrtStatus *region_copy(const region *to, const region *from);

void region_release(region *r);
