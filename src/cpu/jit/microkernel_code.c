/* Each height of tile has a loop over K of its own. They share the epilogue, which takes the rows
 * from the last to the first, so that a lower tile enters it later. */
#include "cpu/jit/microkernel_code.h"

#include "core/heap.h"
#include "cpu/jit/emitter.h"

#include <stddef.h>

enum { WORD = 4, UNROLLED_K = 4 };

#define ARG(member) in_memory(RDI, offsetof(brgemm_args, member))
#define WALK(member) ARG(walk.member)
#define OF_SEGMENT(member) in_memory(RAX, offsetof(segment, member))

/* In the loop over K. */
static const gpr OFFSET = RCX, B = RSI, AHEAD = RDX, NEXT_ROWS[] = {R8, R9};
static const gpr ROWS[TALLEST_TILE] = {RBX, RBP, R10, R11, R12, R13, R14, R15};
static const gpr OUTPUTS_LEFT = R14, OUTPUT = R15; /* unless the tile needs them for rows */
/* In the epilogue. */
static const gpr COLUMN = RCX, ROW_NUMBERS = RDX;
static const gpr bases[] = {RBX, RBP, RSI, R8, R9, R10, R11, R12, R13, R14, R15};

typedef struct {
    microkernel_form form;
    const loop_body *body;
} microkernel_subject;

typedef struct {
    emitter e;
    assembler *a;
    microkernel_form form;
    int vectors, height;
    int sets;                             /* of sums, which the words of K take in turn */
    int vector_size, panel_size, b_pitch; /* in bytes; the second is that of a row */
} generator;

static int sum_register(const generator *g, int row, int vector)
{
    return row * g->vectors + vector;
}

static place element_of(gpr array, gpr index, int size, int more)
{
    return (place){IN_MEMORY, array, more * size, index, size};
}

/* Without VNNI, the products take registers of their own. The last is the one that holds `a`. */
static void add_products(const generator *g, int first_sum, int a, int first_b)
{
    static const vector_op ops[] = {[WORD_F32] = VFMADD231PS,
                                    [WORD_2_BF16] = VDPBF16PS,
                                    [WORD_2_S16] = VPDPWSSD,
                                    [WORD_4_BYTES] = VPDPBUSD};
    const bool has_two_steps = g->form.format == WORD_2_S16 && !g->form.has_vnni;
    for (int i = 0; i < g->vectors; i++)
        X86_VECTOR(g->a, has_two_steps ? VPMADDWD : ops[g->form.format],
                   has_two_steps ? a + g->vectors - 1 - i : first_sum + i, a,
                   in_register(first_b + i));
    for (int i = 0; i < g->vectors && has_two_steps; i++)
        X86_VECTOR(g->a, VPADDD, first_sum + i, first_sum + i, in_register(a + g->vectors - 1 - i));
}

static void multiply_word(const generator *g, int height, int k, bool moves_rows)
{
    const int first_b = sum_register(g, g->height * g->sets, 0), a = first_b + g->vectors;
    for (int i = 0; i < g->vectors; i++)
        emit_load(&g->e, &(micro_op){.size = WORD, .op = VMOVUPS}, first_b + i,
                  in_memory(B, k * g->b_pitch + i * g->vector_size),
                  g->form.b_pitch && g->e.tail && i == g->vectors - 1);
    for (int row = 0; row < height; row++) {
        if (moves_rows) {
            X86_VECTOR(g->a, VFMADD231PS, sum_register(g, row, 0), first_b,
                       {IN_MEMORY, ROWS[row], k * WORD, .size = WORD, .broadcasts = true});
            continue;
        }
        X86_VECTOR(g->a, VBROADCASTSS, a, 0, {IN_MEMORY, ROWS[row], k * WORD, OFFSET, 1, WORD});
        add_products(g, sum_register(g, row + k % g->sets, 0), a, first_b);
    }
}

static const micro_op *last_store(const generator *g)
{
    return &g->e.body->uops[g->e.body->count];
}

static void prefetch_output_row(const generator *g, place row)
{
    const int bytes = g->vectors * g->a->lanes * last_store(g)->size;
    for (int done = 0; done < bytes; done += CACHE_LINE, row.displacement += CACHE_LINE)
        x86_prefetch(g->a, INTO_L1, row);
}

/* All rows at once would take more misses than the processor can have under way. */
static bool spreads_outputs(const generator *g)
{
    return g->height <= KERNEL_ROWS && !g->form.is_summed &&
           g->vectors * g->a->lanes * last_store(g)->size > CACHE_LINE;
}

