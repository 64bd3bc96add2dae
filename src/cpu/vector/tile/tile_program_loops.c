/* Turns the loops of a tile program's schedule into machine code. */
#include "core/heap.h"
#include "cpu/jit/tile_loop.h"
#include "cpu/vector/tile/tile_program.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const tile_program *program;
    fused_loop *loop;
    loop_body *body;
    uint8_t roles[IR_MAX_NODES];
    uop values[IR_MAX_NODES];
} loop_builder;

static body_memory add_pointer(loop_builder *b, pointer_kind kind, int n, dtype type, int varies)
{
    const int pointer = body_add_pointer(b->body, (pointer_facts){varies, kind > TO_NEXT_TILE});
    b->loop->pointers[pointer] = (pointer_source){kind, n};
    b->loop->pointer_count = b->body->pointer_count;
    return (body_memory){pointer, type};
}

/* Loads of one tensor at nearby offsets share a pointer. */
static body_memory memory_under(loop_builder *b, int n)
{
    enum { NEARBY = 1 << 24 };
    const instruction *code = b->program->code;
    const view *v = &code[n].view;
    for (int i = 0; i < b->loop->pointer_count && code[n].op == IR_LOAD; i++) {
        const pointer_source *known = &b->loop->pointers[i];
        const view *other = &code[known->instruction].view;
        if (known->kind == TO_VIEW && other->slot == v->slot && other->type == v->type &&
            memcmp(other->strides, v->strides, b->program->rank * sizeof *v->strides) == 0 &&
            imaxabs(v->offset - other->offset) < NEARBY)
            return (body_memory){i, v->type, (int)(v->offset - other->offset) * size_of(v->type)};
    }
    return add_pointer(b, TO_VIEW, n, v->type, code[n].varies);
}

/* A leaf is loaded when it is first needed, which keeps few values alive. */
static uop value_of(loop_builder *b, int n)
{
    const instruction *i = &b->program->code[n];
    if (b->values[n])
        return b->values[n];
    if (b->roles[n] == READ_BY_LOOP)
        b->values[n] = body_load(b->body, add_pointer(b, TO_VALUE, n, dnnl_f32, i->varies));
    else if (i->op == IR_LOAD)
        b->values[n] = body_load(b->body, memory_under(b, n));
    else
        b->values[n] = body_constant(b->body, i->real);
    return b->values[n];
}

static void add_instruction(loop_builder *b, int n)
{
    const instruction *i = &b->program->code[n];
    uop x[COUNT(i->operands)] = {0};
    for (int j = 0; j < i->operand_count; j++)
        x[j] = value_of(b, i->operands[j]);
    if (i->op == IR_STORE) {
        body_store(b->body, memory_under(b, n), x[0]);
    } else if (i->op == IR_REDUCE) {
        const int varies = i->varies == ALONG_COLUMNS ? ALONG_COLUMNS : ALONG_ROWS;
        body_reduce(b->body, i->reduce_op, add_pointer(b, TO_TOTALS, n, dnnl_f32, varies).pointer,
                    x[0]);
    } else {
        b->values[n] =
            i->op == IR_CAST ? body_cast(b->body, i->index, x[0]) : body_formula(b->body, i->op, x);
        if (i->loop)
            body_store(b->body, add_pointer(b, TO_RESULT, n, dnnl_f32, ALONG_BOTH), b->values[n]);
    }
}

void build_loop_body(tile_program *r, int loop, const uop inputs[IR_MAX_INPUTS], loop_body *body)
{
    loop_builder b = {r, &r->loops[loop - 1], body};
    b.loop->pointer_count = 0;
    body->converts_to_bf16 = r->kernels.converts_to_bf16;
    find_roles(r, loop, b.roles);
    for (int n = 0; n < r->length; n++) {
        const instruction *i = &r->code[n];
        if (i->op == IR_INPUT && i->index < IR_MAX_INPUTS)
            b.values[n] = inputs[i->index];
        if (i->loop == loop && i->ahead.parts) {
            const int size = size_of(r->code[i->ahead.stream].view.type) / i->ahead.parts;
            body_prefetch(body, add_pointer(&b, TO_NEXT_TILE, n, 0, ALONG_BOTH).pointer, size);
        }
        if (b.roles[n] == IN_LOOP && i->operand_count)
            add_instruction(&b, n);
    }
}

status generate_loops(tile_program *r, bool has_whole_rows)
{
    NEW(loop_body, body);
    for (int loop = 1; loop <= r->loop_count; loop++) {
        *body = (loop_body){r->kernels.lanes};
        build_loop_body(r, loop, (uop[IR_MAX_INPUTS]){0}, body);
        const loop_shape shape = {r->dims[r->column_axis], has_whole_rows,
                                  r->streams && loop == r->loop_count};
        TRY(tile_loop_create(body, shape, &r->loops[loop - 1].code));
    }
    return dnnl_success;
}

static bool is_used_outside_chain(const tile_program *r, int n)
{
    for (const instruction *user = r->code + n + 1; user < r->code + r->length; user++)
        if (user->chain != r->code[n].chain && memchr(user->operands, n, user->operand_count))
            return true;
    return false;
}

static void build_chain(loop_builder *b, int chain)
{
    const tile_program *r = b->program;
    for (int n = 0; n < r->length; n++) {
        const instruction *i = &r->code[n];
        if (i->chain != chain)
            continue;
        uop x[COUNT(i->operands)] = {0};
        for (int j = 0; j < i->operand_count; j++) {
            const int m = i->operands[j], varies = r->code[m].varies ? ALONG_COLUMNS : 0;
            if (!b->values[m] && r->code[m].op != IR_SCALAR)
                b->values[m] = body_load(b->body, add_pointer(b, TO_VALUE, m, dnnl_f32, varies));
            x[j] = value_of(b, m);
        }
        b->values[n] = body_formula(b->body, i->op, x);
        if (is_used_outside_chain(r, n))
            body_store(b->body, add_pointer(b, TO_RESULT, n, dnnl_f32, ALONG_COLUMNS),
                       b->values[n]);
        b->loop->length++;
    }
}

status generate_chains(tile_program *r)
{
    NEW(loop_body, body);
    for (int chain = r->loop_count + 1; chain <= r->loop_count + r->chain_count; chain++) {
        *body = (loop_body){r->kernels.lanes};
        loop_builder b = {r, &r->loops[chain - 1], body};
        build_chain(&b, chain);
        const status result = tile_loop_create(body, (loop_shape){TILE_SIZE}, &b.loop->code);
        if (result != dnnl_unimplemented) /* its formulas can still run one by one */
            TRY(result);
    }
    return dnnl_success;
}
