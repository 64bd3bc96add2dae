/* Memory descriptors and primitives, made as the input says. */
#pragma once

#include "anydnn/anydnn.h"
#include "fuzz/fuzz.h"
#include "oneapi/dnnl/dnnl.h"

dnnl_engine_t cpu_engine(void);
dnnl_data_type_t take_type(choices *c);
void take_numbers(choices *c, dnnl_dims_t out);
/* A new descriptor, or one that is derived from `old`. Null if the library refuses it. */
dnnl_memory_desc_t take_descriptor(choices *c, const_dnnl_memory_desc_t old);
/* Runs it on zeros if it is small, in buffers that end where their tensors do. Consumes `pd`. */
void run_if_small(const choices *c, dnnl_primitive_desc_t pd);
