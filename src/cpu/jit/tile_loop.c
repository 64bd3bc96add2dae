#include "cpu/jit/tile_loop.h"

#include "core/heap.h"
#include "core/integers.h"
#include "cpu/jit/emitter.h"

enum { UNROLL = 4, MOST_STRAIGHT_VECTORS = 8, MOST_UNROLLED_UOPS = 192 };
enum { LONG_BODY = 24 }; /* whose chain of latencies the processor cannot see past */

static const gpr ROWS_LEFT = RSI, COLUMNS = RDX, COLUMN = RCX, END_OF_UNROLLED = R8,
                 END_OF_WHOLE = R9;
/* The last two are free only where rows take no loop. */
static const gpr bases[] = {RBX, RBP, R10, R11, R12, R13, R14, R15, R8, R9};

/* With the body, this is the key of the code. */
typedef struct {
    int straight; /* unless 0, every row has so many vectors, and takes no loop */
    int tail, may_stream;
} loop_form;

typedef struct {
    const loop_body *body;
    loop_form form;
} loop_request;

typedef struct {
    emitter e;
    loop_form form;
    int unroll;
    bool keeps_columns;
    int copies; /* of a short row whose columns are kept, each with sets of its own */
    /* Registers of totals. The vectors of a row take these sets in turn. With none, the totals stay
     * in memory. */
    int sets, totals[MOST_STRAIGHT_VECTORS][IR_MAX_REDUCTIONS];
} generator;

#define FOR_REDUCTIONS(u, b)                                                        \
    for (const micro_op *(u) = (b)->uops + 1; (u) <= (b)->uops + (b)->count; (u)++) \
        if ((u)->kind == UOP_REDUCE)

/* Returns how many registers they take. */
static int place_totals(generator *g)
{
    const loop_body *b = g->e.body;
    const int count = b->reduction_count, room = b->lanes; /* half of the registers */
    if (!count)
        return 0;
    FOR_REDUCTIONS (u, b)
        g->keeps_columns = b->pointers[u->pointer].varies & ALONG_COLUMNS;
    if (g->keeps_columns) {
        while (g->form.straight && 2 * g->copies * g->form.straight * count <= room / 2)
            g->copies *= 2;
        g->sets = g->form.straight * count <= room ? g->copies * g->form.straight : 0;
    } else { /* several hide the latency, in all but short rows */
        g->sets = (int)min64(g->form.straight ? ceil_div(g->form.straight, UNROLL) : g->unroll,
                             room / count);
    }
    for (int i = 0; i < g->sets * count; i++)
        g->totals[i / count][i % count] = i;
    return g->sets * count;
}

static void store_column_totals(generator *g)
{
    const int vectors = g->form.straight;
    FOR_REDUCTIONS (u, g->e.body)
        for (int set = g->keeps_columns ? g->sets - 1 : -1; set >= 0; set--) {
            const int total = g->totals[set][u->immediate];
            if (set >= vectors)
                emit_combine(&g->e, u, g->totals[set - vectors][u->immediate], total);
            else
                X86_VECTOR(g->e.a, VMOVUPS_TO_PLACE, total, 0, memory_of(&g->e, u, set));
        }
}

static void clear_totals(generator *g)
{
    FOR_REDUCTIONS (u, g->e.body)
        for (int set = 0; set < g->sets; set++)
            X86_VECTOR(g->e.a, VMOVUPS, g->totals[set][u->immediate], 0,
                       constant_place(&g->e, u->operands[1]));
}

static void store_row_totals(generator *g)
{
    if (g->keeps_columns)
        return;
    FOR_REDUCTIONS (u, g->e.body) {
        for (int left = g->sets; left > 1; left = (left + 1) / 2)
            for (int set = 0; set < left / 2; set++)
                emit_combine(&g->e, u, g->totals[set][u->immediate],
                             g->totals[left - 1 - set][u->immediate]);
        X86_VECTOR(g->e.a, VMOVUPS_TO_PLACE, g->totals[0][u->immediate], 0, memory_of(&g->e, u, 0));
    }
}

static void emit_vectors(generator *g, int count, bool ends_row, int copy)
{
    const int whole = count - (ends_row && g->form.tail);
    for (int first = 0, taken; first < count; first += taken) {
        body_instance instances[MOST_INTERLEAVED];
        taken = (int)max64(min64(g->e.interleaved, whole - first), 1);
        for (int i = 0, vector = first; i < taken; i++, vector++)
            instances[i] = (body_instance){
                vector, vector == whole,
                .totals = g->sets ? g->totals[(copy * count + vector) % g->sets] : NULL};
        emit_body(&g->e, instances, taken);
    }
}

/* Returns a label that is taken unless the column is before `end`. */
static int skip_from(generator *g, gpr end)
{
    x86_scalar(g->e.a, CMP, COLUMN, in_register(end));
    return x86_jump_ahead(g->e.a, IF_NOT_LESS);
}

