/* Taking over a caller's CUDA objects. */
#pragma once

#include "driver/driver.h"

/* The caller keeps the CUcontext alive. */
status cuda_adopt_context(void *handle, context **out);
/* Whether a CUstream belongs to `c`. */
status cuda_check_stream(context *c, void *stream);
