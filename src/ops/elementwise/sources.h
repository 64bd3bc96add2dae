/* What sum and concat share: any number of sources, and a destination that may be left out. */
#pragma once

#include "ops/operation.h"

enum { MAX_SOURCES = DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC };

static inline int source_key(int index)
{
    return DNNL_ARG_MULTIPLE_SRC + index;
}

int count_sources(const operation *op);
/* Holds the destination to `dims`. What the request left open comes from the sources. */
status resolve_destination(operation *op, const int64_t *dims);
