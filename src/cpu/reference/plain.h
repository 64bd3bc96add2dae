/* The plain CPU implementations. They compute in double and accept every step, which makes them
 * the reference for all others. Work is cut by shape alone, so threads do not change a result. */
#pragma once

#include "driver/driver.h"
#include "plan/planner.h"

extern const implementation plain_map, plain_reduce, plain_window, plain_interpolation,
    plain_contract, plain_attention, plain_sparse;

/* Does one of the independent pieces of a step. */
typedef void piece_function(const step *s, const bindings *buffers, int64_t piece);

/* Offers a task that runs every piece. `cost` is about how many elements one piece reads. */
status plan_pieces(planner *p, const step *s, piece_function *run, int64_t count, int64_t cost);

/* The index of element number `flat` of a row-major box. */
void unravel(int64_t flat, const int64_t *dims, int rank, int64_t *index);
/* Moves an index along the last axis, at most to its end, from where it goes on to the next row. */
void advance_index(int64_t *index, const int64_t *dims, int rank, int64_t distance);
/* The index of tap number `flat`. */
void unravel_tap(int64_t flat, const sliding_axis *spatial, int rank, int64_t *tap);
/* Where a tap reads the source for the output at `position`. False if it reads padding. */
bool locate_tap(const sliding_axis *spatial, int rank, const int64_t *position, const int64_t *tap,
                int64_t *source);
void subtract_zero_point(const source_zero_point *z, const bindings *buffers, int64_t channel,
                         double *values, int count);
/* The number of a row's first entry. */
int64_t sparse_row_start(const sparse_step *s, const bindings *buffers, int64_t row);
/* How many taps of the one window whose output is at `index` lie inside the source. */
int64_t plain_window_count(const window_step *w, const int64_t *index);
/* The sum of those. */
double plain_window_sum(const window_step *w, const bindings *buffers, const int64_t *index);
