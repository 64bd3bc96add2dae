#include "gpu/codegen/print_program.h"

#include "core/integers.h"
#include "ir/range_check.h"
#include "ir/rewrites.h"
#include "ir/types.h"
#include "kernel_sources.h"

typedef struct {
    text *code;
    const epilogue *epilogue;
    bool has_integer_inputs;
    int input_of[IR_MAX_NODES]; /* unless 0, where derive() has left a node's value */
} printer;

static const char *c_type(ir_type type)
{
    return type == IR_I64 ? "int64" : ir_is_integer(type) ? "int" : "real";
}

static bool is_integer_scalar(const ir_node *node)
{
    return node->op == IR_SCALAR && ir_is_integer(node->type);
}

void pass_scalars(builder *b, const ir_program *program)
{
    int64_t integers[IR_MAX_SCALARS] = {0};
    int count = 0;
    for (const ir_node *node = program->nodes; node < program->nodes + program->node_count; node++)
        if (is_integer_scalar(node)) {
            integers[node->index] = (int64_t)program->scalars[node->index];
            count = (int)max64(count, node->index + 1);
        }
    pass_reals(b, "scalars", program->scalars, program->scalar_count);
    if (count)
        pass_integers(b, "integers", integers, count);
}

static void print_operand(const printer *p, const ir_node *node, int j)
{
    const ir_program *program = &p->epilogue->program;
    const ir_type from = ir_result_type(&program->nodes[node->operands[j]]);
    const ir_type to = ir_operand_type(program, node, j);
    text_print(p->code,
               ir_is_integer(from) == ir_is_integer(to) ? "n%d"
               : ir_is_integer(from)                    ? "(real)n%d"
               : to == IR_BOOL                          ? "n%d != 0"
                                                        : "encode_s64(n%d)",
               node->operands[j]);
}

/* Whether a store or a cast makes a byte of a real number. */
static bool quantizes(const printer *p, const ir_node *node, dtype type)
{
    const ir_node *value = &p->epilogue->program.nodes[node->operands[0]];
    return dtype_is_byte(type) && !ir_is_integer(value->type) && value->op != IR_LOAD;
}

/* The first operand of a store or a cast, as an element of `type`. */
static void print_encoded(const printer *p, const ir_node *node, dtype type)
{
    const epilogue *e = p->epilogue;
    const int n = node->operands[0];
    const ir_node *value = &e->program.nodes[n];
    if (value->op == IR_LOAD && e->views[value->index].type == type)
        text_print(p->code, "in->view%d.lane[lane]", value->index);
    else if (!ir_is_integer(value->type) || type == dnnl_f32 || type == dnnl_f64)
        text_print(p->code, "encode_%s(n%d)", dtype_name(type), n);
    else if (type == dnnl_s64 || type == dnnl_s32)
        text_print(p->code, type == dnnl_s64 ? "n%d" : "clamp_to_s32(n%d)", n);
    else
        text_print(p->code, "encode_%s(%s(n%d))", dtype_name(type),
                   dtype_is_integer(type) ? "clamp_to_s32" : "odd_float_of_integer", n);
}

static void print_formula(const printer *p, const ir_node *node)
{
    const bool is_integer = ir_is_integer(node->type);
    const int count = ir_operand_count(node->op);
    text_print(p->code, "%s_%s(", is_integer ? "integer" : "formula", ir_op_name(node->op));
    for (int j = 0; j < count; j++) {
        text_append(p->code, j ? ", " : "");
        print_operand(p, node, j);
    }
    for (int j = count; j < 3 && is_integer; j++)
        text_append(p->code, ", 0");
    text_print(p->code, is_integer ? ", %d)" : ")", node->saturates);
}

/* An offset that is checked against its count, or else -1. */
static void print_checked_offset(const printer *p, const ir_node *node, int first)
{
    text_append(p->code, "checked_offset(");
    print_operand(p, node, first);
    text_append(p->code, ", ");
    print_operand(p, node, first + 1);
    text_append(p->code, ")");
}

static void print_value(const printer *p, const ir_node *node)
{
    switch (node->op) {
    case IR_INPUT:
    case IR_REDUCE:
        text_print(p->code,
                   ir_is_integer(node->type) && !p->has_integer_inputs ? "encode_s64(inputs[%d])"
                                                                       : "inputs[%d]",
                   node->index);
        break;
    case IR_SCALAR:
        text_print(p->code, "args->%s[%d]", is_integer_scalar(node) ? "integers" : "scalars",
                   node->index);
        break;
    case IR_LOAD:
        text_print(p->code, "decode_view%d(in->view%d.lane[lane])", node->index, node->index);
        break;
    case IR_INDEX:
        text_print(p->code, "in->index%d[lane]", node->index);
        break;
    case IR_GATHER:
        text_print(p->code, "GATHER(view%d, ", node->index);
        print_checked_offset(p, node, 0);
        text_append(p->code, ")");
        break;
    case IR_CAST:
        if (quantizes(p, node, node->index)) {
            text_print(p->code, "ROUND_TO(%s, n%d)", dtype_name(node->index), node->operands[0]);
            break;
        }
        text_print(p->code, "decode_%s(", dtype_name(node->index));
        print_encoded(p, node, node->index);
        text_append(p->code, ")");
        break;
    default:
        print_formula(p, node);
    }
}

