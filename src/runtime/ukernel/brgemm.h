/* The struct behind dnnl_brgemm_t. Each product is a planned matmul, which runs the CPU's
 * batch-reduce kernel, and D is one map over their sum. */
#pragma once

#include "runtime/executable.h"
#include "runtime/stream.h"

typedef enum { SCALES_A, SCALES_B, SCALES_D, SCALE_KINDS } scale_kind;

typedef struct dnnl_ukernel_attr_params {
    const void **operands; /* of the binary post-ops */
    const void *scales[SCALE_KINDS];
} ukernel_operands;

typedef struct dnnl_brgemm {
    tensor a, b, c, d;
    int64_t batch_size;
    bool adds_to_c;
    post_ops post_ops;
    int scale_masks[SCALE_KINDS]; /* -1 for none */

    /* These are set once it is finalized. */
    stream *stream;
    executable *products[2];      /* that write C, and that add to it */
    executable *finish;           /* from C to D */
    size_t sums_size, arena_size; /* the two parts of the scratchpad */
} brgemm_kernel;

/* The type of C, or undef if there is no such product. */
dtype brgemm_sum_type(dtype a, dtype b);
status brgemm_finalize(brgemm_kernel *k);
status brgemm_generate(const brgemm_kernel *k);
size_t brgemm_scratchpad_size(const brgemm_kernel *k);
/* Undoes brgemm_finalize(). */
void brgemm_drop_plans(brgemm_kernel *k);

typedef struct {
    const char *a, *b;
    const int64_t *offsets;
    char *scratchpad; /* may be null, unless D is wanted */
} brgemm_batch;

status brgemm_sum(const brgemm_kernel *k, brgemm_batch batch, void *c);
status brgemm_finish(const brgemm_kernel *k, brgemm_batch batch, const void *c, void *d,
                     const ukernel_operands *given);
