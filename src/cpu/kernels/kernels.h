/* The inner loops of the vector implementations. They are written once, in the headers of this
 * folder, and compiled for each instruction set by a file that defines a dozen primitives. */
#pragma once

#include "ir/step.h"

enum {
    MAX_LANES = 16,
    KERNEL_ROWS = 6,
    WIDEST_PANEL = 64,
    DOT_COLUMNS = 4,
    MAX_UOPS = 12,
    FUSED_VECTORS = 8, /* of a block of fused micro-ops: along a row, or down a column */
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

/* One float for each group of rows in each column. */
typedef struct {
    const float *at;
    int64_t down;
} group_values;

/* Of a column's nibbles, which are read at most MAX_LANES bytes at a time. */
#define NIBBLES_PER_LANE(lanes) ((lanes) > 8 ? 2 : 4)

/* Weights that stand for scale * (weight - point). Either DOT_COLUMNS columns, whose groups are
 * multiples of MAX_LANES bytes; for nibbles, the other factor then has a vector of the terms for
 * each lane's first nibble, then one for its second, and so on. Or rows of whole vectors. */
typedef struct {
    const char *start;
    int64_t pitch; /* in bytes, between the contiguous columns or rows */
    dtype type;
    bool lies_by_columns;
    int group;
    group_values scales, points;
} quantized_patch;

/* A tile of floats that may be read in whole vectors. With a pitch of 0, all rows are the same. In
 * a splat, each row is one float, which stands for all its columns. It fits two registers, since
 * passing a larger struct through memory stalls the loads that follow. */
typedef struct {
    const float *at;
    int64_t pitch : 56;
    bool is_splat : 1;
    unsigned stored_as : 7; /* a dtype, if the elements are not floats yet; only for micro-ops */
} tile_ref;

/* The addresses that a loop over a tile prefetches: `pitch` bytes further for each row, and `step`
 * for each vector. */
typedef struct {
    uintptr_t start;
    int64_t pitch, step;
} lookahead;

typedef enum {
    UOP_LOAD,
    UOP_ADD,
    UOP_SUB,
    UOP_MUL,
    UOP_DIV,
    UOP_AT_LEAST,
    UOP_AT_MOST,
    UOP_LEAKY_RELU,
    /* These seldom take a splat, and have no code of their own for one. */
    UOP_ADD_SQUARE,
    UOP_ADD_INTEGERS, /* of 32-bit integers, which wrap */
    UOP_ADD_SATURATING,
    UOP_OR_NAN,  /* NaN where the operand is */
    UOP_OR_ZERO, /* 0 where the operand is */
    UOP_LEAKY_SLOPE,
    /* These have no operand. */
    UOP_RELU,
    UOP_INTEGER_RELU,
    UOP_SQUARE,
    UOP_FROM_INTEGERS,
    UOP_SPLAT = 32 /* is added to a kind whose operand is one */
} uop_kind;

/* Its operand is a tile_ref, unpacked for the inner loops. */
typedef struct {
    const float *at;
    int64_t pitch;
    uint8_t op; /* with UOP_SPLAT */
    uint8_t stored_as;
} micro_op;

/* Fused micro-ops: cheap operations in a row, on values that stay in registers. The first is
 * UOP_LOAD, unless they are a microkernel's epilogue. */
typedef struct {
    int count;
    micro_op uops[MAX_UOPS + 1];
    lookahead ahead;
    /* Allows FMA in some columns. Set only if the number of threads cannot change which columns. */
    bool may_fuse;
    dtype converts_to; /* unless 0, the results are stored as this type, and not as floats */
} fused_ops;

/* Formulas besides the IR's: IR_less_product where f32 would round. In their names, each operand is
 * b for the bits of a 32-bit integer, or f for a float. The result is a float. */
enum {
    IR_less_product_bbb = UINT8_MAX - 6,
    IR_less_product_bfb,
    IR_less_product_fbb,
    IR_less_product_ffb
};

/* One formula over a tile. */
typedef struct {
    const tile_ref *operands[3];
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
    patch weights; /* at the first tap, in f32; only argmax differs by row */
    int64_t first_number;
    tap_run taps[MAX_SPATIAL_RANK];
    /* Offsets from the first tap to prefetch: what a later window is the first to read. */
    int64_t fresh[MAX_FRESH_TAPS];
    int fresh_count;
    float *argmax;          /* unless null, gets the number of each maximum's tap */
    float zero_point;       /* of a source of bytes, in a weighted sum */
    bool compares_integers; /* the source's floats, and so the maxima, are the bits of s32 */
    bool writes_output;     /* and not a tile, which is in the cache */
} window_rows;

/* The one or two old elements that a resized one mixes, along one axis. */
typedef struct {
    int64_t offsets[2];
    float weights[2];
    int count;
} resize_taps;

enum { MOST_RESIZED_LINES = 1 << (MAX_SPATIAL_RANK - 1) };

/* A stretch of a new line, whose positions are the rows of a tile. Channels are contiguous. An
 * element that stands alone is copied, with all its bits. */
typedef struct {
    patch source;
    int64_t offsets[MOST_RESIZED_LINES]; /* of the old lines */
    float weights[MOST_RESIZED_LINES];
    int count;
    const resize_taps *positions;
} resized_line;

/* What the 32-bit words of a product's operands hold. Sums of integers have 32 bits too. */
typedef enum {
    WORD_F32,
    WORD_2_BF16,
    WORD_2_S16,
    WORD_4_BYTES, /* u8 in a, or on AMX also s8; s8 in b */
    WORD_FORMATS
} word_format;

/* How many elements a word gets, before zeros, and how far apart they lie. */
typedef struct {
    int count;
    int64_t apart;
} word_elements;

/* A run of `k_size` words. It starts `a` bytes into a row of A, and `b` rows into B. */
typedef struct {
    int64_t a, b, k_size;
} segment;

/* A batch-reduce GEMM: out = epilogue(the sum over segments of A * B). B lies in dense panels of
 * kernel_columns. */
typedef struct {
    const char *a;
    const int64_t *row_offsets; /* in bytes; KERNEL_ROWS more follow, which are only prefetched */
    const int *rows; /* which row of `out`, and of the epilogue's operands, each one is */
    const float *b;
    int64_t panel_stride;
    const segment *segments;
    int segment_count;
    const fused_ops *epilogue;
    void *out;
    int64_t pitch;
    /* The first panel prefetches from `start`, advancing by `step` for every two words. Each later
     * panel starts `pitch` further on. */
    lookahead ahead;
} brgemm_args;

/* For at most KERNEL_ROWS rows. */
typedef void multiply_function(const brgemm_args *p, extent size);

enum { AMX_ROWS = 32 };
typedef enum { AMX_BF16, AMX_U8_S8, AMX_S8_S8, AMX_PRODUCTS } amx_product;

typedef struct {
    /* A thread has the tiles between these two. */
    void (*begin)(void);
    void (*end)(void);
    /* For at most AMX_ROWS rows and one segment. They read 16 or 32 rows, as far apart as the first
     * two, and the segment up to a multiple of 16 words, which must be zeros. */
    multiply_function *multiply[AMX_PRODUCTS];
} amx_kernel_set;

/* Kernels that write floats may fill each row up to a whole vector. */
typedef struct {
    const char *name;
    int lanes, kernel_columns;
    void (*load)(const patch *from, extent size, float *out, int64_t pitch);
    void (*store)(const patch *to, extent size, const tile_ref *values);
    void (*apply)(ir_op op, const application *with, extent size, float *out, int64_t pitch);
    /* The opposite of formula_out_of_range(), for a whole tile. */
    bool (*is_in_range)(const tile_ref *values, float least, extent size);
    /* `streams` asks for non-temporal stores, which run_pieces() fences. */
    void (*run_fused)(const fused_ops *c, extent size, void *out, int64_t pitch, bool streams);
    /* Reduce row i or column i into totals[i], or all rows into one. Like `store`, these read
     * nothing past the end of a row that fills a vector. */
    void (*reduce_rows)(ir_op op, const fused_ops *c, extent size, double *totals,
                        bool is_one_total);
    void (*reduce_columns)(ir_op op, const fused_ops *c, extent size, double *totals);
    void (*reduce_windows)(const window_rows *w, extent size, float *out, int64_t pitch);
    /* Puts each of `count` values into element `place` of a word. Place 0 clears the others. */
    void (*insert)(word_format format, int place, const float *values, int count, float *out);
    /* Makes words of whole vectors of columns. from->down leads from one word to the next. */
    void (*interleave)(word_format format, const patch *from, word_elements of, extent size,
                       float *out);
    /* Each byte of a row of a panel's words makes a row of WORD_2_S16, with the same of `high`. */
    void (*pair_bytes)(const float *low, const float *high, bool is_signed, int rows, float *out);
    /* One row times floating-point weights that are read once and in order: DOT_COLUMNS contiguous
     * columns or fewer, or else contiguous rows. `size` is that of b. */
    void (*dot)(const float *a, const patch *b, extent size, float *sums);
    void (*add_scaled_rows)(const float *a, const patch *b, extent size, float *sums);
    void (*add_quantized)(const float *a, const quantized_patch *b, extent size, float *sums);
    /* Rows of one group, into a panel. Weights that lie by columns come as rows of whole words. */
    void (*dequantize)(const quantized_patch *b, extent size, float *out);
    void (*resize)(const resized_line *line, extent size, float *out, int64_t pitch);
    multiply_function *multiply[WORD_FORMATS]; /* null if the set has no instruction for it */
} kernel_set;

extern const kernel_set portable_kernels, avx2_kernels, avx512_kernels;
extern const amx_kernel_set amx_kernels;
multiply_function vnni_multiply_s16, vnni_multiply_bytes, avx512_multiply_bf16;
multiply_function avx2_vnni_multiply_s16, avx2_vnni_multiply_bytes;

/* The best that cpu_isa() allows. */
kernel_set choose_kernels(void);
/* The same, unless runs of this length would leave half of a vector empty. */
kernel_set choose_kernels_for(int64_t run);
/* Null unless the process may use AMX. The first call asks the system. */
const amx_kernel_set *choose_amx_kernels(void);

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

/* Of a type that the kernels convert, or with 0 of a float. */
static inline int size_of(dtype type)
{
    return type == dnnl_s8 || type == dnnl_u8 ? 1 : type == dnnl_f16 || type == dnnl_bf16 ? 2 : 4;
}

static inline int elements_per_word(word_format format)
{
    return format == WORD_F32 ? 1 : format == WORD_4_BYTES ? 4 : 2;
}

static inline tile_ref splat_of(const float *value)
{
    return (tile_ref){value, 0, true};
}

static inline tile_ref splat_of_rows(const float *values)
{
    return (tile_ref){values, 1, true};
}

static inline void fused_append(fused_ops *c, uop_kind op, tile_ref operand)
{
    c->uops[c->count++] = op < UOP_RELU
                              ? (micro_op){operand.at, operand.pitch,
                                           op + UOP_SPLAT * operand.is_splat, operand.stored_as}
                              : (micro_op){.op = op};
}

/* Empties the list. The struct is too large to zero on a hot path. */
static inline void fused_clear(fused_ops *c)
{
    c->count = 0;
    c->ahead = (lookahead){0};
    c->may_fuse = false;
    c->converts_to = 0;
}

static inline void fused_begin(fused_ops *c, tile_ref first)
{
    fused_clear(c);
    fused_append(c, UOP_LOAD, first);
}

static inline patch transposed(patch p)
{
    return (patch){p.start, p.type, p.across, p.down};
}

static inline patch patch_from(patch p, int64_t row, int64_t column)
{
    p.start = (char *)p.start + (row * p.down + column * p.across) * dtype_size(p.type);
    return p;
}
