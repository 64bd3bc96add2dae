#include "driver/kernel.h"

#include <stdlib.h>

status load_kernel(const kernel_class *class, context *c, binary code, const char *entry,
                   kernel **out)
{
    kernel *k = calloc(1, class->size);
    if (!k)
        return out_of_memory();
    shared_init(&k->counted, class->destroy);
    k->context = retain(c);
    const status result = class->load(k, code, entry);
    if (result == dnnl_success)
        *out = k;
    else
        release(k);
    return result;
}

void point_to_arguments(const kernel_argument *arguments, int count, void **pointers)
{
    for (int i = 0; i < count; i++)
        pointers[i] =
            (void *)(arguments[i].buffer ? &arguments[i].buffer->handle : arguments[i].bytes);
}

status check_argument_sizes(const kernel_argument *arguments, int count, const int *sizes,
                            int taken)
{
    if (count != taken)
        return invalid("the kernel takes %d arguments, not %d", taken, count);
    for (int i = 0; i < count; i++) {
        const size_t given = arguments[i].buffer ? sizeof(void *) : arguments[i].size;
        if (given != (size_t)sizes[i])
            return invalid("argument %d has %zu bytes, and the kernel takes %d", i, given,
                           sizes[i]);
    }
    return dnnl_success;
}
