#include "cpu/implementations.h"

const implementation *const cpu_implementations[] = {NULL};
