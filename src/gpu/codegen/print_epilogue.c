#include "gpu/codegen/print_epilogue.h"

#include "core/integers.h"
#include "gpu/codegen/print_program.h"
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

bool is_read_in_lanes(const epilogue *e, int index)
{
    return ir_has(&e->program, IR_LOAD, index) || ir_has(&e->program, IR_INDEX, index);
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

static bool is_written(const epilogue *e, int v)
{
    return ir_has(&e->program, IR_STORE, v) || ir_has(&e->program, IR_SCATTER, v);
}

static bool stores_are_narrow(const epilogue *e)
{
    for (int v = 0; v < e->view_count; v++)
        if (is_written(e, v) && dtype_size(e->views[v].type) > 2)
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
    pass_scalars(b, &e->program);
    for (int v = 0; v < e->view_count; v++) {
        char name[16];
        snprintf(name, sizeof name, "view%d", v);
        if (ir_has(&e->program, IR_INDEX, v))
            pass_index(b, name, e->views[v].offset);
        else if (e->views[v].slot != NO_SLOT)
            pass_pointer(b, name, &e->views[v], style->width);
        if (is_written(e, v))
            text_print(&b->types, "typedef NEW_LANES(%s_type, WIDTH) %s_new_lanes;\n", name, name);
    }
}

/* `operands` and `results`, with the lanes of each view. */
static void print_structs(text *code, const epilogue *e)
{
    text_append(code, "typedef struct {\n");
    const size_t first_member = code->length;
    for (int v = 0; v < e->view_count; v++)
        if (ir_has(&e->program, IR_INDEX, v))
            text_print(code, "    index_t index%d[WIDTH];\n", v);
        else if (ir_has(&e->program, IR_LOAD, v))
            text_print(code, "    view%d_lanes view%d;\n", v, v);
    text_print(code, "%s} operands;\ntypedef struct {\n",
               code->length > first_member ? "" : "    char unused;\n");
    for (int v = 0; v < e->view_count; v++) {
        if (is_written(e, v))
            text_print(code, "    view%d_new_lanes view%d;\n", v, v);
        if (is_written(e, v) && dtype_is_byte(e->views[v].type))
            text_print(code, "    PREVIOUS_LANE(previous%d)\n", v);
        if (ir_has(&e->program, IR_SCATTER, v))
            text_print(code, "    int64 offsets%d[WIDTH];\n", v);
    }
    text_append(code, "} results;\n");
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
        if (is_read_in_lanes(e, v)) {
            text_print(&b->code, "    if (which & %s) {\n",
                       style->is_special[v] ? "SPECIAL" : "ORDINARY");
            if (ir_has(&e->program, IR_INDEX, v))
                text_print(&b->code,
                           "        LOAD_INDICES(values->index%d, args->view%d + at.offsets[%d], "
                           "args->strides[%d][LANE_AXIS]);\n",
                           v, v, v, v);
            else if (is_parameter(b->planner, e->views[v].slot))
                text_print(&b->code,
                           "        LOAD_PARAMETER(view%d_type, values->view%d, args->view%d);\n",
                           v, v, v);
            else
                print_move(b, e, style, IR_LOAD, v);
            text_append(&b->code, "    }\n");
        }
    text_print(&b->code, "}\n");
}

static void print_stores(builder *b, const epilogue *e, const epilogue_style *style)
{
    text_print(&b->code, "FUNCTION void store_results(const arguments *args, place at, "
                         "unsigned parts, const results *values)\n{\n");
    for (int v = 0; v < e->view_count; v++) {
        if (!is_written(e, v))
            continue;
        if (style->part_of_view ||
            (style->reduces && is_constant_from(e, &e->views[v], style->kept_rank)))
            text_print(&b->code, "    if (parts >> %d & 1)\n",
                       style->part_of_view ? style->part_of_view[v] : 0);
        if (ir_has(&e->program, IR_STORE, v))
            print_move(b, e, style, IR_STORE, v);
        else
            text_print(&b->code,
                       "        SCATTER_LANES(args->view%d, values->offsets%d, values->view%d, "
                       "at.lanes);\n",
                       v, v, v);
    }
    text_print(&b->code, "}\n");
}

void print_epilogue(builder *b, const epilogue *e, const epilogue_style *style)
{
    epilogue_style in_f64;
    if (b->has_wide_sums && b->has_f64 && !style->reduces) {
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
    print_structs(&b->code, e);
    print_loads(b, e, style);
    print_program(b, e, style);
    print_stores(b, e, style);
}
