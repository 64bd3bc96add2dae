/* An epilogue's program, made ready to run in f32 over tiles of two of its axes. Each instruction
 * is one call of a kernel. What does not vary along an axis of the tile is computed once for it. */
#pragma once

#include "cpu/kernels/kernels.h"
#include "driver/driver.h"
#include "ir/epilogue.h"

enum { TILE_SIZE = 2048, MAX_TILE_ROWS = TILE_SIZE / MAX_LANES };

typedef struct {
    uint8_t op, index, operands[3];
    uint8_t home;    /* the register that holds the result */
    bool prefetches; /* a formula: the next tile of the view of instruction `stream` */
    uint8_t stream;
    bool must_copy; /* a load that a store could overwrite before it is used */
    union {
        view view;
        float lanes[MAX_LANES]; /* of a scalar */
    };
} instruction;

typedef struct {
    kernel_set kernels;
    int rank, row_axis, column_axis;
    int64_t dims[MAX_RANK];
    int length, register_count;
    bool ends_in_place; /* the last formula may write straight to the only store's memory */
    instruction code[];
} routine;

/* Its rows, each rounded up to MAX_LANES, have at most TILE_SIZE elements together, or it is one
 * row. */
typedef struct {
    int64_t index[MAX_RANK]; /* of its first element */
    extent size;
    sheet inputs[IR_MAX_INPUTS], reductions[IR_MAX_REDUCTIONS];
    /* Is given the operand of each reduction among the routine's goals. If the routine goes on to
     * use the result, this must put it in `reductions`. */
    void (*fold)(void *state, int reduction, const sheet *values);
    void *state;
} vector_tile;

/* Declines a program that f32 does not serve. s32 is refused unless it is allowed by name. */
enum { ALLOWS_S32_LOADS = 1 << 0, ALLOWS_S32_STORES = 1 << 1 };
status check_fits_f32(const epilogue *e, unsigned allowances);

/* `goals` marks the stores and reductions to carry out, and null means all stores. Other
 * reductions are read from the tile. Free the result with free(). */
status routine_create(const epilogue *e, int row_axis, int column_axis, const bool *goals,
                      routine **out);
void routine_run(const routine *r, const buffer *buffers, const vector_tile *t);

/* What its last store writes. */
patch routine_output(const routine *r, const buffer *buffers, const vector_tile *t);

/* The largest tile of at most `widest` columns, evened out over the extents that it must cover. */
extent fit_tile(int64_t rows, int64_t columns, int widest);
/* How many tiles of size `full` lie along each axis. */
void count_vector_tiles(const routine *r, extent full, int64_t counts[MAX_RANK]);
/* Sets the index and size of the tile that is number which[axis] along each axis. */
void place_tile(const routine *r, extent full, const int64_t *which, vector_tile *t);

patch patch_of(const view *v, const buffer *buffers, int64_t offset, int64_t down, int64_t across);
/* The elements as floats: where they are if that will do, and else converted in `spare`. */
sheet fetch(const kernel_set *k, const patch *from, extent size, float *spare);

static inline int pitch_of(int columns)
{
    return (columns + MAX_LANES - 1) / MAX_LANES * MAX_LANES;
}
