/* Compiles an IR program to a tile program. This first step drops what the goals do not need, and
 * makes conversions explicit. */
#include "core/integers.h"
#include "cpu/vector/tile/tile_program.h"
#include "cpu/workspace.h"
#include "ir/types.h"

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
    }
    return dnnl_success;
}

/* What is known of a program's node. */
typedef struct {
    bool is_needed, is_goal, has_several_users;
    uint8_t place;
    uint8_t converted[IR_I64 + 1]; /* unless 0, the place of its value in each type */
} node_facts;

typedef struct {
    const epilogue *epilogue;
    tile_request request;
    node_facts nodes[IR_MAX_NODES];
    bool is_too_long;
} translation;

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
        for (int i = 0; facts->is_needed && i < count_operands(t, n); i++) {
            node_facts *operand = &t->nodes[program->nodes[n].operands[i]];
            operand->has_several_users = operand->is_needed;
            operand->is_needed = true;
        }
    }
    return count;
}

static int find_variation(const translation *t, const tile_program *r, const instruction *i)
{
    if (i->op == IR_REDUCE || (i->op == IR_INPUT && i->index >= IR_MAX_INPUTS))
        return t->request.totals_vary;
    if (i->op == IR_INPUT)
        return ALONG_BOTH & ~t->request.input_repeats[i->index];
    if (i->op == IR_LOAD || i->op == IR_INDEX || i->op == IR_STORE)
        return (i->view.strides[r->row_axis] ? ALONG_ROWS : 0) |
               (i->view.strides[r->column_axis] ? ALONG_COLUMNS : 0);
    int varies = 0;
    for (int j = 0; j < i->operand_count; j++)
        varies |= r->code[i->operands[j]].varies;
    return varies;
}

/* Returns the instruction's place. */
static int emit(translation *t, tile_program *r, const instruction *i)
{
    t->is_too_long |= r->length == IR_MAX_NODES;
    if (t->is_too_long)
        return 0;
    r->code[r->length] = *i;
    r->code[r->length].varies = find_variation(t, r, i);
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

static ir_type register_type(const translation *t, const ir_node *node)
{
    if (node->type == IR_F32)
        return IR_F32;
    if (node->op != IR_INPUT || (t->request.has_wide_input && node->index == 0))
        return IR_I64;
    return t->request.has_integer_input && node->index == 0 ? IR_I32 : IR_F32;
}

/* As in softmax. The difference, which was the last instruction, then takes no pass of its own. */
static void absorb_difference(const translation *t, tile_program *r, const ir_node *node,
                              instruction *added)
{
    const instruction *last = &r->code[added->operands[0]];
    if (added->op != IR_exp || last != &r->code[r->length - 1] || last->op != IR_sub ||
        t->nodes[node->operands[0]].has_several_users)
        return;
    *added = *last;
    added->op = IR_exp_of_difference;
    r->length--;
}

static void append(translation *t, int n, tile_program *r)
{
    const epilogue *e = t->epilogue;
    const ir_node *node = &e->program.nodes[n];
    const int count = count_operands(t, n);
    instruction added = {node->op,          node->index,     register_type(t, node),
                         is_typed(e, node), node->saturates, count};
    for (int i = 0; i < COUNT(added.operands) && count; i++)
        added.operands[i] = place_operand(t, r, node, i % count);
    absorb_difference(t, r, node, &added);
    if (node->op == IR_REDUCE && count)
        added.reduce_op = e->program.reductions[node->index].op;
    else if (node->op == IR_REDUCE)
        added = (instruction){IR_INPUT, IR_MAX_INPUTS + node->index, added.type};
    if (node->op == IR_out_of_range && t->nodes[n].is_goal)
        added.op = OP_CHECK;
    if (node->op > IR_CAST && node->index) /* see work_on_bits() */
        added.op = node->index;
    if (ir_has_view(node->op))
        added.view = e->views[node->index];
    if (node->op == IR_SCALAR)
        added.real = (float)e->program.scalars[node->index];
    if (node->op == IR_SCALAR && added.type == IR_I64)
        added.integer = (int64_t)e->program.scalars[node->index];
    t->nodes[n].place = emit(t, r, &added);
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

static bool fits_in_microkernel(const tile_program *r)
{
    enum { MOST_REGISTERS = 8 }; /* each as large as a block */
    bool fits = r->loop_count == 1 && r->register_count * r->words <= MOST_REGISTERS;
    for (int i = 0; i < r->scheduled; i++) {
        const instruction *next = &r->code[r->schedule[i]];
        if (next->loop)
            fits &= next->op == IR_STORE;
        else
            fits &= !ir_writes(next->op) && (next->op == IR_INPUT || !is_full(r, next));
    }
    return fits;
}

static status finish_program(tile_program *r, const epilogue *e, tile_request request)
{
    schedule_instructions(r, r->kernels.generates_code && request.form != AS_CALLS);
    assign_registers(r);
    if (r->register_count > MAX_REGISTERS)
        return decline("the program holds more than %d values at once", MAX_REGISTERS);
    plan_memory(r, e, request.cache_size);
    if (!r->loop_count && !r->chain_count)
        return dnnl_success;
    r->loops = calloc(r->loop_count + r->chain_count, sizeof *r->loops);
    if (!r->loops)
        return out_of_memory();
    TRY(generate_chains(r));
    r->ends_in_kernel = request.form == IN_KERNEL_IF_IT_FITS && fits_in_microkernel(r);
    return r->ends_in_kernel ? dnnl_success : generate_loops(r, request.has_whole_rows);
}

static status create_in_form(const epilogue *e, tile_request request, tile_program **out)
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
    *r = (tile_program){choose_tile_kernels(e, request), e->rank, request.row_axis,
                        request.column_axis, .words = 1};
    memcpy(r->dims, e->dims, sizeof r->dims);
    for (int writes = 0; writes < 2; writes++)
        for (int n = 0; n < e->program.node_count; n++)
            if (t.nodes[n].is_needed && ir_writes(e->program.nodes[n].op) == writes)
                append(&t, n, r);
    const status result =
        t.is_too_long ? decline("the program is too long") : finish_program(r, e, request);
    if (result != dnnl_success) {
        tile_program_free(r);
        *out = NULL;
    }
    return result;
}

/* A loop may need more of the processor's registers than there are. */
status tile_program_create(const epilogue *e, tile_request request, tile_program **out)
{
    const status result = create_in_form(e, request, out);
    if (result != dnnl_unimplemented || request.form == AS_CALLS)
        return result;
    request.form = AS_CALLS;
    return create_in_form(e, request, out);
}

void tile_program_free(tile_program *r)
{
    if (!r)
        return;
    for (int i = 0; i < r->loop_count + r->chain_count && r->loops; i++)
        release(r->loops[i].code);
    free(r->loops);
    free(r);
}

size_t tile_program_size(const tile_program *r)
{
    size_t size = sizeof *r + r->length * sizeof *r->code;
    for (int i = 0; i < r->loop_count + r->chain_count; i++)
        size += sizeof *r->loops + share_of_code(r->loops[i].code);
    return size;
}
