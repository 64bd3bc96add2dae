/* From a program to a routine: drops what its goals do not need, joins cheap formulas into chains,
 * and shares out registers. */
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
        if (node->op == IR_less_product && !(allowances & ALLOWS_CORRECTION))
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

static bool is_formula(int op)
{
    return op > IR_REDUCE;
}

enum { ALONG_ROWS = 1 << 0, ALONG_COLUMNS = 1 << 1 };

/* What is known of a program's node. */
typedef struct {
    bool is_needed, is_goal;
    uint8_t varies;  /* along which axes of a tile */
    uint8_t subject; /* of its operands, the one that a chain would carry through it */
    uint8_t users, chain_users;
    bool is_inlined; /* each of its users computes it in a chain */
    uint8_t chain_length, place;
} node_facts;

typedef struct {
    const epilogue *epilogue;
    routine_request request;
    node_facts nodes[IR_MAX_NODES];
} translation;

/* The links that do a formula. Each takes the next of its other operands, if it takes any. */
typedef struct {
    int count;
    link_op ops[2];
} link_recipe;

static link_recipe links_of(ir_op op)
{
    switch (op) {
    case IR_add:
        return (link_recipe){1, {LINK_ADD}};
    case IR_sub:
        return (link_recipe){1, {LINK_SUB}};
    case IR_mul:
        return (link_recipe){1, {LINK_MUL}};
    case IR_relu:
        return (link_recipe){1, {LINK_RELU}};
    case IR_square:
        return (link_recipe){1, {LINK_SQUARE}};
    case IR_linear:
        return (link_recipe){2, {LINK_MUL, LINK_ADD}};
    case IR_clip:
        return (link_recipe){2, {LINK_AT_LEAST, LINK_AT_MOST}};
    default:
        return (link_recipe){0};
    }
}

/* A reduction that is known already is one more input. */
static int count_operands(const translation *t, int n)
{
    const ir_op op = t->epilogue->program.nodes[n].op;
    return op == IR_REDUCE && !t->nodes[n].is_goal ? 0 : ir_operand_count(op);
}

static int mark_needed(translation *t)
{
    const ir_program *program = &t->epilogue->program;
    int count = 0;
    for (int n = program->node_count - 1; n >= 0; n--) {
        node_facts *facts = &t->nodes[n];
        facts->is_goal = t->request.goals ? t->request.goals[n] : program->nodes[n].op == IR_STORE;
        facts->is_needed |= facts->is_goal;
        count += facts->is_needed;
        for (int i = 0; facts->is_needed && i < count_operands(t, n); i++)
            t->nodes[program->nodes[n].operands[i]].is_needed = true;
    }
    return count;
}

static int find_variation(const translation *t, int n)
{
    const ir_node *node = &t->epilogue->program.nodes[n];
    int varies = node->op == IR_INPUT ? ALONG_ROWS | ALONG_COLUMNS : 0;
    if (node->op == IR_LOAD) {
        const int64_t *strides = t->epilogue->views[node->index].strides;
        varies = (strides[t->request.row_axis] ? ALONG_ROWS : 0) |
                 (strides[t->request.column_axis] ? ALONG_COLUMNS : 0);
    }
    for (int i = 0; node->op != IR_REDUCE && i < ir_operand_count(node->op); i++)
        varies |= t->nodes[node->operands[i]].varies;
    return varies;
}

/* A chain had best carry what varies most, and of equals, what would else need a register. */
static int choose_subject(const translation *t, const ir_node *node)
{
    if (node->op != IR_add && node->op != IR_mul)
        return 0;
    int merits[2];
    for (int i = 0; i < 2; i++)
        merits[i] = 2 * t->nodes[node->operands[i]].varies +
                    (t->epilogue->program.nodes[node->operands[i]].op != IR_LOAD);
    return merits[1] > merits[0];
}

/* Later stores must not read memory again, which the first may have changed. */
static void count_users(translation *t)
{
    bool has_stored = false;
    for (int n = 0; n < t->epilogue->program.node_count; n++) {
        const ir_node *node = &t->epilogue->program.nodes[n];
        node_facts *facts = &t->nodes[n];
        if (!facts->is_needed)
            continue;
        facts->varies = find_variation(t, n);
        facts->subject = choose_subject(t, node);
        const bool ends_chain = node->op == IR_REDUCE || (node->op == IR_STORE && !has_stored);
        has_stored |= node->op == IR_STORE;
        for (int i = 0; i < count_operands(t, n); i++) {
            node_facts *operand = &t->nodes[node->operands[i]];
            operand->users = min64(operand->users + 1, UINT8_MAX);
            operand->chain_users +=
                i == facts->subject &&
                (ends_chain || (links_of(node->op).count && operand->varies == facts->varies));
        }
    }
}

