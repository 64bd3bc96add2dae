/* Generates the kernel for whole lines of windows. It takes a block of neighbouring outputs at a
 * time, by one vector of channels. The taps along the line are unrolled, with their padding, so an
 * element of the source is loaded once for all the outputs of a block that it reaches. */
#pragma once

#include "cpu/jit/loop_body.h"
#include "cpu/jit/machine_code.h"

enum { MOST_UNROLLED_TAPS = 512, LONGEST_BLOCK = 14 };

/* A tap along the axes before the last. The offsets are in bytes. */
typedef struct {
    int64_t source, weights;
    float number;
} line_tap;

/* A line of outputs. Its taps from `outside` on lie in the padding. */
typedef struct {
    const char *source, *weights; /* at the first block and column */
    const line_tap *first, *outside, *end;
    float count, has_taps, first_number; /* of those inside */
} window_line;

typedef struct {
    const window_line *lines, *end_of_lines;
    int64_t first_block, end_block, columns;
    int64_t ahead;             /* in bytes, from what it loads to what it prefetches */
    const float *zero_points;  /* for each column */
    float checksum[MAX_LANES]; /* becomes NaN if a sum is not finite */
    int64_t row;               /* of the pointers; the kernel counts it up */
    loop_pointer pointers[MAX_POINTERS];
} window_args;

/* With the epilogue, this is the key of the code. Steps are in bytes. */
typedef struct {
    sliding_axis axis;
    int64_t length;                    /* of a line of outputs */
    int64_t source_step, weights_step; /* from one position or tap to the next */
    int op, source_type, weights_type;
    int block, tail;
    int is_transposed, has_second_input, has_zero_point, multiplies_padding, has_checksum,
        prefetches;
} window_form;

/* Accumulator 0 of the body is the window's result, and 1 its second input. Declines a form that
 * does not fit the registers. */
status generate_window(const window_form *form, const loop_body *body, machine_code **out);

/* From the first tap of one block to that of the next, in positions. */
static inline int64_t block_advance(const window_form *f)
{
    return f->is_transposed ? f->block / f->axis.stride : f->block * f->axis.stride;
}

/* The positions that a block prefetches. */
static inline int64_t block_span(const window_form *f)
{
    return f->length > f->block ? block_advance(f) : f->axis.extent;
}

static inline int64_t weights_advance(const window_form *f)
{
    return f->op == WINDOW_ARGMAX_SUM ? block_advance(f) * f->weights_step : 0;
}
