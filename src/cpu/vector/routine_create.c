/* From a program to a routine: drops what its goals do not need, and shares out registers. */
#include "core/integers.h"
#include "cpu/vector/routine.h"

#include <stdlib.h>
#include <string.h>

/* Registers are tiles on the stack. */
enum { MAX_REGISTERS = 16 };

status check_fits_f32(const epilogue *e, unsigned allowances)
{
    for (int n = 0; n < e->program.node_count; n++) {
        const ir_node *node = &e->program.nodes[n];
        if (node->op == IR_less_product)
            return decline("f32 would round the integers of a correction for zero points");
        if (node->op != IR_LOAD && node->op != IR_STORE)
            continue;
        const dtype type = e->views[node->index].type;
        const unsigned needed = node->op == IR_LOAD ? ALLOWS_S32_LOADS : ALLOWS_S32_STORES;
        if (!kernels_convert(type) || (type == dnnl_s32 && !(allowances & needed)))
            return decline("the step has %s elements", dtype_name(type));
    }
    return dnnl_success;
}

static bool is_formula(ir_op op)
{
    return op > IR_REDUCE;
}

static int append(routine *r, const epilogue *e, int n, bool is_goal, const uint8_t *places)
{
    const ir_node *node = &e->program.nodes[n];
    instruction *added = &r->code[r->length];
    *added = (instruction){node->op, node->index};
    /* A reduction that is known already is one more input. */
    if (node->op == IR_REDUCE && !is_goal)
        *added = (instruction){IR_INPUT, IR_MAX_INPUTS + node->index};
    const int count = ir_operand_count(added->op);
    for (int i = 0; i < 3 && count; i++)
        added->operands[i] = places[node->operands[i < count ? i : 0]];
    if (node->op == IR_LOAD || node->op == IR_STORE)
        added->view = e->views[node->index];
    for (int i = 0; i < MAX_LANES && node->op == IR_SCALAR; i++)
        added->lanes[i] = e->program.scalars[node->index];
    return r->length++;
}

/* A result never shares a register with its operands, whose rows may have another pitch. */
static void assign_registers(routine *r)
{
    int last_use[IR_MAX_NODES] = {0}, busy_until[IR_MAX_NODES] = {0};
    for (int i = 0; i < r->length; i++)
        for (int j = 0; j < ir_operand_count(r->code[i].op); j++)
            last_use[r->code[i].operands[j]] = i;
    for (int i = 0; i < r->length; i++) {
        if (r->code[i].op != IR_LOAD && !is_formula(r->code[i].op))
            continue;
        int home = 0;
        while (busy_until[home] > i)
            home++;
        busy_until[home] = last_use[i] + 1;
        r->code[i].home = home;
        r->register_count = (int)max64(r->register_count, home + 1);
    }
}

static bool is_stream(const routine *r, const instruction *i)
{
    return (i->op == IR_LOAD || i->op == IR_STORE) && i->view.strides[r->column_axis] == 1 &&
           (i->view.strides[r->row_axis] != 0 || r->dims[r->row_axis] == 1);
}

/* Memory would idle while formulas work on a tile, so each of them fetches a view's next one. */
static void assign_prefetches(routine *r)
{
    bool fills_tile[IR_MAX_NODES] = {0};
    int stream = r->length - 1;
    for (int n = 0; n < r->length; n++) {
        instruction *i = &r->code[n];
        fills_tile[n] = is_stream(r, i);
        if (!is_formula(i->op))
            continue;
        for (int j = 0; j < COUNT(i->operands); j++)
            fills_tile[n] |= fills_tile[i->operands[j]];
        while (stream >= 0 && !is_stream(r, &r->code[stream]))
            stream--;
        i->prefetches = fills_tile[n] && stream >= 0;
        if (i->prefetches)
            i->stream = stream--;
    }
}

static void plan_stores(routine *r, int first)
{
    const instruction *last = &r->code[r->length - 1];
    for (int i = first + 1; i < r->length; i++)
        r->code[r->code[i].operands[0]].must_copy = true;
    r->ends_in_place =
        first == r->length - 1 && last->operands[0] == first - 1 && is_formula(last[-1].op);
}

status routine_create(const epilogue *e, int row_axis, int column_axis, const bool *goals,
                      routine **out)
{
    const ir_program *program = &e->program;
    bool needed[IR_MAX_NODES] = {0};
    int length = 0;
    for (int n = program->node_count - 1; n >= 0; n--) {
        const ir_node *node = &program->nodes[n];
        const bool is_goal = goals ? goals[n] : node->op == IR_STORE;
        needed[n] |= is_goal;
        length += needed[n];
        if (needed[n] && (is_goal || node->op != IR_REDUCE))
            for (int i = 0; i < ir_operand_count(node->op); i++)
                needed[node->operands[i]] = true;
    }
    routine *r = *out = malloc(sizeof *r + length * sizeof *r->code);
    if (!r)
        return out_of_memory();
    *r = (routine){choose_kernels(), e->rank, row_axis, column_axis, .register_count = 1};
    memcpy(r->dims, e->dims, sizeof r->dims);

    uint8_t places[IR_MAX_NODES] = {0};
    for (int n = 0; n < program->node_count; n++)
        if (needed[n] && program->nodes[n].op != IR_STORE)
            places[n] = append(r, e, n, goals && goals[n], places);
    const int first_store = r->length;
    for (int n = 0; n < program->node_count; n++)
        if (needed[n] && program->nodes[n].op == IR_STORE)
            append(r, e, n, true, places);
    if (first_store < r->length)
        plan_stores(r, first_store);
    assign_registers(r);
    assign_prefetches(r);
    if (r->register_count <= MAX_REGISTERS)
        return dnnl_success;
    free(r);
    *out = NULL;
    return decline("the program holds more than %d values at once", MAX_REGISTERS);
}
