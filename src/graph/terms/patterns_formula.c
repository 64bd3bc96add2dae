#include "graph/terms/formulas.h"
#include "graph/terms/patterns.h"
#include "graph/terms/views.h"

#include <math.h>

/* Exporters round constants to the model's type. */
static bool is_about(const term *t, double value)
{
    return t->kind == TERM_FILL &&
           fabs(t->p.fill / value - 1) < (facts_of(t->type)->bits > 16 ? 1e-6 : 4e-3);
}

/* The term with one value for each row of `t`, which only repeats it. */
static term *row_values_of(term *t, int64_t *length)
{
    if (t->kind != TERM_VIEW)
        return NULL;
    const int64_t rows = term_count(t->operands[0]);
    *length = term_count(t) / rows;
    const index_map repeating = map_to_rows(rows, *length);
    return map_equal(&t->map, &repeating) ? t->operands[0] : NULL;
}

static term *averaged_by(term *t, int64_t length)
{
    t = t ? term_unshaped(t) : NULL;
    return t && t->kind == TERM_REDUCE && t->p.rows.op == REDUCE_MEAN && t->p.rows.length == length
               ? t->operands[0]
               : NULL;
}

static term *without_widening(term *t)
{
    term *cast = term_as(t, IR_CAST);
    return cast && !cast->p.formula.rounds_to ? cast->operands[0] : t;
}

static bool is_square_of(term *t, term *x)
{
    const term *product = term_as(t, IR_mul), *square = term_as(t, IR_square);
    x = without_widening(x);
    return product ? product->operands[0] == product->operands[1] &&
                         without_widening(product->operands[0]) == x
                   : square && without_widening(square->operands[0]) == x;
}

/* x / sqrt(mean(x^2) + epsilon), where x may be y - mean(y). */
static term *recognize_norm(term *x, term *divisor, bool is_inverse)
{
    int64_t length = 0, mean_length = 0;
    term *root = row_values_of(divisor, &length);
    if (is_inverse) {
        const term *quotient = term_as(root, IR_div);
        root = quotient && term_is_number(quotient->operands[0], 1) ? quotient->operands[1] : NULL;
    }
    root = term_as(root, IR_sqrt);
    const term *sum = root ? term_as(root->operands[0], IR_add) : NULL;
    if (!sum || sum->operands[1]->kind != TERM_FILL || sum->operands[1]->p.fill < 0 ||
        !is_square_of(averaged_by(sum->operands[0], length), x))
        return NULL;
    const term *difference = term_as(x, IR_sub);
    const bool has_mean =
        difference && averaged_by(row_values_of(difference->operands[1], &mean_length), length) ==
                          difference->operands[0];
    term *rows = has_mean ? difference->operands[0] : x;
    return term_normalize(has_mean ? STANDARDIZE : DIVIDE_BY_RMS,
                          term_reshape(rows, SHAPE(term_count(x) / length, length)), 1 << 1,
                          (float)sum->operands[1]->p.fill);
}

/* The x of 1 + erf(x / sqrt(2)). */
static term *gated_by(term *gate)
{
    const term *sum = term_as(gate, IR_add);
    const term *error =
        sum && term_is_number(sum->operands[1], 1) ? term_as(sum->operands[0], IR_erf) : NULL;
    const term *quotient = error ? term_as(error->operands[0], IR_div) : NULL;
    const term *product = error ? term_as(error->operands[0], IR_mul) : NULL;
    if (quotient && is_about(quotient->operands[1], M_SQRT2))
        return quotient->operands[0];
    return product && is_about(product->operands[1], M_SQRT1_2) ? product->operands[0] : NULL;
}

/* x, a half and the gate, multiplied in any order. */
static term *recognize_gelu(term *inner, term *outer)
{
    const term *product = term_as(inner, IR_mul);
    if (!product)
        return NULL;
    term *const factors[] = {product->operands[0], product->operands[1], outer};
    for (int gate = 0; gate < 3; gate++)
        for (int turn = 1; turn < 3; turn++) {
            term *x = factors[(gate + turn) % 3];
            if (gated_by(factors[gate]) == x && term_is_number(factors[(gate + 3 - turn) % 3], 0.5))
                return term_unary(IR_gelu_erf, x);
        }
    return NULL;
}

term *recognize_formula(term *t)
{
    const ir_op op = t->p.formula.op;
    if (type_is_whole(t->type) || (op != IR_div && op != IR_mul))
        return NULL;
    term *x = t->operands[0], *y = t->operands[1];
    term *known = recognize_norm(x, y, op == IR_mul);
    if (!known && op == IR_mul)
        known = recognize_norm(y, x, true);
    if (!known && op == IR_mul)
        known = recognize_gelu(x, y);
    if (!known && op == IR_mul)
        known = recognize_gelu(y, x);
    return known ? term_retype(known, t->type) : NULL;
}
