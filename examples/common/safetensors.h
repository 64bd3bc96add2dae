/* A reader of safetensors files: an 8-byte length, a JSON index of that length, then the data. */
#pragma once

#include "common/shape.h"

#include <stdbool.h>

typedef struct safetensors safetensors;

/* Opens the file, and checks that every tensor in its index lies inside it. */
safetensors *safetensors_open(const char *path);

bool safetensors_has(const safetensors *file, const char *name);

/* Reads an F32 or F16 tensor, which must have the shape `expected`. */
bool safetensors_read(const safetensors *file, const char *name, const shape *expected,
                      float *values);

/* `file` may be NULL. */
void safetensors_close(safetensors *file);
