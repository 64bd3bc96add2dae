/* ONNX Runtime's allocator for a GPU's memory. */
#pragma once

#include "devices.h"

/* Gives null for the host's memory, for which ONNX Runtime has its own. */
OrtStatus *allocator_create(OrtAllocator **out, devices *all, const OrtMemoryInfo *info);

void allocator_destroy(OrtAllocator *self);
