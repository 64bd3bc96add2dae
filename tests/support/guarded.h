/* A tensor inside a larger buffer, whose every byte is accounted for after a primitive has run. */
#pragma once

#include "support/findings.h"
#include "support/request.h"

typedef struct {
    const library *lib;
    int key;
    dnnl_data_type_t type;
    bool is_output;
    bool is_opaque;               /* a workspace or scratchpad, of which only the guards matter */
    dnnl_memory_t buffer, memory; /* the whole, and the tensor in it */
    size_t start, end, size;      /* in bytes; the guards are before `start` and after `end` */
    int64_t count, padded_count;
    int64_t *offsets, *padded_offsets; /* from `start`, in elements, in row-major order */
    uint8_t *image;                    /* the buffer as it was filled */
    char *pages; /* unless null, they hold the buffer, and the last cannot be touched */
    size_t pages_size;
} guarded;

/* Holds `values`, or poison where that is null. An operand of rank 0 is opaque. Destroy `g` even
 * after a failure. */
dnnl_status_t guarded_create(guarded *g, const device *d, const operand *o,
                             const_dnnl_memory_desc_t desc, const double *values);
/* Finds every byte that should not be as it is. Of an output, it gives the values. */
dnnl_status_t guarded_inspect(guarded *g, double **values, findings *found);
void guarded_destroy(guarded *g);
