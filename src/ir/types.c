#include "ir/types.h"

#include "core/integers.h"

#include <math.h>

static const double NOT_WHOLE = -1, PAST_I64 = 0x1p63;

static bool is_comparison(ir_op op)
{
    return op >= IR_ge && op <= IR_ne;
}

static bool is_offset(const ir_node *node, int operand)
{
    return node->op == IR_GATHER || (node->op == IR_SCATTER && operand > 0);
}

static bool is_condition(const ir_node *node, int operand)
{
    return node->op == IR_select && operand == 2;
}

static double bound_of_type(dtype type)
{
    return dtype_is_integer(type) ? largest_integer(type) : NOT_WHOLE;
}

static double bound_of_input(const step *s, int index)
{
    const window_step *w = &s->window;
    if (s->kind == STEP_WINDOW && index == 1)
        return (double)count_taps(w->spatial, w->spatial_rank);
    if (s->kind == STEP_WINDOW && w->op == WINDOW_MAX)
        return bound_of_type(w->source.type);
    return largest_integer_sum(s) > 0 ? largest_integer_sum(s) : NOT_WHOLE;
}

static double bound_of_reduction(const step *s, const ir_node *node, double term)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    const double terms = (double)product(e->dims + kept, e->rank - kept);
    const ir_op op = e->program.reductions[node->index].op;
    if (term < 0 || e->program.reduction_count > 1)
        return NOT_WHOLE;
    return op == IR_add ? term * terms : op == IR_mul ? pow(term, terms) : term;
}

/* A quotient is not whole, but may be rounded at once; see rounds_quotient(). */
static double bound_of_formula(ir_op op, double x, double y, double z)
{
    if (is_comparison(op))
        return 1;
    if (!ir_takes_reals(op))
        return op == IR_random_bits ? 0x1p32 : PAST_I64;
    if (!ir_takes_integers(op) || op == IR_div || x < 0 || y < 0 || (z < 0 && op != IR_select))
        return NOT_WHOLE;
    switch (op) {
    case IR_add:
    case IR_sub:
        return x + y;
    case IR_mul:
        return x * y;
    case IR_square:
        return x * x;
    case IR_leaky_relu:
        return x * fmax(y, 1);
    case IR_linear:
        return x * y + z;
    case IR_less_product:
        return x + y * z;
    default:
        return fmax(fmax(x, y), op == IR_select ? 0 : z);
    }
}

static double bound_of(const step *s, const ir_node *node, const double *bounds)
{
    const epilogue *e = &s->epilogue;
    double x[3] = {0};
    for (int j = 0; j < ir_operand_count(node->op); j++)
        x[j] = bounds[node->operands[j]];
    switch (node->op) {
    case IR_INPUT:
        return bound_of_input(s, node->index);
    case IR_SCALAR: {
        const double value = e->program.scalars[node->index];
        return value == rint(value) && fabs(value) <= 0x1p53 ? fabs(value) : NOT_WHOLE;
    }
    case IR_INDEX:
        return (double)view_reach(&e->views[node->index], e->dims, e->rank);
    case IR_REDUCE:
        return bound_of_reduction(s, node, x[0]);
    case IR_CAST:
        return bound_of_type(node->index);
    default:
        return ir_has_view(node->op) ? bound_of_type(e->views[node->index].type)
                                     : bound_of_formula(node->op, x[0], x[1], x[2]);
    }
}

void find_integer_bounds(const step *s, double bounds[IR_MAX_NODES])
{
    const ir_program *p = &s->epilogue.program;
    /* The limit keeps infinity, and with it NaN, out of products. */
    for (int i = 0; i < p->node_count; i++)
        bounds[i] = fmin(bound_of(s, &p->nodes[i], bounds), 2 * PAST_I64);
}

typedef struct {
    const step *step;
    ir_program *program;
    double exact_in_reals;
    double bounds[IR_MAX_NODES];
    double peaks[IR_MAX_NODES]; /* the largest bound on the way to each node */
    /* It only chooses among leaves, so that rounding them first changes no small result. */
    bool only_chooses[IR_MAX_NODES];
    bool is_integer[IR_MAX_NODES];
    int users[IR_MAX_NODES];
} inference;

static bool has_whole_operands(const inference *x, const ir_node *node)
{
    for (int j = 0; j < ir_operand_count(node->op); j++)
        if (x->bounds[node->operands[j]] < 0 && !is_condition(node, j))
            return false;
    return true;
}

