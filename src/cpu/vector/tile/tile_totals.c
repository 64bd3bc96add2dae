/* Reductions of integers that f32 would round. */
#include "cpu/vector/tile/tile_program.h"
#include "ir/host_scalars.h"

typedef float real;
#include "ir/rng.h"

#include "ir/integer_formulas.h"

static inline int64 combine(ir_op op, bool saturates, int64 x, int64 y)
{
    return op == IR_add   ? integer_add(x, y, 0, saturates)
           : op == IR_mul ? integer_mul(x, y, 0, true)
           : op == IR_max ? integer_max(x, y, 0, false)
                          : integer_min(x, y, 0, false);
}

static inline __attribute__((always_inline)) void
reduce_as(ir_op op, bool saturates, const tile_ref *values, extent size, int varies, int64 *totals)
{
    const int across = !values->is_splat;
    for (int row = 0; row < size.rows; row++) {
        const int64 *x = (const int64 *)(values->at + row * values->pitch);
        if (varies == ALONG_COLUMNS) {
            for (int i = 0; i < size.columns; i++)
                totals[i] = combine(op, saturates, totals[i], x[i * across]);
            continue;
        }
        int64 total = totals[varies ? row : 0];
        for (int i = 0; i < size.columns; i++)
            total = combine(op, saturates, total, x[i * across]);
        totals[varies ? row : 0] = total;
    }
}

int64_t integer_identity(ir_op op)
{
    return op == IR_max ? INT64_MIN : op == IR_min ? INT64_MAX : op == IR_mul;
}

void reduce_integers(ir_op op, bool saturates, const tile_ref *values, extent size, int varies,
                     int64_t *totals)
{
    if (op == IR_add && !saturates)
        reduce_as(IR_add, false, values, size, varies, totals);
    else
        reduce_as(op, saturates, values, size, varies, totals);
}