static void print_write(const printer *p, const ir_node *node)
{
    if (node->op == IR_SCATTER) {
        text_print(p->code, "    out->offsets%d[lane] = ", node->index);
        print_checked_offset(p, node, 1);
        text_append(p->code, ";\n");
    }
    const dtype type = p->epilogue->views[node->index].type;
    if (quantizes(p, node, type)) {
        text_print(p->code, "    ENCODE_LANE(%s, out->view%d, out->previous%d, n%d);\n",
                   dtype_name(type), node->index, node->index, node->operands[0]);
        return;
    }
    text_print(p->code, "    out->view%d.lane[lane] = ", node->index);
    print_encoded(p, node, type);
    text_append(p->code, ";\n");
}

/* Prints derive(), which appends to a row's reductions every real value that follows from them
 * alone, so that it is computed once a row. Where `may_fall_back` is a constant false, the compiler
 * drops the fallback. Returns how many values a row then has. */
static int print_derive(printer *p)
{
    const ir_program *program = &p->epilogue->program;
    bool is_known[IR_MAX_NODES];
    int count = (int)max64(program->reduction_count, 1);
    text_append(p->code, "FUNCTION void derive(const arguments *args, bool may_fall_back, "
                         "accumulator *inputs)\n{\n");
    for (int i = 0; i < program->node_count && !p->has_integer_inputs; i++) {
        const ir_node *node = &program->nodes[i];
        const bool is_formula = ir_is_formula(node->op);
        is_known[i] = (is_formula || node->op == IR_SCALAR || node->op == IR_REDUCE) &&
                      !ir_is_integer(node->type);
        for (int j = 0; is_formula && j < ir_operand_count(node->op); j++)
            is_known[i] &= is_known[node->operands[j]];
        if (!is_known[i])
            continue;
        text_print(p->code, "    const real n%d = ", i);
        if (is_formula)
            text_print(p->code, "inputs[%d] = ", p->input_of[i] = count++);
        if (i && i == program->range_check)
            text_append(p->code, "!may_fall_back ? 0 : ");
        print_value(p, node);
        text_append(p->code, ";\n");
    }
    text_append(p->code, "}\n");
    return count;
}

/* Prints the marked nodes. The reductions of phase `first` and later ones note their terms. */
static void print_nodes(const printer *p, const bool is_needed[IR_MAX_NODES], int first)
{
    const ir_program *program = &p->epilogue->program;
    for (int i = 0; i < program->node_count; i++) {
        const ir_node *node = &program->nodes[i];
        if (is_needed[i] && ir_writes(node->op))
            print_write(p, node);
        if (!is_needed[i] || ir_writes(node->op))
            continue;
        if (node->op == IR_REDUCE && program->reductions[node->index].phase >= first)
            text_print(p->code, "    terms[%d] = n%d;\n", node->index, node->operands[0]);
        text_print(p->code, "    const %s n%d = ", c_type(ir_result_type(node)), i);
        print_value(p, p->input_of[i] ? &(ir_node){IR_INPUT, p->input_of[i]} : node);
        text_append(p->code, ";\n");
    }
}

/* Prints a function's body: the nodes of the phases from `first` to `last`. */
static void print_phases(const printer *p, int first, int last)
{
    const ir_program *program = &p->epilogue->program;
    bool is_needed[IR_MAX_NODES] = {0};
    for (int phase = first; phase <= last; phase++) {
        bool in_phase[IR_MAX_NODES];
        ir_mark_phase(program, phase, in_phase);
        for (int i = 0; i < program->node_count; i++)
            is_needed[i] |= in_phase[i];
    }
    text_append(p->code, "{\n");
    print_nodes(p, is_needed, first);
    text_append(p->code, "}\n");
}

static void print_range_check(text *code, const epilogue *e)
{
    bool is_needed[IR_MAX_NODES];
    ir_mark_range_check(&e->program, is_needed);
    text_append(code, "{\n");
    print_nodes(&(printer){code, e}, is_needed, ir_phase_count(&e->program));
    text_print(code, "    return n%d != 0;\n}\n", e->program.range_check);
}

static bool has_integers(const ir_program *program)
{
    for (int i = 0; i < program->node_count; i++)
        if (ir_is_integer(program->nodes[i].type))
            return true;
    return false;
}

void print_program(builder *b, const epilogue *e, const epilogue_style *style)
{
    static const char givens[] =
        "const arguments *args, const operands *in, int lane, const accumulator *inputs";
    const int storing = ir_phase_count(&e->program);
    printer p = {&b->code, e, style->has_integer_inputs};
    if (has_integers(&e->program)) {
        include(b, source_rng_h);
        include(b, source_integer_formulas_h);
    }
    if (style->reduces) {
        define(b, "ROW_VALUES", print_derive(&p));
        text_print(p.code, "FUNCTION void find_terms(%s, accumulator *terms)\n", givens);
        print_phases(&p, 0, storing - 1);
    }
    if (style->reduces && e->program.range_check) {
        text_print(p.code, "FUNCTION bool is_out_of_range(%s)\n", givens);
        print_range_check(p.code, e);
    }
    text_print(p.code, "FUNCTION void evaluate(%s, results *out)\n", givens);
    print_phases(&p, storing, storing);
}
