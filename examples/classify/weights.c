#include "classify/weights.h"

#include "common/failure.h"
#include "common/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define NORMALISATION_EPSILON 1e-5

static bool draw_layer(weight_source *source, const layer_weights *layer, float *weights,
                       float *bias)
{
    const size_t count = shape_values(&layer->shape), outputs = layer->shape.dims[0];
    /* Uniform values within this bound have a variance of the gain over the terms in one sum. */
    const float bound = sqrtf(3 * layer->gain * outputs / count);
    for (size_t i = 0; i < count; i++)
        weights[i] = bound * random_uniform(&source->random_state);
    for (size_t i = 0; i < outputs; i++)
        bias[i] = 0.05f * random_uniform(&source->random_state);
    return true;
}

static bool read_part(const weight_source *source, const layer_weights *layer, const char *part,
                      int rank, float *values)
{
    char name[128];
    snprintf(name, sizeof name, "%s.%s", layer->name, part);
    shape leading_axes = layer->shape;
    leading_axes.rank = rank;
    TRY(safetensors_read(source->checkpoint, name, &leading_axes, values));
    for (size_t i = 0, count = shape_values(&leading_axes); i < count; i++)
        if (!isfinite(values[i]))
            return FAIL("value %zu of the tensor %s is %f", i, name, values[i]);
    return true;
}

/* (w * x - mean) / deviation * scale + shift is again a convolution, with a bias. */
static bool fold_normalisation(const weight_source *source, const layer_weights *layer,
                               float *statistics, float *weights, float *bias)
{
    const size_t outputs = layer->shape.dims[0], terms = shape_values(&layer->shape) / outputs;
    float *scale = statistics, *mean = scale + outputs, *variance = mean + outputs;
    TRY(read_part(source, layer, "normalization.weight", 1, scale) &&
        read_part(source, layer, "normalization.bias", 1, bias) &&
        read_part(source, layer, "normalization.running_mean", 1, mean) &&
        read_part(source, layer, "normalization.running_var", 1, variance));

    for (size_t output = 0; output < outputs; output++) {
        if (variance[output] < 0)
            return FAIL("channel %zu of %s has the variance %g", output, layer->name,
                        variance[output]);
        const double factor = scale[output] / sqrt(variance[output] + NORMALISATION_EPSILON);
        bias[output] -= mean[output] * factor;
        for (size_t term = 0; term < terms; term++)
            weights[output * terms + term] *= factor;
    }
    return true;
}

bool weights_of_convolution(weight_source *source, const layer_weights *layer, float *weights,
                            float *bias)
{
    if (!source->checkpoint)
        return draw_layer(source, layer, weights, bias);
    float *statistics = allocate(3 * layer->shape.dims[0], sizeof *statistics);
    const bool loaded = statistics && read_part(source, layer, "convolution.weight", 4, weights) &&
                        fold_normalisation(source, layer, statistics, weights, bias);
    free(statistics);
    return loaded;
}

bool weights_of_classifier(weight_source *source, const layer_weights *layer, float *weights,
                           float *bias)
{
    if (!source->checkpoint)
        return draw_layer(source, layer, weights, bias);
    return read_part(source, layer, "weight", 2, weights) &&
           read_part(source, layer, "bias", 1, bias);
}
