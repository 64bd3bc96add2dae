#include "cpu/jit/window_code.h"

#include "core/heap.h"
#include "core/integers.h"
#include "cpu/jit/emitter.h"

#include <math.h>
#include <stddef.h>

enum { MOST_EDGE_BLOCKS = 6 };

static const gpr COLUMN = RCX, LINE = R9, BLOCK = R12, BLOCK_SOURCE = R10, BLOCK_WEIGHTS = R11;
/* The epilogue takes these too. */
static const gpr AHEAD = RBX, TAP = R8, SOURCE = RSI, WEIGHTS = RDX;
static const gpr bases[] = {RBX, RBP, R13, R14, R15, R8, RSI, RDX};

#define ARG(member) in_memory(RDI, offsetof(window_args, member))
#define OF_LINE(member) in_memory(LINE, offsetof(window_line, member))
#define OF_TAP(member) in_memory(TAP, offsetof(line_tap, member))

typedef struct {
    const window_form *form;
    const loop_body *body;
} window_subject;

typedef struct {
    emitter e;
    assembler *a;
    window_form f;
    bool finds_argmax, works_on_integers;
    int numbers, lowest; /* where the floats 0, 1, 2... and the identity of a maximum lie */
    /* Registers. The outputs come first, then their argmax. */
    int value, spare, second_spare, zero_point, first_of_taps;

    /* The block that is being generated. */
    int64_t origin; /* the position that its pointer to the source stands for */
    int64_t first_output;
    int outputs;
    bool is_tail;
    /* What a tap needs, its weights or its number, stays in a register from first use to last. */
    uint32_t free;
    int8_t homes[MOST_UNROLLED_TAPS];
    uint8_t uses_left[MOST_UNROLLED_TAPS];
} generator;

/* Whether a tap of one of the block's outputs falls on a position, in the source or its padding. */
static bool locate(const generator *g, int output, int tap, int64_t *position)
{
    const sliding_axis *a = &g->f.axis;
    const int64_t at = g->first_output + output, back = at + a->padding - tap * a->dilation;
    *position =
        g->f.is_transposed ? back / a->stride : at * a->stride + tap * a->dilation - a->padding;
    return !g->f.is_transposed || back % a->stride == 0;
}

static bool is_inside(const generator *g, int64_t position)
{
    return position >= 0 && position < g->f.axis.extent;
}

/* The first tap from `tap` on that counts, or else the number of taps. */
static int next_tap(const generator *g, int output, int tap, int64_t *position)
{
    while (tap < g->f.axis.taps && !(locate(g, output, tap, position) &&
                                     (g->f.multiplies_padding || is_inside(g, *position))))
        tap++;
    return tap;
}

static void broadcast(const generator *g, int to, place from)
{
    from.size = sizeof(float);
    X86_VECTOR(g->a, VBROADCASTSS, to, 0, from);
}

static place number_place(const generator *g, int number)
{
    return (place){IN_CODE, .displacement = g->numbers + number * (int)sizeof(float)};
}

static void combine(const generator *g, vector_op op, int to, int with)
{
    X86_VECTOR(g->a, op, to, to, in_register(with));
}

static void load(const generator *g, dtype type, int to, gpr base, int64_t offset)
{
    place from = in_memory(base, offset);
    from.size = size_of(type) * g->a->lanes;
    const micro_op u = {.size = size_of(type), .op = widening_load(type)};
    emit_load(&g->e, &u, to, from, g->is_tail);
    if (type == dnnl_bf16)
        X86_VECTOR(g->a, VPSHIFTD, VPSLLD, to, in_register(to), 16);
    else if (dtype_is_integer(type) && !g->works_on_integers)
        X86_VECTOR(g->a, VCVTDQ2PS, to, 0, in_register(to));
}

static int register_of_tap(generator *g, int tap)
{
    if (g->homes[tap] != NO_REGISTER)
        return g->homes[tap];
    g->e.lacks_registers |= !g->free;
    const int home = g->free ? __builtin_ctz(g->free) : 0;
    g->free &= g->free - 1;
    if (g->f.op == WINDOW_WEIGHTED_SUM) {
        load(g, g->f.weights_type, home, WEIGHTS, tap * g->f.weights_step);
    } else {
        broadcast(g, home, OF_TAP(number));
        broadcast(g, g->second_spare, number_place(g, tap));
        combine(g, VADDPS, home, g->second_spare);
    }
    return g->homes[tap] = (int8_t)home;
}

