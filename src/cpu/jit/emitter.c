#include "cpu/jit/emitter.h"

#include "core/integers.h"

#include <stddef.h>

/* The state of one copy of the body. */
typedef struct {
    emitter *e;
    body_instance instance;
    uint32_t free, used;
    uint32_t borrowed; /* until the end of this micro-op */
    int8_t homes[MAX_UOPS + 1];
    uint8_t uses_left[MAX_UOPS + 1];
} allocation;

static bool is_needed(const emitter *e, int n)
{
    return e->facts[n].uses || e->body->uops[n].kind >= UOP_REDUCE;
}

static int variation_of(const emitter *e, const micro_op *u)
{
    return u->kind == UOP_CONSTANT ? 0 : e->body->pointers[u->pointer].varies;
}

static int put_vector(assembler *a, int32_t value, int lanes)
{
    const int position = a->size;
    for (int lane = 0; lane < a->lanes; lane++)
        x86_data(a, &(int32_t){lane < lanes ? value : 0}, sizeof value);
    return position;
}

void emitter_begin(emitter *e)
{
    const loop_body *b = e->body;
    x86_align(e->a, CACHE_LINE);
    e->tail_mask = put_vector(e->a, -1, e->tail);
    for (int n = b->count; n > 0; n--) {
        e->facts[n].hoisted = NO_REGISTER;
        if (!is_needed(e, n))
            continue;
        for (int i = 0; i < COUNT(b->uops[n].operands) && b->uops[n].operands[i]; i++)
            e->lacks_registers |= ++e->facts[b->uops[n].operands[i]].uses == 0;
        if (b->uops[n].kind == UOP_CONSTANT)
            e->facts[n].position = put_vector(e->a, b->uops[n].value, MAX_LANES);
    }
}

void emitter_assign_bases(emitter *e, int preferred, const gpr *registers, int count)
{
    for (int round = 0, taken = 0; round < 2; round++)
        for (int i = 0; i < e->body->pointer_count; i++)
            if ((e->body->pointers[i].varies & preferred ? 0 : 1) == round)
                e->bases[i] = taken < count ? registers[taken++] : RAX;
}

place pointer_place(const emitter *e, int pointer)
{
    return in_memory(RDI, e->pointers_at + pointer * (int)sizeof(loop_pointer));
}

place pitch_place(const emitter *e, int pointer)
{
    place p = pointer_place(e, pointer);
    p.displacement += offsetof(loop_pointer, pitch);
    return p;
}

place memory_of(const emitter *e, const micro_op *u, int vector)
{
    const gpr base = e->bases[u->pointer];
    if (base == RAX)
        x86_scalar(e->a, MOV, RAX, pointer_place(e, u->pointer));
    if (!(variation_of(e, u) & ALONG_COLUMNS))
        return (place){IN_MEMORY, base, u->value, .size = u->kind == UOP_SPLAT ? 4 : 0};
    const int size = u->size * e->a->lanes;
    return (place){IN_MEMORY, base, u->value + vector * size, RCX, e->is_indexed * u->size, size};
}

place constant_place(const emitter *e, uop constant)
{
    return (place){IN_CODE, .displacement = e->facts[constant].position};
}

void emit_tail_mask(const emitter *e)
{
    if (!e->tail || !has_masks(e))
        return;
    x86_with_constant(e->a, MOV_CONSTANT, in_register(RAX), (1 << e->tail) - 1);
    X86_VECTOR(e->a, KMOVW, TAIL_MASK, 0, in_register(RAX), .is_short = true);
}

static int take(allocation *x)
{
    x->e->lacks_registers |= !x->free;
    const int number = x->free ? __builtin_ctz(x->free) : 0;
    x->free &= x->free - 1;
    x->used |= 1U << number;
    return number;
}

static int borrow(allocation *x)
{
    const int number = take(x);
    x->borrowed |= 1U << number;
    return number;
}

/* Frees the registers that nothing needs after this micro-op. */
static void finish_reading(allocation *x, const micro_op *u)
{
    for (int i = 0; i < COUNT(u->operands) && u->operands[i]; i++) {
        const uop n = u->operands[i];
        if (--x->uses_left[n] == 0 && x->homes[n] != NO_REGISTER &&
            x->e->facts[n].hoisted == NO_REGISTER)
            x->free |= 1U << x->homes[n];
    }
    x->free |= x->borrowed;
    x->borrowed = 0;
}