static void emit_column_loop(generator *g, int vectors, gpr end)
{
    assembler *a = g->e.a;
    const int done = skip_from(g, end), start = a->size;
    emit_vectors(g, vectors, false, 0);
    x86_with_constant(a, ADD_CONSTANT, in_register(COLUMN), vectors * a->lanes);
    x86_scalar(a, CMP, COLUMN, in_register(end));
    x86_jump_back(a, IF_LESS, start);
    x86_land(a, done);
}

static void emit_row(generator *g, int copy)
{
    if (g->form.straight) {
        emit_vectors(g, g->form.straight, true, copy);
        return;
    }
    x86_scalar(g->e.a, XOR, COLUMN, in_register(COLUMN));
    if (g->unroll > 1)
        emit_column_loop(g, g->unroll, END_OF_UNROLLED);
    emit_column_loop(g, 1, END_OF_WHOLE);
    if (g->form.tail) {
        const int done = skip_from(g, COLUMNS);
        emit_vectors(g, 1, true, 0);
        x86_land(g->e.a, done);
    }
}

static void advance_pointers(const emitter *e)
{
    for (int i = 0; i < e->body->pointer_count; i++) {
        if (!(e->body->pointers[i].varies & ALONG_ROWS))
            continue;
        x86_scalar(e->a, e->bases[i] == RAX ? MOV : ADD, e->bases[i], pitch_place(e, i));
        if (e->bases[i] == RAX)
            x86_scalar(e->a, ADD_TO_PLACE, RAX, pointer_place(e, i));
    }
}

static void round_columns_down(assembler *a, gpr to, int vectors)
{
    x86_scalar(a, MOV, to, in_register(COLUMNS));
    x86_with_constant(a, AND_CONSTANT, in_register(to), -vectors * a->lanes);
}

static int emit_function(generator *g)
{
    emitter *e = &g->e;
    assembler *a = e->a;
    const int position = x86_enter(a);
    if (!g->form.straight) {
        round_columns_down(a, END_OF_UNROLLED, g->unroll);
        round_columns_down(a, END_OF_WHOLE, 1);
    }
    for (int i = 0; i < e->body->pointer_count; i++)
        if (e->bases[i] != RAX)
            x86_scalar(a, MOV, e->bases[i], pointer_place(e, i));
    emit_tail_mask(e);
    emit_hoisted(e, 0);
    if (g->keeps_columns)
        clear_totals(g);

    const int row = a->size;
    int exits[MOST_STRAIGHT_VECTORS] = {0};
    for (int copy = 0; copy < g->copies; copy++) {
        emit_hoisted(e, ALONG_ROWS);
        if (!g->keeps_columns)
            clear_totals(g);
        emit_row(g, copy);
        store_row_totals(g);
        advance_pointers(e);
        x86_with_constant(a, SUB_CONSTANT, in_register(ROWS_LEFT), 1);
        if (copy < g->copies - 1)
            exits[copy] = x86_jump_ahead(a, IF_EQUAL);
    }
    x86_jump_back(a, IF_UNEQUAL, row);
    for (int copy = 0; copy < g->copies - 1; copy++)
        x86_land(a, exits[copy]);

    store_column_totals(g);
    x86_return(a);
    return position;
}

static status generate(assembler *a, const void *subject, int positions[MAX_FUNCTIONS])
{
    const loop_request *request = subject;
    NEW(generator, g);
    g->form = request->form;
    g->copies = 1;
    g->unroll = (request->body->count > MOST_UNROLLED_UOPS / UNROLL) ? MOST_INTERLEAVED : UNROLL;
    emitter *e = &g->e;
    *e = (emitter){a, request->body, 0, g->form.tail, .is_indexed = !g->form.straight};
    e->interleaved = request->body->count >= LONG_BODY ? MOST_INTERLEAVED : 1;
    emitter_begin(e);
    emitter_assign_bases(e, ALONG_COLUMNS, bases, COUNT(bases) - 2 * e->is_indexed);
    const int reserved = place_totals(g);
    emitter_assign_vectors(e, reserved, true, g->sets ? g->totals[0] : NULL);
    positions[false] = positions[true] = emit_function(g);
    e->streams = g->form.may_stream;
    if (e->streams)
        positions[true] = emit_function(g);
    return check_emitter(e);
}

status tile_loop_create(const loop_body *b, loop_shape shape, machine_code **out)
{
    const int64_t vectors = ceil_div(shape.columns, b->lanes);
    const bool is_straight = vectors == 1 || (shape.is_exact && vectors <= MOST_STRAIGHT_VECTORS &&
                                              vectors * b->count <= MOST_UNROLLED_UOPS);
    const loop_request request = {
        b, {is_straight ? (int)vectors : 0, (int)(shape.columns % b->lanes), shape.may_stream}};
    digest key = {0};
    digest_add_body(&key, b);
    digest_add(&key, &request.form, sizeof request.form);
    return machine_code_create(key, b->lanes, generate, &request, out);
}
