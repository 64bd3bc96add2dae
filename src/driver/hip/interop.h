/* Taking over a caller's HIP objects. */
#pragma once

#include "driver/driver.h"

status hip_adopt_device(int device, context **out);
status hip_adopt_context(void *handle, context **out);
int hip_device_number(const context *c);
/* Whether a hipStream_t belongs to `c`. */
status hip_check_stream(context *c, void *stream);
