/* The provider options. */
#pragma once

#include "api.h"

#include "anydnn/anydnn_model.h"

#define PROVIDER_NAME "AnydnnExecutionProvider"

enum { ON_CPU = -1 };

typedef struct {
    int gpu; /* its engine's index, or ON_CPU */
    anydnn_precision_t precision;
} options;

/* Reads "cpu" or "gpu:N". */
OrtStatus *parse_device(const char *text, int *gpu);

/* Overwrites those of `out` that the session sets. */
OrtStatus *read_options(const OrtSessionOptions *session, options *out);