static bool is_partial(const allocation *x, const micro_op *u)
{
    return x->instance.is_tail && !x->e->body->pointers[u->pointer].has_room;
}

/* Moves the bytes from `first` to `end` of a register's low half, by the three `ops` for pieces of
 * 4, 2 and 1. */
static void move_pieces(assembler *a, const vector_op *ops, int reg, int with, place p, int first,
                        int end)
{
    for (int size = 4, at = first; size > 0; size /= 2, ops++)
        for (; at + size <= end; at += size, p.displacement += size)
            X86_VECTOR(a, *ops, reg, with, p, at / size, .is_short = true);
}

void emit_load(const emitter *e, const micro_op *u, int to, place from, bool is_part)
{
    if (!is_part) {
        X86_VECTOR(e->a, u->op, to, 0, from);
    } else if (has_masks(e)) {
        X86_VECTOR(e->a, u->op, to, 0, from, .mask = TAIL_MASK, .zeroes = true);
    } else if (u->size == 4) {
        X86_VECTOR(e->a, VMOVUPS, to, 0, {IN_CODE, .displacement = e->tail_mask});
        X86_VECTOR(e->a, VMASKMOVPS, to, to, from);
    } else {
        X86_VECTOR(e->a, VPXOR, to, to, in_register(to));
        move_pieces(e->a, (const vector_op[]){VPINSRD, VPINSRW, VPINSRB}, to, to, from, 0,
                    e->tail * u->size);
        X86_VECTOR(e->a, u->op, to, 0, in_register(to));
    }
}

static void load_leaf(const emitter *e, uop n, int to, int vector, bool is_part)
{
    const micro_op *u = &e->body->uops[n];
    if (u->kind == UOP_CONSTANT && u->value == 0)
        X86_VECTOR(e->a, VPXOR, to, to, in_register(to));
    else if (u->kind == UOP_CONSTANT)
        X86_VECTOR(e->a, VMOVUPS, to, 0, constant_place(e, n));
    else
        emit_load(e, u, to, memory_of(e, u, vector), is_part);
}

void emit_hoisted(const emitter *e, int varies)
{
    for (int n = 1; n <= e->body->count; n++)
        if (e->facts[n].hoisted != NO_REGISTER && variation_of(e, &e->body->uops[n]) == varies)
            load_leaf(e, n, e->facts[n].hoisted, 0, false);
}

/* A value with no home is a leaf that its user reads from memory. */
static int register_of(allocation *x, uop n)
{
    if (x->homes[n] != NO_REGISTER)
        return x->homes[n];
    const int to = borrow(x);
    load_leaf(x->e, n, to, x->instance.vector, false);
    return to;
}

/* It must come after all other operands, since it may leave an address in RAX. */
static place place_of(allocation *x, uop n)
{
    const micro_op *u = &x->e->body->uops[n];
    if (x->homes[n] != NO_REGISTER || (u->kind == UOP_SPLAT && !has_masks(x->e)))
        return in_register(register_of(x, n));
    if (u->kind == UOP_CONSTANT)
        return constant_place(x->e, n);
    place p = memory_of(x->e, u, x->instance.vector);
    p.broadcasts = u->kind == UOP_SPLAT;
    return p;
}

/* Puts the operands of one whose order does not matter so that the second may stay in memory. */
static void order_operands(const allocation *x, const micro_op *u, uop *first, uop *second)
{
    const bool commutes = u->kind == UOP_FMA || u->op == VADDPS || u->op == VMULPS;
    const bool swaps = commutes && x->homes[u->operands[0]] == NO_REGISTER;
    *first = u->operands[swaps];
    *second = u->operands[!swaps];
}

