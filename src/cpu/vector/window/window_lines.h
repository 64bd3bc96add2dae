/* Pooling and depthwise convolution by a generated kernel, with the epilogue in it if that fits. A
 * tile has whole lines, which may go on into the next images, or else some blocks of one line. */
#pragma once

#include "cpu/jit/window_code.h"
#include "cpu/vector/window/window.h"

enum { MOST_LINES = 512, MOST_LINE_TAPS = 4096 };

typedef struct {
    vector_task base;
    window_step window;
    window_form form;
    int64_t line_taps;   /* along all axes but the last */
    int64_t band;        /* unless 0, so many of those are taken at a time */
    bool adds_integers;  /* the bands are added as s32, */
    bool keeps_bits;     /* which the epilogue takes as they are */
    int64_t ahead;       /* in bytes, from a line of the source to the one that is prefetched */
    extent tile;         /* of one line */
    int lines;           /* in a tile */
    int64_t joined;      /* the lines that follow one another in all of the epilogue's views */
    int64_t counts[4];   /* [runs of joined lines, tiles of those, along a line, along channels] */
    int64_t image_lines; /* in one image */
} lines_task;

/* Computes one tile. */
void run_lines(const void *self, const bindings *buffers, int64_t piece);
