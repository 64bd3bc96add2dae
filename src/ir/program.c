#include "ir/program.h"

#include "core/integers.h"

#include <math.h>

enum { REALS = 1, INTEGERS = 2, CHEAP = 1, COSTLY = 5 };

#define EITHER(name, operands) [IR_##name] = {#name, operands, CHEAP, REALS | INTEGERS},
#define CHEAP_REAL(name, operands) [IR_##name] = {#name, operands, CHEAP, REALS},
#define COSTLY_REAL(name, operands) [IR_##name] = {#name, operands, COSTLY, REALS},
#define CHEAP_INTEGER(name, operands) [IR_##name] = {#name, operands, CHEAP, INTEGERS},
#define COSTLY_INTEGER(name, operands) [IR_##name] = {#name, operands, COSTLY, INTEGERS},

/* clang-format off */
static const struct {
    const char *name;
    int operand_count, cost, takes;
} ops[] = {
    [IR_INPUT] = {"input"}, [IR_SCALAR] = {"scalar"}, [IR_LOAD] = {"load"}, [IR_INDEX] = {"index"},
    [IR_GATHER] = {"gather", 2}, [IR_SCATTER] = {"scatter", 3}, [IR_STORE] = {"store", 1},
    [IR_REDUCE] = {"reduce", 1}, [IR_CAST] = {"cast", 1, CHEAP, REALS | INTEGERS},
    IR_REAL_OR_INTEGER_FORMULAS(EITHER)
    IR_CHEAP_REAL_FORMULAS(CHEAP_REAL) IR_COSTLY_REAL_FORMULAS(COSTLY_REAL)
    IR_CHEAP_INTEGER_FORMULAS(CHEAP_INTEGER) IR_COSTLY_INTEGER_FORMULAS(COSTLY_INTEGER)
};
/* clang-format on */

int ir_operand_count(ir_op op)
{
    return ops[op].operand_count;
}

const char *ir_op_name(ir_op op)
{
    return ops[op].name;
}

int ir_cost(ir_op op)
{
    return ops[op].cost;
}

bool ir_takes_reals(ir_op op)
{
    return ops[op].takes & REALS;
}

bool ir_takes_integers(ir_op op)
{
    return ops[op].takes & INTEGERS;
}

bool ir_supports(dtype type)
{
#define X(name) || type == dnnl_##name
    return type != dnnl_s64 && (false IR_TYPES(X));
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

ir_value ir_append(ir_program *p, ir_node node)
{
    if (p->node_count == IR_MAX_NODES)
        return overflow(p);
    p->nodes[p->node_count] = node;
    return (ir_value)p->node_count++;
}

ir_value ir_input(ir_program *p, int index)
{
    return ir_append(p, (ir_node){IR_INPUT, index});
}

ir_value ir_scalar(ir_program *p, double value)
{
    if (p->scalar_count == IR_MAX_SCALARS)
        return overflow(p);
    p->scalars[p->scalar_count] = value;
    return ir_append(p, (ir_node){IR_SCALAR, p->scalar_count++});
}

ir_value ir_load(ir_program *p, int view)
{
    return ir_append(p, (ir_node){IR_LOAD, view});
}

void ir_store(ir_program *p, int view, ir_value value)
{
    ir_append(p, (ir_node){IR_STORE, view, {value}});
}

ir_value ir_formula(ir_program *p, ir_op op, const ir_value operands[3])
{
    return ir_append(p, (ir_node){op, 0, {operands[0], operands[1], operands[2]}});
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
    return ir_append(p, (ir_node){IR_REDUCE, p->reduction_count++, {value}});
}

bool ir_has(const ir_program *p, ir_op op, int index)
{
    for (int i = 0; i < p->node_count; i++)
        if (p->nodes[i].op == op && p->nodes[i].index == index)
            return true;
    return false;
}

int ir_phase_count(const ir_program *p)
{
    int count = 0;
    for (int r = 0; r < p->reduction_count; r++)
        count = (int)max64(count, p->reductions[r].phase + 1);
    return count;
}

int ir_count_writes(const ir_program *p)
{
    int count = 0;
    for (int i = 0; i < p->node_count; i++)
        count += ir_writes(p->nodes[i].op);
    return count;
}
