/* Plans a product with quantised weights. */
#include "cpu/vector/contract/quantized.h"

#include "core/integers.h"

#include <omp.h>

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
    const bool has_whole_vectors =
        t->lies_by_columns ? t->group * dtype_bits(b->type) % (8 * MAX_LANES) == 0 &&
                                 t->size.columns % DOT_COLUMNS == 0
                           : t->size.columns % MAX_LANES == 0 && t->group >= SHORTEST_GROUP;
    if (!dtype_is_integer(b->type) || b->strides[!t->lies_by_columns] != 1 ||
        b->offset * dtype_bits(b->type) % 8 ||
        b->strides[t->lies_by_columns] * dtype_bits(b->type) % (t->lies_by_columns ? 32 : 8))
        return decline(
            "the weights are no integers in columns of whole words or rows of whole bytes");
    if (!has_whole_vectors)
        return decline("a group or a row of weights fills no whole vectors");
    return dnnl_success;
}

/* The kernel meets the first nibble of each lane, then the second, and so on. */
static status plan_in_nibble_order(planner *p, view *a, product_shape shape)
{
    const int64_t lanes = choose_kernels().lanes, pitch = a->strides[1];
    const int64_t n = NIBBLES_PER_LANE(lanes), dims[] = {shape.m, shape.k / (n * lanes), n, lanes};
    view terms = {
        a->slot, a->type, a->offset, {a->strides[0], n * lanes * pitch, pitch, n * pitch}};
    TRY(plan_copy_as(p, dnnl_f32, &terms, dims, COUNT(dims)));
    *a = (view){terms.slot, dnnl_f32, terms.offset, {terms.strides[0], 1}};
    return dnnl_success;
}

static extent cut_block(const quantized_task *t)
{
    enum { WIDE = 4 * BLOCK_COLUMNS };
    const extent size = t->size;
    /* Long runs of each row stream best. With few rows, their length does not change a sum. */
    const int64_t share = round_up(ceil_div(size.columns, omp_get_max_threads()), 2 * CACHE_LINE);
    if (size.rows <= FEW_QUANTIZED_ROWS)
        return (extent){size.rows,
                        t->lies_by_columns ? BLOCK_COLUMNS : (int)min64(share, TILE_SIZE)};
    const int columns =
        !t->lies_by_columns && size.rows * (int64_t)WIDE <= QUANTIZED_SUMS ? WIDE : BLOCK_COLUMNS;
    return (extent){(int)ceil_div(size.rows, ceil_div(size.rows, QUANTIZED_SUMS / columns)),
                    columns};
}

static status check_shape(const step *s)
{
    enum { MOST_WIDENED_ROWS = 64 };
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    if (c->batch_rank || shape.k > LONGEST_F32_SUM || max64(shape.m, shape.n) > INT32_MAX)
        return decline("it is not one product of at most %d terms", LONGEST_F32_SUM);
    if (shape.m > MOST_WIDENED_ROWS && native_format(c->a.type, c->a.type) == WORD_2_BF16)
        return decline("with so many rows, the instructions for bf16 are faster");
    return dnnl_success;
}

static status plan_quantized(planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    TRY(check_shape(s));
    const int64_t group =
        min64(c->scales.k ? c->scales.k : c->k, c->zero_points.k ? c->zero_points.k : c->k);
    quantized_task t = {{.cpu.run_piece = quantized_block_run},
                        *c,
                        {(int)shape.m, (int)shape.n},
                        .group = (int)group};
    t.lies_by_columns = c->b.strides[0] == 1;
    TRY(check_layout(&t));
    TRY(check_groups(c, &c->scales, group));
    TRY(check_groups(c, &c->zero_points, group));
    TRY(check_vector_types(&s->epilogue));
    TRY(offer_vectors(p));
    const kernel_set kernels = choose_kernels();
    t.block = cut_block(&t);
    t.base.cpu.piece_count = ceil_div(shape.m, t.block.rows) * ceil_div(shape.n, t.block.columns);
    t.base.cost = (double)(shape.m * shape.n * shape.k);
    TRY(shape.m <= FEW_QUANTIZED_ROWS && t.lies_by_columns && dtype_bits(c->b.type) == 4
            ? plan_in_nibble_order(p, &t.product.a, shape)
            : plan_contiguous(p, &t.product.a, (int64_t[]){shape.m, shape.k}, 2, true));
    status result = tile_program_create(&s->epilogue, (tile_request){0, 1, .kernels = &kernels},
                                        t.base.programs);
    if (result == dnnl_success && shape.m > FEW_QUANTIZED_ROWS)
        result = create_tile_products(&kernels, &t.base, &t.products);
    return add_vector_task(p, &t.base, sizeof t, result);
}

const implementation vector_quantized = {STEP_QUANTIZED_CONTRACT, "vector_quantized",
                                         plan_quantized};
