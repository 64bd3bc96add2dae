/* Brings a contract step into the form in which the kernels do it best. */
#include "cpu/vector/contract.h"

#include "core/integers.h"
#include "ir/types.h"

static status check_operands(const step *s)
{
    const dtype a = s->contract.a.type, b = s->contract.b.type;
    if (!is_exact_in_f32(&s->contract.a) || !is_exact_in_f32(&s->contract.b))
        return decline("the operands are %s and %s", dtype_name(a), dtype_name(b));
    if (largest_integer_sum(s) > INT32_MAX)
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
    if (c->spatial_rank || c->panel || is_byte(c->a.type) || is_byte(c->b.type) ||
        shape.m < MAX_LANES)
        return false;
    if (shape.n <= THIN || (output[0] == 1 && output[1] != 1))
        return true;
    return !is_contiguous_in_k(c) && shape.m >= 2 * shape.n && shape.k >= LONG_K;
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

static bool takes_integers(const ir_program *p)
{
    for (const ir_node *node = p->nodes; node < p->nodes + p->node_count; node++)
        if (node->op == IR_INPUT)
            return ir_is_integer(node->type);
    return false;
}

static status plan_contract(planner *p, const step *given)
{
    TRY(check_operands(given));
    TRY(check_vector_types(&given->epilogue));
    COPY_STEP(s, given);
    if (prefers_transpose(s))
        transpose_product(s);
    return plan_product(p, s,
                        sums_integers(&s->contract) &&
                            (work_on_bits(s, true) || takes_integers(&s->epilogue.program)));
}

const implementation vector_contract = {STEP_CONTRACT, "vector_contract", plan_contract};

/* The narrowest type that the kernels read and that holds every value of this one. */
static dtype readable_type(dtype type)
{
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
        operands[i]->type = readable_type(stored[i].type);
        if (operands[i]->type != stored[i].type) {
            TRY(check_copy_size(operands[i], dims[i], s->epilogue.rank));
            widened |= 1 << i;
        }
    }
    if (!widened || (widened & 2 && s->contract.panel))
        return decline("no operand needs widening, or the weights lie in panels");
    TRY(check_operands(s));
    TRY(check_vector_types(&s->epilogue));
    TRY(offer_vectors(p));
    for (int i = 0; i < 2; i++)
        if (widened >> i & 1) {
            *operands[i] = stored[i];
            TRY(plan_copy_as(p, readable_type(stored[i].type), operands[i], dims[i],
                             s->epilogue.rank));
        }
    return plan_step(p, s);
}

const implementation vector_widened_contract = {STEP_CONTRACT, "vector_widened", plan_widened};
