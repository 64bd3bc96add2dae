/* The inner loops of the vector implementations. They are written once, in the headers of this
 * folder, and compiled for each instruction set by a file that defines a dozen primitives. The
 * loops that depend on a program are generated instead: see cpu/jit. */
#pragma once

#include "ir/step.h"

enum {
    MAX_LANES = 16,
    KERNEL_ROWS = 6,
    TALLEST_TILE = 8, /* of a product with few columns */
    WIDEST_PANEL = 64,
    DOT_COLUMNS = 4,
    MAX_POINTERS = 32,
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
    int64_t pitch : 63;
    bool is_splat : 1;
} tile_ref;

/* How a value varies in a tile. */
enum { ALONG_ROWS = 1 << 0, ALONG_COLUMNS = 1 << 1, ALONG_BOTH = ALONG_ROWS | ALONG_COLUMNS };

/* An operand or a result of a generated loop. */
typedef struct {
    char *at;
    int64_t pitch; /* in bytes */
} loop_pointer;

/* The addresses that a loop over a tile prefetches: `pitch` bytes further for each row, and `step`
 * for each vector. */
typedef struct {
    uintptr_t start;
    int64_t pitch, step;
} lookahead;

/* Formulas besides the IR's. */
enum {
    IR_exp_of_difference = UINT8_MAX - 10,
    IR_masked_score, /* (score, mask, how many times the score must still be finite) */
    /* These two work on the bits of 32-bit integers. */
    IR_add_saturating,
    IR_integer_relu,
    /* IR_less_product where f32 would round. In their names, each operand is b for the bits of a
     * 32-bit integer, or f for a float. The result is a float. */
    IR_less_product_bbb,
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
    float *argmax;            /* unless null, gets the number of each maximum's tap */
    const float *zero_points; /* unless null, those of a source of bytes, in a weighted sum */
    bool compares_integers;   /* the source's floats, and so the maxima, are the bits of s32 */
    bool writes_output;       /* and not a tile, which is in the cache */
} window_rows;

/* A run of one window's taps, which are rows of f32 or s32. */
typedef struct {
    window_op op;
    int64_t count, first_number, number_step;
    const double *offsets; /* that a weighted sum adds to the source */
    patch source, weights;
} wide_taps;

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

/* What becomes of a product's sums before they are stored, or go to the epilogue. */
typedef struct {
    bool adds;     /* the rows at pointer ADDEND */
    bool converts; /* integers to floats */
} sum_ending;

enum { ADDEND, SUMS };

/* Tiles of one height, which a microkernel takes in one call. */
typedef struct {
    int64_t row, height, tiles;
    const float *b;
    uintptr_t ahead;
    int64_t column, panels;
} tile_walk;

/* A batch-reduce GEMM: the sum over segments of A * B. B lies in dense panels of kernel_columns. */
typedef struct {
    const char *a;
    const int64_t *row_offsets; /* in bytes; TALLEST_TILE more follow, which are only prefetched */
    const int *rows;            /* which row of the pointers each one is */
    const float *b;
    int64_t panel_stride;
    const segment *segments, *end_of_segments;
    /* The first panel prefetches from `start`, advancing by `step` for every two words. Each later
     * panel starts `pitch` further on. */
    lookahead ahead;
    int64_t ahead_per_tile;

    /* The microkernel's own. */
    tile_walk walk;
    struct {
        int64_t b, ahead, column, panels, segment, end, outputs[KERNEL_ROWS];
    } state;

    loop_pointer pointers[MAX_POINTERS];
} brgemm_args;

/* For the first tile of the walk. */
typedef void multiply_function(word_format format, sum_ending ending, const brgemm_args *p,
                               int columns);

enum { AMX_ROWS = 32 };
typedef enum { AMX_BF16, AMX_U8_S8, AMX_S8_S8 } amx_product;

typedef struct {
    /* A thread has the tiles between these two. */
    void (*begin)(void);
    void (*end)(void);
    /* At most AMX_ROWS rows by the panel at `column`, in one segment, into rows of WIDEST_PANEL. It
     * reads 16 or 32 rows, as far apart as the first two, and the segment up to a multiple of 16
     * words, which must be zeros. */
    void (*multiply)(amx_product kind, const brgemm_args *p, extent size, int column, float *sums);
} amx_kernel_set;

