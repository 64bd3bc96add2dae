/* Memory descriptors in one expression. */
#pragma once

#include "support/random.h"
#include "support/unit_objects.h"

/* Each lasts until a few more have been made. */
static inline dnnl_memory_desc_t describe(dnnl_data_type_t type, dnnl_format_tag_t tag, int rank,
                                          const int64_t *dims)
{
    enum { KEPT = 4 };
    static dnnl_memory_desc_t recent[KEPT];
    static int count;
    dnnl_memory_desc_t *desc = &recent[count++ % KEPT];
    dnnl_memory_desc_destroy(*desc);
    assert_ok(dnnl_memory_desc_create_with_tag(desc, rank, dims, type, tag));
    return *desc;
}
#define DESC(type, tag, ...)                                              \
    describe(dnnl_##type, dnnl_##tag, LENGTH(((int64_t[]){__VA_ARGS__})), \
             (dnnl_dims_t){__VA_ARGS__})
