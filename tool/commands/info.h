#pragma once

#include "anydnn/anydnn.h"

#include <stdbool.h>

/* The device's name, and then a line for each fact and for each family of self-tested kernels.
 * Returns whether none of those has failed. */
bool print_device(dnnl_engine_t engine);
