#include "graph/terms/formulas.h"

#include "graph/terms/evaluate.h"
#include "graph/terms/patterns.h"
#include "graph/terms/views.h"

/* A formula runs only over the axes along which an operand varies. */
static term *apply(term described, term *operands[3])
{
    term_graph *g = operands[0]->graph;
    shape full = {0};
    bool is_constant = true;
    for (; described.operand_count < 3 && operands[described.operand_count];
         described.operand_count++) {
        term **x = &operands[described.operand_count];
        full = broadcast_shapes(g, &full, &(*x)->shape);
        *x = term_unbroadcast(*x);
        described.shape = broadcast_shapes(g, &described.shape, &(*x)->shape);
        is_constant &= (*x)->is_constant;
    }
    for (int i = 0; i < 3 && operands[i]; i++) {
        /* One constant element becomes a fill, and so a scalar of the program. */
        if (!is_constant && operands[i]->is_constant && !term_is_leaf(operands[i]) &&
            term_count(operands[i]) == 1)
            term_elements(operands[i]);
        operands[i] = term_unshaped(term_broadcast(operands[i], described.shape));
    }
    const ir_op op = described.p.formula.op;
    if ((op == IR_add || op == IR_mul) && operands[0]->is_constant && !is_constant) {
        term *const constant = operands[0];
        operands[0] = operands[1];
        operands[1] = constant;
    }
    described.operands = operands;
    term *t = term_intern(g, &described);
    term *known = t->kind == TERM_FORMULA && !is_constant ? recognize_formula(t) : NULL;
    return term_broadcast(known ? term_reshape(known, t->shape) : t, full);
}

term *term_formula(ir_op op, element_type type, term *x, term *y, term *z)
{
    return apply((term){TERM_FORMULA, type, .p.formula = {op}}, (term *[]){x, y, z});
}

term *term_unary(ir_op op, term *x)
{
    return term_formula(op, x->type, x, NULL, NULL);
}

term *term_binary(ir_op op, term *x, term *y)
{
    return term_formula(op, x->type, x, y, NULL);
}

term *term_parametric(ir_op op, term *x, double alpha, double beta)
{
    const int count = ir_operand_count(op);
    return term_formula(op, x->type, x, count > 1 ? term_number(x, alpha) : NULL,
                        count > 2 ? term_number(x, beta) : NULL);
}

term *term_compare(ir_op op, term *x, term *y)
{
    return term_formula(op, anydnn_bool, x, y, NULL);
}

term *term_select(term *condition, term *x, term *y)
{
    return term_formula(IR_select, x->type, x, y, condition);
}

term *term_times(term *x, double factor)
{
    return factor == 1 ? x : term_mul(x, term_number(x, factor));
}

term *term_plus(term *x, double addend)
{
    return addend == 0 ? x : term_add(x, term_number(x, addend));
}

term *term_is(ir_op op, term *x, double value)
{
    return term_compare(op, x, term_number(x, value));
}

term *term_inverse_root(term *x)
{
    return term_div(term_number(x, 1), term_unary(IR_sqrt, x));
}

term *term_convert(term *x, element_type type, dtype rounds_to)
{
    return apply((term){TERM_FORMULA, type, .p.formula = {IR_CAST, rounds_to}}, (term *[3]){x});
}

term *term_as(term *t, ir_op op)
{
    t = t ? term_unshaped(t) : NULL;
    return t && t->kind == TERM_FORMULA && t->p.formula.op == op ? t : NULL;
}

bool term_is_number(const term *t, double value)
{
    return t->kind == TERM_FILL && t->p.fill == value;
}

term *term_factor_of(term *t, double factor)
{
    t = term_as(t, IR_mul);
    return t && term_is_number(t->operands[1], factor) ? t->operands[0] : NULL;
}
