#include "gpu/codegen/print_epilogue.h"

#include "core/integers.h"
#include "ir/range_check.h"
#include "kernel_sources.h"

#include <stdio.h>
#include <string.h>

int count_sharers(const epilogue_style *style)
{
    return style->sub_group_size ? style->sub_group_size : 1;
}

int pack_length(const epilogue_style *style)
{
    return style->width * count_sharers(style);
}

bool is_full_size(const epilogue *e, const view *v)
{
    for (int axis = 0; axis < e->rank; axis++)
        if (e->dims[axis] > 1 && v->strides[axis] == 0)
            return false;
    return true;
}

int natural_width(const epilogue *e)
{
    int64_t size = 0;
    for (int v = 0; v < e->view_count; v++)
        if (is_full_size(e, &e->views[v]))
            size = max64(size, dtype_size(e->views[v].type));
    return BUFFER_ALIGNMENT / (size ? (int)size : 4);
}

void name_view(builder *b, const char *name, int index)
{
    text_print(&b->defines, "#define %s view%d\n#define %s_index %d\n", name, index, name, index);
    text_print(&b->defines, "#define %s_lanes view%d_lanes\n#define %s_type view%d_type\n", name,
               index, name, index);
}

static bool stores_are_narrow(const epilogue *e)
{
    for (int v = 0; v < e->view_count; v++)
        if (ir_has(&e->program, IR_STORE, v) && dtype_size(e->views[v].type) > 2)
            return false;
    return true;
}

static void pass_views(builder *b, const epilogue *e, const epilogue_style *style)
{
    int64_t extents[MAX_RANK];
    memcpy(extents, e->dims, sizeof extents);
    extents[style->axis] = ceil_div(extents[style->axis], pack_length(style));
    define(b, "RANK", e->rank);
    define(b, "VIEW_COUNT", e->view_count);
    define(b, "LANE_AXIS", style->axis);
    define(b, "WIDTH", style->width);
    define(b, "SHARERS", count_sharers(style));
    define(b, "WHOLE_LANES", e->dims[style->axis] % pack_length(style) == 0);
    define(b, "INTEGER_INPUTS", style->has_integer_inputs);
    define(b, "WIDE_SUMS", b->has_wide_sums);
    define(b, "STORES_ARE_NARROW", stores_are_narrow(e));
    pass_index(b, "lane_extent", e->dims[style->axis]);
    pass_divisors(b, "extents", extents, e->rank);
    pass_stride_table(b, "strides", e->views, e->view_count, e->rank);
    pass_floats(b, "scalars", e->program.scalars, e->program.scalar_count);
    for (int v = 0; v < e->view_count; v++) {
        char name[16];
        snprintf(name, sizeof name, "view%d", v);
        pass_pointer(b, name, &e->views[v], style->width);
        if (ir_has(&e->program, IR_STORE, v))
            text_print(&b->types, "typedef NEW_LANES(%s_type, WIDTH) %s_new_lanes;\n", name, name);
    }
}

/* The struct with the lanes of each view that `op` touches. */
static void print_lanes_struct(builder *b, const epilogue *e, ir_op op, const char *name)
{
    int members = 0;
    text_print(&b->code, "typedef struct {\n");
    for (int v = 0; v < e->view_count; v++)
        if (ir_has(&e->program, op, v) && ++members)
            text_print(&b->code, "    view%d_%s view%d;\n", v,
                       op == IR_LOAD ? "lanes" : "new_lanes", v);
    text_print(&b->code, "%s} %s;\n", members ? "" : "    char unused;\n", name);
}

static void print_move(builder *b, const epilogue *e, const epilogue_style *style, ir_op op, int v)
{
    text_print(&b->code,
               "        %s(view%d_%s, values->view%d, args->view%d + at.offsets[%d], "
               "args->strides[%d][LANE_AXIS], at.lanes, %d);\n",
               op == IR_LOAD ? "LOAD_LANES" : "STORE_LANES", v,
               op == IR_LOAD ? "lanes" : "new_lanes", v, v, v, v,
               moves_as_vector(b->planner, &e->views[v], e->dims, e->rank, style->axis,
                               pack_length(style)));
}