static void prefetch_operands(const generator *g, int height, int words, bool moves_rows)
{
    if (spreads_outputs(g)) {
        x86_with_constant(g->a, SUB_CONSTANT, in_register(OUTPUTS_LEFT), 1);
        const int done = x86_jump_ahead(g->a, IF_LESS);
        x86_scalar(g->a, MOV, OUTPUT,
                   (place){IN_MEMORY, RDI, offsetof(brgemm_args, state.outputs), OUTPUTS_LEFT,
                           sizeof(int64_t)});
        prefetch_output_row(g, in_memory(OUTPUT, 0));
        x86_land(g->a, done);
    }
    if (g->form.has_one_panel && !moves_rows)
        x86_scalar(g->a, LEA, NEXT_ROWS[1], element_of(NEXT_ROWS[0], OFFSET, 1, 0));
    for (int i = 0; i < height && g->form.has_one_panel; i++)
        x86_prefetch(g->a, INTO_L1, element_of(ROWS[i], NEXT_ROWS[!moves_rows], 1, 0));
    for (int i = 0; i < COUNT(NEXT_ROWS) && !g->form.has_one_panel; i++)
        x86_prefetch(g->a, INTO_L2, element_of(NEXT_ROWS[i], OFFSET, 1, 0));
    for (int k = 0; k < words && !g->form.b_pitch; k += 2) {
        x86_prefetch(g->a, INTO_L2, in_memory(AHEAD, 0));
        x86_scalar(g->a, ADD, AHEAD, ARG(ahead.step));
    }
}

/* Goes on through the segment for as long as it has so many words left. If it `moves_rows`, each
 * product reads A by an address with no index, and so takes one slot of the processor, not two. */
static void emit_k_loop(const generator *g, int height, int words, bool moves_rows)
{
    assembler *a = g->a;
    x86_scalar(a, MOV, RAX, ARG(state.end));
    if (words > 1)
        x86_with_constant(a, SUB_CONSTANT, in_register(RAX), (words - 1) * WORD);
    x86_scalar(a, CMP, OFFSET, in_register(RAX));
    const int done = x86_jump_ahead(a, IF_NOT_LESS);
    for (int row = 0; row < height && moves_rows; row++)
        x86_scalar(a, ADD, ROWS[row], in_register(OFFSET));
    const int start = a->size;
    if (words > 1)
        prefetch_operands(g, height, words, moves_rows);
    for (int k = 0; k < words; k++)
        multiply_word(g, height, k, moves_rows);
    for (int row = 0; row < height && moves_rows; row++)
        x86_with_constant(a, ADD_CONSTANT, in_register(ROWS[row]), words * WORD);
    x86_with_constant(a, ADD_CONSTANT, in_register(B), words * g->b_pitch);
    x86_with_constant(a, ADD_CONSTANT, in_register(OFFSET), words * WORD);
    x86_scalar(a, CMP, OFFSET, in_register(RAX));
    x86_jump_back(a, IF_LESS, start);
    for (int row = 0; row < height && moves_rows; row++)
        x86_scalar(a, SUB, ROWS[row], in_register(OFFSET));
    x86_land(a, done);
}

static void emit_segment_loop(const generator *g, int height)
{
    assembler *a = g->a;
    x86_scalar(a, MOV, RAX, ARG(segments));
    const int start = a->size;
    x86_scalar(a, CMP, RAX, ARG(end_of_segments));
    const int done = x86_jump_ahead(a, IF_EQUAL);
    x86_scalar(a, MOV_TO_PLACE, RAX, ARG(state.segment));
    x86_scalar(a, MOV, OFFSET, OF_SEGMENT(a));
    x86_with_constant(a, MOV_CONSTANT, in_register(B), g->b_pitch);
    x86_scalar(a, IMUL, B, OF_SEGMENT(b));
    x86_scalar(a, ADD, B, ARG(state.b));
    x86_scalar(a, MOV, RAX, OF_SEGMENT(k_size));
    x86_scalar(a, LEA, RAX, element_of(OFFSET, RAX, WORD, 0));
    x86_scalar(a, MOV_TO_PLACE, RAX, ARG(state.end));
    if (g->vectors == 1 && g->sets == 1 && g->form.format == WORD_F32 && has_masks(&g->e))
        emit_k_loop(g, height, 2 * UNROLLED_K, true);
    emit_k_loop(g, height, UNROLLED_K, false);
    emit_k_loop(g, height, 1, false);
    x86_scalar(a, MOV, RAX, ARG(state.segment));
    x86_with_constant(a, ADD_CONSTANT, in_register(RAX), sizeof(segment));
    x86_jump_back(a, ALWAYS, start);
    x86_land(a, done);
}

