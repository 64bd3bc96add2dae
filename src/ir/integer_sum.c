#include "ir/integer_sum.h"

#include "core/integers.h"

static int64_t load_bound(const epilogue *e, ir_value value)
{
    const ir_node *node = &e->program.nodes[value];
    if (node->op != IR_LOAD || !dtype_is_integer(e->views[node->index].type))
        return 0;
    return e->views[node->index].type == dnnl_s32 ? INT64_C(1) << 32 : BYTE_TERM_BOUND;
}

int64_t integer_term_bound(const step *s)
{
    const epilogue *e = &s->epilogue;
    const ir_program *program = &e->program;
    if (program->reduction_count != 1 || program->reductions[0].op != IR_add)
        return 0;
    for (const ir_node *node = program->nodes; node < program->nodes + program->node_count;
         node++) {
        if (node->op != IR_REDUCE)
            continue;
        const ir_node *term = &program->nodes[node->operands[0]];
        if (term->op != IR_sub)
            return load_bound(e, node->operands[0]);
        const int64_t x = load_bound(e, term->operands[0]), y = load_bound(e, term->operands[1]);
        return x && y ? max64(x, y) : 0;
    }
    return 0;
}

bool has_long_integer_sum(const step *s)
{
    const int kept = s->reduce.kept_rank;
    const int64_t bound = integer_term_bound(s);
    const int64_t terms = product(s->epilogue.dims + kept, s->epilogue.rank - kept);
    return bound && terms > EXACT_IN_F32 / bound && terms < INT64_MAX / bound;
}

bool stores_reductions_as_s32(const epilogue *e)
{
    const ir_node *nodes = e->program.nodes;
    for (const ir_node *node = nodes; node < nodes + e->program.node_count; node++)
        for (int j = 0; j < ir_operand_count(node->op); j++)
            if (nodes[node->operands[j]].op == IR_REDUCE &&
                (node->op != IR_STORE || e->views[node->index].type != dnnl_s32))
                return false;
    return true;
}
