/* The inner loops of the vector implementations. They are written once, in the headers of this
 * folder, and compiled for each instruction set by a file that defines a dozen primitives. */
#pragma once

#include "ir/program.h"

enum {
    MAX_LANES = 16,
    KERNEL_ROWS = 6,
    PANEL = 64,       /* the columns of b, and of the sums, that one product works on */
    SLAB_DEPTH = 256, /* the most words of depth in one product */
    DOT_COLUMNS = 4,
    MAX_TAPS = 32,
    MAX_SEGMENTS = 64, /* a bit for each */
};

typedef struct {
    int rows, columns;
} extent;

/* Elements in a tensor's memory. The strides are in elements. */
typedef struct {
    void *start;
    dtype type;
    int64_t down, across;
} patch;

/* Floats that may be read in whole vectors. With a pitch of 0, all rows are the same. Where a row
 * is flat, one vector of equal lanes stands for it. */
typedef struct {
    const float *at;
    int64_t pitch;
    bool is_flat;
} sheet;

/* One formula over a tile. Meanwhile it prefetches a tile of the same size, whose rows and vectors
 * are so many bytes apart. */
typedef struct {
    const sheet *operands[3];
    struct {
        uintptr_t start;
        int64_t pitch, step;
    } ahead;
} application;

/* One tap of the windows of a tile, which only the rows from `first` to before `end` have. */
typedef struct {
    sheet values, weights; /* from row `first` on; not flat, unless a row is one vector */
    int first, end;
} tap_rows;

/* Folds taps onto `start`: IR_max and IR_add their values, and IR_mul adds weighted ones. */
typedef struct {
    ir_op op;
    sheet start;
    int count;
    tap_rows taps[MAX_TAPS];
} tap_list;

/* A run of the depth within one tap. It starts at these offsets from a row of a, and from b. */
typedef struct {
    int64_t a, b;
    int depth;
} segment;

/* A batch-reduce product: sums = the sum over segments of a * b. Operands are 32-bit words, each a
 * float or a pair of 16-bit integers. The sums are floats or 32-bit integers, PANEL to a row. */
typedef struct {
    const float *a, *b;
    const int64_t *row_offsets;
    const uint64_t *row_masks; /* where bit i is clear, the row is all zero in segment i */
    int64_t b_pitch;
    const segment *segments;
    int segment_count;
    float *sums;
    bool adds; /* to what the sums hold */
    /* Each word of depth prefetches `ahead` and moves it on by so many bytes. */
    uintptr_t ahead, ahead_step;
} slab_product;

/* For at most KERNEL_ROWS by PANEL sums. */
typedef void multiply_function(slab_product *p, extent size);

/* Those that write floats fill each row up to a whole vector. */
typedef struct {
    const char *name;
    int lanes, kernel_columns;
    void (*load)(const patch *from, extent size, float *out, int64_t pitch);
    void (*store)(const patch *to, extent size, const sheet *values);
    void (*apply)(ir_op op, const application *with, extent size, float *out, int64_t pitch);
    void (*fold_taps)(const tap_list *list, extent size, float *out, int64_t pitch);
    /* Folds row i into totals[i * spacing], or column i into totals[i]. */
    void (*fold_rows)(ir_op op, const sheet *values, extent size, double *totals, int spacing);
    void (*fold_columns)(ir_op op, const sheet *values, extent size, double *totals);
    /* Makes words of two small integers. `low` is replaced. */
    void (*pair)(float *low, const float *high, int count);
    /* The products of one row with DOT_COLUMNS columns or fewer, each contiguous and of floats. */
    void (*dot)(const float *a, const patch *b, int64_t depth, int columns, float *sums);
    multiply_function *multiply_floats, *multiply_pairs;
} kernel_set;

extern const kernel_set portable_kernels, avx2_kernels, avx512_kernels;
multiply_function multiply_pairs_vnni;

/* The best that cpu_isa() allows. */
kernel_set choose_kernels(void);

/* Into the second level of cache. The address need not be valid. */
static inline void prefetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

/* Whether `load` and `store` know the type. */
static inline bool kernels_convert(dtype type)
{
    return type == dnnl_f32 || type == dnnl_f16 || type == dnnl_bf16 || type == dnnl_s32 ||
           type == dnnl_s8 || type == dnnl_u8;
}
