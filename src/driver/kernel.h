/* What the GPU drivers share of loading and launching kernels. */
#pragma once

#include "driver/driver.h"

/* A driver's extension of `kernel`. Both functions get that larger struct. */
typedef struct {
    size_t size;
    status (*load)(void *self, binary code, const char *entry); /* it starts as zeros */
    void (*destroy)(void *self);                                /* also after a failed load */
} kernel_class;

status load_kernel(const kernel_class *class, context *c, binary code, const char *entry,
                   kernel **out);

/* CUDA and HIP take a bare pointer to each argument, so a wrong size would have them read past it.
 */
void point_to_arguments(const kernel_argument *arguments, int count, void **pointers);
status check_argument_sizes(const kernel_argument *arguments, int count, const int *sizes,
                            int taken);
