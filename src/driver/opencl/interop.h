/* Taking over a caller's OpenCL objects. */
#pragma once

#include "driver/driver.h"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

cl_device_id opencl_device_of(const context *c);
bool opencl_has_usm(const context *c);
/* A key for a device's facts, which is cheaper than reading them all. */
status opencl_identify(cl_device_id device, digest *out);

/* These check the objects and retain them. `facts` may be null. */
status opencl_adopt_context(cl_device_id device, cl_context handle, const device_info *facts,
                            context **out);
status opencl_adopt_queue(context *c, cl_command_queue handle, queue *out);

/* Later work on the queue waits for these events. */
status opencl_await(const queue *q, const cl_event *events, int count);
/* Gives an event that is complete when all work queued so far is. */
status opencl_mark(const queue *q, cl_event *out);
