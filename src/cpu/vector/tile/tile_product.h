/* Products of a tile of floats (A) with a block of a tensor (B). */
#pragma once

#include "cpu/kernels/kernels.h"

enum { MOST_COLUMNS = 256 };

/* Operand B. */
typedef struct {
    const kernel_set *kernels;
    patch source;
    extent size;         /* the caller may reduce it */
    const float *panels; /* null if it is read unpacked */
    int panel_stride;
} operand_b;

/* Packs B into `room`, unless A has too few `rows` in all to pay for that. `room` must hold B with
 * its columns rounded up to a multiple of WIDEST_PANEL. */
operand_b prepare_operand_b(const kernel_set *k, patch source, extent size, int rows, float *room);

/* out = a * b, or if it `adds`, out + a * b. Rows of `out` are filled up to a whole vector. */
void tile_product(tile_ref a, int rows, const operand_b *b, bool adds, float *out, int pitch);
