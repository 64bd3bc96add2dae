/* Plans a contract step: brings `a` into the kernel's form, and cuts the output into blocks. */
#include "cpu/vector/contract.h"

#include "core/integers.h"

#include <omp.h>
#include <string.h>

/* The most words of scratch memory for a copy of `a`. */
enum { LARGEST_COPY = 1 << 28 };
enum { MOST_DOT_ROWS = 4, LEAST_DOT_DEPTH = 64 };

static bool is_byte(dtype type)
{
    return type == dnnl_s8 || type == dnnl_u8;
}

static status check_operands(const step *s, bool has_pairs)
{
    const dtype a = s->contract.a.type, b = s->contract.b.type;
    if (!kernels_convert(a) || !kernels_convert(b) || a == dnnl_s32 || b == dnnl_s32)
        return decline("the operands are %s and %s", dtype_name(a), dtype_name(b));
    const int largest_product = (a == dnnl_u8 ? 255 : 128) * (b == dnnl_u8 ? 255 : 128);
    if (has_pairs && contract_shape(s).k > INT32_MAX / largest_product)
        return decline("a sum of %" PRId64 " products may not fit 32 bits", contract_shape(s).k);
    return dnnl_success;
}

/* Stores `count` words of depth. With pairs, `high` is null where there is no second element. */
static status plan_words(planner *p, step *copy, int64_t count, const view *low, const view *high,
                         const view *to)
{
    epilogue *e = &copy->epilogue;
    ir_program *program = &e->program;
    *program = (ir_program){0};
    e->view_count = 0;
    e->dims[e->rank - 1] = count;
    ir_value word = ir_load(program, epilogue_add_view(e, low));
    if (to->type == dnnl_s32) {
        /* A pair of bytes is below 2^24, so floats compute its bits exactly. */
        ir_value upper = ir_apply(program, IR_lt, word, ir_scalar(program, 0));
        if (high)
            upper = ir_apply(program, IR_add, upper, ir_load(program, epilogue_add_view(e, high)));
        word = ir_apply(program, IR_linear, upper, ir_scalar(program, 1 << 16), word);
    }
    ir_store(program, epilogue_add_view(e, to), word);
    return count ? plan_step(p, copy) : dnnl_success;
}

static bool needs_copy(const contract_task *t, int depth_axis)
{
    const contract_step *c = &t->product;
    return c->a.type != dnnl_f32 || (c->a.strides[depth_axis] != 1 && c->depth > 1);
}

/* The extents of the words of `a`, without those along which it repeats. */
static void find_copy_dims(const contract_task *t, const step *s, int64_t dims[MAX_RANK])
{
    int64_t b_dims[MAX_RANK];
    contract_operand_dims(s, dims, b_dims);
    for (int axis = 0; axis < s->epilogue.rank; axis++)
        dims[axis] = t->product.a.strides[axis] ? dims[axis] : 1;
    dims[s->epilogue.rank - 1] = t->product.depth;
}

static status plan_copy(planner *p, contract_task *t, const step *s)
{
    const int rank = s->epilogue.rank, last = rank - 1;
    const int64_t depth = t->product.depth, paired = t->has_pairs ? t->elements / 2 : depth;
    step copy = {STEP_MAP, {.rank = rank}};
    int64_t *dims = copy.epilogue.dims;
    find_copy_dims(t, s, dims);
    view low = t->product.a, high = low;
    view to = plan_scratch(p, t->has_pairs ? dnnl_s32 : dnnl_f32, product(dims, rank));
    view_lay_out(&to, dims, rank);
    for (int axis = 0; axis < last; axis++)
        to.strides[axis] = low.strides[axis] ? to.strides[axis] : 0;
    t->product.a = to;

    high.offset += depth * low.strides[last];
    TRY(plan_words(p, &copy, paired, &low, &high, &to));
    low.offset += paired * low.strides[last];
    to.offset += paired;
    return plan_words(p, &copy, depth - paired, &low, NULL, &to);
}

/* Large blocks read b least often. How rows are cut changes no sum, so threads may have a say. */
static void cut_blocks(contract_task *t, const step *s)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    const int last = c->batch_rank - 1;
    const int64_t *strides = epilogue_output(&s->epilogue)->strides;
    const bool interleaves =
        last >= 0 && (c->a.strides[last] == 0 || strides[last] < strides[last + 1]);
    t->counts[2] = interleaves ? s->epilogue.dims[last] : 1;
    t->counts[0] = shape.batches / t->counts[2];
    t->counts[3] = ceil_div(shape.n, PANEL);

    const int64_t others = shape.batches * t->counts[3], threads = omp_get_max_threads();
    int64_t blocks = ceil_div(shape.m, MAX_BLOCK_ROWS);
    if (blocks * others < 8 * threads)
        blocks = round_up(blocks, threads / gcd64(threads, others));
    t->block_rows = (int)round_up(ceil_div(shape.m, blocks), KERNEL_ROWS);
    t->counts[1] = ceil_div(shape.m, t->block_rows);
    t->rows = shape.m;
    t->columns = shape.n;
    t->base.piece_count = product(t->counts, COUNT(t->counts));
    t->base.cost = (double)(shape.batches * shape.n) * (double)(shape.m + KERNEL_ROWS) *
                   ((double)shape.k / 4 + s->epilogue.program.node_count);
}

static bool only_stores_s32(const epilogue *e)
{
    return e->program.node_count == 2 && e->program.nodes[0].op == IR_INPUT &&
           epilogue_output(e)->type == dnnl_s32;
}

static status create_epilogue(contract_task *t, const step *s)
{
    epilogue e = s->epilogue;
    t->keeps_integers = t->has_pairs && only_stores_s32(&e);
    if (t->keeps_integers)
        e.views[e.program.nodes[1].index].type = dnnl_f32;
    TRY(check_fits_f32(&e, ALLOWS_S32_LOADS | (t->has_pairs ? 0 : ALLOWS_S32_STORES)));
    const int first = s->contract.batch_rank;
    if (epilogue_merge_range(&e, first, e.rank - 1) == first)
        epilogue_insert_axis(&e, first);
    return routine_create(&e, e.rank - 2, e.rank - 1, NULL, &t->base.routines[0]);
}

static status plan_contract(planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const int rank = s->epilogue.rank;
    contract_task t = {{.run_piece = contract_block}, *c, .elements = c->depth};
    t.has_pairs = is_byte(c->a.type) && is_byte(c->b.type);
    t.product.depth = t.has_pairs ? ceil_div(c->depth, 2) : c->depth;
    TRY(check_operands(s, t.has_pairs));
    int64_t dims[MAX_RANK];
    find_copy_dims(&t, s, dims);
    const bool copies = needs_copy(&t, rank - 1);
    if (copies && product(dims, rank) > LARGEST_COPY)
        return decline("converting %" PRId64 " elements takes too much memory",
                       product(dims, rank));
    memcpy(t.row_dims, s->epilogue.dims + c->batch_rank, (1 + c->spatial_rank) * sizeof(int64_t));
    cut_blocks(&t, s);
    t.takes_dots = t.rows <= MOST_DOT_ROWS && c->spatial_rank == 0 && c->depth >= LEAST_DOT_DEPTH &&
                   c->b.strides[c->batch_rank] == 1 && !is_byte(c->b.type);
    TRY(create_epilogue(&t, s));
    status result = offer_vectors(p);
    if (result == dnnl_success && copies)
        result = plan_copy(p, &t, s);
    return add_vector_task(p, &t.base, sizeof t, result);
}

const implementation vector_contract = {STEP_CONTRACT, "vector_contract", plan_contract};