static void point_to_row(const generator *g, gpr to, place offset)
{
    x86_scalar(g->a, MOV, to, offset);
    x86_scalar(g->a, ADD, to, in_register(B));
}

/* Each panel fetches two of the next tile's rows. A lone one fetches all, by their distance. */
static void point_to_rows(const generator *g, int height)
{
    assembler *a = g->a;
    x86_scalar(a, MOV, RAX, WALK(row));
    x86_scalar(a, MOV, RDX, ARG(row_offsets));
    x86_scalar(a, LEA, RDX, element_of(RDX, RAX, sizeof(int64_t), 0));
    x86_scalar(a, MOV, B, ARG(a));
    for (int row = 0; row < height; row++)
        point_to_row(g, ROWS[row], in_memory(RDX, row * sizeof(int64_t)));
    if (g->form.has_one_panel) {
        x86_scalar(a, MOV, NEXT_ROWS[0], in_memory(RDX, height * sizeof(int64_t)));
        x86_scalar(a, SUB, NEXT_ROWS[0], in_memory(RDX, 0));
        return;
    }
    x86_scalar(a, MOV, RAX, ARG(state.panels));
    x86_with_constant(a, SUB_CONSTANT, in_register(RAX), 1);
    x86_with_constant(a, AND_CONSTANT, in_register(RAX), TALLEST_TILE / 2 - 1);
    x86_scalar(a, ADD, RAX, in_register(RAX));
    for (int i = 0; i < COUNT(NEXT_ROWS); i++)
        point_to_row(g, NEXT_ROWS[i], element_of(RDX, RAX, sizeof(int64_t), height + i));
}

static void multiply_tile(const generator *g, int height)
{
    assembler *a = g->a;
    point_to_rows(g, height);
    x86_scalar(a, MOV, AHEAD, ARG(state.ahead));
    for (int i = 0; i < sum_register(g, height * g->sets, 0); i++)
        X86_VECTOR(a, VPXOR, i, i, in_register(i));
    emit_segment_loop(g, height);
    for (int i = g->vectors; i < sum_register(g, g->sets, 0); i++)
        X86_VECTOR(a, g->form.format >= WORD_2_S16 ? VPADDD : VADDPS, i % g->vectors,
                   i % g->vectors, in_register(i));
}

static void load_sums(const generator *g, int height)
{
    x86_scalar(g->a, MOV, B, ARG(state.b));
    for (int row = 0; row < height; row++)
        for (int i = 0; i < g->vectors; i++)
            X86_VECTOR(g->a, VMOVUPS, sum_register(g, row, i), 0,
                       in_memory(B, row * g->panel_size + i * g->vector_size));
}

static void point_to_columns(const generator *g)
{
    x86_scalar(g->a, MOV, COLUMN, ARG(state.column));
    x86_scalar(g->a, MOV, RAX, WALK(row));
    x86_scalar(g->a, MOV, ROW_NUMBERS, ARG(rows));
    x86_scalar(g->a, LEA, ROW_NUMBERS, element_of(ROW_NUMBERS, RAX, sizeof(int), 0));
}

static void move_to_row(const generator *g, int pointer, int row)
{
    const gpr base = g->e.bases[pointer];
    x86_scalar(g->a, MOVSXD, base, in_memory(ROW_NUMBERS, row * sizeof(int)));
    x86_scalar(g->a, IMUL, base, pitch_place(&g->e, pointer));
    x86_scalar(g->a, ADD, base, pointer_place(&g->e, pointer));
}

static void prefetch_outputs(const generator *g, int height)
{
    const micro_op *store = last_store(g);
    const int rows = g->e.body->pointers[store->pointer].varies & ALONG_ROWS ? height : 0;
    point_to_columns(g);
    for (int row = 0; row < rows; row++) {
        move_to_row(g, store->pointer, row);
        if (spreads_outputs(g)) {
            x86_scalar(g->a, LEA, RAX, memory_of(&g->e, store, 0));
            x86_scalar(g->a, MOV_TO_PLACE, RAX,
                       in_memory(RDI, offsetof(brgemm_args, state.outputs) +
                                          (rows - 1 - row) * sizeof(int64_t)));
        } else {
            prefetch_output_row(g, memory_of(&g->e, store, 0));
        }
    }
    if (spreads_outputs(g))
        x86_with_constant(g->a, MOV_CONSTANT, in_register(OUTPUTS_LEFT), rows);
}

static void prepare_epilogue(const generator *g)
{
    const emitter *e = &g->e;
    point_to_columns(g);
    for (int i = 0; i < e->body->pointer_count; i++)
        if (e->bases[i] != RAX && !(e->body->pointers[i].varies & ALONG_ROWS))
            x86_scalar(g->a, MOV, e->bases[i], pointer_place(e, i));
    emit_hoisted(e, 0);
}

