/* A small convolutional network with batch normalisation, its gradients and its optimiser. */
#pragma once

#include "common/pipeline.h"

#include <stdint.h>

enum { MOST_TRACKED = 16 };

/* What a step measures, and what comes of it. All three are flat vectors of f32. */
typedef struct {
    dnnl_memory_t measured; /* a gradient, or a batch's statistic; the ranks sum these */
    dnnl_memory_t average;  /* over the recent steps: a velocity, or a statistic for inference */
    dnnl_memory_t learnt;   /* the parameter of a gradient; null for a statistic */
} tracked;

typedef struct {
    pipeline *forward, *backward, *update, *inference;
    dnnl_memory_t images;              /* batch x 1 x SIDE x SIDE, for both forward passes */
    dnnl_memory_t scores, predictions; /* logarithms of chances, from `forward` and `inference` */
    dnnl_memory_t score_gradients;     /* of the loss; `backward` starts from these */
    dnnl_memory_t step_size;           /* `update` adds velocities times this one value */
    int tracked_count;
    tracked tracked[MOST_TRACKED];
} network;

/* `update` expects sums over this many `ranks`. Destroy the network even after a failure. */
bool network_create(network *out, dnnl_engine_t engine, int batch, int ranks, uint32_t seed);
void network_destroy(network *net);
