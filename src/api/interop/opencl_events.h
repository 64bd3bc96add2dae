/* The OpenCL events round one execution. `return_event` may be null. */
#pragma once

#include "driver/opencl/interop.h"
#include "runtime/stream.h"

status events_before(stream *s, const cl_event *deps, int ndeps, cl_event *return_event);
status events_after(stream *s, cl_event *return_event);