static void finish_row(generator *g, int row, bool has_tail)
{
    emitter *e = &g->e;
    for (int i = 0; i < e->body->pointer_count; i++)
        if (e->body->pointers[i].varies & ALONG_ROWS) {
            e->lacks_registers |= e->bases[i] == RAX;
            move_to_row(g, i, row);
        }
    for (int i = 0; i < g->vectors; i++)
        emit_body(
            e, &(body_instance){i, has_tail && i == g->vectors - 1, {sum_register(g, row, i)}}, 1);
}

static void emit_tile(generator *g, bool has_tail)
{
    assembler *a = g->a;
    int entries[TALLEST_TILE + 1] = {0};
    for (int height = g->height; height > 0; height--) {
        x86_with_constant(a, CMP_CONSTANT, WALK(height), height);
        const int is_lower = x86_jump_ahead(a, IF_LESS);
        prefetch_outputs(g, height);
        (g->form.is_summed ? load_sums : multiply_tile)(g, height);
        prepare_epilogue(g);
        entries[height] = x86_jump_ahead(a, ALWAYS);
        x86_land(a, is_lower);
    }
    for (int height = g->height; height > 0; height--) {
        x86_land(a, entries[height]);
        finish_row(g, height - 1, has_tail);
    }
}

static void transfer(assembler *a, scalar_op op, place to, place from)
{
    x86_scalar(a, MOV, RAX, from);
    x86_scalar(a, op, RAX, to);
}

static void count_down(assembler *a, place count, int loop)
{
    x86_with_constant(a, SUB_CONSTANT, count, 1);
    x86_jump_back(a, IF_UNEQUAL, loop);
}

static int emit_function(generator *g, bool has_tail)
{
    assembler *a = g->a;
    const int position = x86_enter(a);
    emit_tail_mask(&g->e);
    const int next_rows = a->size;
    transfer(a, MOV_TO_PLACE, ARG(state.b), WALK(b));
    transfer(a, MOV_TO_PLACE, ARG(state.ahead), WALK(ahead));
    transfer(a, MOV_TO_PLACE, ARG(state.column), WALK(column));
    transfer(a, MOV_TO_PLACE, ARG(state.panels), WALK(panels));

    const int next_panel = a->size;
    emit_tile(g, has_tail);
    x86_with_constant(a, ADD_CONSTANT, ARG(state.column), g->panel_size / WORD);
    x86_scalar(a, MOV, RAX, ARG(panel_stride));
    x86_with_constant(a, SHIFT_LEFT, in_register(RAX), __builtin_ctz(WORD));
    x86_scalar(a, ADD_TO_PLACE, RAX, ARG(state.b));
    transfer(a, ADD_TO_PLACE, ARG(state.ahead), ARG(ahead.pitch));
    count_down(a, ARG(state.panels), next_panel);

    transfer(a, ADD_TO_PLACE, WALK(row), WALK(height));
    transfer(a, ADD_TO_PLACE, WALK(ahead), ARG(ahead_per_tile));
    count_down(a, WALK(tiles), next_rows);
    x86_return(a);
    return position;
}

static status generate(assembler *a, const void *subject, int positions[MAX_FUNCTIONS])
{
    const microkernel_subject *s = subject;
    NEW(generator, g);
    for (int width = 0; width < MAX_FUNCTIONS; width++) {
        if (!(s->form.widths >> width & 1))
            continue;
        const int tail = width == WHOLE_PANELS ? 0 : s->form.tail;
        *g = (generator){{a, s->body, offsetof(brgemm_args, pointers), tail, true},
                         a,
                         s->form,
                         width == WHOLE_PANELS ? s->form.panel_vectors : width,
                         s->form.height,
                         s->form.height == 1 ? UNROLLED_K : 1,
                         a->lanes * WORD,
                         s->form.panel_vectors * a->lanes * WORD};
        g->b_pitch = s->form.b_pitch ? s->form.b_pitch * WORD : g->panel_size;
        emitter_begin(&g->e);
        emitter_assign_bases(&g->e, ALONG_ROWS, bases, COUNT(bases));
        emitter_assign_vectors(&g->e, sum_register(g, g->height, 0), false, NULL);
        positions[width] = emit_function(g, tail);
        TRY(check_emitter(&g->e));
    }
    return dnnl_success;
}

status generate_microkernel(microkernel_form form, const loop_body *body, machine_code **out)
{
    digest key = {0};
    digest_add_body(&key, body);
    digest_add(&key, &form, sizeof form);
    return machine_code_create(key, body->lanes, generate, &(microkernel_subject){form, body}, out);
}
