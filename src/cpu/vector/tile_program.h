/* A tile program: an epilogue's program, compiled to run in f32 over tiles of two of its axes. Each
 * instruction is one call of a kernel. A value that is constant along an axis of the tile is
 * computed once for that axis. */
#pragma once

#include "cpu/kernels/kernels.h"
#include "driver/driver.h"
#include "plan/planner.h"

enum { TILE_SIZE = 2048, MAX_TILE_ROWS = TILE_SIZE / MAX_LANES, LONGEST_WHOLE_ROW = 2 * TILE_SIZE };

/* An instruction is a leaf, a formula, fused micro-ops, or a range check that is a goal. Fused
 * micro-ops end in a register, a reduction or a store. */
enum { OP_CHECK = UINT8_MAX - 1, OP_FUSED };

typedef struct {
    uint8_t op, index;
    uint8_t operand_count, operands[MAX_UOPS]; /* of a formula, or of each micro-op */
    uint8_t uops[MAX_UOPS];
    uint8_t home;   /* the register that holds the result */
    bool must_copy; /* a load that a store could overwrite before it is used */
    /* It prefetches part `part` of `parts` of the next tile of instruction `stream`'s view. */
    struct {
        uint8_t stream, part, parts;
    } ahead;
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
    bool reduces;         /* it is a pass of a reduce step */
    bool ends_in_place;   /* the last formula may write straight to the only store's memory */
    bool fills_registers; /* some instruction keeps a whole tile in a register */
    bool streams;         /* its results would leave the cache before anything read them */
    instruction code[];
} tile_program;

/* Its rows, each rounded up to MAX_LANES, have at most TILE_SIZE elements together, unless it is
 * one row of up to LONGEST_WHOLE_ROW or lengthen_tile() has made it. */
typedef struct {
    int64_t index[MAX_RANK]; /* of its first element */
    extent size;
    tile_ref inputs[IR_MAX_INPUTS], reductions[IR_MAX_REDUCTIONS];
    /* Called with the operand of each reduction among the goals. If the program goes on to use the
     * result, this must put it in `reductions`. */
    void (*accumulate)(void *state, int reduction, const fused_ops *values);
    void *state;
} vector_tile;

/* Declines a program that f32 does not serve. s32 is refused unless it is allowed by name. */
enum { ALLOWS_S32_LOADS = 1 << 0, ALLOWS_S32_STORES = 1 << 1, ALLOWS_CORRECTION = 1 << 2 };
status check_fits_f32(const epilogue *e, unsigned allowances);

typedef struct {
    int row_axis, column_axis;
    /* The stores, reductions and range check to carry out; null means all stores. Other reductions
     * are read from the tile. */
    const bool *goals;
    /* Unless 0, the bytes of cache. A program that touches more streams its results. */
    size_t cache_size;
} tile_request;

/* Free the result with free(). */
status tile_program_create(const epilogue *e, tile_request request, tile_program **out);
/* The last step of tile_program_create(). */
void plan_memory(tile_program *r, const epilogue *e, size_t cache_size);

/* Returns false, having stored nothing, if its range check fails anywhere in the tile. */
bool tile_program_run(const tile_program *r, const bindings *buffers, const vector_tile *t);

/* The memory that the program's last store writes. */
patch tile_program_output(const tile_program *r, const bindings *buffers, const vector_tile *t);

/* Whether the microkernel can run the program as its epilogue: it is only fused micro-ops from
 * input 0 to memory, and every operand is f32, and contiguous or a scalar. */
bool fits_in_microkernel(const tile_program *r);
/* Appends the micro-ops after the input, for a tile of any size whose columns fill whole vectors.
 */
void append_epilogue(const tile_program *r, const bindings *buffers, const vector_tile *t,
                     float spare[MAX_UOPS][MAX_LANES], fused_ops *c);

/* The largest tile of at most `widest` columns, evened out over the extents that it must cover. */
extent fit_tile(int64_t rows, int64_t columns, int widest);
/* Adds rows to spread the fixed costs, if the program keeps no whole tile in a register. */
extent lengthen_tile(const tile_program *r, extent tile);
/* How many tiles of size `full` lie along each axis. */
void count_vector_tiles(const tile_program *r, extent full, int64_t counts[MAX_RANK]);
/* Sets the index and size of the tile that is number which[axis] along each axis. */
void place_tile(const tile_program *r, extent full, const int64_t *which, vector_tile *t);

patch patch_of(const view *v, const bindings *buffers, int64_t offset, int64_t down,
               int64_t across);
/* The elements as floats: in place if they are f32 in whole vectors, and else converted into
 * `spare`. */
tile_ref fetch(const kernel_set *k, const patch *from, extent size, float *spare);

static inline bool is_in_vectors(const kernel_set *k, const patch *p, extent size)
{
    return p->type == dnnl_f32 && p->across == 1 && (size.columns & (k->lanes - 1)) == 0;
}

static inline int pitch_of(int columns)
{
    return (columns + MAX_LANES - 1) / MAX_LANES * MAX_LANES;
}
