/* Terms that move elements and compute nothing. Axes are not negative here, and must exist. */
#pragma once

#include "graph/terms/term.h"

/* From a caller's, which counts from the end if it is negative. */
int checked_axis(term_graph *g, int64_t axis, int rank);

/* `m` takes positions in `s` to positions of `x`. */
term *term_view(term *x, shape s, const index_map *m);
/* The same over the map's own shape. */
term *term_strided(term *x, index_map m);
term *term_reshape(term *x, shape s);
/* What `x` is a mere reshape of, or else `x`. */
term *term_unshaped(term *x);
/* Replaces the axes from `first` to before `end` by `with`, which has as many elements. */
term *term_regroup(term *x, int first, int end, shape with);
/* Axis order[i] becomes axis i. */
term *term_transpose(term *x, const int *order);
term *term_move_axis(term *x, int from, int to);
term *term_slice(term *x, int axis, int64_t start, int64_t length, int64_t spacing);
term *term_part(term *x, int axis, int64_t start, int64_t length);
term *term_flip(term *x, int axis);
/* A vector as axis `axis` of `rank`. */
term *term_along(term *x, int rank, int axis);
/* The same for one that has an element for each index of `x` along `axis`, or one for all. */
term *term_per_axis(term *vector, const term *x, int axis);
/* Each element's index along `axis` of `s`, with length 1 on the other axes. */
term *term_indices(term_graph *g, const shape *s, int axis);

/* Broadcasting follows NumPy's rules. */
shape broadcast_shapes(term_graph *g, const shape *a, const shape *b);
term *term_broadcast(term *x, shape s);
/* Each element becomes so many neighbours along `axis`. */
term *term_repeat(term *x, int axis, int64_t times);
/* Cuts each axis along which `x` is only broadcast to length 1. */
term *term_unbroadcast(term *x);

term *term_concat(term *const *parts, int count, int axis);
/* A negative amount cuts. */
term *term_pad(term *x, int axis, int64_t before, int64_t after, term *value);

/* The elements of `x` at start(position) + index * stride. An index outside `length` gives an
 * unspecified value. The result has the shape of `indices`. */
term *term_gather_strided(term *x, term *indices, index_map start, int64_t length, int64_t stride);
/* `indices` takes the place of `axis`. */
term *term_take(term *x, int axis, term *indices);
/* `indices` has the rank of `x`, and on other axes is no longer than it. */
term *term_take_along(term *x, int axis, term *indices);
/* `base` with each update at its position. One outside it is dropped. */
term *term_scatter(term *base, term *updates, term *positions);
