/* The few kinds of work that every primitive is lowered to. Only these have kernels. */
#pragma once

#include "ir/attention.h"
#include "ir/epilogue.h"

enum { MAX_SPATIAL_RANK = 3 };

typedef enum {
    STEP_MAP,
    STEP_REDUCE,
    STEP_WINDOW,
    STEP_CONTRACT,
    STEP_QUANTIZED_CONTRACT, /* a device need not have it */
    /* These have no epilogue. */
    STEP_SPARSE,
    STEP_ATTENTION
} step_kind;

/* At output position i, tap t reads the source at i * stride + t * dilation - padding. */
typedef struct {
    int64_t extent; /* of the source; outside it is padding */
    int64_t taps, stride, dilation, padding;
} sliding_axis;

/* One integer that is taken from each byte of a step's source, but not from its padding. Only a
 * back end whose preferences say so takes it. A window may have one for each channel, and then a
 * first stride of 1. */
typedef struct {
    view value;     /* has no type if there is none */
    double largest; /* magnitude that it may have */
} source_zero_point;

/* Axes: [kept..., reduced...]. The program's reductions run over the reduced ones. Once the
 * step is simplified, view 0 is one that they read, if any is. */
typedef struct {
    int kept_rank;
    /* It only gives the statistics of a norm of f16. Its sums may be as far off as f16 is, relative
     * to the row's spread, and need not tell infinity from NaN. */
    bool is_rough;
} reduce_step;

typedef enum {
    WINDOW_MAX,          /* input 1 is the number of the first tap that holds the maximum */
    WINDOW_SUM,          /* input 1 is how many taps fell inside the source */
    WINDOW_WEIGHTED_SUM, /* a depthwise convolution; unless transposed, it multiplies padding */
    WINDOW_ARGMAX_SUM,   /* of the taps that `weights` names at each position; only transposed */
    WINDOW_NEAREST, /* these two resample (ir/interpolation.h), and use only the axes' extents */
    WINDOW_LINEAR,
} window_op;

/* If the program of a WINDOW_SUM reads input 2, a sum that is not finite is taken again, with each
 * term times this. Input 2 is then this factor, and else 1. */
#define WINDOW_SHRINK 0x1p-48F

/* Axes: [image, spatial..., channel]. Input 0 is the reduction of one channel's taps. */
typedef struct {
    window_op op;
    int spatial_rank;
    sliding_axis spatial[MAX_SPATIAL_RANK];
    view source;  /* [image, position..., channel] */
    view weights; /* [image, tap..., channel]; for argmax, as the source */
    /* Position i of the source gives by tap t to output i * stride + t * dilation - padding. Only
     * sums and resampling are transposed, and they have no input 1. */
    bool is_transposed;
    source_zero_point zero_point; /* of a weighted sum that is not transposed */
} window_step;

static inline bool window_resamples(const window_step *w)
{
    return w->op == WINDOW_NEAREST || w->op == WINDOW_LINEAR;
}

/* Scales or zero points, each for `k` neighbours in a column of weights. */
typedef struct {
    int64_t k;   /* 0 if there are none */
    view values; /* [group, column] */
} weight_groups;

/* Axes: [batch..., row, spatial..., column]. Input 0 is the sum of a * b over taps and k.
 * With no spatial axes this is a matrix product; with them, a convolution, whose padding is zeros
 * that are multiplied like any other element. */
typedef struct {
    int batch_rank, spatial_rank;
    sliding_axis spatial[MAX_SPATIAL_RANK];
    int64_t k; /* the terms of one tap: K, or a convolution's input channels */
    view a;    /* [batch..., row, position..., k] */
    view b;    /* [batch..., k, tap..., column] */
    /* Only for the CPU: unless `panel` is 0, b's columns lie in panels of so many, `panel_stride`
     * apart. The last panel is padded. Unless `word` is 0, so many neighbours along k lie together
     * in each column, which is then that wide; b's stride along k is right for whole words. */
    int64_t panel, panel_stride;
    int word;
    bool allows_tf32;       /* f32 operands may be rounded to ten bits of mantissa */
    bool allows_short_sums; /* partial sums of f8 products may have fewer bits than f32 */
    bool sizes_vary; /* other calls are likely to have other numbers of rows, such as tokens */
    int first_slice; /* where the first batch axis counts split-K slices */
    /* In a quantised step, b stands for scale * (b - zero point), and all batches share it. Its
     * 4-bit weights and zero points are two to a byte. */
    bool is_quantized;
    bool allows_narrow_weights; /* those may be rounded to the type of a */
    weight_groups scales, zero_points;
    source_zero_point zero_point; /* of a */
} contract_step;

