/* Plans a product: brings `a` into the kernel's form, and cuts the output into blocks. */
#include "cpu/vector/contract/contract.h"

#include "core/integers.h"

#include <omp.h>
#include <string.h>

enum { FEW_ROWS = 8, LEAST_STREAMED = 64, WIDEST_BLOCK = 256, FEWEST_UNCACHED = 1 << 22 };

/* With few rows, reading the weights once in place is faster than packing them. */
static void choose_method(contract_task *t, int slices)
{
    const contract_step *c = &t->product;
    const int64_t *b_strides = c->b.strides + c->batch_rank;
    const bool is_lone_row =
        t->rows == 1 && !c->spatial_rank && !dtype_is_byte(c->b.type) && !c->word && slices == 1;
    if (is_lone_row && c->panel && BLOCK_COLUMNS % c->panel == 0 && c->k <= LONGEST_F32_SUM &&
        (c->k * t->columns >= FEWEST_UNCACHED || c->b.type != dnnl_f32))
        t->method = BY_FAR_ROWS;
    else if (t->rows > FEW_ROWS || c->spatial_rank || c->panel || dtype_is_byte(c->b.type) ||
             c->k > INT32_MAX || (t->b_pitch && t->rows > 1 && t->columns >= MAX_LANES))
        t->method = IN_K_BLOCKS;
    else if (b_strides[0] == 1 && c->k >= (t->rows == 1 ? MAX_LANES : LEAST_STREAMED))
        t->method = BY_DOTS;
    else if (b_strides[1] == 1 && t->columns >= LEAST_STREAMED &&
             c->k / slices <= INT64_C(4) * LONGEST_F32_SUM) /* it adds eight terms at a time */
        t->method = BY_SCALED_ROWS;
}

word_format native_format(dtype a, dtype b)
{
    const kernel_set k = choose_kernels();
    return k.has_vnni && dtype_is_byte(a) && b == dnnl_s8   ? WORD_4_BYTES
           : k.has_bf16 && a == dnnl_bf16 && b == dnnl_bf16 ? WORD_2_BF16
                                                            : WORD_F32;
}

/* Pairs of bf16 pay only if A can be read in place. A copy of bytes is cheap, and pads K. */
static void choose_format(contract_task *t)
{
    const contract_step *c = &t->product;
    const word_format native = native_format(c->a.type, c->b.type);
    t->format = sums_integers(c) ? WORD_2_S16 : WORD_F32;
    if (native == WORD_4_BYTES || (native == WORD_2_BF16 && t->method == IN_K_BLOCKS &&
                                   (is_contiguous_in_k(c) || c->word) && c->k % 2 == 0))
        t->format = native;
    t->words = ceil_div(c->k, elements_per_word(t->format));
}

/* AMX pays once its tiles are half full. Only it takes s8 by s8 as they are. */
static void choose_kernel(contract_task *t)
{
    const contract_step *c = &t->product;
    const bool fills_tiles = t->rows > FEW_ROWS && t->columns >= 8 &&
                             t->words * count_taps(c->spatial, c->spatial_rank) >= 8;
    if ((t->format == WORD_2_BF16 || t->format == WORD_4_BYTES) && fills_tiles)
        t->amx = choose_amx_kernels();
    t->a_shift = t->format == WORD_4_BYTES && c->a.type == dnnl_s8 && !t->amx ? -INT8_MIN : 0;
    t->corrects = t->a_shift || c->zero_point.value.type;
    t->amx_kind = c->a.type == dnnl_bf16 ? AMX_BF16 : c->a.type == dnnl_u8 ? AMX_U8_S8 : AMX_S8_S8;
}

static bool must_pack(const contract_task *t, const kernel_set *k)
{
    const contract_step *c = &t->product;
    const int64_t *strides = c->b.strides + c->batch_rank;
    const bool has_words = c->word || (t->format == WORD_F32 && c->b.type == dnnl_f32);
    bool packs =
        !has_words || c->panel != k->kernel_columns || (strides[0] != c->panel && c->k > 1);
    /* AMX takes all taps as one run. */
    int64_t run = c->k * c->panel;
    for (int i = c->spatial_rank - 1; i >= 0; run *= c->spatial[i--].taps)
        packs |= t->amx ? strides[1 + i] != run && c->spatial[i].taps > 1
                        : strides[1 + i] % (k->kernel_columns * elements_per_word(t->format)) != 0;
    return packs;
}

/* Packing does not pay for short rows of B, nor for few rows of A while B is in the cache. */
static int64_t find_b_pitch(const contract_task *t, const kernel_set *k)
{
    enum { SHORT_ROW = 128, LONG_ROW = 1000, SOME_ROWS = 32, LARGEST_CACHED = 1 << 20 };
    const contract_step *c = &t->product;
    const int64_t *strides = c->b.strides + c->batch_rank, pitch = strides[0];
    bool fits = k->generates_code && !c->panel && c->b.type == dnnl_f32 && pitch > 0 &&
                strides[1 + c->spatial_rank] == 1;
    for (int i = 0; i < c->spatial_rank && fits; i++)
        fits = strides[1 + i] % pitch == 0;
    const int64_t size = c->k * count_taps(c->spatial, c->spatial_rank) * pitch;
    const bool pays =
        pitch <= SHORT_ROW || (pitch <= LONG_ROW && t->rows <= SOME_ROWS && size <= LARGEST_CACHED);
    return fits && pays ? pitch : 0;
}

