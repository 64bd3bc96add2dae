#include "ir/range_check.h"

void ir_check_range(ir_program *p, ir_value value, float least)
{
    p->first_fallback_phase = ir_phase_count(p);
    p->range_check = ir_apply(p, IR_out_of_range, value, ir_scalar(p, least));
}

ir_value ir_if_out_of_range(ir_program *p, ir_value fallback, ir_value otherwise)
{
    return ir_apply(p, IR_select, fallback, otherwise, p->range_check);
}

int ir_common_phase_count(const ir_program *p)
{
    return p->range_check ? p->first_fallback_phase : ir_phase_count(p);
}

bool ir_reduces_only_in_fallback(const ir_program *p)
{
    return p->range_check && p->first_fallback_phase == 0;
}

void ir_mark_range_check(const ir_program *p, bool needed[IR_MAX_NODES])
{
    for (int i = 0; i < p->node_count; i++)
        needed[i] = i == p->range_check;
    ir_mark_operands(p, IR_NO_PHASE, needed);
}

static bool is_one(const ir_program *p, ir_value value)
{
    return p->nodes[value].op == IR_SCALAR && p->scalars[p->nodes[value].index] == 1;
}

void ir_drop_fallback(ir_program *p)
{
    if (!p->range_check)
        return;
    ir_value same_as[IR_MAX_NODES] = {0};
    for (int i = 0; i < p->node_count; i++) {
        ir_node *node = &p->nodes[i];
        for (int j = 0; j < ir_operand_count(node->op); j++)
            node->operands[j] = same_as[node->operands[j]];
        same_as[i] = (ir_value)i;
        if (node->op == IR_select && node->operands[2] == p->range_check)
            same_as[i] = node->operands[1];
        /* This is what remains of the rescaling. */
        if (node->op == IR_mul && is_one(p, node->operands[1]))
            same_as[i] = node->operands[0];
        if (node->op == IR_REDUCE && i > p->range_check) {
            p->reduction_count--;
            ir_drop(p, i);
        }
    }
}
