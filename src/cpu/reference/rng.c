#include "core/integers.h"
#include "cpu/reference/plain.h"

#include <string.h>

#define FUNCTION static inline
typedef uint64_t uint64;
#include "ir/rng.h"

enum { PIECE = 1024, COST_OF_A_NUMBER = 10 };

static uint64_t read_words(const view *v, int count, const bindings *buffers)
{
    uint64_t bits = 0;
    if (count > 0)
        memcpy(&bits, (const int32_t *)address_of(buffers, v->slot) + v->offset,
               count * sizeof(int32_t));
    return bits;
}

static void draw_piece(const step *s, const bindings *buffers, int64_t piece)
{
    const rng_step *n = &s->rng;
    const uint64_t seed = read_words(&n->seed, n->seed_words, buffers);
    const uint64_t first = read_words(&n->position, n->position_words, buffers);
    float *numbers = (float *)address_of(buffers, n->numbers.slot) + n->numbers.offset;
    const int64_t end = min64(n->count, (piece + 1) * PIECE);
    for (int64_t i = piece * PIECE; i < end; i++)
        numbers[i] = uniform_at(seed, n->sequence, first + i);
}

static status plan_rng(planner *p, const step *s)
{
    return plan_pieces(p, s, draw_piece, ceil_div(s->rng.count, PIECE),
                       (int64_t)PIECE * COST_OF_A_NUMBER);
}

const implementation plain_rng = {STEP_RNG, "plain_rng", plan_rng};