static int emit_arithmetic(allocation *x, const micro_op *u)
{
    vector_instruction i = {u->op, .immediate = u->immediate};
    uop first, second;
    if (u->kind == UOP_BINARY) {
        order_operands(x, u, &first, &second);
        i.with = register_of(x, first);
        i.place = place_of(x, second);
    } else {
        first = u->operands[0];
        i.place = u->kind == UOP_UNARY ? place_of(x, first) : in_register(register_of(x, first));
    }
    finish_reading(x, u);
    const int to = i.reg = take(x);
    if (u->kind == UOP_SHIFT)
        i = (vector_instruction){VPSHIFTD, (int)u->op, to, i.place, u->immediate};
    else if (u->kind == UOP_NARROW)
        i = (vector_instruction){u->op, i.place.number, 0, in_register(to)};
    x86_vector(x->e->a, &i);
    return to;
}

static int emit_fma(allocation *x, const micro_op *u)
{
    const uop addend = u->operands[2];
    const bool overwrites = x->homes[addend] != NO_REGISTER && x->uses_left[addend] == 1 &&
                            x->e->facts[addend].hoisted == NO_REGISTER;
    const int to = overwrites ? x->homes[addend] : take(x);
    if (x->homes[addend] == NO_REGISTER)
        load_leaf(x->e, addend, to, x->instance.vector, false);
    else if (!overwrites)
        X86_VECTOR(x->e->a, VMOVUPS, to, 0, in_register(x->homes[addend]));
    uop first, second;
    order_operands(x, u, &first, &second);
    const int with = register_of(x, first);
    X86_VECTOR(x->e->a, u->op, to, with, place_of(x, second));
    finish_reading(x, u);
    x->free &= ~(1U << to);
    return to;
}

int emit_compare(const emitter *e, int spare, int left, vector_predicate predicate, place right)
{
    const int outcome = has_masks(e) ? BLEND_MASK : spare;
    X86_VECTOR(e->a, VCMPPS, outcome, left, right, predicate);
    return outcome;
}

static int compare(allocation *x, int left, vector_predicate predicate, place right)
{
    return emit_compare(x->e, has_masks(x->e) ? 0 : borrow(x), left, predicate, right);
}

void emit_choice(const emitter *e, int to, int outcome, place yes, int no)
{
    if (has_masks(e))
        X86_VECTOR(e->a, VBLENDMPS, to, no, yes, .mask = outcome);
    else
        X86_VECTOR(e->a, VBLENDVPS, to, no, yes, outcome << 4);
}

static int emit_blend(allocation *x, const micro_op *u)
{
    const int left = register_of(x, u->operands[0]);
    const int outcome = compare(x, left, u->immediate, place_of(x, u->operands[1]));
    const int no = register_of(x, u->operands[3]);
    const place yes = place_of(x, u->operands[2]);
    finish_reading(x, u);
    const int to = take(x);
    emit_choice(x->e, to, outcome, yes, no);
    return to;
}

/* The processor's conversion takes subnormals for zero, and keeps the payload of a NaN. A vector
 * that has either is rounded again, as an integer. */
static int emit_to_bf16(allocation *x, const micro_op *u)
{
    enum { NAN_OR_SUBNORMAL = 0xa1 };
    assembler *a = x->e->a;
    const int from = register_of(x, u->operands[0]), to = take(x);
    X86_VECTOR(a, VCVTNEPS2BF16, to, 0, in_register(from));
    X86_VECTOR(a, VFPCLASSPS, BLEND_MASK, 0, in_register(from), NAN_OR_SUBNORMAL);
    X86_VECTOR(a, KORTESTW, BLEND_MASK, 0, in_register(BLEND_MASK), .is_short = true);
    const int done = x86_jump_ahead(a, IF_EQUAL);
    X86_VECTOR(a, VPSHIFTD, VPSRLD, to, in_register(from), 16);
    X86_VECTOR(a, VPAND, to, to, place_of(x, u->operands[1]));
    X86_VECTOR(a, VPADDD, to, to, place_of(x, u->operands[2]));
    X86_VECTOR(a, VPADDD, to, to, in_register(from));
    emit_choice(x->e, to, compare(x, from, UNORDERED, in_register(from)),
                place_of(x, u->operands[3]), to);
    X86_VECTOR(a, VPSHIFTD, VPSRLD, to, in_register(to), 16);
    X86_VECTOR(a, VPMOVDW, to, 0, in_register(to));
    x86_land(a, done);
    finish_reading(x, u);
    return to;
}

