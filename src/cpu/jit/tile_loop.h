/* A generated function that runs a body over a tile, row by row. */
#pragma once

#include "cpu/jit/loop_body.h"
#include "cpu/jit/machine_code.h"

typedef struct {
    /* Those of every tile if `is_exact`. Otherwise a tile has whole vectors, or ends as these do.
     */
    int64_t columns;
    bool is_exact;
    bool may_stream;
} loop_shape;

/* Declines a body that does not fit the registers. */
status tile_loop_create(const loop_body *b, loop_shape shape, machine_code **out);

/* It may overwrite the pointers. If it `streams`, the floats that it stores must be in rows that
 * start on cache lines. */
static inline void tile_loop_run(const machine_code *loop, loop_pointer *pointers, extent size,
                                 bool streams)
{
    typedef void function(loop_pointer *, int64_t rows, int64_t columns);
    ((function *)loop->functions[streams])(pointers, size.rows, size.columns);
}
