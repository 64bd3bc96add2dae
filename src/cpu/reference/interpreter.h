/* Runs an epilogue's program over a tile: up to 64 neighbours along the last axis. */
#pragma once

#include "ir/epilogue.h"
#include "plan/bindings.h"

typedef double real;

enum { TILE = 64 };

/* A node's value. Those of f32 are doubles too, and those of any integer type have 64 bits. */
typedef union {
    double real;
    int64_t integer;
} node_value;

typedef struct {
    int64_t index[MAX_RANK]; /* of its first element */
    int count;
    const real *inputs[IR_MAX_INPUTS];
} tile;

/* How many tiles cover the axes from `first` on, and which is number `flat` of them. The index
 * along earlier axes is left as it is. */
int64_t count_tiles(const epilogue *e, int first);
void find_tile(const epilogue *e, int first, int64_t flat, tile *t);

/* One pass over a row of a reduce step. */
typedef struct {
    const ir_program *program; /* the step's, with its fallback or without */
    int phase;
    bool needed[IR_MAX_NODES]; /* a store that is not needed is skipped */
    node_value totals[IR_MAX_REDUCTIONS];
    bool is_out_of_range; /* set by a pass that needs the range check */
} row_pass;

/* Sets the totals to what the reductions start from. */
void begin_row(const ir_program *program, row_pass *pass);

/* `pass` is null outside a reduce step. */
void interpret(const epilogue *e, const bindings *buffers, const tile *t, row_pass *pass);

/* Decodes `count` elements of a view's buffer, from `offset` and `stride` apart, to out[0],
 * out[spacing], ... */
void load_elements(const view *v, const bindings *buffers, int64_t offset, int64_t stride,
                   int count, real *out, int spacing);
void store_elements(const view *v, const bindings *buffers, int64_t offset, int64_t stride,
                    int count, const real *values);
