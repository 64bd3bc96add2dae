/* Shapes, and strided maps. A map takes the row-major position of an element in its shape to an
 * offset, which is a position in another tensor or a place in memory. */
#pragma once

#include "core/tensor/tensor.h"

enum { MAX_AXES = DNNL_MAX_NDIMS };

typedef struct {
    int rank;
    int64_t dims[MAX_AXES];
} shape;

/* SHAPE(2, 3) */
#define SHAPE(...) ((shape){COUNT(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

/* The product of the axes from `first` to before `end`. It stops at INT64_MAX. */
int64_t shape_span(const shape *s, int first, int end);
int64_t shape_count(const shape *s);
bool shape_equal(const shape *a, const shape *b);
/* That it has no negative axis, and is within the limit on elements. */
status shape_check(const shape *s);
shape_text shape_print(const shape *s);

typedef struct {
    shape shape;
    int64_t offset, strides[MAX_AXES];
} index_map;

index_map map_row_major(shape s);
/* Dense, with the axes in `order`, outermost first. */
index_map map_in_order(shape s, const int *order);
/* Dense, with the axes in the order in which `model` has them. */
index_map map_dense_like(const index_map *model);
index_map map_identity(int64_t count);
/* Takes each of `rows` * `length` positions to its row. */
index_map map_to_rows(int64_t rows, int64_t length);

/* The same map with as few axes as it can have. Equal maps have equal simple forms. */
index_map map_simplify(const index_map *m);
bool map_equal(const index_map *a, const index_map *b);
bool map_is_identity(const index_map *m);
bool map_broadcasts(const index_map *m);
int64_t map_largest_offset(const index_map *m);

/* These fail where strides cannot express the result, and then leave `out` as it was. */

/* The offsets of `first` are positions of `then`. */
bool map_compose(const index_map *first, const index_map *then, index_map *out);
/* `m` must reach each position of a tensor of its own size once. */
bool map_invert(const index_map *m, index_map *out);
/* The same map over the axes of `s`. */
bool map_over(const index_map *m, const shape *s, index_map *out);
/* Splits axes of `box` until map_over() succeeds, but none of the last `whole`. */
bool map_refine(const index_map *m, shape *box, int whole);