/* The first maximum wins, and NaN beats all. */
static void take_with_argmax(generator *g, int most, int number)
{
    const emitter *e = &g->e;
    const int wins = emit_compare(e, g->spare, g->value, NOT_AT_MOST, in_register(most));
    if (size_of(g->f.source_type) > 1 && has_masks(e)) {
        X86_VECTOR(g->a, VCMPPS, wins, most, in_register(most), ORDERED, .mask = wins);
    } else if (size_of(g->f.source_type) > 1) {
        X86_VECTOR(g->a, VCMPPS, g->second_spare, most, in_register(most), ORDERED);
        combine(g, VPAND, wins, g->second_spare);
    }
    emit_choice(e, most, wins, in_register(g->value), most);
    emit_choice(e, most + g->f.block, wins, in_register(number), most + g->f.block);
}

static void take_maximum(const generator *g, int most)
{
    X86_VECTOR(g->a, VMAXPS, most, g->value, in_register(most));
    if (has_masks(&g->e))
        emit_choice(&g->e, most, BLEND_MASK, in_register(g->value), most);
    else
        combine(g, VPOR, most, g->spare);
}

static void add_if_chosen(const generator *g, int sum, int number)
{
    const int wins = emit_compare(&g->e, g->second_spare, g->spare, EQUAL, in_register(number));
    if (has_masks(&g->e)) {
        X86_VECTOR(g->a, VADDPS, sum, sum, in_register(g->value), .mask = wins);
    } else {
        combine(g, VPAND, wins, g->value);
        combine(g, VADDPS, sum, wins);
    }
}

static void accumulate(generator *g, int output, int tap)
{
    if (g->f.op == WINDOW_WEIGHTED_SUM)
        X86_VECTOR(g->a, VFMADD231PS, output, g->value, in_register(register_of_tap(g, tap)));
    else if (g->f.op == WINDOW_ARGMAX_SUM)
        add_if_chosen(g, output, register_of_tap(g, tap));
    else if (g->f.op == WINDOW_SUM)
        combine(g, g->works_on_integers ? VPADDD : VADDPS, output, g->value);
    else if (g->finds_argmax)
        take_with_argmax(g, output, register_of_tap(g, tap));
    else if (g->works_on_integers)
        combine(g, VPMAXSD, output, g->value);
    else
        take_maximum(g, output);
    if (--g->uses_left[tap] == 0 && g->homes[tap] != NO_REGISTER)
        g->free |= 1U << g->homes[tap];
}

/* `spare` gets the argmax at that position, or where the value is NaN. */
static void load_position(const generator *g, int64_t position)
{
    if (!is_inside(g, position)) {
        combine(g, VPXOR, g->value, g->value);
        return;
    }
    load(g, g->f.source_type, g->value, SOURCE, (position - g->origin) * g->f.source_step);
    if (g->f.has_zero_point)
        combine(g, VSUBPS, g->value, g->zero_point);
    if (g->f.op == WINDOW_ARGMAX_SUM)
        load(g, g->f.weights_type, g->spare, WEIGHTS, (position - g->origin) * g->f.weights_step);
    if (g->f.op == WINDOW_MAX && !g->finds_argmax && !g->works_on_integers)
        emit_compare(&g->e, g->spare, g->value, UNORDERED, in_register(g->value));
}

/* The columns share out a later block's source in the order of its addresses, which keeps the
 * processor's own prefetcher going. Returns this one's share, in bytes. */
static int64_t begin_prefetches(const generator *g)
{
    if (!g->f.prefetches)
        return 0;
    const int64_t size = size_of(g->f.source_type), positions = block_span(&g->f);
    x86_with_constant(g->a, MOV_CONSTANT, in_register(AHEAD), (int32_t)((positions - 1) * size));
    x86_scalar(g->a, IMUL, AHEAD, in_register(COLUMN));
    x86_scalar(g->a, ADD, AHEAD, in_register(SOURCE));
    x86_scalar(g->a, ADD, AHEAD, ARG(ahead));
    return positions * size * g->a->lanes;
}

