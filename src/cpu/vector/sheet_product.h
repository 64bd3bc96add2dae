/* Products of a few rows of floats with a block of a tensor, both small enough for the stack. */
#pragma once

#include "cpu/kernels/kernels.h"

enum { MOST_COLUMNS = 256 };

/* The right-hand factor. */
typedef struct {
    const kernel_set *kernels;
    patch source;
    extent size;         /* may be lessened */
    const float *panels; /* null if it is read as it lies */
    int panel_stride;
} factor;

/* Packs it into `room`, unless the `rows` that it will meet in all are too few to pay for that.
 * The room takes its columns rounded up to a multiple of WIDEST_PANEL. */
factor prepare_factor(const kernel_set *k, patch source, extent size, int rows, float *room);

/* out = a * b, or if it `adds`, out + a * b. Rows of `out` are filled up to a whole vector. */
void multiply_sheet(sheet a, int rows, const factor *b, bool adds, float *out, int pitch);
