/* The weights and bias of each layer of ResNet-50, from a checkpoint or from a seed. */
#pragma once

#include "common/safetensors.h"

#include <stdint.h>

typedef struct {
    safetensors *checkpoint; /* NULL for seeded weights */
    uint64_t random_state;
} weight_source;

typedef struct {
    const char *name; /* the prefix of its tensors in the checkpoint */
    shape shape;      /* outputs, inputs, height, width */
    float gain;       /* seeded weights multiply the mean square of the signal by this */
} layer_weights;

/* Both fill row-major `weights`, and one `bias` for each output. A convolution has the batch
 * normalisation that follows it folded in. */
bool weights_of_convolution(weight_source *source, const layer_weights *layer, float *weights,
                            float *bias);
bool weights_of_classifier(weight_source *source, const layer_weights *layer, float *weights,
                           float *bias);
