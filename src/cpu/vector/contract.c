/* Brings a contract step into the form in which the kernels do it best. */
#include "cpu/vector/contract.h"

#include "core/integers.h"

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

/* An epilogue that only stores integer sums, or corrects them once for a zero point, can do so on
 * their bits. If it is one, the views that it reads or writes that way become f32. */
static bool work_on_bits(epilogue *e)
{
    const ir_node *nodes = e->program.nodes, *user = NULL;
    for (const ir_node *node = nodes; node < nodes + e->program.node_count; node++)
        for (int i = 0; i < ir_operand_count(node->op); i++)
            if (nodes[node->operands[i]].op == IR_INPUT ||
                (i == 0 && node->op == IR_less_product)) {
                if (user)
                    return false;
                user = node;
            }
    if (!user || (user->op != IR_STORE && user->op != IR_less_product))
        return false;
    const bool stores = user->op == IR_STORE;
    const ir_node *moves[2] = {stores ? user : &nodes[user->operands[1]],
                               stores ? user : &nodes[user->operands[2]]};
    for (int i = 0; i < 2; i++)
        if ((!stores && moves[i]->op != IR_LOAD) || e->views[moves[i]->index].type != dnnl_s32)
            return false;
    e->views[moves[0]->index].type = e->views[moves[1]->index].type = dnnl_f32;
    return true;
}

/* An epilogue that f32 does not serve runs afterwards, as a map step over the bare sums. */
static status plan_in_two_steps(planner *p, step *s)
{
    epilogue *e = &s->epilogue;
    view sums = {0};
    view_lay_out(&sums, e->dims, e->rank);
    TRY(check_copy_size(&sums, e->dims, e->rank));
    sums =
        reserve_copy(p, sums_integers(&s->contract) ? dnnl_s32 : dnnl_f32, &sums, e->dims, e->rank);
    NEW(step, rest);
    rest->kind = STEP_MAP;
    epilogue_copy(&rest->epilogue, e);
    ir_replace(&rest->epilogue.program, IR_INPUT, 0, IR_LOAD,
               epilogue_add_view(&rest->epilogue, &sums));

    e->program = (ir_program){0};
    e->view_count = 0;
    sums.type = dnnl_f32;
    ir_store(&e->program, epilogue_add_view(e, &sums), ir_input(&e->program, 0));
    TRY(plan_product(p, s, true));
    return plan_step(p, rest);
}

static status plan_contract(planner *p, const step *given)
{
    TRY(check_operands(given));
    COPY_STEP(s, given);
    if (prefers_transpose(s))
        transpose_product(s);
    const bool is_integer = sums_integers(&s->contract);
    COPY_STEP(fused, s);
    const bool keeps_bits = is_integer && work_on_bits(&fused->epilogue);
    const unsigned allowances = ALLOWS_S32_LOADS | (is_integer ? 0 : ALLOWS_S32_STORES) |
                                (keeps_bits ? ALLOWS_CORRECTION : 0);
    if (check_fits_f32(&fused->epilogue, allowances) == dnnl_success)
        return plan_product(p, fused, keeps_bits);
    if (step_has_f64(s) && !is_integer)
        return decline("the step has f64 elements");
    return plan_in_two_steps(p, s);
}

const implementation vector_contract = {STEP_CONTRACT, "vector_contract", plan_contract};
