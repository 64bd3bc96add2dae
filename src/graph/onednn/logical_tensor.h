/* The edges of a graph of oneDNN's Graph API. */
#pragma once

#include "graph/terms/element_type.h"
#include "graph/terms/index_map.h"
#include "oneapi/dnnl/dnnl_graph_types.h"

typedef dnnl_graph_logical_tensor_t logical_tensor;

/* That its rank is unknown or within the limit. The functions below rely on that. */
status logical_check(const logical_tensor *t);
bool logical_has_shape(const logical_tensor *t);
/* Whether it has a shape, is strided, and has no unknown stride. */
bool logical_has_strides(const logical_tensor *t);
bool logical_equal(const logical_tensor *a, const logical_tensor *b);
/* Whether `s` agrees with as much of a shape as it has. */
bool logical_admits(const logical_tensor *t, const shape *s);

/* These two are for one that has a shape, and strides. */
shape logical_shape(const logical_tensor *t);
index_map logical_map(const logical_tensor *t);
/* In bytes, as oneDNN counts them: to the end of the last stride. */
status logical_size(const logical_tensor *t, size_t *size);
void logical_lay_out(logical_tensor *t, const index_map *m);

/* 0 for a type that terms do not have. */
element_type element_type_of(dtype type);
/* The index of the first with this id, or -1. */
int logical_find(const logical_tensor *list, int count, size_t id);
