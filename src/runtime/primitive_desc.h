/* The struct behind dnnl_primitive_desc_t: an operation, planned for an engine. */
#pragma once

#include "ops/operation.h"

/* What every dnnl_*_primitive_desc_create() ends in. Checks `out` and `engine` for null. A null
 * `attr` means the defaults. */
status primitive_desc_create(dnnl_primitive_desc_t *out, dnnl_engine_t engine, const request *r,
                             const attributes *attr);
/* The same for a reorder, whose DNNL_ARG_SRC and DNNL_ARG_DST may be on different engines. */
status primitive_desc_create_between(dnnl_primitive_desc_t *out, dnnl_engine_t src_engine,
                                     dnnl_engine_t dst_engine, const request *r,
                                     const attributes *attr);
