/* Matrix products and convolutions, a block of the output at a time. K-blocks of both operands are
 * decoded to double first, so one small kernel serves every type and layout. */
#include "core/integers.h"
#include "cpu/reference/interpreter.h"
#include "cpu/reference/plain.h"
#include "cpu/workspace.h"

#include <string.h>

enum {
    BLOCK_ROWS = 48,
    BLOCK_K = 128,
    KERNEL_ROWS = 6, /* with two vectors of columns, twelve of AVX's sixteen registers */
    LANES = 4,
    KERNEL_COLUMNS = 2 * LANES,
    B_PITCH = TILE + KERNEL_COLUMNS, /* not a power of two, which would crowd a few cache sets */
};

typedef real lanes __attribute__((vector_size(LANES * sizeof(real)), aligned(8), may_alias));

typedef struct {
    const step *step;
    const bindings *buffers;
    int rows, columns;
    int64_t batch[MAX_RANK], first_column;
    int64_t places[BLOCK_ROWS][1 + MAX_SPATIAL_RANK]; /* each row's index: [row, spatial...] */
    real a[BLOCK_ROWS][BLOCK_K], b[BLOCK_K][B_PITCH], sums[BLOCK_ROWS][TILE];
} output_block;

/* A run of K within one tap. It is packed from index `at` on. */
typedef struct {
    int64_t tap[MAX_SPATIAL_RANK], first;
    int count, at;
} segment;

static void pack_a(output_block *o, const segment *run)
{
    const contract_step *c = &o->step->contract;
    const int64_t *strides = c->a.strides + c->batch_rank;
    const int64_t along = strides[1 + c->spatial_rank];
    const int64_t start = view_offset_at(&c->a, o->batch, c->batch_rank) + run->first * along;
    for (int row = 0; row < o->rows; row++) {
        real *out = &o->a[row][run->at];
        int64_t source[MAX_SPATIAL_RANK], offset = start + o->places[row][0] * strides[0];
        if (!locate_tap(c->spatial, c->spatial_rank, o->places[row] + 1, run->tap, source)) {
            memset(out, 0, run->count * sizeof *out);
            continue;
        }
        for (int i = 0; i < c->spatial_rank; i++)
            offset += source[i] * strides[1 + i];
        load_elements(&c->a, o->buffers, offset, along, run->count, out, 1);
        subtract_zero_point(&c->zero_point, o->buffers, 0, out, run->count);
    }
}

static void pack_b(output_block *o, const segment *run)
{
    const contract_step *c = &o->step->contract;
    const int64_t *strides = c->b.strides + c->batch_rank;
    const int64_t down = strides[0], across = strides[1 + c->spatial_rank];
    int64_t start = view_offset_at(&c->b, o->batch, c->batch_rank);
    for (int i = 0; i < c->spatial_rank; i++)
        start += run->tap[i] * strides[1 + i];
    if (down < across && run->count >= KERNEL_COLUMNS) {
        for (int j = 0; j < o->columns; j++)
            load_elements(&c->b, o->buffers,
                          start + run->first * down + column_offset(c, o->first_column + j), down,
                          run->count, &o->b[run->at][j], B_PITCH);
        return;
    }
    for (int j = 0, count; j < o->columns; j += count) {
        const int64_t column = o->first_column + j;
        count = (int)min64(o->columns - j, c->panel ? c->panel - column % c->panel : TILE);
        for (int k = 0; k < run->count; k++)
            load_elements(&c->b, o->buffers,
                          start + column_offset(c, column) + depth_offset(c, run->first + k),
                          across, count, &o->b[run->at + k][j], 1);
    }
}

static void pack_k_blocks(output_block *o, int64_t first, int k_size)
{
    const contract_step *c = &o->step->contract;
    for (segment run = {.at = 0}; run.at < k_size; run.at += run.count) {
        unravel_tap((first + run.at) / c->k, c->spatial, c->spatial_rank, run.tap);
        run.first = (first + run.at) % c->k;
        run.count = (int)min64(k_size - run.at, c->k - run.first);
        pack_a(o, &run);
        pack_b(o, &run);
    }
}

