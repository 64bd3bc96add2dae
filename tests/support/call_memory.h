/* A call's arrays as descriptors and memory objects. */
#pragma once

#include "support/call.h"

#define PASS(call)                            \
    do {                                      \
        const dnnl_status_t passed_ = (call); \
        if (passed_ != dnnl_success)          \
            return passed_;                   \
    } while (0)

/* A null array gives an empty descriptor. With `has_dynamic_shape`, it has its run-time dimensions.
 */
dnnl_status_t array_describe(const array *a, const library *lib, bool has_dynamic_shape,
                             dnnl_memory_desc_t *out);
dnnl_status_t array_upload(const array *a, const device *d, dnnl_memory_t *out);
dnnl_status_t array_download(array *a, const library *lib, dnnl_memory_t memory);
