/* A few rows times quantised weights, which are read once and as they are stored. With more rows,
 * dequantising them first takes little of the time. */
#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/vector/contract.h"

#include <omp.h>
#include <string.h>

enum {
    MOST_ROWS = 8,
    DOTTED_COLUMNS = 64,
    MOST_GROUP_VALUES = 8192, /* of scales, and of zero points, that are held as floats */
};

typedef struct {
    vector_task base;
    contract_step product;
    extent size;
    int group, block_columns;
    bool lies_by_columns;
} quantized_task;

typedef struct {
    _Alignas(CACHE_LINE) float sums[MOST_ROWS][TILE_SIZE];
    float scales[MOST_GROUP_VALUES + MAX_LANES], points[MOST_GROUP_VALUES + MAX_LANES];
    const quantized_task *task;
    const bindings *buffers;
    int first_column, columns;
} quantized_block;

static void load_nibbles(const uint8_t *bytes, int64_t first, const patch *p, extent size,
                         float *out, int pitch)
{
    const int sign = p->type == dnnl_s4 ? 8 : 0;
    for (int row = 0; row < size.rows; row++, first += p->down, out += pitch) {
        const int pairs = p->across == 1 && first % 2 == 0 ? size.columns / 2 : 0;
        const uint8_t *run = bytes + first / 2;
#pragma omp simd
        for (int i = 0; i < pairs; i++) {
            out[2 * i] = (float)(((run[i] & 15) ^ sign) - sign);
            out[2 * i + 1] = (float)((run[i] >> 4 ^ sign) - sign);
        }
        for (int column = 2 * pairs; column < size.columns; column++) {
            const int64_t at = first + column * p->across;
            out[column] = (float)(((bytes[at / 2] >> at % 2 * 4 & 15) ^ sign) - sign);
        }
    }
}

/* As floats in `out`, for `count` groups from `first` on. */
static group_values load_groups(const quantized_block *o, const weight_groups *g, float if_none,
                                int first, int count, float *out)
{
    const quantized_task *t = o->task;
    if (!g->k) {
        for (int i = 0; i < o->columns; i++)
            out[i] = if_none;
        return (group_values){out, 0, 1};
    }
    const view *v = &g->values;
    const bool varies = g->k < t->product.k;
    const int64_t offset =
        v->offset + (varies ? first : 0) * v->strides[0] + o->first_column * v->strides[1];
    const bool transposes = t->lies_by_columns && varies && v->strides[0] == 1;
    const extent size =
        transposes ? (extent){o->columns, count} : (extent){varies ? count : 1, o->columns};
    const int pitch = pitch_of(size.columns);
    const bool has_nibbles = dtype_bits(v->type) == 4;
    const patch from = patch_of(v, o->buffers, has_nibbles ? 0 : offset, v->strides[transposes],
                                v->strides[!transposes]);
    if (has_nibbles)
        load_nibbles(from.start, offset, &from, size, out, pitch);
    else
        t->base.programs[0]->kernels.load(&from, size, out, pitch);
    return transposes ? (group_values){out, 1, pitch} : (group_values){out, varies ? pitch : 0, 1};
}

static void add_groups(quantized_block *o, int first, int count)
{
    const quantized_task *t = o->task;
    const contract_step *c = &t->product;
    const int bits = dtype_bits(c->b.type), k = first * t->group;
    const int64_t offset = c->b.offset + k * c->b.strides[0] + o->first_column * c->b.strides[1];
    quantized_patch b = {(char *)patch_of(&c->b, o->buffers, 0, 0, 0).start + offset * bits / 8,
                         c->b.strides[t->lies_by_columns] * bits / 8,
                         c->b.type,
                         t->lies_by_columns,
                         t->group,
                         load_groups(o, &c->scales, 1, first, count, o->scales),
                         load_groups(o, &c->zero_points, 0, first, count, o->points)};
    const float *a = patch_of(&c->a, o->buffers, c->a.offset + k, 0, 0).start;
    const int width = t->lies_by_columns ? DOT_COLUMNS : o->columns;
    for (int column = 0; column < o->columns; column += width) {
        const extent size = {count * t->group, width};
        for (int row = 0; row < t->size.rows; row++)
            t->base.programs[0]->kernels.add_quantized(a + row * c->a.strides[0], &b, size,
                                                       o->sums[row] + column);
        if (column + width < o->columns) {
            b.start += width * b.pitch;
            b.scales.at += width * b.scales.across;
            b.points.at += width * b.points.across;
        }
    }
}

