#include "cpu/reference/interpreter.h"

#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "ir/host_scalars.h"
#include "ir/types.h"

#define REAL(literal) literal
#include "ir/conversions.h"
#include "ir/formulas.h"
#include "ir/rng.h"

#include "ir/derivatives.h"
#include "ir/integer_formulas.h"

/* For all nodes together. A long program takes a tile in several runs. */
enum { MOST_VALUES = 1536 };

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

static void decode_reals(dtype type, const void *from, int64_t stride, int count, real *out,
                         int spacing)
{
    switch (type) {
#define X(type)                                                                          \
    case dnnl_##type:                                                                    \
        for (int i = 0; i < count; i++)                                                  \
            out[i * spacing] = decode_##type(((const stored_##type *)from)[i * stride]); \
        break;
        IR_TYPES(X)
#undef X
    default:
        __builtin_unreachable();
    }
}

static void encode_reals(dtype type, void *to, int64_t stride, int count, const real *values)
{
    switch (type) {
#define X(type)                                                           \
    case dnnl_##type:                                                     \
        for (int i = 0; i < count; i++)                                   \
            ((stored_##type *)to)[i * stride] = encode_##type(values[i]); \
        break;
        IR_TYPES(X)
#undef X
    default:
        __builtin_unreachable();
    }
}

static char *element_at(const view *v, const bindings *buffers, int64_t offset)
{
    return (char *)address_of(buffers, v->slot) + offset * dtype_size(v->type);
}

void load_elements(const view *v, const bindings *buffers, int64_t offset, int64_t stride,
                   int count, real *out, int spacing)
{
    if (count > 0)
        decode_reals(v->type, element_at(v, buffers, offset), stride, count, out, spacing);
}

void store_elements(const view *v, const bindings *buffers, int64_t offset, int64_t stride,
                    int count, const real *values)
{
    if (count > 0)
        encode_reals(v->type, element_at(v, buffers, offset), stride, count, values);
}

/* A double holds every element but those of s64. */
static void decode(dtype type, const void *from, int64_t stride, int count, ir_type as,
                   node_value *out)
{
    decode_reals(type, from, stride, count, &out->real, 1);
    for (int i = 0; i < count && ir_is_integer(as); i++)
        out[i].integer =
            type == dnnl_s64 ? ((const int64_t *)from)[i * stride] : (int64_t)out[i].real;
}

static void encode(dtype type, void *to, int64_t stride, int count, ir_type of,
                   const node_value *values)
{
    if (!ir_is_integer(of))
        encode_reals(type, to, stride, count, &values->real);
    for (int i = 0; i < count && ir_is_integer(of); i++) {
        const int64_t x = values[i].integer;
        void *element = (char *)to + i * stride * dtype_size(type);
        const real near = type == dnnl_f32                             ? (float)x
                          : dtype_is_integer(type) || type == dnnl_f64 ? (real)x
                                                                       : odd_float_of_integer(x);
        if (type == dnnl_s64)
            *(int64_t *)element = x;
        else
            encode_reals(type, element, 0, 1, &near);
    }
}

#define OPERANDS_1 x[0][i].real
#define OPERANDS_2 OPERANDS_1, x[1][i].real
#define OPERANDS_3 OPERANDS_2, x[2][i].real

static void apply_to_reals(ir_op op, int count, node_value *restrict out,
                           const node_value *const x[3])
{
    switch (op) {
#define X(name, operands)                                      \
    case IR_##name:                                            \
        for (int i = 0; i < count; i++)                        \
            out[i].real = formula_##name(OPERANDS_##operands); \
        break;
        IR_REAL_FORMULAS(X)
#undef X
    default:
        __builtin_unreachable();
    }
}

static void apply_to_integers(ir_op op, int count, node_value *restrict out,
                              const node_value *const x[3])
{
    switch (op) {
#define X(name, operands)                                                                \
    case IR_##name:                                                                      \
        for (int i = 0; i < count; i++)                                                  \
            out[i].integer =                                                             \
                integer_##name(x[0][i].integer, x[1][i].integer, x[2][i].integer, true); \
        break;
        IR_INTEGER_FORMULAS(X)
#undef X
    default:
        __builtin_unreachable();
    }
}

static node_value value_of(real x, ir_type type)
{
    return ir_is_integer(type) ? (node_value){.integer = encode_s64(x)} : (node_value){x};
}

static void reduce(ir_op op, ir_type type, node_value *total, const node_value *terms, int count)
{
    for (int i = 0; i < count; i++)
        if (ir_is_integer(type))
            apply_to_integers(op, 1, total,
                              (const node_value *[]){&(node_value){.integer = total->integer},
                                                     terms + i, terms + i});
        else
            total->real = op == IR_add   ? total->real + terms[i].real
                          : op == IR_max ? formula_max(total->real, terms[i].real)
                          : op == IR_min ? formula_min(total->real, terms[i].real)
                                         : total->real * terms[i].real;
}

void begin_row(const ir_program *program, row_pass *pass)
{
    for (int r = 0; r < program->reduction_count; r++)
        pass->totals[r] = value_of(ir_identity(program->reductions[r].op),
                                   find_integer_reduction(program) ? IR_I64 : IR_F64);
}

/* One run over `count` elements of a tile, from `first` on. */
typedef struct {
    const epilogue *epilogue;
    const ir_program *program;
    const bindings *buffers;
    const tile *tile;
    row_pass *pass;
    int first, count;
    node_value *values; /* `count` for each node */
} frame;

static const node_value *operand_of(const frame *f, const ir_node *node, int j, node_value *room)
{
    const node_value *x = f->values + node->operands[j] * f->count;
    const ir_type from = ir_result_type(&f->program->nodes[node->operands[j]]);
    const ir_type to = ir_operand_type(f->program, node, j);
    if (ir_is_integer(from) == ir_is_integer(to))
        return x;
    for (int i = 0; i < f->count; i++)
        room[i] = ir_is_integer(from) ? (node_value){(real)x[i].integer}
                                      : value_of(to == IR_BOOL ? x[i].real != 0 : x[i].real, to);
    return room;
}

static void access_memory(const frame *f, const ir_node *node, const node_value *const x[3],
                          node_value *out)
{
    const epilogue *e = f->epilogue;
    const view *v = &e->views[node->index];
    const int64_t stride = v->strides[e->rank - 1];
    const int64_t offset = view_offset_at(v, f->tile->index, e->rank) + f->first * stride;
    const ir_type type = ir_writes(node->op) ? ir_operand_type(f->program, node, 0) : node->type;
    if (node->op == IR_LOAD)
        decode(v->type, element_at(v, f->buffers, offset), stride, f->count, type, out);
    if (node->op == IR_STORE)
        encode(v->type, element_at(v, f->buffers, offset), stride, f->count, type, x[0]);
    for (int i = 0; i < f->count && node->op == IR_INDEX; i++)
        out[i].integer = offset + i * stride;
    for (int i = 0; i < f->count && (node->op == IR_GATHER || node->op == IR_SCATTER); i++) {
        const int64_t at = x[node->op == IR_SCATTER][i].integer;
        const bool is_inside = at >= 0 && at < x[1 + (node->op == IR_SCATTER)][i].integer;
        out[i] = (node_value){0};
        if (is_inside && node->op == IR_GATHER)
            decode(v->type, element_at(v, f->buffers, v->offset + at), 0, 1, type, out + i);
        else if (is_inside)
            encode(v->type, element_at(v, f->buffers, v->offset + at), 0, 1, type, x[0] + i);
    }
}

static void evaluate(const frame *f, int n)
{
    const ir_program *program = f->program;
    const ir_node *node = &program->nodes[n];
    /* A reduction gathers in its own phase, and is a known value in later ones. */
    const bool is_known = node->op == IR_REDUCE && f->pass &&
                          program->reductions[node->index].phase != f->pass->phase;
    const int operands = is_known ? 0 : ir_operand_count(node->op);
    node_value *out = f->values + n * f->count, room[3][TILE];
    const node_value *x[3];
    for (int j = 0; j < 3; j++)
        x[j] = j < operands ? operand_of(f, node, j, room[j]) : j ? x[0] : out;

    if (node->op == IR_INPUT || node->op == IR_SCALAR) {
        for (int i = 0; i < f->count; i++)
            out[i] = value_of(node->op == IR_INPUT ? f->tile->inputs[node->index][f->first + i]
                                                   : program->scalars[node->index],
                              node->type);
    } else if (is_known) {
        for (int i = 0; i < f->count; i++)
            out[i] = f->pass->totals[node->index];
    } else if (node->op == IR_REDUCE) {
        reduce(program->reductions[node->index].op, node->type, &f->pass->totals[node->index], x[0],
               f->count);
    } else if (node->op == IR_CAST) {
        encode(node->index, room[1], 1, f->count, ir_operand_type(program, node, 0), x[0]);
        decode(node->index, room[1], 1, f->count, node->type, out);
    } else if (ir_has_view(node->op)) {
        access_memory(f, node, x, out);
    } else {
        (ir_is_integer(node->type) ? apply_to_integers : apply_to_reals)(node->op, f->count, out,
                                                                         x);
    }
}

void interpret(const epilogue *e, const bindings *buffers, const tile *t, row_pass *pass)
{
    const ir_program *program = pass ? pass->program : &e->program;
    const int most = MOST_VALUES / program->node_count;
    node_value values[MOST_VALUES];
    for (frame f = {e, program, buffers, t, pass, .values = values}; f.first < t->count;
         f.first += most) {
        f.count = (int)min64(most, t->count - f.first);
        for (int writes = 0; writes < 2; writes++)
            for (int n = 0; n < program->node_count; n++)
                if (ir_writes(program->nodes[n].op) == writes && (!pass || pass->needed[n]))
                    evaluate(&f, n);
        if (pass && program->range_check && pass->needed[program->range_check])
            pass->is_out_of_range = values[program->range_check * f.count].real != 0;
    }
}
