#pragma once

#include "driver/device_info.h"

/* Fills in what follows from an Intel GPU's IP version, which is 0 if the driver does not tell.
 * `device` already has its sub-group sizes, and what its extensions claim. */
void describe_intel(device_info *device, uint32_t ip_version);
