/* A weighted sum of tensors. */
#include "core/integers.h"
#include "ops/checks.h"
#include "ops/elementwise/sources.h"
#include "ops/lowering.h"

#include <math.h>

/* A longer sum is carried from one map to the next in a temporary. */
enum { SOURCES_PER_MAP = 12 };

static status resolve(operation *op)
{
    for (int i = 0; i < count_sources(op); i++)
        TRY(check_same_dims(op, source_key(i), source_key(0)));
    return resolve_destination(op, operation_tensor(op, source_key(0))->dims);
}

static ir_value load_term(expression *e, const operation *op, int i)
{
    const float weight = operation_argument(op, source_key(i))->weight;
    /* As in BLAS, the source is then not read, and may hold NaN. */
    if (weight == 0)
        return expression_constant(e, 0);
    return expression_times(e, expression_load(e, operand_of(op, source_key(i))), weight);
}

/* A sum of integers stays exact. */
static dtype carried_type(const operation *op)
{
    double bound = 0;
    for (int i = 0; i < count_sources(op); i++) {
        const argument *a = operation_argument(op, source_key(i));
        if (!dtype_is_integer(a->tensor.type) || a->weight != rintf(a->weight))
            return working_type(op);
        bound += largest_integer(a->tensor.type) * fabsf(a->weight);
    }
    return bound > EXACT_IN_F32 && bound < 0x1p63 ? dnnl_s64 : working_type(op);
}

static status lower(const operation *op, stage_list *l)
{
    const int count = count_sources(op);
    const operand dst = operand_of(op, DNNL_ARG_DST);
    const operand carried =
        count > SOURCES_PER_MAP ? operand_temporary_like(l, carried_type(op), &dst) : dst;
    for (int next = 0; next < count;) {
        const int end = next + SOURCES_PER_MAP;
        NEW(expression, e);
        expression_begin_over(e, op, DNNL_ARG_DST);
        ir_value total = next ? expression_load(e, carried) : load_term(e, op, next++);
        while (next < end && next < count)
            total = expression_apply(e, IR_add, total, load_term(e, op, next++));
        expression_store(e, next < count ? carried : dst, total);
        TRY(lower_map(l, e));
    }
    return dnnl_success;
}

const operation_type sum_operation = {
    .kind = dnnl_sum,
    .name = "sum",
    .resolve = resolve,
    .lower = lower,
};
