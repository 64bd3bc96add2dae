/* Compiles an IR program to a tile program: drops what the goals do not need, fuses cheap formulas
 * into micro-ops, and allocates registers. */
#include "core/integers.h"
#include "cpu/vector/tile/tile_program.h"
#include "cpu/workspace.h"
#include "ir/types.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Registers are tiles in the thread's workspace. */
enum { MAX_REGISTERS = REGISTERS_SIZE / sizeof(int64_t[LONGEST_WHOLE_ROW]) };

status check_vector_types(const epilogue *e)
{
    for (int n = 0; n < e->program.node_count; n++) {
        const ir_node *node = &e->program.nodes[n];
        if (node->type == IR_F64 ||
            (ir_has_view(node->op) && e->views[node->index].type == dnnl_f64))
            return decline("the step has f64 elements");
        if (node->op == IR_REDUCE && ir_is_integer(node->type))
            return decline("f32 would round a reduction of integers");
    }
    return dnnl_success;
}

enum { ALONG_ROWS = 1 << 0, ALONG_COLUMNS = 1 << 1 };

/* What is known of a program's node. */
typedef struct {
    bool is_needed, is_goal;
    uint8_t varies;          /* along which axes of a tile */
    uint8_t carried_operand; /* the operand that stays in registers if the node is fused */
    uint8_t users, fusing_users;
    bool is_inlined; /* each of its users recomputes it as micro-ops */
    uint8_t uop_count, place;
    uint8_t converted[IR_I64 + 1]; /* unless 0, the place of its value in each type */
} node_facts;

typedef struct {
    const epilogue *epilogue;
    tile_request request;
    node_facts nodes[IR_MAX_NODES];
    int first_write;
    bool is_too_long;
} translation;

/* The micro-ops for a formula. Each that has an operand takes the formula's first that is not
 * carried, or so many after that. */
typedef struct {
    int count;
    uop_kind ops[2];
    int skipped[2];
} uop_list;

/* Whether the f32 kernels cannot do a node. */
static bool is_typed(const epilogue *e, const ir_node *node)
{
    if (node->op == IR_INPUT || node->op == IR_SCALAR)
        return false;
    if (node->op != IR_LOAD && node->op != IR_STORE)
        return node->type != IR_F32 || ir_has_view(node->op) || node->op == IR_CAST;
    const dtype stored = e->views[node->index].type;
    if (node->op == IR_LOAD)
        return node->type != IR_F32 || !kernels_convert(stored);
    /* Rounding an integer to f32 first changes nothing for these. */
    if (stored == dnnl_f32 || stored == dnnl_s8 || stored == dnnl_u8)
        return false;
    return ir_operand_type(&e->program, node, 0) != IR_F32 || !kernels_convert(stored);
}

static bool is_zero(const ir_program *p, const ir_node *node)
{
    return node->op == IR_SCALAR && p->scalars[node->index] == 0 &&
           !signbit(p->scalars[node->index]);
}

static uop_list uops_of(const translation *t, const ir_node *node)
{
    const ir_program *p = &t->epilogue->program;
    if (node->type != IR_F32)
        return (uop_list){0};
    switch (node->op) {
    case IR_add:
        return (uop_list){1,
                          {node->index == ON_S32_BITS   ? UOP_ADD_SATURATING
                           : node->index == ADDS_SQUARE ? UOP_ADD_SQUARE
                                                        : UOP_ADD}};
    case IR_sub:
        return (uop_list){1, {UOP_SUB}};
    case IR_mul:
        return (uop_list){1, {UOP_MUL}};
    case IR_div:
        return (uop_list){1, {UOP_DIV}};
    case IR_relu:
        return (uop_list){1, {node->index == ON_S32_BITS ? UOP_INTEGER_RELU : UOP_RELU}};
    case IR_leaky_relu:
        return (uop_list){1, {UOP_LEAKY_RELU}};
    case IR_square:
        return (uop_list){1, {UOP_SQUARE}};
    case IR_linear:
        return (uop_list){2, {UOP_MUL, UOP_ADD}, {0, 1}};
    case IR_clip:
        return (uop_list){2, {UOP_AT_LEAST, UOP_AT_MOST}, {0, 1}};
    case IR_max:
        return (uop_list){2, {UOP_AT_LEAST, UOP_OR_NAN}};
    case IR_min:
        return (uop_list){2, {UOP_AT_MOST, UOP_OR_NAN}};
    case IR_leaky_relu_derivative:
        return (uop_list){1, {UOP_LEAKY_SLOPE}};
    case IR_select:
        return (uop_list){is_zero(p, &p->nodes[node->operands[1]]), {UOP_OR_ZERO}, {1}};
    default:
        return (uop_list){0};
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
        facts->is_goal = t->request.goals ? t->request.goals[n] : ir_writes(program->nodes[n].op);
        facts->is_needed |= facts->is_goal;
        count += facts->is_needed;
        for (int i = 0; facts->is_needed && i < count_operands(t, n); i++)
            t->nodes[program->nodes[n].operands[i]].is_needed = true;
    }
    return count;
}