/* A maximum that is NaN stays so, since it is the second operand. */
static void combine(allocation *x, const micro_op *u, int total, int value, int factor)
{
    X86_VECTOR(x->e->a, u->op, total, value, in_register(u->op == VFMADD231PS ? factor : total));
    if (u->op == VMAXPS || u->op == VMINPS)
        emit_choice(x->e, total, compare(x, value, UNORDERED, in_register(value)),
                    in_register(value), total);
}

void emit_combine(emitter *e, const micro_op *reduction, int total, int x)
{
    const micro_op *u = reduction->op == VFMADD231PS ? &(micro_op){.op = VADDPS} : reduction;
    combine(&(allocation){e, .free = e->unreserved}, u, total, x, 0);
}

/* An operand of a reduction, with the identity in the lanes past the end of a row. */
static int register_of_term(allocation *x, const micro_op *u, uop n)
{
    const int value = register_of(x, n);
    if (!x->instance.is_tail || variation_of(x->e, u) & ALONG_COLUMNS)
        return value;
    const int neutral = register_of(x, u->operands[1]), to = borrow(x);
    if (has_masks(x->e))
        emit_choice(x->e, to, TAIL_MASK, in_register(value), neutral);
    else
        X86_VECTOR(x->e->a, VBLENDPS, to, neutral, in_register(value), (1 << x->e->tail) - 1);
    return to;
}

static void emit_reduce(allocation *x, const micro_op *u)
{
    const emitter *e = x->e;
    const int value = register_of_term(x, u, u->operands[0]);
    const bool has_factor = u->operands[2] && u->operands[2] != u->operands[0];
    const int factor = has_factor ? register_of_term(x, u, u->operands[2]) : value;
    if (x->instance.totals) {
        combine(x, u, x->instance.totals[u->immediate], value, factor);
    } else {
        const int total = borrow(x);
        const place at = memory_of(e, u, x->instance.vector);
        X86_VECTOR(e->a, VMOVUPS, total, 0, at);
        combine(x, u, total, value, factor);
        X86_VECTOR(e->a, VMOVUPS_TO_PLACE, total, 0, at);
    }
    finish_reading(x, u);
}

/* Masked stores are slow on AMD's processors with AVX2. */
static void store_first_bytes(allocation *x, int value, place to, int bytes)
{
    assembler *a = x->e->a;
    if (bytes >= 16) {
        X86_VECTOR(a, VMOVUPS_TO_PLACE, value, 0, to, .is_short = true);
        if (bytes == 16)
            return;
        const int high = borrow(x);
        X86_VECTOR(a, VEXTRACTF128, value, 0, in_register(high), 1);
        value = high;
        to.displacement += 16;
        bytes -= 16;
    }
    if (bytes >= 8)
        X86_VECTOR(a, VMOVQ_TO_PLACE, value, 0, to, .is_short = true);
    to.displacement += bytes & 8;
    move_pieces(a, (const vector_op[]){VPEXTRD, VPEXTRW, VPEXTRB}, value, 0, to, bytes & 8, bytes);
}

static void emit_store(allocation *x, const micro_op *u)
{
    const emitter *e = x->e;
    const int value = register_of(x, u->operands[0]);
    const place to = memory_of(e, u, x->instance.vector);
    const bool is_part = is_partial(x, u);
    if (!has_masks(e) && (is_part || u->size < 4))
        store_first_bytes(x, value, to, is_part ? e->tail * u->size : to.size);
    else if (e->streams && !is_part && u->size == 4 && !e->body->pointers[u->pointer].has_room)
        X86_VECTOR(e->a, VMOVNTPS, value, 0, to);
    else
        X86_VECTOR(e->a, u->op, value, 0, to, .mask = is_part ? TAIL_MASK : 0);
    finish_reading(x, u);
}

/* Whether a load can be an operand of its one user. A store would read it too late. */
static bool can_wait(const allocation *x, uop n)
{
    const loop_body *b = x->e->body;
    if (b->uops[n].op != VMOVUPS || x->e->facts[n].uses > 1 || is_partial(x, &b->uops[n]))
        return false;
    for (const micro_op *user = b->uops + n + 1; user <= b->uops + b->count; user++)
        if (user->kind == UOP_STORE && user->operands[0] == n)
            return false;
    return true;
}

