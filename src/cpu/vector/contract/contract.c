/* Brings a contract step into the form in which the kernels do it best. */
#include "cpu/vector/contract/contract.h"

#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "plan/split_k.h"

static status check_operands(const step *s)
{
    const dtype a = s->contract.a.type, b = s->contract.b.type;
    if (!kernels_convert(a) || !kernels_convert(b) || a == dnnl_s32 || b == dnnl_s32)
        return decline("the operands are %s and %s", dtype_name(a), dtype_name(b));
    if (s->contract.zero_point.largest <= SMALL_ZERO_POINT && largest_integer_sum(s) > INT32_MAX)
        return decline("a sum of %" PRId64 " products may not fit 32 bits", contract_shape(s).k);
    return dnnl_success;
}

/* Whether to compute (B^T A^T)^T instead. That is better where it fills the vectors, writes the
 * output in order, or copies less of A. */
static bool prefers_transpose(const step *s)
{
    enum { THIN = 3, LONG_K = 256 };
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    const int64_t *output = epilogue_output(&s->epilogue)->strides + c->batch_rank;
    if (c->spatial_rank || c->panel || dtype_is_byte(c->a.type) || dtype_is_byte(c->b.type) ||
        shape.m < MAX_LANES)
        return false;
    const bool copies_much = !is_contiguous_in_k(c) && shape.k >= LONG_K;
    if (shape.n <= THIN || (copies_much && shape.m >= 2 * shape.n))
        return true;
    const bool would_copy_more =
        copies_much && shape.n >= 2 * shape.m && c->b.strides[c->batch_rank] != 1;
    return output[0] == 1 && output[1] != 1 && !would_copy_more;
}

static void transpose_product(step *s)
{
    contract_step *c = &s->contract;
    const int row = c->batch_rank, column = row + 1;
    int order[MAX_RANK];
    for (int axis = 0; axis <= column; axis++)
        order[axis] = axis < row ? axis : row + column - axis;
    epilogue_permute(&s->epilogue, order);
    const view a = c->a, b = c->b;
    c->a = b;
    c->b = a;
    for (int axis = row; axis <= column; axis++) {
        c->a.strides[axis] = b.strides[row + column - axis];
        c->b.strides[axis] = a.strides[row + column - axis];
    }
}

/* An axis along which to halve a product whose source may be copied and is huge, or -1. */
static int find_axis_to_halve(const step *s)
{
    enum { LARGEST_COPY = 1 << 26 }; /* elements */
    const contract_step *c = &s->contract;
    int64_t dims[MAX_RANK], b_dims[MAX_RANK];
    contract_operand_dims(s, dims, b_dims);
    drop_repeats(&c->a, dims, s->epilogue.rank);
    if ((c->a.type == dnnl_f32 && is_contiguous_in_k(c)) ||
        product(dims, s->epilogue.rank) <= LARGEST_COPY)
        return -1;
    for (int axis = 0; axis <= c->batch_rank; axis++)
        if (dims[axis] > 1)
            return axis;
    return -1;
}

static status plan_halves(planner *p, step *s, int axis)
{
    contract_step *c = &s->contract;
    epilogue *e = &s->epilogue;
    const int64_t length = e->dims[axis], half = e->dims[axis] = length / 2;
    TRY(offer_vectors(p));
    TRY(plan_step(p, s));
    e->dims[axis] = length - half;
    for (view *v = e->views; v < e->views + e->view_count; v++)
        v->offset += half * v->strides[axis];
    c->a.offset += half * c->a.strides[axis];
    c->b.offset += axis < c->batch_rank ? half * c->b.strides[axis] : 0;
    return plan_step(p, s);
}

/* A result with few blocks would leave cores idle. The threads must not change a sum's order, so
 * this goes by the shape alone. */
