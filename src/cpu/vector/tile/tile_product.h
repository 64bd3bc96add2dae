/* Products of a tile of floats (A) with a block of a tensor (B). */
#pragma once

#include "cpu/jit/microkernel.h"
#include "cpu/vector/vector.h"

enum { MOST_COLUMNS = 256 };

typedef struct {
    kernel_set kernels;
    microkernel storing, adding;
} tile_products;

/* They last as long as the task. */
status create_tile_products(const kernel_set *k, vector_task *owner, tile_products *out);

/* Operand B. */
typedef struct {
    const tile_products *products;
    patch source;
    extent size;         /* the caller may reduce it */
    const float *panels; /* null if it is read unpacked */
    int panel_stride;
} operand_b;

/* Packs B into `room`, unless A has too few `rows` in all to pay for that. `room` must hold B with
 * its columns rounded up to a multiple of WIDEST_PANEL. */
operand_b prepare_operand_b(const tile_products *products, patch source, extent size, int rows,
                            float *room);

/* out = a * b, or if it `adds`, out + a * b. Rows of `out` are filled up to a whole vector. */
void tile_product(tile_ref a, int rows, const operand_b *b, bool adds, float *out, int pitch);
