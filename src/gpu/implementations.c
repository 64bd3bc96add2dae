#include "gpu/implementations.h"

const implementation *const gpu_implementations[] = {NULL};