static int variation_of_view(const translation *t, const ir_node *node)
{
    const int64_t *strides = t->epilogue->views[node->index].strides;
    return (strides[t->request.row_axis] ? ALONG_ROWS : 0) |
           (strides[t->request.column_axis] ? ALONG_COLUMNS : 0);
}

/* Only the first store may read memory as it goes, since it may change what the others read. That
 * is the largest one, unless a scatter needs the program's order. */
static void choose_first_write(translation *t)
{
    const ir_program *p = &t->epilogue->program;
    t->first_write = -1;
    for (int n = 0; n < p->node_count; n++) {
        if (!t->nodes[n].is_needed || !ir_writes(p->nodes[n].op))
            continue;
        if (p->nodes[n].op != IR_STORE) {
            t->first_write = t->first_write < 0 ? n : t->first_write;
            return;
        }
        if (t->first_write < 0 ||
            variation_of_view(t, &p->nodes[n]) > variation_of_view(t, &p->nodes[t->first_write]))
            t->first_write = n;
    }
}

static int find_variation(const translation *t, int n)
{
    const ir_node *node = &t->epilogue->program.nodes[n];
    int varies = node->op == IR_INPUT ? ALONG_ROWS | ALONG_COLUMNS : 0;
    if (node->op == IR_LOAD || node->op == IR_INDEX)
        varies = variation_of_view(t, node);
    for (int i = 0; node->op != IR_REDUCE && i < ir_operand_count(node->op); i++)
        varies |= t->nodes[node->operands[i]].varies;
    return varies;
}

/* Carry the operand that varies most. On a tie, carry the one that would otherwise need a register.
 */
static int choose_carried(const translation *t, const ir_node *node)
{
    if ((node->op != IR_add && node->op != IR_mul) || node->index == ADDS_SQUARE)
        return 0;
    int ranks[2];
    for (int i = 0; i < 2; i++)
        ranks[i] = 2 * t->nodes[node->operands[i]].varies +
                   (t->epilogue->program.nodes[node->operands[i]].op != IR_LOAD);
    return ranks[1] > ranks[0];
}

static void count_users(translation *t)
{
    for (int n = 0; n < t->epilogue->program.node_count; n++) {
        const ir_node *node = &t->epilogue->program.nodes[n];
        node_facts *facts = &t->nodes[n];
        if (!facts->is_needed)
            continue;
        facts->varies = find_variation(t, n);
        facts->carried_operand = choose_carried(t, node);
        const bool ends_fusion =
            node->op == IR_REDUCE ||
            (node->op == IR_STORE && n == t->first_write && !is_typed(t->epilogue, node));
        for (int i = 0; i < count_operands(t, n); i++) {
            node_facts *operand = &t->nodes[node->operands[i]];
            operand->users = min64(operand->users + 1, UINT8_MAX);
            operand->fusing_users +=
                i == facts->carried_operand &&
                (ends_fusion || (uops_of(t, node).count && operand->varies == facts->varies));
        }
    }
}

/* Repeating a micro-op on a loaded value is cheaper than keeping its result in a register. */
static void choose_inlined(translation *t)
{
    const ir_node *nodes = t->epilogue->program.nodes;
    for (int n = 0; n < t->epilogue->program.node_count; n++) {
        node_facts *facts = &t->nodes[n];
        const int uops = uops_of(t, &nodes[n]).count,
                  carried_operand = nodes[n].operands[facts->carried_operand];
        if (!facts->is_needed || !uops)
            continue;
        facts->uop_count =
            uops + (t->nodes[carried_operand].is_inlined ? t->nodes[carried_operand].uop_count : 1);
        facts->is_inlined = facts->users == facts->fusing_users &&
                            (facts->users == 1 || nodes[carried_operand].op == IR_LOAD) &&
                            facts->uop_count + 2 <= MAX_UOPS;
    }
}

