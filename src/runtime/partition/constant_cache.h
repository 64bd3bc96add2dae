/* The room for constant inputs in prepared form, on each kind of engine. Thread-safe. */
#pragma once

#include "runtime/partition/compiled.h"

/* In MiB. The kind is dnnl_cpu or dnnl_gpu. */
size_t constant_cache_capacity(dnnl_engine_kind_t kind);
/* This starts a new generation, in which nobody holds any room. */
void constant_cache_set_capacity(dnnl_engine_kind_t kind, size_t capacity);

/* Takes room for the constants of `c`, unless it has that, and sets its cache_generation. */
void constant_cache_reserve(compiled_partition *c);
void constant_cache_leave(const compiled_partition *c);
