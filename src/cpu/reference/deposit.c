#include "cpu/reference/plain.h"

#include <string.h>

static void deposit_scalar(const step *s, const bindings *buffers, int64_t piece)
{
    const deposit_step *d = &s->deposit;
    int32_t *words = (int32_t *)address_of(buffers, d->words.slot) + d->words.offset;
    memcpy(words + 2 * piece, (const void *)&root_of(buffers, d->slots[piece])->handle,
           2 * sizeof *words);
}

static status plan_deposit(planner *p, const step *s)
{
    return plan_pieces(p, s, deposit_scalar, s->deposit.count, 1);
}

const implementation plain_deposit = {STEP_DEPOSIT, "plain_deposit", plan_deposit};
