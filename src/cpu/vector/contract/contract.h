/* Matrix products and convolutions on the batch-reduce kernel. */
#pragma once

#include "cpu/jit/microkernel.h"
#include "cpu/vector/vector.h"

enum {
    MAX_BLOCK_ROWS = 48 * KERNEL_ROWS,
    BLOCK_COLUMNS = 64,                 /* where sums wait in memory, unless the rows are few */
    K_BLOCK_SIZE = 512 * BLOCK_COLUMNS, /* the most words of B; they stay in the L2 cache */
    LONGEST_K_BLOCK = K_BLOCK_SIZE / BLOCK_COLUMNS,
    PACKED_ROWS = 32, /* at a time, into words of several elements */
    MAX_SEGMENTS = 64,
    MAX_K_BLOCK_COLUMNS = 512,
    K_BLOCKS_PER_SUM = 4096, /* after so many, partial sums move to a second accumulator */
};

typedef struct {
    vector_task base;
    contract_step product; /* here `a` is contiguous along K */
    word_format format;
    const amx_kernel_set *amx; /* null unless it runs there */
    amx_product amx_kind;
    microkernel microkernels[2][2]; /* by whether it has the last K-block, and whether it adds */
    microkernel of_one_row;         /* for the padding, and the sums of the weights */
    /* For each tap. Of WORD_2_S16, word i holds elements i and i + words; else neighbours. */
    int64_t words;
    int64_t slice_words; /* of all taps together, in each split-K slice */
    enum { IN_K_BLOCKS, BY_DOTS, BY_SCALED_ROWS, BY_FAR_ROWS } method;
    int block_k;
    int a_shift;         /* was added to `a`, to make it unsigned */
    bool corrects;       /* the sums, for that and for the zero point */
    int64_t b_pitch;     /* unless 0, B is in no panels, and is read with rows so far apart */
    bool packs;          /* B is not in the kernel's layout */
    bool has_two_levels; /* two accumulators, each in half of the block's sums */
    bool has_integers;   /* the sums must become floats */
    int64_t row_dims[1 + MAX_SPATIAL_RANK], rows, columns;
    /* Along each of those axes, in rows of the epilogue. They may leave gaps, as the phases of a
     * deconvolution do. */
    int64_t row_steps[1 + MAX_SPATIAL_RANK];
    bool has_gaps;
    extent block;
    /* The pieces: [batches, blocks of rows, batches that lie side by side, blocks of columns]. */
    int64_t counts[4];
} contract_task;

static inline bool is_contiguous_in_k(const contract_step *c)
{
    return c->a.strides[c->batch_rank + 1 + c->spatial_rank] == 1 || c->k == 1;
}

static inline bool sums_integers(const contract_step *c)
{
    return dtype_is_byte(c->a.type) && dtype_is_byte(c->b.type);
}

static inline bool has_one_k_block(const contract_task *t)
{
    return t->slice_words <= t->block_k &&
           count_taps(t->product.spatial, t->product.spatial_rank) <= MAX_SEGMENTS;
}

/* The format in which an instruction takes such operands as they are, or else WORD_F32. */
word_format native_format(dtype a, dtype b);

/* For a step whose types the vector implementations take. If it `keeps_bits`,
 * the epilogue gets integer sums unconverted. Several `slices` lie along its first axis. */
status plan_product(planner *p, const step *s, int slices, bool keeps_bits);

/* Both may decline an epilogue in the kernel. The blocks are cut between them. */
status create_product_epilogue(contract_task *t, const step *s, tile_request request);
status create_microkernels(contract_task *t);

/* Whether a convolution with channels first is the product of its weights and each image. */
bool multiplies_images(const step *s);
/* Makes the images a batch, and their positions the rows. */
void see_images_as_batch(step *s);

/* Whether K is so short that the kernel had better run along a line of taps. */
bool prefers_taps_as_k(const contract_step *c);
status plan_taps_as_k(planner *p, step *s);

