#include "ir/print.h"

#include "ir/types.h"

static void print_list(text *out, const int64_t *values, int count, char separator)
{
    for (int i = 0; i < count; i++)
        text_print(out, "%.*s%" PRId64, i > 0, &separator, values[i]);
}

/* @3:f32[16 + 64 1] is slot 3, from element 16, with two strides. */
static void print_view(text *out, const view *v, int rank)
{
    text_print(out, " @%d:%s[%" PRId64 " + ", v->slot, dtype_name(v->type), v->offset);
    print_list(out, v->strides, rank, ' ');
    text_append(out, "]");
}

static void print_node(text *out, const epilogue *e, int i)
{
    static const char *const types[] = {[IR_F32] = "f32", "f64", "bool", "i32", "i64"};
    const ir_node *node = &e->program.nodes[i];
    text_append(out, "  ");
    if (!ir_writes(node->op))
        text_print(out, "%%%d:%s = ", i, types[ir_result_type(node)]);
    text_append(out, ir_op_name(node->op));
    if (ir_has_view(node->op))
        print_view(out, &e->views[node->index], e->rank);
    else if (node->op == IR_INPUT)
        text_print(out, " %d", node->index);
    else if (node->op == IR_SCALAR)
        text_print(out, " %.10g", e->program.scalars[node->index]);
    else if (node->op == IR_REDUCE)
        text_print(out, " %s", ir_op_name(e->program.reductions[node->index].op));
    else if (node->op == IR_CAST)
        text_print(out, " %s", dtype_name(node->index));
    for (int j = 0; j < ir_operand_count(node->op); j++)
        text_print(out, " %%%d", node->operands[j]);
    text_append(out, "\n");
}

void print_step(text *out, const step *s)
{
    static const char *const kinds[] = {[STEP_MAP] = "map",
                                        [STEP_REDUCE] = "reduce",
                                        [STEP_WINDOW] = "window",
                                        [STEP_CONTRACT] = "contract",
                                        [STEP_QUANTIZED_CONTRACT] = "quantised contract",
                                        [STEP_SPARSE] = "sparse",
                                        [STEP_ATTENTION] = "attention"};
    const epilogue *e = &s->epilogue;
    text_print(out, "%s%s", kinds[s->kind], e->rank ? " " : "");
    print_list(out, e->dims, e->rank, 'x');
    if (s->kind == STEP_REDUCE)
        text_print(out, " from axis %d", s->reduce.kept_rank);
    if (sum_length(s))
        text_print(out, " of %" PRId64 " terms", sum_length(s));
    text_append(out, "\n");

    view_use uses[MAX_VIEW_USES];
    const int count = step_views(s, uses);
    for (const view_use *use = uses; use < uses + count; use++)
        if (!use->is_in_program) {
            text_append(out, use->is_written ? "  writes" : "  reads");
            print_view(out, use->view,
                       s->kind == STEP_ATTENTION ? ATTENTION_RANK
                       : s->kind == STEP_SPARSE  ? 2
                                                 : e->rank);
            text_append(out, "\n");
        }
    for (int i = 0; i < e->program.node_count; i++)
        print_node(out, e, i);
}
