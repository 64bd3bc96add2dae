/* Orders a tile program's instructions, and groups the cheap ones into loops.
 *
 * The schedule has levels. Each has some instructions that run alone, and then at most one loop.
 * Those that run alone come as early as they can. A cheap formula is computed in each loop that
 * needs it, and has a register only if that saves work or another instruction reads it. */
#include "core/integers.h"
#include "cpu/jit/loop_body.h"
#include "cpu/vector/tile/tile_program.h"

#include <string.h>

enum { MOST_REPEATED_COST = 4, UNUSED = INT16_MAX };

typedef struct {
    int16_t level;       /* the earliest that can compute it; in the end, the one that does */
    int16_t first, last; /* of the levels whose loops need its value */
    uint8_t cost;        /* of computing it in a loop */
    bool is_kept;        /* it has a place in the schedule */
} instruction_facts;

static bool can_fuse(const tile_program *r, const instruction *i, bool scatters)
{
    if (i->op == IR_CAST)
        return is_full(r, i) && i->type == IR_F32 && r->code[i->operands[0]].type == IR_F32 &&
               kernels_convert(i->index) && size_of(i->index) < 4;
    if (i->is_typed)
        return false;
    if (i->op == IR_LOAD)
        return i->view.strides[r->column_axis] == 1;
    if (i->op == IR_STORE) /* a scatter needs the program's order */
        return is_stream(r, i) && !scatters;
    return i->op == IR_SCALAR || i->op == IR_REDUCE ||
           (ir_is_formula(i->op) && is_full(r, i) && body_has_formula(i->op));
}

static bool is_computed_in_loops(const instruction *i)
{
    return i->fuses && i->op != IR_LOAD && i->op != IR_SCALAR;
}

/* Returns the level of the loop that stores. Whatever reads memory or may fail precedes that. */
static int find_levels(const tile_program *r, instruction_facts *facts)
{
    int storing = 0;
    for (int n = 0; n < r->length; n++) {
        const instruction *i = &r->code[n];
        int level = 0, cost = i->op == IR_div ? MOST_REPEATED_COST + 1 : ir_is_formula(i->op);
        for (const uint8_t *o = i->operands; o < i->operands + i->operand_count; o++) {
            const instruction *operand = &r->code[*o];
            const bool waits =
                is_computed_in_loops(operand) && (!i->fuses || operand->op == IR_REDUCE);
            level = (int)max64(level, facts[*o].level + waits);
            cost += operand->op == IR_REDUCE ? 0 : facts[*o].cost;
        }
        facts[n] = (instruction_facts){level, UNUSED, -1, i->fuses ? min64(cost, UINT8_MAX) : 0};
        if (i->fuses || i->op == IR_REDUCE || i->op == OP_CHECK || i->op == IR_GATHER)
            storing = (int)max64(storing, level);
    }
    return storing;
}

static void need_at(instruction_facts *f, int first, int last)
{
    f->first = (int16_t)min64(f->first, first);
    f->last = (int16_t)max64(f->last, last);
}

static void choose_kept(const tile_program *r, instruction_facts *facts, int storing)
{
    for (int n = r->length - 1; n >= 0; n--) {
        const instruction *i = &r->code[n];
        instruction_facts *f = &facts[n];
        if (ir_writes(i->op))
            f->level = i->fuses ? storing : UNUSED - 1;
        if (!i->fuses || i->op == IR_STORE || i->op == IR_REDUCE) {
            f->is_kept = true;
        } else if (is_computed_in_loops(i)) {
            f->is_kept |= f->first < f->last && f->cost > MOST_REPEATED_COST;
            f->level = f->first;
        }
        for (const uint8_t *o = i->operands; o < i->operands + i->operand_count; o++) {
            facts[*o].is_kept |= !i->fuses;
            if (i->fuses)
                need_at(&facts[*o], f->level, f->is_kept ? f->level : f->last);
            else
                need_at(&facts[*o], (int)min64(f->level - 1, storing), 0);
        }
    }
}

/* Within a level, so that the formulas of a chain are neighbours. */
static int place_in_level(const instruction *i)
{
    if (is_computed_in_loops(i))
        return 3;
    return !i->operand_count ? 0 : i->op == OP_CHECK ? 2 : 1;
}

static void append_level(tile_program *r, const instruction_facts *facts, int level)
{
    enum { IN_ITS_LOOP = 3 };
    const int loop = r->loop_count + 1;
    for (int place = 0; place <= IN_ITS_LOOP; place++)
        for (int n = 0; n < r->length; n++)
            if (facts[n].is_kept && facts[n].level == level &&
                place_in_level(&r->code[n]) == place) {
                if (place == IN_ITS_LOOP)
                    r->loop_count = r->code[n].loop = loop;
                r->schedule[r->scheduled++] = n;
            }
}

static bool can_chain(const instruction *i)
{
    return ir_is_formula(i->op) && !i->is_typed && !i->loop && !(i->varies & ALONG_COLUMNS) &&
           body_has_formula(i->op);
}

static void find_chains(tile_program *r)
{
    enum { SHORTEST = 2, LONGEST = 24 };
    for (int first = 0, end; first < r->scheduled; first = (int)max64(end, first + 1)) {
        for (end = first; end < min64(r->scheduled, first + LONGEST); end++)
            if (!can_chain(&r->code[r->schedule[end]]))
                break;
        r->chain_count += end - first >= SHORTEST;
        for (int at = first; at < end && end - first >= SHORTEST; at++)
            r->code[r->schedule[at]].chain = r->loop_count + r->chain_count;
    }
}

void schedule_instructions(tile_program *r, bool has_loops)
{
    bool scatters = false;
    for (int n = 0; n < r->length; n++)
        scatters |= r->code[n].op == IR_SCATTER;
    for (int n = 0; n < r->length; n++)
        r->code[n].fuses = has_loops && can_fuse(r, &r->code[n], scatters);
    instruction_facts facts[IR_MAX_NODES] = {0};
    choose_kept(r, facts, find_levels(r, facts));
    for (int level = 0, next; level < UNUSED; level = next) {
        append_level(r, facts, level);
        next = UNUSED;
        for (int n = 0; n < r->length; n++)
            if (facts[n].level > level && facts[n].level < next)
                next = facts[n].level;
    }
    if (has_loops)
        find_chains(r);
}

void find_roles(const tile_program *r, int loop, uint8_t roles[IR_MAX_NODES])
{
    memset(roles, OUTSIDE_LOOP, r->length);
    for (int n = r->length - 1; n >= 0; n--) {
        const instruction *i = &r->code[n];
        if (i->loop == loop || (roles[n] && i->fuses && !i->loop))
            roles[n] = IN_LOOP;
        for (int j = 0; j < i->operand_count && roles[n] == IN_LOOP; j++)
            roles[i->operands[j]] = READ_BY_LOOP;
    }
}