static void add_uop(instruction *i, uop_kind op, int operand)
{
    i->uops[i->operand_count] = op;
    i->operands[i->operand_count++] = operand;
}

/* Returns the instruction's place. */
static int emit(translation *t, tile_program *r, const instruction *i)
{
    t->is_too_long |= r->length == IR_MAX_NODES;
    if (t->is_too_long)
        return 0;
    r->code[r->length] = *i;
    r->words = (int)max64(r->words, words_of(i->type));
    return r->length++;
}

/* The place of an operand's value in the type that `node` takes. Converts it if it must. */
static int place_operand(translation *t, tile_program *r, const ir_node *node, int operand)
{
    node_facts *facts = &t->nodes[node->operands[operand]];
    const ir_type given = r->code[facts->place].type;
    ir_type wanted = ir_operand_type(&t->epilogue->program, node, operand);
    if (node->op == IR_STORE && !is_typed(t->epilogue, node))
        wanted = IR_F32;
    if (wanted == IR_I32 || (wanted == IR_BOOL && given != IR_F32))
        wanted = IR_I64;
    if (wanted != given && !facts->converted[wanted])
        facts->converted[wanted] = emit(
            t, r,
            &(instruction){
                OP_CONVERT, .type = wanted, .is_typed = true, .operand_count = 1, {facts->place}});
    return wanted == given ? facts->place : facts->converted[wanted];
}

/* Adds the micro-ops that end with node `n`. */
static void add_uops(translation *t, tile_program *r, int n, instruction *i)
{
    const ir_node *node = &t->epilogue->program.nodes[n];
    const int carried = t->nodes[n].carried_operand;
    if (t->nodes[node->operands[carried]].is_inlined)
        add_uops(t, r, node->operands[carried], i);
    else
        add_uop(i, UOP_LOAD, place_operand(t, r, node, carried));
    const uop_list list = uops_of(t, node);
    for (int j = 0; j < list.count; j++)
        add_uop(i, list.ops[j],
                list.ops[j] < UOP_RELU ? place_operand(t, r, node, 1 + list.skipped[j] - carried)
                                       : i->operands[0]);
}

static ir_type register_type(const translation *t, const ir_node *node)
{
    if (node->type == IR_F32)
        return IR_F32;
    if (node->op == IR_INPUT)
        return t->request.has_integer_input && node->index == 0 ? IR_I32 : IR_F32;
    return IR_I64;
}

static void append(translation *t, int n, tile_program *r)
{
    const epilogue *e = t->epilogue;
    const ir_node *node = &e->program.nodes[n];
    instruction added = {uops_of(t, node).count ? OP_FUSED : node->op, node->index,
                         register_type(t, node), is_typed(e, node), node->saturates};
    const int count = count_operands(t, n);
    if (node->op == IR_REDUCE && !count)
        added = (instruction){IR_INPUT, IR_MAX_INPUTS + node->index};
    else if (!added.is_typed &&
             (added.op == OP_FUSED || node->op == IR_REDUCE || node->op == IR_STORE))
        add_uops(t, r, n, &added);
    else
        for (; count && added.operand_count < (added.is_typed ? count : 3); added.operand_count++)
            added.operands[added.operand_count] =
                place_operand(t, r, node, added.operand_count % count);
    if (node->op == IR_out_of_range && t->nodes[n].is_goal)
        added.op = OP_CHECK;
    if (node->op == IR_less_product && node->index) /* see work_on_bits() */
        added.op = node->index;
    if (ir_has_view(node->op))
        added.view = e->views[node->index];
    if (node->op == IR_SCALAR)
        added.real = (float)e->program.scalars[node->index];
    if (node->op == IR_SCALAR && added.type == IR_I64)
        added.integer = (int64_t)e->program.scalars[node->index];
    t->nodes[n].place = emit(t, r, &added);
}