/* A link that follows a load costs less to repeat than its result does to keep. */
static void choose_inlined(translation *t)
{
    const ir_node *nodes = t->epilogue->program.nodes;
    for (int n = 0; n < t->epilogue->program.node_count; n++) {
        node_facts *facts = &t->nodes[n];
        const int links = links_of(nodes[n].op).count, subject = nodes[n].operands[facts->subject];
        if (!facts->is_needed || !links)
            continue;
        facts->chain_length =
            links + (t->nodes[subject].is_inlined ? t->nodes[subject].chain_length : 1);
        facts->is_inlined = facts->users == facts->chain_users &&
                            (facts->users == 1 || nodes[subject].op == IR_LOAD) &&
                            facts->chain_length + 2 <= MAX_LINKS;
    }
}

static void add_link(instruction *i, link_op op, int operand)
{
    i->links[i->operand_count] = op;
    i->operands[i->operand_count++] = operand;
}

/* Adds the links that end with node `n`. */
static void add_links(const translation *t, int n, instruction *i)
{
    const ir_node *node = &t->epilogue->program.nodes[n];
    const int subject = t->nodes[n].subject;
    const node_facts *carried = &t->nodes[node->operands[subject]];
    if (carried->is_inlined)
        add_links(t, node->operands[subject], i);
    else
        add_link(i, LINK_LOAD, carried->place);
    const link_recipe executable = links_of(node->op);
    for (int j = 0; j < executable.count; j++)
        add_link(i, executable.ops[j],
                 executable.ops[j] < LINK_RELU ? t->nodes[node->operands[1 + j - subject]].place
                                               : i->operands[0]);
}

static void append(translation *t, int n, routine *r)
{
    const epilogue *e = t->epilogue;
    const ir_node *node = &e->program.nodes[n];
    instruction *added = &r->code[t->nodes[n].place = r->length++];
    *added = (instruction){links_of(node->op).count ? OP_CHAIN : node->op, node->index};
    const int count = count_operands(t, n);
    if (node->op == IR_REDUCE && !count)
        *added = (instruction){IR_INPUT, IR_MAX_INPUTS + node->index};
    else if (added->op == OP_CHAIN || node->op == IR_REDUCE || node->op == IR_STORE)
        add_links(t, n, added);
    else
        for (; count && added->operand_count < 3; added->operand_count++)
            added->operands[added->operand_count] =
                t->nodes[node->operands[added->operand_count % count]].place;
    if (node->op == IR_out_of_range && t->nodes[n].is_goal)
        added->op = OP_CHECK;
    if (node->op == IR_LOAD || node->op == IR_STORE)
        added->view = e->views[node->index];
    for (int i = 0; i < MAX_LANES && node->op == IR_SCALAR; i++)
        added->lanes[i] = e->program.scalars[node->index];
}

/* A result never shares a register with its operands, whose rows may have another pitch. */
static void assign_registers(routine *r)
{
    int last_use[IR_MAX_NODES] = {0}, busy_until[IR_MAX_NODES] = {0};
    for (int n = 0; n < r->length; n++)
        for (int j = 0; j < r->code[n].operand_count; j++)
            last_use[r->code[n].operands[j]] = n;
    for (int n = 0; n < r->length; n++) {
        instruction *i = &r->code[n];
        if (i->op != IR_LOAD && !is_formula(i->op) && (i->op != IR_STORE || i->operand_count == 1))
            continue;
        while (busy_until[i->home] > n)
            i->home++;
        busy_until[i->home] = last_use[n] + 1;
        r->register_count = (int)max64(r->register_count, i->home + 1);
    }
}

static void plan_stores(routine *r, int first)
{
    const instruction *last = &r->code[r->length - 1];
    for (int i = first + 1; i < r->length; i++)
        r->code[r->code[i].operands[0]].must_copy = true;
    r->ends_in_place = first == r->length - 1 && last->operand_count == 1 &&
                       last->operands[0] == first - 1 && is_formula(last[-1].op) &&
                       last[-1].op != OP_CHAIN;
}

status routine_create(const epilogue *e, routine_request request, routine **out)
{
    translation t = {e, request};
    routine *r = *out = malloc(sizeof *r + mark_needed(&t) * sizeof *r->code);
    if (!r)
        return out_of_memory();
    *r = (routine){choose_kernels(),    e->rank,
                   request.row_axis,    request.column_axis,
                   .register_count = 1, .reduces = e->program.reduction_count > 0};
    memcpy(r->dims, e->dims, sizeof r->dims);
    count_users(&t);
    choose_inlined(&t);

    for (int n = 0; n < e->program.node_count; n++)
        if (t.nodes[n].is_needed && !t.nodes[n].is_inlined && e->program.nodes[n].op != IR_STORE)
            append(&t, n, r);
    const int first_store = r->length;
    for (int n = 0; n < e->program.node_count; n++)
        if (t.nodes[n].is_needed && e->program.nodes[n].op == IR_STORE)
            append(&t, n, r);
    if (first_store < r->length)
        plan_stores(r, first_store);
    assign_registers(r);
    plan_memory(r, e, request.cache_size);
    if (r->register_count <= MAX_REGISTERS)
        return dnnl_success;
    free(r);
    *out = NULL;
    return decline("the program holds more than %d values at once", MAX_REGISTERS);
}