static void run_block(const void *self, const bindings *buffers, int64_t piece)
{
    PIECE_STATE(quantized_block, o);
    const quantized_task *t = o->task = self;
    o->buffers = buffers;
    o->first_column = (int)piece * t->block_columns;
    o->columns = (int)min64(t->block_columns, t->size.columns - o->first_column);
    for (int row = 0; row < t->size.rows; row++)
        memset(o->sums[row], 0, pitch_of(o->columns) * sizeof(float));
    const int groups = (int)t->product.k / t->group, held = MOST_GROUP_VALUES / t->block_columns;
    for (int first = 0; first < groups; first += held)
        add_groups(o, first, (int)min64(held, groups - first));
    for (int row = 0; row < t->size.rows; row++) {
        const vector_tile tile = {
            {row, o->first_column}, {1, o->columns}, {{o->sums[row], TILE_SIZE}}};
        tile_program_run(t->base.programs[0], buffers, &tile);
    }
}

static status check_groups(const contract_step *c, const weight_groups *g, int64_t group)
{
    const dtype type = g->values.type;
    if (g->k && !kernels_convert(type) && type != dnnl_u4 && type != dnnl_s4)
        return decline("scales or zero points are %s", dtype_name(type));
    if (g->k && g->k != group && g->k != c->k)
        return decline("scales and zero points have different groups");
    return dnnl_success;
}

static status check_layout(const quantized_task *t)
{
    const view *b = &t->product.b;
    const bool fills_vectors =
        t->lies_by_columns ? t->group * dtype_bits(b->type) % (8 * MAX_LANES) == 0 &&
                                 t->size.columns % DOT_COLUMNS == 0
                           : t->size.columns % MAX_LANES == 0 && t->group % QUANTIZED_ROWS == 0;
    if (!dtype_is_integer(b->type) || b->strides[!t->lies_by_columns] != 1 ||
        (b->offset | b->strides[t->lies_by_columns]) * dtype_bits(b->type) % 8)
        return decline("the weights are no integers in runs of whole bytes");
    if (!fills_vectors)
        return decline("a group or a row of weights fills no whole vectors");
    return dnnl_success;
}

/* The kernel meets a vector's low nibbles, and then its high ones. */
static status plan_even_then_odd(planner *p, view *a, product_shape shape)
{
    const int64_t lanes = choose_kernels().lanes, pitch = a->strides[1];
    const int64_t dims[] = {shape.m, shape.k / (2 * lanes), 2, lanes};
    view pairs = {
        a->slot, a->type, a->offset, {a->strides[0], 2 * lanes * pitch, pitch, 2 * pitch}};
    TRY(plan_copy_as(p, dnnl_f32, &pairs, dims, COUNT(dims)));
    *a = (view){pairs.slot, dnnl_f32, pairs.offset, {pairs.strides[0], 1}};
    return dnnl_success;
}

static status plan_quantized(planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    if (c->batch_rank || shape.m > MOST_ROWS || shape.k > LONGEST_F32_SUM || shape.n > INT32_MAX)
        return decline("it is not one product of at most %d rows and %d terms", MOST_ROWS,
                       LONGEST_F32_SUM);
    const int64_t group =
        min64(c->scales.k ? c->scales.k : c->k, c->zero_points.k ? c->zero_points.k : c->k);
    quantized_task t = {{.cpu.run_piece = run_block}, *c, {(int)shape.m, (int)shape.n}, (int)group};
    t.lies_by_columns = c->b.strides[0] == 1;
    TRY(check_layout(&t));
    TRY(check_groups(c, &c->scales, group));
    TRY(check_groups(c, &c->zero_points, group));
    TRY(check_vector_types(&s->epilogue));
    TRY(offer_vectors(p));
    /* Long runs of each row stream best. Their length does not change the order of a sum. */
    const int64_t share = round_up(ceil_div(shape.n, omp_get_max_threads()), 2 * CACHE_LINE);
    t.block_columns = t.lies_by_columns ? DOTTED_COLUMNS : (int)min64(share, TILE_SIZE);
    t.base.cpu.piece_count = ceil_div(shape.n, t.block_columns);
    t.base.cost = (double)(shape.m * shape.n * shape.k);
    TRY(t.lies_by_columns && dtype_bits(c->b.type) == 4
            ? plan_even_then_odd(p, &t.product.a, shape)
            : plan_contiguous(p, &t.product.a, (int64_t[]){shape.m, shape.k}, 2, true));
    const status result = tile_program_create(&s->epilogue, (tile_request){0, 1}, t.base.programs);
    return add_vector_task(p, &t.base, sizeof t, result);
}

const implementation vector_quantized = {STEP_QUANTIZED_CONTRACT, "vector_quantized",
                                         plan_quantized};
