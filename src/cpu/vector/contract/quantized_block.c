/* A few rows meet quantised weights in registers. For more, a K-block of the weights at a time is
 * dequantised into panels, which stay in the cache. */
#include "core/integers.h"
#include "cpu/vector/contract/quantized.h"

#include <string.h>

typedef struct {
    _Alignas(CACHE_LINE) float sums[QUANTIZED_SUMS];
    float scales[MOST_GROUP_VALUES + MAX_LANES], points[MOST_GROUP_VALUES + MAX_LANES];
    float panels[K_BLOCK_SIZE], words[K_BLOCK_SIZE / 4];
    const quantized_task *task;
    const bindings *buffers;
    int first_row, rows, first_column, columns;
} quantized_block;

static void load_nibbles(const kernel_set *k, const char *bytes, int64_t first, const patch *p,
                         extent size, float *out, int pitch)
{
    const int sign = p->type == dnnl_s4 ? 8 : 0;
    for (int row = 0; row < size.rows; row++, first += p->down, out += pitch) {
        const int whole = p->across == 1 && first % 2 == 0 ? size.columns & -k->lanes : 0;
        k->load_nibbles(p->type, bytes + first / 2, whole, out);
        for (int column = whole; column < size.columns; column++) {
            const int64_t at = first + column * p->across;
            out[column] = (float)(((bytes[at / 2] >> at % 2 * 4 & 15) ^ sign) - sign);
        }
    }
}

/* As floats in `out`, for `count` groups from `first` on. */
static group_values load_groups(quantized_block *o, const weight_groups *g, float if_none,
                                int first, int count, float *out)
{
    const quantized_task *t = o->task;
    const kernel_set *k = &t->base.programs[0]->kernels;
    if (!g->k) {
        for (int i = 0; i < o->columns; i++)
            out[i] = if_none;
        return (group_values){out};
    }
    const view *v = &g->values;
    const bool varies = g->k < t->product.k;
    const int64_t offset =
        v->offset + (varies ? first : 0) * v->strides[0] + o->first_column * v->strides[1];
    const extent size = {varies ? count : 1, o->columns};
    const int pitch = pitch_of(size.columns);
    const bool has_nibbles = dtype_bits(v->type) == 4;
    patch from = patch_of(v, o->buffers, has_nibbles ? 0 : offset, v->strides[0], v->strides[1]);
    if (has_nibbles && (from.down != 1 || size.rows < MAX_LANES)) {
        load_nibbles(k, from.start, offset, &from, size, out, pitch);
        return (group_values){out, varies ? pitch : 0};
    }
    if (has_nibbles) { /* they are read in their own order, and then transposed */
        from = transposed(from);
        load_nibbles(k, from.start, offset, &from, (extent){size.columns, size.rows}, o->words,
                     size.rows);
        from = (patch){o->words, dnnl_f32, 1, size.rows};
    }
    k->load(&from, size, out, pitch);
    return (group_values){out, varies ? pitch : 0};
}

/* From row `k` on, with the scales and zero points of `count` groups from that row's. */
static quantized_patch weights_from(quantized_block *o, int k, int count)
{
    const quantized_task *t = o->task;
    const contract_step *c = &t->product;
    const int bits = dtype_bits(c->b.type);
    const int64_t offset = c->b.offset + k * c->b.strides[0] + o->first_column * c->b.strides[1];
    return (quantized_patch){(char *)patch_of(&c->b, o->buffers, 0, 0, 0).start + offset * bits / 8,
                             c->b.strides[t->lies_by_columns] * bits / 8,
                             c->b.type,
                             t->lies_by_columns,
                             t->group,
                             load_groups(o, &c->scales, 1, k / t->group, count, o->scales),
                             load_groups(o, &c->zero_points, 0, k / t->group, count, o->points)};
}

/* Where each group's values are contiguous, a block takes a short run of each: no stream that the
 * processor would follow. This fetches the next block's, of the groups from `first` up to `end`. */
static void prefetch_groups(const quantized_block *o, const weight_groups *g, int first, int end)
{
    const view *v = &g->values;
    if (g->k != o->task->group || v->strides[1] != 1)
        return;
    const int bits = dtype_bits(v->type);
    const uintptr_t start = (uintptr_t)address_of(o->buffers, v->slot);
    for (int64_t i = first; i < end; i++) {
        const int64_t next = v->offset + i * v->strides[0] + o->first_column + o->columns;
        for (int byte = 0; byte < o->columns * bits / 8; byte += CACHE_LINE)
            prefetch(start + next * bits / 8 + byte);
    }
}

