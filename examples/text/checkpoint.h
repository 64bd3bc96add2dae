/* A transformer's folder as Hugging Face saves it: config.json and model.safetensors. */
#pragma once

#include "common/safetensors.h"

#include <stdint.h>

/* What a family of models calls things. */
typedef struct {
    const char *model_type;
    const char *prefix; /* of tensors' names, if the model was saved with a head */
    const char *layers, *heads, *width, *inner, *positions, *epsilon;
    const char *activation_key, *activation;
} model_family;

typedef struct {
    int layers, heads, width, inner, positions, vocabulary;
    float epsilon;
} model_size;

typedef struct {
    const model_family *family;
    model_size size;
    safetensors *file;
    uint64_t seed;
} checkpoint;

/* With a `seed` other than 0, only config.json is read, and the weights are drawn. */
bool checkpoint_open(checkpoint *out, const model_family *family, const char *folder,
                     uint64_t seed);

bool checkpoint_has(const checkpoint *model, const char *name);
bool checkpoint_read(const checkpoint *model, const char *name, const shape *dims, float *values);
/* Reads rows of the model's width into a block that the caller frees. */
float *checkpoint_table(const checkpoint *model, const char *name, int rows);

/* Accepts a zeroed checkpoint, and one that failed to open. The size stays valid. */
void checkpoint_close(checkpoint *model);