static void print_loads(builder *b, const epilogue *e, const epilogue_style *style)
{
    text_print(&b->code, "FUNCTION void load_operands(const arguments *args, place at, "
                         "int which, operands *values)\n{\n");
    for (int v = 0; v < e->view_count; v++)
        if (ir_has(&e->program, IR_LOAD, v)) {
            text_print(&b->code, "    if (which & %s)\n",
                       style->is_special[v] ? "SPECIAL" : "ORDINARY");
            print_move(b, e, style, IR_LOAD, v);
        }
    text_print(&b->code, "}\n");
}

static void print_stores(builder *b, const epilogue *e, const epilogue_style *style)
{
    text_print(&b->code, "FUNCTION void store_results(const arguments *args, place at, "
                         "bool starts_row, const results *values)\n{\n");
    for (int v = 0; v < e->view_count; v++)
        if (ir_has(&e->program, IR_STORE, v)) {
            if (style->reduces && is_constant_from(e, &e->views[v], style->kept_rank))
                text_print(&b->code, "    if (starts_row)\n");
            print_move(b, e, style, IR_STORE, v);
        }
    text_print(&b->code, "}\n");
}

/* Integers stay integers until a formula needs them, so that s32 passes through exactly. */
static bool is_integer(const epilogue *e, const epilogue_style *style, const ir_node *node)
{
    const ir_node *nodes = e->program.nodes;
    if (node->op == IR_less_product)
        return is_integer(e, style, &nodes[node->operands[0]]) &&
               is_integer(e, style, &nodes[node->operands[1]]) &&
               is_integer(e, style, &nodes[node->operands[2]]);
    return node->op == IR_LOAD ? dtype_is_integer(e->views[node->index].type)
                               : node->op == IR_INPUT && style->has_integer_inputs;
}

static void print_value(text *code, const ir_node *node)
{
    switch (node->op) {
    case IR_INPUT:
    case IR_REDUCE:
        text_print(code, "inputs[%d]", node->index);
        break;
    case IR_SCALAR:
        text_print(code, "args->scalars[%d]", node->index);
        break;
    case IR_LOAD:
        text_print(code, "decode_view%d(in->view%d.lane[lane])", node->index, node->index);
        break;
    default:
        text_print(code, "formula_%s(", ir_formula_name(node->op));
        for (int j = 0; j < ir_operand_count(node->op); j++)
            text_print(code, "%sn%d", j ? ", " : "", node->operands[j]);
        text_print(code, ")");
    }
}

static void print_store(text *code, const epilogue *e, const epilogue_style *style,
                        const ir_node *store)
{
    const dtype type = e->views[store->index].type;
    const ir_node *value = &e->program.nodes[store->operands[0]];
    text_print(code, "    out->view%d.lane[lane] = ", store->index);
    if (value->op == IR_LOAD && e->views[value->index].type == type)
        text_print(code, "in->view%d.lane[lane];\n", value->index);
    else if (type == dnnl_s32 && is_integer(e, style, value))
        text_print(code, "clamp_to_s32(n%d);\n", store->operands[0]);
    else if (type == dnnl_s32 && value->op == IR_REDUCE && style->sums_integers)
        text_print(code, "clamp_to_s32((int64)inputs[0] + (int64)inputs[1]);\n");
    else
        text_print(code, "encode_%s(n%d);\n", dtype_name(type), store->operands[0]);
}

/* Prints derive(), which appends to a row's reductions every value that follows from them alone, so
 * that it is computed once a row. Notes the place of each among the inputs. Where `may_fall_back`
 * is a constant false, the compiler drops the fallback. */
static void print_row_values(builder *b, const ir_program *program, const epilogue_style *style,
                             int input_of[IR_MAX_NODES])
{
    bool is_known[IR_MAX_NODES];
    int count = program->reduction_count + style->sums_integers;
    text_print(&b->code, "FUNCTION void derive(const arguments *args, bool may_fall_back, "
                         "real *inputs)\n{\n");
    for (int i = 0; i < program->node_count; i++) {
        const ir_node *node = &program->nodes[i];
        const bool is_formula = node->op > IR_REDUCE;
        is_known[i] = is_formula || node->op == IR_SCALAR || node->op == IR_REDUCE;
        for (int j = 0; is_formula && j < ir_operand_count(node->op); j++)
            is_known[i] &= is_known[node->operands[j]];
        if (!is_known[i])
            continue;
        text_print(&b->code, "    const real n%d = ", i);
        if (is_formula)
            text_print(&b->code, "inputs[%d] = ", input_of[i] = count++);
        if (i && i == program->range_check)
            text_print(&b->code, "!may_fall_back ? 0 : ");
        print_value(&b->code, node);
        text_print(&b->code, ";\n");
    }
    text_print(&b->code, "}\n");
    define(b, "ROW_VALUES", max64(count, 1));
}