static int count_slices(const step *s)
{
    enum { ENOUGH_PIECES = 32, SHORTEST_SLICE = 4096, LEAST_PRODUCTS = 1 << 21 };
    const epilogue *e = &s->epilogue;
    if (sums_integers(&s->contract) || e->rank == MAX_RANK || e->view_count == MAX_VIEWS ||
        e->program.node_count + 2 > IR_MAX_NODES)
        return 1;
    const product_shape shape = contract_shape(s);
    const int64_t blocks =
        shape.batches * ceil_div(shape.m, MAX_BLOCK_ROWS / 2) * ceil_div(shape.n, BLOCK_COLUMNS);
    if (blocks >= ENOUGH_PIECES)
        return 1;
    const int64_t results = shape.batches * (shape.m + KERNEL_ROWS) * round_up(shape.n, MAX_LANES);
    const int64_t shortest = max64(SHORTEST_SLICE, LEAST_PRODUCTS / results);
    return (int)max64(min64(ENOUGH_PIECES / blocks, shape.k / shortest), 1);
}

static status plan_slices(planner *p, const step *s, const void *slices)
{
    return plan_product(p, s, *(const int *)slices, false);
}

static status plan_contract(planner *p, const step *given)
{
    TRY(check_operands(given));
    TRY(check_vector_types(&given->epilogue));
    if (given->contract.zero_point.largest > SMALL_ZERO_POINT)
        return plan_by_zero_point(p, given, &plain_contract);
    COPY_STEP(s, given);
    if (multiplies_images(s))
        see_images_as_batch(s);
    if (prefers_transpose(s))
        transpose_product(s);
    const int axis = find_axis_to_halve(s), slices = count_slices(s);
    if (axis >= 0)
        return plan_halves(p, s, axis);
    if (prefers_rows_as_columns(s))
        return plan_rows_as_columns(p, s);
    if (prefers_taps_as_k(&s->contract))
        return plan_taps_as_k(p, s);
    if (slices > 1)
        return plan_split_k(p, s, slices, plan_slices, &slices);
    if (scatters_output(s))
        return plan_epilogue_apart(p, s);
    return plan_product(p, s, 1, sums_integers(&s->contract) && keeps_input_bits(s));
}

const implementation vector_contract = {STEP_CONTRACT, "vector_contract", plan_contract};

/* The narrowest type that the kernels read and that holds every value of this one. */
static dtype readable_type(dtype type, dtype other)
{
    if (type == dnnl_s32 && !dtype_is_integer(other))
        return dnnl_f32; /* which the sums of reals are */
    if (kernels_convert(type) || type == dnnl_f64)
        return type;
    if (dtype_is_integer(type))
        return dtype_bits(type) < 8 ? dnnl_s8 : type;
    return type == dnnl_e8m0 ? dnnl_f32 : dnnl_bf16;
}

static status plan_widened(planner *p, const step *given)
{
    COPY_STEP(s, given);
    view *const operands[] = {&s->contract.a, &s->contract.b};
    const view stored[] = {*operands[0], *operands[1]};
    int64_t dims[2][MAX_RANK];
    contract_operand_dims(s, dims[0], dims[1]);
    int widened = 0;
    for (int i = 0; i < 2; i++) {
        operands[i]->type = readable_type(stored[i].type, stored[!i].type);
        if (operands[i]->type != stored[i].type) {
            drop_repeats(operands[i], dims[i], s->epilogue.rank);
            widened |= 1 << i;
        }
    }
    if (!widened || (widened & 2 && s->contract.panel))
        return decline("no operand needs widening, or the weights lie in panels");
    if (step_has_f64(s))
        return decline("an operand is f64");
    TRY(check_vector_types(&s->epilogue));
    TRY(offer_vectors(p));
    for (int i = 0; i < 2; i++)
        if (widened >> i & 1) {
            *operands[i] = stored[i];
            TRY(plan_copy_as(p, readable_type(stored[i].type, stored[!i].type), operands[i],
                             dims[i], s->epilogue.rank));
        }
    return plan_step(p, s);
}

const implementation vector_widened_contract = {STEP_CONTRACT, "vector_widened", plan_widened};
