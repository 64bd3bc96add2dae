/* The struct behind dnnl_primitive_desc_t: an operation, planned for an engine. */
#pragma once

#include "ops/operation.h"

typedef struct dnnl_primitive_desc {
    struct dnnl_engine *engine;                  /* where it runs */
    struct dnnl_engine *src_engine, *dst_engine; /* the same, except for some reorders */
    struct executable *executable;
} primitive_desc;

/* What every dnnl_*_primitive_desc_create() ends in. Checks `out` and `engine` for null. A null
 * `attr` means the defaults. */
status primitive_desc_create(dnnl_primitive_desc_t *out, dnnl_engine_t engine, const request *r,
                             const attributes *attr);
/* The same for a reorder, whose DNNL_ARG_SRC and DNNL_ARG_DST may be on different engines. */
status primitive_desc_create_between(dnnl_primitive_desc_t *out, dnnl_engine_t src_engine,
                                     dnnl_engine_t dst_engine, const request *r,
                                     const attributes *attr);

/* A copy holds its own references, until it is cleared. */
primitive_desc primitive_desc_copy(const primitive_desc *pd);
void primitive_desc_clear(primitive_desc *pd);
status primitive_desc_clone(primitive_desc **out, const primitive_desc *pd);
status primitive_desc_next(primitive_desc *pd);
status primitive_desc_query(const primitive_desc *pd, dnnl_query_t what, int index, void *result);