/* Products of floats are exact in double, so both clones give the same bits, except for f64.
 * The loader chooses one before ThreadSanitizer has started, which would crash it. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("fma", "default")))
#endif
static void
multiply_k_blocks(output_block *o, int k_size)
{
    for (int column = 0; column < o->columns; column += KERNEL_COLUMNS)
        for (int row = 0; row < o->rows; row += KERNEL_ROWS) {
            lanes left[KERNEL_ROWS] = {0}, right[KERNEL_ROWS] = {0};
            for (int k = 0; k < k_size; k++) {
                const lanes *b = (const lanes *)&o->b[k][column];
#pragma GCC unroll 6
                for (int i = 0; i < KERNEL_ROWS; i++) {
                    left[i] += o->a[row + i][k] * b[0];
                    right[i] += o->a[row + i][k] * b[1];
                }
            }
#pragma GCC unroll 6
            for (int i = 0; i < KERNEL_ROWS; i++) {
                lanes *sums = (lanes *)&o->sums[row + i][column];
                sums[0] += left[i];
                sums[1] += right[i];
            }
        }
}

/* The kernel reads whole groups of rows and columns, so what packing leaves of them is zeroed. */
static void clear_block(output_block *o, int k_size)
{
    const int rows = (int)round_up(o->rows, KERNEL_ROWS);
    memset(o->sums, 0, rows * sizeof *o->sums);
    for (int row = o->rows; row < rows; row++)
        memset(o->a[row], 0, k_size * sizeof(real));
    for (int k = 0; k < k_size && o->columns % KERNEL_COLUMNS; k++)
        memset(&o->b[k][o->columns], 0, KERNEL_COLUMNS * sizeof(real));
}

static void finish_block(const output_block *o)
{
    const contract_step *c = &o->step->contract;
    const epilogue *e = &o->step->epilogue;
    tile t = {.count = o->columns};
    memcpy(t.index, o->batch, c->batch_rank * sizeof *t.index);
    t.index[e->rank - 1] = o->first_column;
    for (int row = 0; row < o->rows; row++) {
        memcpy(t.index + c->batch_rank, o->places[row], (1 + c->spatial_rank) * sizeof *t.index);
        t.inputs[0] = o->sums[row];
        interpret(e, o->buffers, &t, NULL);
    }
}

static void count_blocks(product_shape shape, int64_t counts[3])
{
    counts[0] = shape.batches;
    counts[1] = ceil_div(shape.n, TILE);
    counts[2] = ceil_div(shape.m, BLOCK_ROWS);
}

static void compute_block(const step *s, const bindings *buffers, int64_t piece)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    int64_t counts[3], which[3];
    count_blocks(shape, counts);
    unravel(piece, counts, 3, which);
    const int64_t first_row = which[2] * BLOCK_ROWS;

    PIECE_STATE(output_block, o);
    o->step = s;
    o->buffers = buffers;
    o->first_column = which[1] * TILE;
    o->columns = (int)min64(TILE, shape.n - o->first_column);
    o->rows = (int)min64(BLOCK_ROWS, shape.m - first_row);
    unravel(which[0], s->epilogue.dims, c->batch_rank, o->batch);
    for (int row = 0; row < o->rows; row++)
        unravel(first_row + row, s->epilogue.dims + c->batch_rank, 1 + c->spatial_rank,
                o->places[row]);

    clear_block(o, (int)min64(BLOCK_K, shape.k));
    for (int64_t first = 0; first < shape.k; first += BLOCK_K) {
        const int k_size = (int)min64(BLOCK_K, shape.k - first);
        pack_k_blocks(o, first, k_size);
        multiply_k_blocks(o, k_size);
    }
    finish_block(o);
}

static status plan_contract(planner *p, const step *s)
{
    const product_shape shape = contract_shape(s);
    int64_t counts[3];
    count_blocks(shape, counts);
    return plan_pieces(p, s, compute_block, product(counts, 3),
                       min64(shape.k, INT32_MAX) * (BLOCK_ROWS + TILE));
}

const implementation plain_contract = {STEP_CONTRACT, "plain_contract", plan_contract};