/* Sets a K-block's length, from the shapes alone, and returns the most columns of a block. */
static int64_t shape_k_blocks(contract_task *t)
{
    const contract_step *c = &t->product;
    if (t->method != IN_K_BLOCKS)
        return t->method == BY_SCALED_ROWS ? TILE_SIZE : BLOCK_COLUMNS;
    const int64_t k_size = t->slice_words;
    /* Any K-block but the last has a word for each of its segments, or more. */
    t->has_two_levels = !sums_integers(c) && k_size / MAX_SEGMENTS > K_BLOCKS_PER_SUM;
    const int64_t room = MAX_BLOCK_ROWS * BLOCK_COLUMNS / (1 + t->has_two_levels);

    /* Few rows leave room for wide K-blocks, which read rows of b in long runs. */
    int64_t columns = BLOCK_COLUMNS;
    const bool lies_by_rows =
        !c->panel && !t->b_pitch && c->b.strides[c->batch_rank + 1 + c->spatial_rank] == 1;
    while (lies_by_rows && columns < min64(t->columns, MAX_K_BLOCK_COLUMNS) &&
           2 * columns * t->rows <= room)
        columns *= 2;
    /* With few rows, what is packed should be used before it leaves the first level of cache. */
    const int64_t words = t->packs && t->rows <= FEW_ROWS ? K_BLOCK_SIZE / 4 : K_BLOCK_SIZE;
    t->block_k =
        (int)round_up(ceil_div(k_size, ceil_div(k_size, words / columns)), t->amx ? 16 : 8);

    /* A single K-block keeps no sums in memory, so it can be wide too, and write the output in long
     * runs. */
    if (t->base.programs[0]->ends_in_kernel && has_one_k_block(t) &&
        !(t->amx && t->corrects && c->spatial_rank))
        return min64(K_BLOCK_SIZE / t->block_k, WIDEST_BLOCK) / BLOCK_COLUMNS * BLOCK_COLUMNS;
    return columns;
}

/* Large blocks read B least often. The cut changes no sum, so it may depend on the thread count. */
static void cut_blocks(contract_task *t, const step *s)
{
    enum { BLOCK_COST = 2048 };
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    const int last = c->batch_rank - 1;
    const int64_t *strides = epilogue_output(&s->epilogue)->strides;
    const bool interleaves =
        last >= 0 && (c->a.strides[last] == 0 || strides[last] < strides[last + 1]);
    t->counts[2] = interleaves ? s->epilogue.dims[last] : 1;
    t->counts[0] = shape.batches / t->counts[2];

    const int64_t threads = omp_get_max_threads();
    const bool has_fixed_costs = t->packs || c->spatial_rank || t->amx;
    int64_t across = ceil_div(shape.n, shape_k_blocks(t));
    const bool is_tall = has_fixed_costs && !t->has_two_levels;
    int64_t down = ceil_div(shape.m, is_tall ? MAX_BLOCK_ROWS : MAX_BLOCK_ROWS / 2);
    across = max64(across, ceil_div(threads, shape.batches * down));
    t->block.columns = (int)round_up(ceil_div(shape.n, across), BLOCK_COLUMNS);
    t->counts[3] = ceil_div(shape.n, t->block.columns);

    const int64_t others = shape.batches * t->counts[3];
    if (down * others < 8 * threads)
        down = round_up(down, threads / gcd64(threads, others));
    t->block.rows =
        (int)round_up(ceil_div(shape.m, down), t->amx && is_tall ? AMX_ROWS : KERNEL_ROWS);
    t->counts[1] = ceil_div(shape.m, t->block.rows);
    t->base.cpu.piece_count = product(t->counts, COUNT(t->counts));
    t->base.cost = (double)(shape.batches * round_up(shape.n, MAX_LANES)) *
                   (double)(shape.m + KERNEL_ROWS) *
                   ((double)(t->slice_words * elements_per_word(t->format)) / (t->amx ? 32 : 4) +
                    s->epilogue.program.node_count);
    t->base.cost += (double)t->base.cpu.piece_count * BLOCK_COST;
}

static status create_code(contract_task *t, const step *s, tile_request request)
{
    TRY(create_product_epilogue(t, s, request));
    cut_blocks(t, s);
    return create_microkernels(t);
}

status plan_product(planner *p, const step *s, int slices, bool keeps_bits)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    contract_task t = {{.cpu.run_piece = contract_block}, *c, .rows = shape.m, shape.n};
    memcpy(t.row_dims, s->epilogue.dims + c->batch_rank, (1 + c->spatial_rank) * sizeof(int64_t));
    t.has_integers = sums_integers(c) && !keeps_bits;
    const kernel_set kernels = choose_kernels();
    t.b_pitch = find_b_pitch(&t, &kernels);
    choose_method(&t, slices);
    choose_format(&t);
    const int64_t words = t.words * count_taps(c->spatial, c->spatial_rank);
    t.slice_words = min64(words, round_up(ceil_div(words, slices), MAX_LANES));
    choose_kernel(&t);
    t.packs = !t.b_pitch && must_pack(&t, &kernels);
    tile_request request = {
        .has_integer_input = keeps_bits, .kernels = &kernels, .form = IN_KERNEL_IF_IT_FITS};
    status result = create_code(&t, s, request);
    if (result == dnnl_unimplemented) { /* the epilogue cannot be in the kernel */
        free_task_code(&t.base);
        request.form = IN_LOOPS;
        result = create_code(&t, s, request);
    }
    if (result == dnnl_success)
        result = plan_product_source(p, &t, s);
    return add_vector_task(p, &t.base, sizeof t, result);
}
