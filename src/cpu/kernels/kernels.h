/* The inner loops of the vector implementations. They are written once, in the headers of this
 * folder, and compiled for each instruction set by a file that defines a dozen primitives. */
#pragma once

#include "ir/step.h"

enum {
    MAX_LANES = 16,
    KERNEL_ROWS = 6,
    WIDEST_PANEL = 64,
    DOT_COLUMNS = 4,
    MAX_LINKS = 12,
    MAX_FRESH_TAPS = 4,
    WINDOWS_AHEAD = 8,
    CACHE_LINE = 64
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

/* What a loop over a tile prefetches meanwhile: so many bytes on for each row, and each vector. */
typedef struct {
    uintptr_t start;
    int64_t pitch, step;
} lookahead;

typedef enum {
    LINK_LOAD,
    LINK_ADD,
    LINK_SUB,
    LINK_MUL,
    LINK_AT_LEAST,
    LINK_AT_MOST,
    LINK_ADD_INTEGERS,
    /* These have no operand. */
    LINK_RELU,
    LINK_SQUARE,
    LINK_FROM_INTEGERS,
} link_op;

typedef struct {
    link_op op;
    sheet operand;
} chain_link;

/* Cheap operations that follow one another on values which stay in registers. Unless it comes after
 * a product, it starts with LINK_LOAD. */
typedef struct {
    int count;
    chain_link links[MAX_LINKS + 1];
    lookahead ahead;
    /* A product and a sum may share one rounding in some columns, as threads do not move those. */
    bool may_fuse;
} chain;

/* One formula over a tile. */
typedef struct {
    const sheet *operands[3];
    lookahead ahead;
} application;

/* Along one axis: how many taps count, and how far each is from the one before. */
typedef struct {
    int64_t count, source, weights, number;
} tap_run;

/* Windows with the same taps, one for each row of a tile. Channels are contiguous. */
typedef struct {
    window_op op;
    patch source;  /* at the first tap */
    patch weights; /* likewise, in f32; only argmax differ by row */
    int64_t first_number;
    tap_run taps[MAX_SPATIAL_RANK];
    /* What to prefetch, from the first tap: where a later window reads what no earlier one has. */
    int64_t fresh[MAX_FRESH_TAPS];
    int fresh_count;
    float *argmax; /* unless null, gets the number of each maximum's tap */
} window_rows;

/* What the 32-bit words of a product's operands hold. Sums of integers have 32 bits too. */
typedef enum {
    WORD_F32,
    WORD_2_BF16,
    WORD_2_S16,
    WORD_4_BYTES, /* u8 in a, and s8 in b */
    WORD_FORMATS
} word_format;

/* A run of `depth` words that starts so many bytes into a row of a, and so many rows into b. */
typedef struct {
    int64_t a, b, depth;
} segment;

/* A batch-reduce product: out = ending(the sum over segments of a * b). b lies in dense panels of
 * kernel_columns. */
typedef struct {
    const char *a;
    const int64_t *row_offsets; /* in bytes; KERNEL_ROWS more follow, which are only prefetched */
    const int *rows;            /* which row of `out`, and of the ending's operands, each one is */
    const float *b;
    int64_t panel_stride;
    const segment *segments;
    int segment_count;
    const chain *ending;
    float *out;
    int64_t pitch;
    /* The first panel prefetches from `start` on, by `step` for two words; the next a `pitch` on.
     */
    lookahead ahead;
} slab_product;

/* For at most KERNEL_ROWS rows. */
typedef void multiply_function(const slab_product *p, extent size);

/* Those that write floats fill each row up to a whole vector. */
typedef struct {
    const char *name;
    int lanes, kernel_columns;
    void (*load)(const patch *from, extent size, float *out, int64_t pitch);
    void (*store)(const patch *to, extent size, const sheet *values);
    void (*apply)(ir_op op, const application *with, extent size, float *out, int64_t pitch);
    /* If it streams, it writes past the caches, and the thread must call end_streaming(). */
    void (*follow)(const chain *c, extent size, float *out, int64_t pitch, bool streams);
    /* Fold row i into totals[i * spacing], or column i into totals[i]. */
    void (*fold_rows)(ir_op op, const chain *c, extent size, double *totals, int spacing);
    void (*fold_columns)(ir_op op, const chain *c, extent size, double *totals);
    void (*fold_windows)(const window_rows *w, extent size, float *out, int64_t pitch);
    /* Puts each of `count` values into element `place` of a word. Place 0 clears the others. */
    void (*insert)(word_format format, int place, const float *values, int count, float *out);
    /* One row times floating-point weights that are read once and in order: DOT_COLUMNS contiguous
     * columns or fewer, or else contiguous rows. `size` is that of b. */
    void (*dot)(const float *a, const patch *b, extent size, float *sums);
    void (*add_scaled_rows)(const float *a, const patch *b, extent size, float *sums);
    multiply_function *multiply[WORD_FORMATS]; /* null if the set has no instruction for it */
} kernel_set;

extern const kernel_set portable_kernels, avx2_kernels, avx512_kernels;
multiply_function vnni_multiply_s16, vnni_multiply_bytes, avx512_multiply_bf16;

/* The best that cpu_isa() allows. */
kernel_set choose_kernels(void);

/* Into the second level of cache. The address need not be valid. */
static inline void prefetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

static inline void end_streaming(void)
{
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}

/* Whether `load` and `store` know the type. */
static inline bool kernels_convert(dtype type)
{
    return type == dnnl_f32 || type == dnnl_f16 || type == dnnl_bf16 || type == dnnl_s32 ||
           type == dnnl_s8 || type == dnnl_u8;
}

static inline int elements_per_word(word_format format)
{
    return format == WORD_F32 ? 1 : format == WORD_4_BYTES ? 4 : 2;
}

static inline void chain_append(chain *c, link_op op, sheet operand)
{
    c->links[c->count++] = (chain_link){op, operand};
}

/* Empties a chain, which is too large to clear whole. */
static inline void chain_clear(chain *c)
{
    c->count = 0;
    c->ahead = (lookahead){0};
    c->may_fuse = false;
}

static inline void chain_begin(chain *c, sheet first)
{
    chain_clear(c);
    chain_append(c, LINK_LOAD, first);
}

static inline patch turned(patch p)
{
    return (patch){p.start, p.type, p.across, p.down};
}

static inline patch patch_from(patch p, int64_t row, int64_t column)
{
    p.start = (char *)p.start + (row * p.down + column * p.across) * dtype_size(p.type);
    return p;
}
