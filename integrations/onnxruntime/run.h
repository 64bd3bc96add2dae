#pragma once

#include "model.h"

/* Runs `model` on the tensors of a kernel's context, and waits for it. */
OrtStatus *run_model(partition_model *model, OrtKernelContext *context);
