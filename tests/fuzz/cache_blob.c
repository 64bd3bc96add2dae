/* The blobs of primitives and of kernels, as they come and under a right checksum. The code in them
 * is the driver's to read, so a context without a compiler serves. */
#include "core/blob.h"
#include "fuzz/descriptors.h"
#include "runtime/user_kernel.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    engine *e = cpu_engine();
    user_kernel *k;
    EXPECT(user_kernel_from_blob(&k, e, data, size) != dnnl_success);

    uint8_t *blob = malloc(BLOB_HEADER_SIZE + size);
    EXPECT(blob);
    memcpy(blob + BLOB_HEADER_SIZE, data, size);
    blob_seal(blob, BLOB_HEADER_SIZE + size, BLOB_KERNEL, device_digest(&e->context->device));
    const bool has_name = memchr(data, 0, size);
    EXPECT(user_kernel_from_blob(&k, e, blob, BLOB_HEADER_SIZE + size) ==
           (has_name ? dnnl_unimplemented : dnnl_invalid_arguments));
    free(blob);

    const status result = programs_read(e->context, data, size);
    EXPECT(result == dnnl_success || result == dnnl_invalid_arguments);
    program_cache_forget(e->context);
    return 0;
}
