/* Taking over a caller's OpenCL objects. */
#pragma once

#include "driver/driver.h"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

cl_device_id opencl_device_of(const context *c);
