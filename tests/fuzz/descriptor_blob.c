/* A descriptor with some words changed, under a right checksum. What is accepted must be usable. */
#include "core/tensor/tensor.h"
#include "fuzz/descriptors.h"

#include <string.h>

static void use(choices *c, const_dnnl_memory_desc_t desc)
{
    dnnl_memory_desc_destroy(take_descriptor(c, desc));
    dnnl_memory_t memory;
    if (dnnl_memory_create(&memory, desc, cpu_engine(), DNNL_MEMORY_NONE) == dnnl_success)
        dnnl_memory_destroy(memory);
    dnnl_primitive_desc_t pd;
    if (dnnl_reorder_primitive_desc_create(&pd, desc, cpu_engine(), desc, cpu_engine(), NULL) ==
        dnnl_success)
        run_if_small(c, pd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    choices c = {data, data + size};
    dnnl_set_primitive_cache_capacity(0);
    dnnl_memory_desc_t desc = take_descriptor(&c, NULL);
    if (!desc)
        return 0;
    for (int changes = take_below(&c, 8); changes > 0; changes--) {
        const int word = take_below(&c, sizeof *desc / 4);
        const int64_t number = take_number(&c);
        memcpy((char *)desc + 4 * word, &number, word % 2 ? 4 : 4 << take_below(&c, 2));
    }
    uint8_t blob[1024];
    size_t blob_size;
    EXPECT(dnnl_memory_desc_get_blob(NULL, &blob_size, desc) == dnnl_success);
    EXPECT(dnnl_memory_desc_get_blob(blob, NULL, desc) == dnnl_success);
    dnnl_memory_desc_destroy(desc);
    if (dnnl_memory_desc_create_with_blob(&desc, blob) == dnnl_success) {
        use(&c, desc);
        dnnl_memory_desc_destroy(desc);
    }
    blob[take_below(&c, (int)blob_size)] ^= 1 << take_below(&c, 8);
    EXPECT(dnnl_memory_desc_create_with_blob(&desc, blob) == dnnl_invalid_arguments);
    return 0;
}