static void trace(inference *x, int i)
{
    const ir_node *node = &x->program->nodes[i];
    x->peaks[i] = x->bounds[i];
    x->only_chooses[i] = !ir_is_formula(node->op) || node->op == IR_max || node->op == IR_min ||
                         node->op == IR_relu || node->op == IR_clip || node->op == IR_select;
    for (int j = 0; j < ir_operand_count(node->op); j++) {
        const int operand = node->operands[j];
        x->users[operand]++;
        if (is_condition(node, j) || is_offset(node, j) || x->bounds[operand] < 0)
            continue;
        x->peaks[i] = fmax(x->peaks[i], x->peaks[operand]);
        x->only_chooses[i] &= x->only_chooses[operand] && node->op != IR_REDUCE;
    }
}

/* An integer division rounds to nearest even, as a store would. */
static bool rounds_quotient(const inference *x, int value)
{
    const ir_node *node = &x->program->nodes[value];
    return node->op == IR_div && x->users[value] == 1 && has_whole_operands(x, node);
}

/* Whether a value must be an integer, to become an element of `type` rightly. */
static bool converts_from_integer(const inference *x, int value, dtype type)
{
    if (x->peaks[value] <= x->exact_in_reals)
        return false;
    if (!dtype_is_integer(type)) /* by way of f32, it would be rounded twice */
        return x->program->nodes[value].op == IR_LOAD && dtype_size(type) < 4;
    if (x->only_chooses[value] && dtype_size(type) == 1)
        return false;
    return x->bounds[value] >= 0 || rounds_quotient(x, value);
}

/* Whatever its users are. */
static bool computes_in_integers(const inference *x, int i)
{
    const ir_node *node = &x->program->nodes[i];
    const bool is_sum = node->op == IR_REDUCE && x->program->reductions[node->index].op == IR_add;
    if (node->op == IR_INDEX || (node->op > IR_CAST && !ir_takes_reals(node->op)))
        return true;
    if (x->bounds[i] < 0 || x->peaks[i] <= x->exact_in_reals || !has_whole_operands(x, node))
        return false;
    return is_comparison(node->op) ||
           ((is_sum || node->op == IR_less_product) && x->peaks[i] < PAST_I64);
}

static void mark_integer_operands(inference *x, int i)
{
    const ir_node *node = &x->program->nodes[i];
    for (int j = 0; j < ir_operand_count(node->op); j++) {
        const int operand = node->operands[j];
        const bool is_whole = x->bounds[operand] >= 0;
        if (j == 0 && ir_writes(node->op))
            x->is_integer[operand] |=
                converts_from_integer(x, operand, x->step->epilogue.views[node->index].type);
        else if (node->op == IR_CAST)
            x->is_integer[operand] |= converts_from_integer(x, operand, node->index);
        else if (is_offset(node, j) || (x->is_integer[i] && !is_condition(node, j)))
            x->is_integer[operand] |= is_whole;
    }
}

void infer_types(step *s)
{
    ir_program *p = &s->epilogue.program;
    const bool has_f64 = step_has_f64(s);
    inference x = {s, p, has_f64 ? 0x1p53 : EXACT_IN_F32};
    find_integer_bounds(s, x.bounds);
    for (int i = 0; i < p->node_count; i++)
        trace(&x, i);
    for (int i = p->node_count - 1; i >= 0; i--) {
        ir_node *node = &p->nodes[i];
        x.is_integer[i] |= computes_in_integers(&x, i);
        /* A comparison of real numbers is whole, and is still done on them. */
        x.is_integer[i] &= !is_comparison(node->op) || has_whole_operands(&x, node);
        mark_integer_operands(&x, i);
        const bool is_s32 = ir_has_view(node->op) &&
                            s->epilogue.views[node->index].type == dnnl_s32 && node->op != IR_INDEX;
        node->type = !x.is_integer[i]                    ? (has_f64 ? IR_F64 : IR_F32)
                     : is_s32 || x.peaks[i] <= INT32_MAX ? IR_I32
                                                         : IR_I64;
        node->saturates = x.is_integer[i] && x.bounds[i] >= PAST_I64;
    }
}

ir_type ir_result_type(const ir_node *node)
{
    return is_comparison(node->op) && ir_is_integer(node->type) ? IR_BOOL : node->type;
}

ir_type ir_operand_type(const ir_program *p, const ir_node *node, int operand)
{
    if (is_offset(node, operand))
        return IR_I64;
    if (ir_writes(node->op) || node->op == IR_CAST)
        return ir_result_type(&p->nodes[node->operands[operand]]);
    return is_condition(node, operand) && ir_is_integer(node->type) ? IR_BOOL : node->type;
}

const ir_node *find_integer_reduction(const ir_program *p)
{
    for (const ir_node *node = p->nodes; node < p->nodes + p->node_count; node++)
        if (node->op == IR_REDUCE && ir_is_integer(node->type))
            return node;
    return NULL;
}
