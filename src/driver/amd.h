#pragma once

#include "driver/device_info.h"

/* Fills in what follows from an AMD chip's name, such as "gfx90a:sramecc+:xnack-", under any
 * driver. The sub-group size is the one that the chip's compiler uses unless told otherwise. */
void describe_amd(device_info *device, const char *target);