static void add_groups(quantized_block *o, int first, int count)
{
    const quantized_task *t = o->task;
    const contract_step *c = &t->product;
    const int k = first * t->group;
    quantized_patch b = weights_from(o, k, count);
    const float *a = patch_of(&c->a, o->buffers, c->a.offset + k, 0, 0).start;
    const int width = t->lies_by_columns ? DOT_COLUMNS : o->columns;
    for (int column = 0; column < o->columns; column += width) {
        const extent size = {count * t->group, width};
        if (t->lies_by_columns) {
            const int from = first + count * column / o->columns,
                      to = first + count * (column + width) / o->columns;
            prefetch_groups(o, &c->scales, from, to);
            prefetch_groups(o, &c->zero_points, from, to);
        }
        for (int row = 0; row < t->size.rows; row++)
            t->base.programs[0]->kernels.add_quantized(a + row * c->a.strides[0], &b, size,
                                                       o->sums + row * TILE_SIZE + column);
        if (column + width < o->columns) {
            b.start += width * b.pitch;
            b.scales.at += width;
            b.points.at += width;
        }
    }
}

static void multiply_few_rows(quantized_block *o)
{
    const quantized_task *t = o->task;
    for (int row = 0; row < o->rows; row++)
        memset(o->sums + row * TILE_SIZE, 0, pitch_of(o->columns) * sizeof(float));
    const int groups = (int)t->product.k / t->group, held = MOST_GROUP_VALUES / t->block.columns;
    for (int first = 0; first < groups; first += held)
        add_groups(o, first, (int)min64(held, groups - first));
}

/* `b` starts `k` rows into the weights, at the panel's first column. */
static void dequantize_panel(quantized_block *o, quantized_patch b, int k, extent size, float *out)
{
    const kernel_set *kernels = &o->task->base.programs[0]->kernels;
    const int width = kernels->kernel_columns,
              per_row = b.lies_by_columns ? 32 / dtype_bits(b.type) : 1;
    if (b.lies_by_columns) {
        const patch words = {(void *)b.start, dnnl_f32, 1, b.pitch / 4};
        kernels->load(&words, (extent){size.rows / per_row, size.columns}, o->words, width);
        b.start = (const char *)o->words;
        b.pitch = width * (int64_t)sizeof(float);
    }
    for (int row = 0, rows; row < size.rows; row += rows) {
        rows = (int)min64(size.rows - row, b.group - (k + row) % b.group);
        kernels->dequantize(&b, (extent){rows, size.columns}, out + row * width);
        b.start += rows / per_row * b.pitch;
        b.scales.at += b.scales.down;
        b.points.at += b.points.down;
    }
}

static void multiply_k_block(quantized_block *o, int k, int k_size)
{
    const quantized_task *t = o->task;
    const kernel_set *kernels = &t->base.programs[0]->kernels;
    const view *a = &t->product.a;
    const int width = kernels->kernel_columns;
    const quantized_patch all = weights_from(o, k, (k + k_size - 1) / t->group - k / t->group + 1);
    for (int column = 0; column < o->columns; column += width) {
        quantized_patch b = all;
        b.start += b.lies_by_columns ? column * b.pitch : column * dtype_bits(b.type) / 8;
        b.scales.at += column;
        b.points.at += column;
        dequantize_panel(o, b, k, (extent){k_size, (int)min64(width, o->columns - column)},
                         o->panels + column * k_size);
    }
    const float *rows =
        patch_of(a, o->buffers, a->offset + o->first_row * a->strides[0] + k, 0, 0).start;
    const operand_b b = {&t->products, .size = {k_size, o->columns}, o->panels, k_size * width};
    tile_product((tile_ref){rows, a->strides[0]}, o->rows, &b, k > 0, o->sums,
                 pitch_of(o->columns));
}

void quantized_block_run(const void *self, const bindings *buffers, int64_t piece)
{
    PIECE_STATE(quantized_block, o);
    const quantized_task *t = o->task = self;
    const int64_t across = ceil_div(t->size.columns, t->block.columns);
    o->buffers = buffers;
    o->first_row = (int)(piece / across) * t->block.rows;
    o->rows = (int)min64(t->block.rows, t->size.rows - o->first_row);
    o->first_column = (int)(piece % across) * t->block.columns;
    o->columns = (int)min64(t->block.columns, t->size.columns - o->first_column);
    const bool has_few_rows = t->size.rows <= FEW_QUANTIZED_ROWS;
    const int k_size = K_BLOCK_SIZE / t->block.columns,
              pitch = has_few_rows ? TILE_SIZE : pitch_of(o->columns);
    if (has_few_rows)
        multiply_few_rows(o);
    for (int k = 0; k < t->product.k && !has_few_rows; k += k_size)
        multiply_k_block(o, k, (int)min64(k_size, t->product.k - k));
    for (int row = 0, rows = TILE_SIZE / pitch; row < o->rows; row += rows) {
        const vector_tile tile = {{o->first_row + row, o->first_column},
                                  {(int)min64(rows, o->rows - row), o->columns},
                                  {{o->sums + row * pitch, pitch}}};
        tile_program_run(t->base.programs[0], buffers, &tile);
    }
}