/* Goes through the positions in the order of the taps. */
static void emit_taps_of_line(generator *g)
{
    const int count = (int)g->f.axis.taps, sign = g->f.is_transposed ? -1 : 1;
    int taps[LONGEST_BLOCK];
    int64_t positions[LONGEST_BLOCK];
    g->free = (has_masks(&g->e) ? UINT32_MAX : UINT16_MAX) >> g->first_of_taps << g->first_of_taps;
    for (int tap = 0; tap < count; tap++)
        g->homes[tap] = NO_REGISTER;
    for (int i = 0; i < g->outputs; i++) {
        for (int tap = 0; (tap = next_tap(g, i, tap, positions + i)) < count; tap++)
            g->uses_left[tap]++;
        taps[i] = next_tap(g, i, 0, positions + i);
    }
    const int64_t ahead = begin_prefetches(g);
    for (int64_t fetched = 0;; fetched += CACHE_LINE) {
        int64_t least = INT64_MAX;
        for (int i = 0; i < g->outputs; i++)
            least = taps[i] < count ? min64(least, sign * positions[i]) : least;
        if (least == INT64_MAX)
            return;
        load_position(g, sign * least);
        if (fetched < ahead)
            x86_prefetch(g->a, INTO_L2, in_memory(AHEAD, fetched));
        for (int i = 0; i < g->outputs; i++)
            if (taps[i] < count && sign * positions[i] == least) {
                accumulate(g, i, taps[i]);
                taps[i] = next_tap(g, i, taps[i] + 1, positions + i);
            }
    }
}

/* Zero times a weight that is not finite is NaN. */
static void emit_taps_of_padding(generator *g)
{
    combine(g, VPXOR, g->value, g->value);
    for (int tap = 0; tap < g->f.axis.taps; tap++) {
        load(g, g->f.weights_type, g->spare, WEIGHTS, tap * g->f.weights_step);
        X86_VECTOR(g->a, VFMADD231PS, 0, g->value, in_register(g->spare));
    }
}

static void point_to_tap(const generator *g, gpr to, gpr block, dtype type, place offset)
{
    x86_scalar(g->a, LEA, to, (place){IN_MEMORY, block, 0, COLUMN, size_of(type)});
    x86_scalar(g->a, ADD, to, offset);
}

static void emit_tap_loop(generator *g, place first, place end, void (*emit_taps)(generator *))
{
    assembler *a = g->a;
    x86_scalar(a, MOV, TAP, first);
    x86_scalar(a, CMP, TAP, end);
    const int done = x86_jump_ahead(a, IF_EQUAL), start = a->size;
    point_to_tap(g, SOURCE, BLOCK_SOURCE, g->f.source_type, OF_TAP(source));
    if (g->f.weights_type)
        point_to_tap(g, WEIGHTS, BLOCK_WEIGHTS, g->f.weights_type, OF_TAP(weights));
    emit_taps(g);
    x86_with_constant(a, ADD_CONSTANT, in_register(TAP), sizeof(line_tap));
    x86_scalar(a, CMP, TAP, end);
    x86_jump_back(a, IF_UNEQUAL, start);
    x86_land(a, done);
}

/* Before any tap wins, the argmax is the first that lies inside, or 0 if none does. */
static void begin_argmax(const generator *g, int output)
{
    const int argmax = g->f.block + output, tap = next_tap(g, output, 0, &(int64_t){0});
    if (tap == g->f.axis.taps) {
        combine(g, VPXOR, argmax, argmax);
        return;
    }
    broadcast(g, argmax, OF_LINE(first_number));
    if (tap) {
        broadcast(g, g->value, OF_LINE(has_taps));
        broadcast(g, g->spare, number_place(g, tap));
        X86_VECTOR(g->a, VFMADD231PS, argmax, g->value, in_register(g->spare));
    }
}

static void begin_outputs(generator *g)
{
    if (g->f.op == WINDOW_MAX)
        broadcast(g, 0, (place){IN_CODE, .displacement = g->lowest});
    else
        combine(g, VPXOR, 0, 0);
    if (g->f.multiplies_padding)
        emit_tap_loop(g, OF_LINE(outside), OF_LINE(end), emit_taps_of_padding);
    for (int i = 1; i < g->outputs; i++)
        X86_VECTOR(g->a, VMOVUPS, i, 0, in_register(0));
    for (int i = 0; i < g->outputs && g->finds_argmax; i++)
        begin_argmax(g, i);
    if (g->f.has_zero_point) {
        x86_scalar(g->a, MOV, RAX, ARG(zero_points));
        X86_VECTOR(g->a, VMOVUPS, g->zero_point, 0,
                   (place){IN_MEMORY, RAX, .index = COLUMN, sizeof(float)});
    }
}