/* Kernels that write floats may fill each row up to a whole vector. */
typedef struct {
    const char *name;
    int lanes, kernel_columns;
    void (*load)(const patch *from, extent size, float *out, int64_t pitch);
    void (*store)(const patch *to, extent size, const tile_ref *values);
    void (*apply)(ir_op op, const application *with, extent size, float *out, int64_t pitch);
    /* The same for the first vector alone, with none of the fixed costs. */
    void (*apply_to_vector)(ir_op op, tile_ref x, tile_ref y, tile_ref z, float *out);
    /* The opposite of formula_out_of_range(), for a whole tile. */
    bool (*is_in_range)(const tile_ref *values, float least, extent size);
    /* Reduce row i or column i into totals[i], or all rows into one. Like `store`, these read
     * nothing past the end of a row that fills a vector. */
    void (*reduce_rows)(ir_op op, const tile_ref *values, extent size, double *totals,
                        bool is_one_total);
    void (*reduce_columns)(ir_op op, const tile_ref *values, extent size, double *totals);
    void (*reduce_windows)(const window_rows *w, extent size, float *out, int64_t pitch);
    /* `sums` has room for whole vectors. */
    void (*add_wide_taps)(const wide_taps *taps, int columns, double *sums);
    /* Each is the sum over `count`, to nearest even. */
    void (*store_means)(const double *sums, double count, int columns, int32_t *out);
    /* Puts each of `count` values into element `place` of a word. Place 0 clears the others. */
    void (*insert)(word_format format, int place, const float *values, int count, float *out);
    /* Makes words of contiguous columns. from->down leads from one word to the next. */
    void (*interleave)(word_format format, const patch *from, word_elements of, extent size,
                       float *out);
    /* Each byte of a row of a panel's words makes a row of WORD_2_S16, with the same of `high`. */
    void (*pair_bytes)(const float *low, const float *high, bool is_signed, int rows, float *out);
    /* One row times floating-point weights that are read once and in order: a vector of contiguous
     * columns or fewer, or else contiguous rows. `size` is that of b. */
    void (*dot)(const float *a, const patch *b, extent size, float *sums);
    void (*add_scaled_rows)(const float *a, const patch *b, extent size, float *sums);
    /* a[k] goes with row rows[k] of b, or else of the sums. Floats have room for whole vectors. */
    void (*add_listed_rows)(const float *a, const int32_t *rows, const patch *b, extent size,
                            float *sums);
    /* Unless it is 0, `to_excesses` leads from each sum to by how much that is too large. */
    void (*add_to_listed_rows)(const float *a, const int32_t *rows, const float *b, extent size,
                               const patch *sums, int64_t to_excesses);
    void (*add_quantized)(const float *a, const quantized_patch *b, extent size, float *sums);
    /* Rows of one group, into a panel. Weights that lie by columns come as rows of whole words. */
    void (*dequantize)(const quantized_patch *b, extent size, float *out);
    void (*load_nibbles)(dtype type, const char *from, int count, float *out); /* whole vectors */
    void (*resize)(const resized_line *line, extent size, float *out, int64_t pitch);
    multiply_function *multiply; /* null if it generates code */
    bool generates_code;
    /* Every set multiplies WORD_F32 and WORD_2_S16. These add WORD_4_BYTES and WORD_2_BF16. */
    bool has_vnni, has_bf16;
    bool converts_to_bf16;
    bool has_fast_prefetcher; /* software prefetches would only slow a map down */
} kernel_set;

extern const kernel_set portable_kernels, avx2_kernels, avx512_kernels;
extern const amx_kernel_set amx_kernels;

/* The best that cpu_isa() and the system allow. */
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

/* Of a type that the kernels convert. */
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

static inline loop_pointer pointer_to(const float *at, int64_t pitch)
{
    return (loop_pointer){(char *)at, pitch * (int64_t)sizeof *at};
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