/* Returns the register of its result, if it has one. */
static int emit_uop(allocation *x, uop n)
{
    const micro_op *u = &x->e->body->uops[n];
    const int vector = x->instance.vector;
    switch (u->kind) {
    case UOP_CONSTANT:
    case UOP_SPLAT:
    case UOP_STORE:
        return x->e->facts[n].hoisted;
    case UOP_LOAD: {
        const int to = can_wait(x, n) ? NO_REGISTER : take(x);
        if (to != NO_REGISTER)
            load_leaf(x->e, n, to, vector, is_partial(x, u));
        return to;
    }
    case UOP_ACCUMULATOR:
        return x->instance.accumulators[u->immediate];
    case UOP_FMA:
        return emit_fma(x, u);
    case UOP_BLEND:
        return emit_blend(x, u);
    case UOP_TO_BF16:
        return emit_to_bf16(x, u);
    case UOP_REDUCE:
        emit_reduce(x, u);
        return NO_REGISTER;
    case UOP_PREFETCH:
        if (vector * x->e->a->lanes * u->size % CACHE_LINE == 0)
            x86_prefetch(x->e->a, INTO_L2, memory_of(x->e, u, vector));
        return NO_REGISTER;
    default:
        return emit_arithmetic(x, u);
    }
}

/* The copies take turns, micro-op by micro-op. Returns the registers that they have used. */
static uint32_t emit_instances(emitter *e, const body_instance *instances, int count)
{
    const loop_body *b = e->body;
    allocation copies[MOST_INTERLEAVED];
    uint32_t free = e->unreserved, used = 0;
    for (int i = 0; i < count; i++)
        copies[i] = (allocation){e, instances[i]};
    for (int stores = 0; stores < 2; stores++)
        for (int n = 1; n <= b->count; n++)
            for (allocation *x = copies; x < copies + count && is_needed(e, n); x++) {
                x->free = free;
                if (!stores) {
                    x->uses_left[n] = e->facts[n].uses;
                    x->homes[n] = (int8_t)emit_uop(x, n);
                } else if (b->uops[n].kind == UOP_STORE) {
                    emit_store(x, &b->uops[n]);
                }
                free = x->free;
                used |= x->used;
            }
    return used;
}

void emit_body(emitter *e, const body_instance *instances, int count)
{
    emit_instances(e, instances, count);
}

/* Trials show which registers the body needs. */
void emitter_assign_vectors(emitter *e, int reserved, bool hoists_rows, const int *totals)
{
    const int size = e->a->size;
    body_instance trials[MOST_INTERLEAVED];
    for (int i = 0; i < MOST_INTERLEAVED; i++)
        trials[i] = (body_instance){.totals = totals};
    const body_instance tail = {0, e->tail > 0, .totals = totals};
    e->unreserved = (has_masks(e) ? UINT32_MAX : UINT16_MAX) >> reserved << reserved;
    uint32_t spare = e->unreserved & ~emit_instances(e, &tail, 1) & ~emit_instances(e, trials, 1);
    const int needed = __builtin_popcount(e->unreserved & ~spare);
    e->interleaved =
        (int)max64(min64(e->interleaved, __builtin_popcount(e->unreserved) / (needed + 1)), 1);
    spare &= ~emit_instances(e, trials, e->interleaved);
    e->a->size = size;
    for (int kind = UOP_SPLAT; kind >= UOP_CONSTANT; kind--)
        for (int n = 1; n <= e->body->count && spare; n++) {
            const micro_op *u = &e->body->uops[n];
            if (u->kind != kind || !is_needed(e, n) || (variation_of(e, u) && !hoists_rows))
                continue;
            e->facts[n].hoisted = (int8_t)__builtin_ctz(spare);
            e->unreserved &= ~(1U << e->facts[n].hoisted);
            spare &= spare - 1;
        }
}

status check_emitter(const emitter *e)
{
    if (e->body->is_too_long || e->lacks_registers)
        return decline("the loop does not fit the processor's registers");
    return dnnl_success;
}
