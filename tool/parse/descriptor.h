/* benchdnn's two forms of problem descriptor: 64x128:128x32 and mb64ic3ih224oc64kh7sh2ph3. */
#pragma once

#include "parse/layout.h"
#include "parse/words.h"

#include <stdint.h>

enum { MAX_SPATIAL = 3 };

/* Copies the descriptor in lower case, up to its name. */
void without_name(const char *descriptor, char out[MAX_WORD]);

/* Cuts an entry such as beta0.75 out of such a copy, and returns its value, or `fallback`. */
double take_entry(char *text, const char *key, double fallback);

/* Reads shapes between ':'. A name may follow, as in 8x8:8x8_n"layer". */
bool parse_shape_list(const char *descriptor, shape out[MAX_FIELDS], int *count);

/* Reads exactly `count` of them. */
bool parse_shapes(const char *descriptor, int count, shape *out);

typedef struct {
    int ndims;
    dnnl_dims_t input, output, kernel, strides, dilation, padding_before, padding_after;
} window;

typedef struct {
    int64_t groups, batch, input_channels, output_channels;
    bool names_groups; /* even g1 gives the weights an axis of groups */
    window window;
} layer;

/* The entries that a primitive takes, besides mb, ic and the input's size. */
enum {
    LAYER_GROUPS = 1,
    LAYER_OUTPUT_CHANNELS = 2,
    LAYER_KERNEL = 4,      /* with the output's size, strides, dilation and padding */
    LAYER_TRANSPOSED = 8,  /* that kernel slides over the output */
    LAYER_OUTPUT_SIZE = 16 /* without a kernel */
};

/* `batch` is the --mb option, which replaces the descriptor's own unless it is empty or 0. */
bool parse_layer(const char *descriptor, unsigned entries, const char *batch, layer *out);

/* outer x channels x spatial... */
shape layer_shape(const layer *l, int64_t outer, int64_t channels, const dnnl_dims_t spatial);
