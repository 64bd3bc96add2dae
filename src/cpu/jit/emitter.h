/* Allocates registers for a loop's body, and assembles it. The generated function has its
 * loop_pointers at a fixed distance from RDI. RCX may count columns, and RAX is overwritten. */
#pragma once

#include "cpu/jit/assembler.h"
#include "cpu/jit/loop_body.h"

enum { NO_REGISTER = -1, MOST_INTERLEAVED = 4 };
enum { TAIL_MASK = 1, BLEND_MASK }; /* the mask registers of AVX-512 */

typedef struct {
    assembler *a;
    const loop_body *body;
    int pointers_at;
    int tail;        /* the lanes that count in a row's last vector, unless all do */
    bool is_indexed; /* RCX holds a column */
    bool streams;    /* floats are stored past the caches */
    int interleaved; /* copies of the body that are wanted, and then that have room */
    bool lacks_registers;

    gpr bases[MAX_POINTERS]; /* RAX for a pointer that stays in memory */
    uint32_t unreserved;     /* the vector registers that the body may use */
    int tail_mask;           /* its position in the code */
    struct {
        int position; /* of a constant, in the code */
        uint8_t uses;
        int8_t hoisted; /* the register that holds it from one vector to the next */
    } facts[MAX_UOPS + 1];
} emitter;

/* One copy of the body. */
typedef struct {
    int vector; /* it lies so many past the current column */
    bool is_tail;
    int accumulators[2];
    const int *totals; /* the register of each reduction, or null if they are all in memory */
} body_instance;

static inline bool has_masks(const emitter *e)
{
    return e->a->lanes == MAX_LANES;
}

/* Fills in what follows from the first four members, and assembles the body's constants. */
void emitter_begin(emitter *e);
/* Gives out `registers`: to the pointers that vary in a way that is `preferred`, then to others. */
void emitter_assign_bases(emitter *e, int preferred, const gpr *registers, int count);
/* Keeps the first `reserved` vector registers from the body. Constants and splats get those that
 * it does not need. Splats that vary by rows get them only if `hoists_rows`. */
void emitter_assign_vectors(emitter *e, int reserved, bool hoists_rows, const int *totals);

place pointer_place(const emitter *e, int pointer);
place pitch_place(const emitter *e, int pointer);
/* The memory of a load, a store or a reduction. It may first load RAX. */
place memory_of(const emitter *e, const micro_op *u, int vector);
place constant_place(const emitter *e, uop constant);

/* A function needs this once, before any tail. */
void emit_tail_mask(const emitter *e);
/* Loads what is hoisted, and varies so. */
void emit_hoisted(const emitter *e, int varies);
/* At most `interleaved` copies, of which only a lone one may be a tail. */
void emit_body(emitter *e, const body_instance *instances, int count);
/* Of a whole vector, or of the tail's `is_part` of one, with zeros in the other lanes. */
void emit_load(const emitter *e, const micro_op *u, int to, place from, bool is_part);
/* Returns the register of the outcome: a mask where there are those, and else `spare`. */
int emit_compare(const emitter *e, int spare, int left, vector_predicate predicate, place right);
void emit_choice(const emitter *e, int to, int outcome, place yes, int no);
/* Joins two totals of a reduction. */
void emit_combine(emitter *e, const micro_op *reduction, int total, int x);

status check_emitter(const emitter *e);
