/* Programs on 32-bit integers, in the f32 kernels, which are several times as fast as typed loops.
 */
#include "core/integers.h"
#include "cpu/vector/vector.h"
#include "ir/types.h"

static bool needs_exact_integer(const epilogue *e, const ir_node *user)
{
    if (user->op != IR_STORE)
        return user->op == IR_CAST || ir_is_integer(user->type);
    const dtype type = e->views[user->index].type;
    return type == dnnl_s32 || type == dnnl_s64;
}

/* Null if it has none, or several. */
static ir_node *only_user(ir_program *p, const ir_node *value)
{
    ir_node *user = NULL;
    for (ir_node *node = p->nodes; node < p->nodes + p->node_count; node++)
        for (int i = 0; i < ir_operand_count(node->op); i++)
            if (&p->nodes[node->operands[i]] == value) {
                if (user)
                    return NULL;
                user = node;
            }
    return user;
}

static bool moves_s32(const epilogue *e, const ir_node *node, ir_op op)
{
    return node->op == op && e->views[node->index].type == dnnl_s32;
}

static void move_as_bits(epilogue *e, ir_node *node)
{
    e->views[node->index].type = dnnl_f32;
    node->type = IR_F32;
}

static bool correct_in_floats(step *s, ir_node *correction, bool input_has_bits)
{
    epilogue *e = &s->epilogue;
    ir_program *p = &e->program;
    ir_node *zero_point = &p->nodes[correction->operands[1]],
            *totals = &p->nodes[correction->operands[2]];
    double bounds[IR_MAX_NODES];
    find_integer_bounds(s, bounds);
    const bool point_has_bits = moves_s32(e, zero_point, IR_LOAD);
    const bool point_is_small = (zero_point->op == IR_LOAD || zero_point->op == IR_SCALAR) &&
                                bounds[correction->operands[1]] <= EXACT_IN_F32;
    if (!(point_has_bits || point_is_small) || !moves_s32(e, totals, IR_LOAD) ||
        !only_user(p, zero_point) || !only_user(p, totals))
        return false;
    for (const ir_node *node = p->nodes; node < p->nodes + p->node_count; node++)
        for (int i = 0; i < ir_operand_count(node->op); i++)
            if (&p->nodes[node->operands[i]] == correction && needs_exact_integer(e, node))
                return false;
    move_as_bits(e, totals);
    if (point_has_bits)
        move_as_bits(e, zero_point);
    zero_point->type = correction->type = IR_F32;
    correction->index = input_has_bits
                            ? (point_has_bits ? IR_less_product_bbb : IR_less_product_bfb)
                            : (point_has_bits ? IR_less_product_fbb : IR_less_product_ffb);
    return true;
}

/* After one sum, saturating at once gives what saturating at the end would. */
static bool stays_in_s32(const epilogue *e, bool input_has_bits)
{
    int sums = 0;
    for (const ir_node *node = e->program.nodes; node < e->program.nodes + e->program.node_count;
         node++)
        if (node->op == IR_INPUT ? !input_has_bits || node->index != 0
            : node->op == IR_add ? ++sums > 1
                                 : node->op != IR_relu && !moves_s32(e, node, IR_LOAD) &&
                                       !moves_s32(e, node, IR_STORE))
            return false;
    return true;
}

bool work_on_bits(step *s, bool input_has_bits)
{
    epilogue *e = &s->epilogue;
    if (stays_in_s32(e, input_has_bits)) {
        for (ir_node *node = e->program.nodes; node < e->program.nodes + e->program.node_count;
             node++) {
            node->type = IR_F32;
            if (ir_is_formula(node->op))
                node->index = node->op == IR_add ? IR_add_saturating : IR_integer_relu;
            else if (node->op != IR_INPUT)
                move_as_bits(e, node);
        }
        return true;
    }
    ir_node *input = e->program.nodes, *const end = input + e->program.node_count;
    while (input < end && !(input->op == IR_INPUT && input->index == 0))
        input++;
    ir_node *user = input < end ? only_user(&e->program, input) : NULL;
    if (!user || &e->program.nodes[user->operands[0]] != input || user->op != IR_less_product ||
        !correct_in_floats(s, user, input_has_bits))
        return false;
    input->type = IR_F32;
    return true;
}

bool keeps_input_bits(step *s)
{
    if (work_on_bits(s, true))
        return true;
    const ir_program *p = &s->epilogue.program;
    for (const ir_node *node = p->nodes; node < p->nodes + p->node_count; node++)
        if (node->op == IR_INPUT && node->index == 0)
            return ir_is_integer(node->type);
    return false;
}
