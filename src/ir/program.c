#include "ir/program.h"

#include "core/integers.h"

#include <math.h>

static const struct {
    const char *name;
    int operand_count;
} ops[] = {[IR_STORE] = {"store", 1},
           [IR_REDUCE] = {"reduce", 1},
#define X(name, operands) [IR_##name] = {#name, operands},
           IR_FORMULAS(X)
#undef X
};

int ir_operand_count(ir_op op)
{
    return ops[op].operand_count;
}

const char *ir_formula_name(ir_op op)
{
    return ops[op].name;
}

bool ir_supports(dtype type)
{
#define X(name) || type == dnnl_##name
    return false IR_TYPES(X);
#undef X
}

float ir_identity(ir_op reduce_op)
{
    return reduce_op == IR_max   ? -INFINITY
           : reduce_op == IR_min ? INFINITY
           : reduce_op == IR_mul ? 1.0F
                                 : 0.0F;
}

static ir_value overflow(ir_program *p)
{
    p->too_long = true;
    return 0;
}

static ir_value append(ir_program *p, ir_node node)
{
    if (p->node_count == IR_MAX_NODES)
        return overflow(p);
    p->nodes[p->node_count] = node;
    return (ir_value)p->node_count++;
}

ir_value ir_input(ir_program *p, int index)
{
    return append(p, (ir_node){IR_INPUT, index});
}

ir_value ir_scalar(ir_program *p, float value)
{
    if (p->scalar_count == IR_MAX_SCALARS)
        return overflow(p);
    p->scalars[p->scalar_count] = value;
    return append(p, (ir_node){IR_SCALAR, p->scalar_count++});
}

ir_value ir_load(ir_program *p, int view)
{
    return append(p, (ir_node){IR_LOAD, view});
}

void ir_store(ir_program *p, int view, ir_value value)
{
    append(p, (ir_node){IR_STORE, view, {value}});
}

ir_value ir_formula(ir_program *p, ir_op op, const ir_value operands[3])
{
    return append(p, (ir_node){op, 0, {operands[0], operands[1], operands[2]}});
}

ir_value ir_reduce(ir_program *p, ir_op reduce_op, ir_value value)
{
    if (p->reduction_count == IR_MAX_REDUCTIONS)
        return overflow(p);
    int known_after[IR_MAX_NODES] = {0};
    for (int i = 0; i <= value; i++) {
        const ir_node *node = &p->nodes[i];
        for (int j = 0; j < ir_operand_count(node->op); j++)
            known_after[i] = (int)max64(known_after[i], known_after[node->operands[j]]);
        if (node->op == IR_REDUCE)
            known_after[i] = p->reductions[node->index].phase + 1;
    }
    p->reductions[p->reduction_count].op = reduce_op;
    p->reductions[p->reduction_count].phase =
        (int)max64(known_after[value], p->first_fallback_phase);
    return append(p, (ir_node){IR_REDUCE, p->reduction_count++, {value}});
}

bool ir_has(const ir_program *p, ir_op op, int index)
{
    for (int i = 0; i < p->node_count; i++)
        if (p->nodes[i].op == op && p->nodes[i].index == index)
            return true;
    return false;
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
    bool needed[IR_MAX_NODES] = {0};
    for (int i = p->node_count - 1; i >= 0; i--) {
        const ir_node *node = &p->nodes[i];
        if (!needed[i] && node->op != IR_STORE)
            ir_drop(p, i);
        for (int j = 0; j < ir_operand_count(node->op); j++)
            needed[node->operands[j]] = true;
    }
}

int ir_phase_count(const ir_program *p)
{
    int count = 0;
    for (int r = 0; r < p->reduction_count; r++)
        count = (int)max64(count, p->reductions[r].phase + 1);
    return count;
}

void ir_mark_phase(const ir_program *p, int phase, bool needed[IR_MAX_NODES])
{
    const bool storing = phase == ir_phase_count(p);
    for (int i = 0; i < p->node_count; i++)
        needed[i] = false;
    for (int i = p->node_count - 1; i >= 0; i--) {
        const ir_node *node = &p->nodes[i];
        const bool folding = node->op == IR_REDUCE && p->reductions[node->index].phase == phase;
        needed[i] |= folding || (storing && node->op == IR_STORE);
        if (needed[i] && (folding || node->op != IR_REDUCE))
            for (int j = 0; j < ir_operand_count(node->op); j++)
                needed[node->operands[j]] = true;
    }
}