static void add_to_checksum(const generator *g)
{
    combine(g, VPXOR, g->value, g->value);
    X86_VECTOR(g->a, VMOVUPS, g->spare, 0, in_register(0));
    for (int i = 1; i < g->outputs; i++)
        combine(g, VADDPS, g->spare, i);
    X86_VECTOR(g->a, VMOVUPS, g->second_spare, 0, ARG(checksum));
    X86_VECTOR(g->a, VFMADD231PS, g->second_spare, g->spare, in_register(g->value));
    X86_VECTOR(g->a, VMOVUPS_TO_PLACE, g->second_spare, 0, ARG(checksum));
}

/* Into `value`. */
static void count_taps_inside(const generator *g, int output)
{
    int count = 0;
    for (int tap = 0; (tap = next_tap(g, output, tap, &(int64_t){0})) < g->f.axis.taps; tap++)
        count++;
    broadcast(g, g->value, OF_LINE(count));
    broadcast(g, g->spare, number_place(g, count));
    combine(g, VMULPS, g->value, g->spare);
}

static void emit_epilogue(generator *g)
{
    emitter *e = &g->e;
    const loop_body *b = e->body;
    for (int i = 0; i < b->pointer_count; i++) {
        if (b->pointers[i].varies & ALONG_ROWS) {
            e->lacks_registers |= e->bases[i] == RAX;
            x86_scalar(g->a, MOV, e->bases[i], ARG(row));
            x86_scalar(g->a, IMUL, e->bases[i], pitch_place(e, i));
            x86_scalar(g->a, ADD, e->bases[i], pointer_place(e, i));
        } else if (e->bases[i] != RAX) {
            x86_scalar(g->a, MOV, e->bases[i], pointer_place(e, i));
        }
    }
    emit_hoisted(e, 0);
    for (int row = 0; row < g->outputs; row++) {
        for (int i = 0; i < b->pointer_count && row; i++)
            if (b->pointers[i].varies & ALONG_ROWS)
                x86_scalar(g->a, ADD, e->bases[i], pitch_place(e, i));
        if (g->works_on_integers)
            X86_VECTOR(g->a, VCVTDQ2PS, row, 0, in_register(row));
        if (g->f.has_second_input && !g->finds_argmax)
            count_taps_inside(g, row);
        const int second = g->finds_argmax ? g->f.block + row : g->value;
        emit_body(e, &(body_instance){0, g->is_tail, {row, second}}, 1);
    }
}

static void emit_column(generator *g, bool is_tail)
{
    g->is_tail = is_tail;
    begin_outputs(g);
    emit_tap_loop(g, OF_LINE(first), OF_LINE(outside), emit_taps_of_line);
    if (g->f.has_checksum)
        add_to_checksum(g);
    emit_epilogue(g);
}

static void choose_block(generator *g, int64_t number)
{
    g->first_output = number * g->f.block;
    g->outputs = (int)min64(g->f.block, g->f.length - g->first_output);
    g->origin = number * block_advance(&g->f);
}

static void emit_block(generator *g, int64_t number)
{
    assembler *a = g->a;
    choose_block(g, number);
    x86_scalar(a, XOR, COLUMN, in_register(COLUMN));
    const int start = a->size;
    x86_scalar(a, LEA, RAX, in_memory(COLUMN, a->lanes));
    x86_scalar(a, CMP, RAX, ARG(columns));
    const int rest = x86_jump_ahead(a, IF_GREATER);
    emit_column(g, false);
    x86_with_constant(a, ADD_CONSTANT, in_register(COLUMN), a->lanes);
    x86_jump_back(a, ALWAYS, start);
    x86_land(a, rest);
    if (g->f.tail) {
        x86_scalar(a, CMP, COLUMN, ARG(columns));
        const int done = x86_jump_ahead(a, IF_EQUAL);
        emit_column(g, true);
        x86_land(a, done);
    }
    x86_with_constant(a, ADD_CONSTANT, ARG(row), g->outputs);
}

/* The blocks that are whole and meet no padding are all alike. */
static bool is_edge(generator *g, int64_t number)
{
    choose_block(g, number);
    int64_t ends[2];
    locate(g, 0, g->f.is_transposed ? (int)g->f.axis.taps - 1 : 0, ends);
    locate(g, g->f.block - 1, g->f.is_transposed ? 0 : (int)g->f.axis.taps - 1, ends + 1);
    return g->outputs < g->f.block || !is_inside(g, ends[0]) || !is_inside(g, ends[1]);
}