/* Whether the output is contiguous along the outermost axis of the rows, so that a block would
 * store its elements one by one. The epilogue then becomes a map, whose tiles can transpose. */
bool scatters_output(const step *s);
status plan_epilogue_apart(planner *p, const step *s);

/* Whether the columns would fill too little of a panel, and the rows would fill it. */
bool prefers_rows_as_columns(const step *s);
status plan_rows_as_columns(planner *p, const step *s);

/* Offers the implementation, and plans any copy of `a`. */
status plan_product_source(planner *p, contract_task *t, const step *s);

/* Computes one block of the output. */
void contract_block(const void *self, const bindings *buffers, int64_t piece);

/* Rows of a block that have the same taps in the padding. */
typedef struct {
    int first, count;
    int64_t corner[MAX_SPATIAL_RANK]; /* where tap 0 of one of them lies */
} row_class;

/* A block's rows, class by class. */
typedef struct {
    int64_t first, start;        /* the first row, in the product and in the epilogue */
    int numbers[MAX_BLOCK_ROWS]; /* from that start */
    int64_t offsets[MAX_BLOCK_ROWS + TALLEST_TILE]; /* in bytes, of tap 0 in the batch's `a` */
    row_class classes[MAX_BLOCK_ROWS];
    int class_count;
    bool meets_padding;
    int unpadded; /* the number of a row that has every tap, or -1 */
} block_rows;

void sort_rows(const contract_task *t, int64_t first, int count, block_rows *out);

/* Runs of bytes that will be needed soon. A few are prefetched before each call of the kernel. */
typedef struct {
    uintptr_t next;
    int64_t pitch, bytes, runs_left, runs_per_call;
} prefetch_list;

prefetch_list list_prefetches(patch p, extent size, int calls);
void prefetch_some(prefetch_list *l);

/* A range of K, for the columns of one block. */
typedef struct {
    _Alignas(CACHE_LINE) float packed[K_BLOCK_SIZE];
    float unpacked[PACKED_ROWS * WIDEST_PANEL]; /* elements on their way into words */
    const contract_task *task;
    const bindings *buffers;
    int64_t b_offset, first_column; /* the offset is the batch's */
    int columns;

    bool is_packed; /* already, by the block before */
    const float *panels;
    int64_t panel_stride;
    int k_size, segment_count;
    segment segments[MAX_SEGMENTS];                 /* each within one tap */
    int64_t shifts[MAX_SEGMENTS][MAX_SPATIAL_RANK]; /* of that tap from tap 0 */

    /* Where the next K-block starts. */
    int64_t tap[MAX_SPATIAL_RANK], word, words_left;
} k_block;

void k_block_begin(k_block *s, const contract_task *t, const bindings *buffers,
                   const int64_t *index, int columns, bool follows_block);
void k_block_advance(k_block *s);
/* The segments that meet no padding in rows of this class, joined where they can be. */
int k_block_segments(const k_block *s, const row_class *rows, segment *out);
/* One row of sums: zeros times the segments that rows of this class skip, or with null times all.
 * That is NaN where a weight is not finite, and else 0. */
void k_block_multiply_padding(const k_block *s, const row_class *rows, float *out);
/* One row of 32-bit integers: `factor` times the weights that rows of this class meet. */
void k_block_sum_weights(const k_block *s, const row_class *rows, int factor, float *out);
/* The weights from the next K-block's start on. */
patch k_block_upcoming(const k_block *s);

typedef struct {
    _Alignas(CACHE_LINE) char packed[AMX_ROWS * (LONGEST_K_BLOCK * 4 + CACHE_LINE)];
    int64_t offsets[2];
    segment all;
    _Alignas(CACHE_LINE) float sums[AMX_ROWS * WIDEST_PANEL];
} amx_rows;

/* Multiplies at most AMX_ROWS of the sorted rows by the whole K-block. It may pack them into
 * `room`.
 */
void amx_multiply_rows(const k_block *b, const block_rows *rows, int first, int count,
                       const char *a, const microkernel *finish, amx_rows *room, brgemm_args *p);