/* What a column adds to the offset in b. */
static inline int64_t column_offset(const contract_step *c, int64_t column)
{
    if (c->panel)
        return column / c->panel * c->panel_stride + column % c->panel * (c->word ? c->word : 1);
    return column * c->b.strides[c->batch_rank + 1 + c->spatial_rank];
}

/* What an index along k adds. */
static inline int64_t depth_offset(const contract_step *c, int64_t k)
{
    const int64_t within_word = c->word ? k % c->word : 0;
    return (k - within_word) * c->b.strides[c->batch_rank] + within_word;
}

/* Adds the product of a sparse matrix, or of its transpose, and a dense one to `sums`. Entries are
 * sorted by row. One that lies outside the matrix counts for nothing. */
typedef struct {
    int64_t rows, columns, entries, lanes;
    bool is_compressed; /* `row_indices` says where each row starts, not which row an entry has */
    bool is_transposed;
    view values, row_indices, column_indices;
    view dense, sums; /* [row or column, lane]; the sums are f32 */
    /* Where a transposed product's sums are long: by how much each is too large, laid out as they
     * are and zero at first. Else it has no type. */
    view excesses;
} sparse_step;

/* A map step is its epilogue alone. No step is empty. */
typedef struct {
    step_kind kind;
    union {
        reduce_step reduce;
        window_step window;
        contract_step contract;
        attention_step attention;
        sparse_step sparse;
    };
    epilogue epilogue; /* last, so that a stored step can end with the views that it has */
} step;

size_t step_size(const step *s);
void step_copy(step *to, const step *from);
/* Makes a zeroed step the map that copies a box of `dims`. */
void step_set_copy(step *s, const view *to, const view *from, const int64_t *dims, int rank);

typedef struct {
    const view *view;
    bool is_read, is_written;
    bool is_in_program; /* else the step's own kernel accesses it */
} view_use;

enum { MAX_VIEW_USES = MAX_VIEWS + 6 };

/* Lists all the memory that a step touches, and returns the length of the list. */
int step_views(const step *s, view_use uses[MAX_VIEW_USES]);

/* How a device likes its operands to lie, where an operation may choose. */
typedef struct {
    int weight_panel; /* weights in panels of so many columns, unless 0 */
    /* With panels: how many neighbours along k one instruction takes of such operands, or 0. */
    int (*weight_word)(dtype a, dtype b);
    bool takes_zero_points; /* its steps may have a source_zero_point */
    /* The most taps of a weighted sum whose images each have their own weights. */
    int64_t most_taps_by_image;
    /* Unless null: temporaries of so many bytes are much faster than larger ones. */
    int64_t (*near_cache)(void);
} layout_preferences;

/* Rewrites a step with as few axes as it can have, in the order that memory has them, and
 * with no more nodes than it needs. */
void step_simplify(step *s);

/* Whether it touches f64, and so computes in it. */
bool step_has_f64(const step *s);

int64_t count_taps(const sliding_axis *spatial, int rank);

/* The most terms that one f32 accumulator may take. Equal terms round the same way each time, and
 * this many lose up to 7e-4 of their sum, or 9e-4 on tensor cores, which truncate. */
enum { LONGEST_F32_SUM = 1 << 15 };

/* At most how many terms one result of a window or contract step adds. 0 for any other step. */
int64_t sum_length(const step *s);
/* The most terms that a contract step, and a window step, with a source_zero_point may add. */
enum { LONGEST_SHIFTED_PRODUCT = 1 << 14, LONGEST_SHIFTED_WINDOW = 1 << 7 };
/* The largest magnitude of a type, or 0 if it is not of integers. */
double largest_integer(dtype type);
/* The largest magnitude that such a sum can have, if its terms are integers. Else 0. */
double largest_integer_sum(const step *s);

/* A contract step as the matrix products that it amounts to. */
typedef struct {
    int64_t batches, m, n, k;
} product_shape;
product_shape contract_shape(const step *s);
/* The extents along the axes of a and of b. */
void contract_operand_dims(const step *s, int64_t a_dims[MAX_RANK], int64_t b_dims[MAX_RANK]);
void window_source_dims(const step *s, int64_t dims[MAX_RANK]);