/* Prints the marked nodes. The reductions of phase `first` and later ones note their terms. */
static void print_nodes(text *code, const epilogue *e, const epilogue_style *style,
                        const int input_of[IR_MAX_NODES], const bool is_needed[IR_MAX_NODES],
                        int first)
{
    for (int i = 0; i < e->program.node_count; i++) {
        const ir_node *node = &e->program.nodes[i];
        if (!is_needed[i])
            continue;
        if (node->op == IR_STORE) {
            print_store(code, e, style, node);
            continue;
        }
        if (node->op == IR_REDUCE && e->program.reductions[node->index].phase >= first)
            text_print(code, "    terms[%d] = n%d;\n", node->index, node->operands[0]);
        const bool as_integer = is_integer(e, style, node);
        const char *type = !as_integer                   ? "real"
                           : node->op == IR_less_product ? "int64"
                           : node->op == IR_INPUT        ? "accumulator"
                                                         : "int";
        text_print(code, "    const %s n%d = ", type, i);
        if (as_integer && node->op == IR_less_product)
            text_print(code, "n%d - (int64)n%d * n%d", node->operands[0], node->operands[1],
                       node->operands[2]);
        else
            print_value(code, input_of[i] ? &(ir_node){IR_INPUT, input_of[i]} : node);
        text_print(code, ";\n");
    }
}

/* Prints a function's body: the nodes of the phases from `first` to `last`. */
static void print_phases(text *code, const epilogue *e, const epilogue_style *style,
                         const int input_of[IR_MAX_NODES], int first, int last)
{
    bool is_needed[IR_MAX_NODES] = {0};
    for (int phase = first; phase <= last; phase++) {
        bool in_phase[IR_MAX_NODES];
        ir_mark_phase(&e->program, phase, in_phase);
        for (int i = 0; i < e->program.node_count; i++)
            is_needed[i] |= in_phase[i];
    }
    text_print(code, "{\n");
    print_nodes(code, e, style, input_of, is_needed, first);
    text_print(code, "}\n");
}

static void print_range_check(text *code, const epilogue *e, const epilogue_style *style)
{
    const int none_derived[IR_MAX_NODES] = {0};
    bool is_needed[IR_MAX_NODES];
    ir_mark_range_check(&e->program, is_needed);
    text_print(code, "{\n");
    print_nodes(code, e, style, none_derived, is_needed, ir_phase_count(&e->program));
    text_print(code, "    return n%d != 0;\n}\n", e->program.range_check);
}

static void print_program(builder *b, const epilogue *e, const epilogue_style *style)
{
    static const char givens[] =
        "const arguments *args, const operands *in, int lane, const accumulator *inputs";
    const int storing = ir_phase_count(&e->program);
    int input_of[IR_MAX_NODES] = {0};
    if (style->reduces) {
        print_row_values(b, &e->program, style, input_of);
        text_print(&b->code, "typedef %s term;\n", style->sums_integers ? "int64" : "real");
        text_print(&b->code, "FUNCTION void find_terms(%s, term *terms)\n", givens);
        print_phases(&b->code, e, style, input_of, 0, storing - 1);
    }
    if (style->reduces && e->program.range_check) {
        text_print(&b->code, "FUNCTION bool is_out_of_range(%s)\n", givens);
        print_range_check(&b->code, e, style);
    }
    text_print(&b->code, "FUNCTION void evaluate(%s, results *out)\n", givens);
    print_phases(&b->code, e, style, input_of, storing, storing);
}

void print_epilogue(builder *b, const epilogue *e, const epilogue_style *style)
{
    epilogue_style in_f64;
    if (b->has_wide_sums && b->has_f64) {
        in_f64 = *style;
        in_f64.has_integer_inputs = false;
        style = &in_f64;
    }
    pass_views(b, e, style);
    if (style->sub_group_size) {
        define(b, "SUB_GROUP_SIZE", style->sub_group_size);
        include(b, source_sub_group_cl);
        include(b, source_blocks_cl);
    }
    include(b, source_epilogue_cl);
    print_lanes_struct(b, e, IR_LOAD, "operands");
    print_lanes_struct(b, e, IR_STORE, "results");
    print_loads(b, e, style);
    print_program(b, e, style);
    print_stores(b, e, style);
}
