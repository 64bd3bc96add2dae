#include "ir/rewrites.h"

#include <string.h>

void ir_mark_operands(const ir_program *p, int phase, bool needed[IR_MAX_NODES])
{
    for (int i = p->node_count - 1; i >= 0; i--) {
        const ir_node *node = &p->nodes[i];
        const bool is_known = node->op == IR_REDUCE && phase != IR_EVERY_PHASE &&
                              p->reductions[node->index].phase != phase;
        for (int j = 0; needed[i] && !is_known && j < ir_operand_count(node->op); j++)
            needed[node->operands[j]] = true;
    }
}

void ir_mark_phase(const ir_program *p, int phase, bool needed[IR_MAX_NODES])
{
    const bool is_storing = phase == ir_phase_count(p);
    for (int i = 0; i < p->node_count; i++) {
        const ir_node *node = &p->nodes[i];
        needed[i] = node->op == IR_REDUCE ? p->reductions[node->index].phase == phase
                                          : is_storing && ir_writes(node->op);
    }
    ir_mark_operands(p, phase, needed);
}

static void mark_live(const ir_program *p, bool is_live[IR_MAX_NODES])
{
    for (int i = 0; i < p->node_count; i++)
        is_live[i] = ir_writes(p->nodes[i].op);
    ir_mark_operands(p, IR_EVERY_PHASE, is_live);
}

void ir_replace(ir_program *p, ir_op op, int index, ir_op new_op, int new_index)
{
    for (int i = 0; i < p->node_count; i++)
        if (p->nodes[i].op == op && p->nodes[i].index == index)
            p->nodes[i] = (ir_node){new_op, new_index};
}

void ir_drop(ir_program *p, int node)
{
    p->nodes[node] = (ir_node){IR_SCALAR};
    if (node == p->range_check)
        p->first_fallback_phase = p->range_check = 0;
}

void ir_prune(ir_program *p)
{
    bool is_live[IR_MAX_NODES] = {0};
    mark_live(p, is_live);
    for (int i = 0; i < p->node_count; i++)
        if (!is_live[i])
            ir_drop(p, i);
}

static ir_node renumbered(ir_node node, const ir_value *numbers)
{
    ir_node result = {node.op, node.index};
    for (int j = 0; j < ir_operand_count(node.op); j++)
        result.operands[j] = numbers[node.operands[j]];
    return result;
}

void ir_simplify(ir_program *p)
{
    bool is_live[IR_MAX_NODES] = {0};
    ir_value numbers[IR_MAX_NODES] = {0};
    mark_live(p, is_live);
    int count = 0;
    for (int i = 0; i < p->node_count; i++) {
        if (!is_live[i])
            continue;
        const ir_node node = renumbered(p->nodes[i], numbers);
        int same = ir_writes(node.op) ? count : 0;
        while (same < count && memcmp(&p->nodes[same], &node, sizeof node) != 0)
            same++;
        if (same == count)
            p->nodes[count++] = node;
        numbers[i] = (ir_value)same;
    }
    p->node_count = count;
    p->range_check = numbers[p->range_check];
    if (!p->range_check)
        p->first_fallback_phase = 0;
}

void ir_keep_only_write(ir_program *p, int node)
{
    for (int i = 0; i < p->node_count; i++)
        if (i != node && ir_writes(p->nodes[i].op))
            ir_drop(p, i);
    ir_simplify(p);
}

void ir_inline(ir_program *p, const ir_program *from, int first_view, const ir_value *inputs)
{
    ir_value numbers[IR_MAX_NODES] = {0};
    bool reduces = false;
    for (int i = 0; i < from->node_count; i++) {
        ir_node node = renumbered(from->nodes[i], numbers);
        reduces |= node.op == IR_REDUCE;
        node.index += ir_has_view(node.op) ? first_view : 0;
        numbers[i] = node.op == IR_INPUT    ? inputs[node.index]
                     : node.op == IR_SCALAR ? ir_scalar(p, from->scalars[node.index])
                                            : ir_append(p, node);
    }
    if (!reduces)
        return;
    p->reduction_count = from->reduction_count;
    memcpy(p->reductions, from->reductions, sizeof p->reductions);
    p->range_check = from->range_check ? numbers[from->range_check] : 0;
    p->first_fallback_phase = from->first_fallback_phase;
}
