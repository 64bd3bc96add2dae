/* Format tags, in each of benchdnn's spellings: acdb, nChw8c, aBx16b. */
#pragma once

#include "error.h"

typedef struct {
    int ndims;
    int order[DNNL_MAX_NDIMS]; /* the dimensions, from the outermost */
    int block_count;
    int block_axes[DNNL_MAX_NDIMS];
    dnnl_dims_t block_sizes;
} blocking;

/* A tag with an x adapts to `ndims`. Any other keeps its own number of dimensions. */
bool parse_tag(const char *tag, int ndims, blocking *out);

/* Reads a tag such as aBcd8b, and sets no error message. */
bool read_letters(const char *letters, blocking *out);

bool is_blocked(const blocking *b, int dimension);
