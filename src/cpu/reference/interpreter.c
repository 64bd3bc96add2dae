#include "cpu/reference/interpreter.h"

#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "cpu/scalars.h"

#define REAL(literal) literal
#include "ir/conversions.h"
#include "ir/formulas.h"

#include "ir/derivatives.h"

int64_t count_tiles(const epilogue *e, int first)
{
    const int last = e->rank - 1;
    return product(e->dims + first, last - first) * ceil_div(e->dims[last], TILE);
}

void find_tile(const epilogue *e, int first, int64_t flat, tile *t)
{
    const int last = e->rank - 1;
    const int64_t across = ceil_div(e->dims[last], TILE);
    unravel(flat / across, e->dims + first, last - first, t->index + first);
    t->index[last] = flat % across * TILE;
    t->count = (int)min64(TILE, e->dims[last] - t->index[last]);
}

void load_elements(const view *v, const bindings *buffers, int64_t offset, int64_t stride,
                   int count, real *out, int spacing)
{
    const void *start = address_of(buffers, v->slot);
    switch (v->type) {
#define X(type)                                                                                    \
    case dnnl_##type:                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            out[i * spacing] = decode_##type(((const stored_##type *)start)[offset + i * stride]); \
        break;
        IR_TYPES(X)
#undef X
    default:
        __builtin_unreachable();
    }
}

void store_elements(const view *v, const bindings *buffers, int64_t offset, int64_t stride,
                    int count, const real *values)
{
    void *start = address_of(buffers, v->slot);
    switch (v->type) {
#define X(type)                                                                       \
    case dnnl_##type:                                                                 \
        for (int i = 0; i < count; i++)                                               \
            ((stored_##type *)start)[offset + i * stride] = encode_##type(values[i]); \
        break;
        IR_TYPES(X)
#undef X
    default:
        __builtin_unreachable();
    }
}

static void apply(ir_op op, int count, real *restrict out, const real *x, const real *y,
                  const real *z)
{
    switch (op) {
#define OPERANDS_1 x[i]
#define OPERANDS_2 x[i], y[i]
#define OPERANDS_3 x[i], y[i], z[i]
#define X(name, operands)                                 \
    case IR_##name:                                       \
        for (int i = 0; i < count; i++)                   \
            out[i] = formula_##name(OPERANDS_##operands); \
        break;
        IR_FORMULAS(X)
#undef X
    default:
        __builtin_unreachable();
    }
}

static real fold(ir_op op, real total, const real *values, int count)
{
    for (int i = 0; i < count; i++)
        total = op == IR_add   ? total + values[i]
                : op == IR_max ? formula_max(total, values[i])
                : op == IR_min ? formula_min(total, values[i])
                               : total * values[i];
    return total;
}

static void fill(real *out, int count, real value)
{
    for (int i = 0; i < count; i++)
        out[i] = value;
}

static void evaluate(const epilogue *e, const ir_program *program, const bindings *buffers,
                     const tile *t, int n, real (*values)[TILE])
{
    const ir_node *node = &program->nodes[n];
    switch (node->op) {
    case IR_INPUT:
        memcpy(values[n], t->inputs[node->index], t->count * sizeof(real));
        break;
    case IR_SCALAR:
        fill(values[n], t->count, program->scalars[node->index]);
        break;
    case IR_LOAD: {
        const view *v = &e->views[node->index];
        load_elements(v, buffers, view_offset_at(v, t->index, e->rank), v->strides[e->rank - 1],
                      t->count, values[n], 1);
        break;
    }
    case IR_REDUCE:
    case IR_STORE:
        break;
    default:
        apply(node->op, t->count, values[n], values[node->operands[0]], values[node->operands[1]],
              values[node->operands[2]]);
    }
}

/* A reduction gathers in its own phase, and is a known value in later ones. */
static void reduce(const ir_program *program, row_pass *pass, int n, int count,
                   real (*values)[TILE])
{
    const ir_node *node = &program->nodes[n];
    real *total = &pass->totals[node->index];
    if (program->reductions[node->index].phase == pass->phase)
        *total =
            fold(program->reductions[node->index].op, *total, values[node->operands[0]], count);
    else
        fill(values[n], count, *total);
}

void interpret(const epilogue *e, const bindings *buffers, const tile *t, row_pass *pass)
{
    const ir_program *program = pass ? pass->program : &e->program;
    real values[program->node_count][TILE];
    for (int n = 0; n < program->node_count; n++)
        if (pass && pass->needed[n] && program->nodes[n].op == IR_REDUCE)
            reduce(program, pass, n, t->count, values);
        else if (!pass || pass->needed[n])
            evaluate(e, program, buffers, t, n, values);
    if (pass && program->range_check && pass->needed[program->range_check])
        pass->is_out_of_range = values[program->range_check][0] != 0;
    for (int n = 0; n < program->node_count; n++) {
        const ir_node *node = &program->nodes[n];
        if (node->op != IR_STORE || (pass && !pass->needed[n]))
            continue;
        const view *v = &e->views[node->index];
        store_elements(v, buffers, view_offset_at(v, t->index, e->rank), v->strides[e->rank - 1],
                       t->count, values[node->operands[0]]);
    }
}
