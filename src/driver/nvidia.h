#pragma once

#include "driver/device_info.h"

/* Fills in what follows from an NVIDIA card's compute capability, under any driver. */
void describe_nvidia(device_info *device, int major, int minor);