/* A result never shares a register with its operands, whose rows may have another pitch. */
static void assign_registers(tile_program *r)
{
    int last_use[IR_MAX_NODES] = {0}, busy_until[IR_MAX_NODES] = {0};
    for (int n = 0; n < r->length; n++)
        for (int j = 0; j < r->code[n].operand_count; j++)
            last_use[r->code[n].operands[j]] = n;
    for (int n = 0; n < r->length; n++) {
        instruction *i = &r->code[n];
        if (i->op == IR_INPUT || i->op == IR_SCALAR || i->op == IR_REDUCE || i->op == IR_SCATTER)
            continue;
        while (busy_until[i->home] > n)
            i->home++;
        busy_until[i->home] = last_use[n] + 1;
        r->register_count = (int)max64(r->register_count, i->home + 1);
    }
}

static void plan_stores(tile_program *r)
{
    int first = 0;
    while (first < r->length && !ir_writes(r->code[first].op))
        first++;
    if (first == r->length)
        return;
    const instruction *last = &r->code[r->length - 1];
    for (int i = first + 1; i < r->length; i++)
        for (int j = 0; j < r->code[i].operand_count; j++)
            r->code[r->code[i].operands[j]].must_copy = true;
    r->ends_in_place = first == r->length - 1 && last->operand_count == 1 &&
                       last->operands[0] == first - 1 && ir_is_formula(last[-1].op) &&
                       last[-1].op != OP_FUSED && !last[-1].is_typed && !last->is_typed;
}

/* A user that needs floats counts as two, so that only a lone micro-op leaves a load lazy. */
static void find_lazy_loads(tile_program *r)
{
    int uses[IR_MAX_NODES] = {0};
    for (int n = r->length - 1; n >= 0; n--) {
        instruction *i = &r->code[n];
        i->is_lazy = i->op == IR_LOAD && !i->is_typed && i->view.type != dnnl_f32 &&
                     !i->must_copy && uses[n] == 1 && is_stream(r, i);
        const bool is_fused =
            !i->is_typed && (i->op == OP_FUSED || i->op == IR_REDUCE ||
                             (i->op == IR_STORE && (i->operand_count > 1 || is_stream(r, i))));
        for (int j = 0; j < i->operand_count; j++)
            uses[i->operands[j]] += !is_fused ? 2 : i->uops[j] < UOP_RELU;
    }
}

/* Where layouts cross, the rows fill vectors too. */
static kernel_set choose_tile_kernels(const epilogue *e, tile_request request)
{
    int64_t run = e->dims[request.column_axis];
    for (const view *v = e->views; v < e->views + e->view_count; v++)
        if (v->strides[request.row_axis] == 1 && v->strides[request.column_axis] > 1)
            run = min64(run, e->dims[request.row_axis]);
    return request.kernels ? *request.kernels : choose_kernels_for(run);
}

status tile_program_create(const epilogue *e, tile_request request, tile_program **out)
{
    translation t = {e, request};
    int capacity = mark_needed(&t);
    /* An integer may be converted, and so may each operand of a node that takes integers. */
    for (const ir_node *node = e->program.nodes; node < e->program.nodes + e->program.node_count;
         node++)
        capacity += node->type != IR_F32 || is_typed(e, node) ? 2 + ir_operand_count(node->op) : 0;
    tile_program *r = *out = malloc(sizeof *r + capacity * sizeof *r->code);
    if (!r)
        return out_of_memory();
    *r = (tile_program){choose_tile_kernels(e, request),
                        e->rank,
                        request.row_axis,
                        request.column_axis,
                        .register_count = 1,
                        .words = 1,
                        .reduces = e->program.reduction_count > 0};
    memcpy(r->dims, e->dims, sizeof r->dims);
    choose_first_write(&t);
    count_users(&t);
    choose_inlined(&t);

    for (int n = 0; n < e->program.node_count; n++)
        if (t.nodes[n].is_needed && !t.nodes[n].is_inlined && !ir_writes(e->program.nodes[n].op))
            append(&t, n, r);
    if (t.first_write >= 0)
        append(&t, t.first_write, r);
    for (int n = 0; n < e->program.node_count; n++)
        if (t.nodes[n].is_needed && ir_writes(e->program.nodes[n].op) && n != t.first_write)
            append(&t, n, r);
    plan_stores(r);
    find_lazy_loads(r);
    assign_registers(r);
    plan_memory(r, e, request.cache_size);
    if (r->register_count <= MAX_REGISTERS && !t.is_too_long)
        return dnnl_success;
    free(r);
    *out = NULL;
    return decline("the program is too long, or holds more than %d values at once", MAX_REGISTERS);
}
