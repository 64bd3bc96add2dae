/* The library looks for these too. No device is opened, so none is called. */
#include "driver/opencl/internal.h"

#include <stdlib.h>

#define X(name) __asm__(".weak " #name "\n.set " #name ", never_called");
OPENCL_FUNCTIONS(X)

void never_called(void)
{
    abort();
}
