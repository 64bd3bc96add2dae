#pragma once

#include "provider.h"

/* Runs `model` on the tensors of a kernel's context, and waits for it. */
OrtStatus *run_model(provider *p, anydnn_model_t model, OrtKernelContext *context,
                     size_t input_count, size_t output_count);