static status emit_any_block(generator *g)
{
    assembler *a = g->a;
    int64_t edges[MOST_EDGE_BLOCKS], first = 0, end = ceil_div(g->f.length, g->f.block);
    int count = 0, exits[MOST_EDGE_BLOCKS];
    while (first < end && (is_edge(g, first) || is_edge(g, end - 1))) {
        if (count == MOST_EDGE_BLOCKS)
            return decline("too much of a line meets the padding");
        edges[count++] = is_edge(g, first) ? first++ : --end;
    }
    for (int i = 0; i < count; i++) {
        x86_with_constant(a, CMP_CONSTANT, in_register(BLOCK), (int32_t)edges[i]);
        const int is_other = x86_jump_ahead(a, IF_UNEQUAL);
        emit_block(g, edges[i]);
        exits[i] = x86_jump_ahead(a, ALWAYS);
        x86_land(a, is_other);
    }
    if (first < end)
        emit_block(g, first);
    for (int i = 0; i < count; i++)
        x86_land(a, exits[i]);
    return dnnl_success;
}

static status emit_function(generator *g, int *position)
{
    assembler *a = g->a;
    *position = x86_enter(a);
    emit_tail_mask(&g->e);
    x86_scalar(a, MOV, LINE, ARG(lines));
    const int next_line = a->size;
    x86_scalar(a, MOV, BLOCK, ARG(first_block));
    x86_scalar(a, MOV, BLOCK_SOURCE, OF_LINE(source));
    x86_scalar(a, MOV, BLOCK_WEIGHTS, OF_LINE(weights));

    const int next_block = a->size;
    TRY(emit_any_block(g));
    x86_with_constant(a, ADD_CONSTANT, in_register(BLOCK_SOURCE),
                      (int32_t)(block_advance(&g->f) * g->f.source_step));
    x86_with_constant(a, ADD_CONSTANT, in_register(BLOCK_WEIGHTS), (int32_t)weights_advance(&g->f));
    x86_with_constant(a, ADD_CONSTANT, in_register(BLOCK), 1);
    x86_scalar(a, CMP, BLOCK, ARG(end_block));
    x86_jump_back(a, IF_LESS, next_block);

    x86_with_constant(a, ADD_CONSTANT, in_register(LINE), sizeof(window_line));
    x86_scalar(a, CMP, LINE, ARG(end_of_lines));
    x86_jump_back(a, IF_UNEQUAL, next_line);
    x86_return(a);
    return check_emitter(&g->e);
}

static void put_constants(generator *g)
{
    g->numbers = g->a->size;
    for (int number = 0; number <= g->f.axis.taps; number++)
        x86_data(g->a, &(float){(float)number}, sizeof(float));
    g->lowest = g->a->size;
    if (g->works_on_integers)
        x86_data(g->a, &(int32_t){INT32_MIN}, sizeof(int32_t));
    else
        x86_data(g->a, &(float){-INFINITY}, sizeof(float));
}

static status generate(assembler *a, const void *subject, int positions[MAX_FUNCTIONS])
{
    const window_subject *s = subject;
    const window_form *f = s->form;
    NEW(generator, g);
    *g = (generator){{a, s->body, offsetof(window_args, pointers), f->tail, true}, a, *f};
    g->finds_argmax = f->op == WINDOW_MAX && f->has_second_input;
    g->works_on_integers = size_of(f->source_type) == 1 && !f->weights_type && !g->finds_argmax;
    g->value = f->block * (1 + g->finds_argmax);
    g->spare = g->value + 1;
    g->second_spare = g->zero_point = g->value + 2;
    g->first_of_taps = g->value + 2 + (f->op != WINDOW_WEIGHTED_SUM || f->has_zero_point);
    if (g->first_of_taps >= 2 * a->lanes)
        return decline("the block does not fit the processor's registers");
    emitter_begin(&g->e);
    put_constants(g);
    emitter_assign_bases(&g->e, ALONG_ROWS, bases, COUNT(bases));
    emitter_assign_vectors(&g->e, g->value + 2 * (f->has_second_input && !g->finds_argmax), false,
                           NULL);
    return emit_function(g, positions);
}

status generate_window(const window_form *form, const loop_body *body, machine_code **out)
{
    digest key = {0};
    digest_add_body(&key, body);
    digest_add(&key, form, sizeof *form);
    return machine_code_create(key, body->lanes, generate, &(window_subject){form, body}, out);
}
