/* A product, and the statistics of its rows that a folded norm has left
 * (graph/fusion/norm_folding.h). The product's kernel notes the moments of each tile, and the
 * statistics then read only those. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/hopper/hopper.h"

enum { MOST_TILES = 24 }; /* of a row, since each adds to the program */

void hopper_pass_moments(builder *b, const step *s, tile_moments *m, int tile_n)
{
    define(b, "MEASURES_ROWS", m != NULL);
    if (!m)
        return;
    const int64_t *dims = s->epilogue.dims;
    *m = (tile_moments){.width = tile_n};
    m->values = plan_scratch(b->planner, dnnl_f32, 2 * ceil_div(dims[1], tile_n) * dims[0]);
    m->values.strides[0] = 1;
    pass_pointer(b, "moments", &m->values, 1);
}

/* How a node depends on the element of its row. */
typedef enum { NOT_AT_ALL, AS_SHIFTED, AS_SQUARED, OTHERWISE } dependence;

static dependence dependence_of(const ir_node *node, const dependence *known)
{
    if (node->op == IR_LOAD)
        return AS_SHIFTED;
    if (node->op == IR_square && known[node->operands[0]] == AS_SHIFTED)
        return AS_SQUARED;
    if (node->op == IR_sub && known[node->operands[0]] == AS_SHIFTED && !known[node->operands[1]])
        return AS_SHIFTED;
    for (int i = 0; node->op != IR_REDUCE && i < ir_operand_count(node->op); i++)
        if (known[node->operands[i]])
            return OTHERWISE;
    return NOT_AT_ALL;
}

/* Whether the step only stores what follows from sums of those two kinds. */
static bool needs_only_moments(const epilogue *e, const view *rows, dependence *known)
{
    const ir_program *p = &e->program;
    for (int n = 0; n < p->node_count; n++) {
        const ir_node *node = &p->nodes[n];
        known[n] = dependence_of(node, known);
        const dependence of_term = known[node->operands[0]];
        if (node->op == IR_LOAD     ? !views_are_equal(&e->views[node->index], rows, 2)
            : node->op == IR_STORE  ? known[n] || e->views[node->index].strides[1]
            : node->op == IR_REDUCE ? p->reductions[node->index].op != IR_add ||
                                          (of_term != AS_SHIFTED && of_term != AS_SQUARED)
                                    : ir_has_view(node->op))
            return false;
    }
    return !p->range_check && e->view_count + 2 * MOST_TILES <= MAX_VIEWS;
}

static ir_value load_moment(epilogue *e, const tile_moments *m, int64_t line)
{
    view v = m->values;
    v.offset += line * e->dims[0];
    return ir_load(&e->program, epilogue_add_view(e, &v));
}

/* Gives a whole row's mean, and its squared deviations. The sums are about the first tile's mean.
 */
static ir_value combine_tiles(epilogue *e, const tile_moments *m, int64_t length, ir_value *squares)
{
    ir_program *p = &e->program;
    const ir_value pivot = load_moment(e, m, 0), width = ir_scalar(p, m->width);
    ir_value sum = ir_scalar(p, 0);
    *squares = load_moment(e, m, 1);
    for (int64_t tile = 1; tile * m->width < length; tile++) {
        const int64_t left = length - tile * m->width;
        const ir_value apart = ir_apply(p, IR_sub, load_moment(e, m, 2 * tile), pivot);
        const ir_value weighted =
            ir_apply(p, IR_mul, apart, left < m->width ? ir_scalar(p, (double)left) : width);
        sum = ir_apply(p, IR_add, sum, weighted);
        const ir_value own =
            ir_apply(p, IR_linear, weighted, apart, load_moment(e, m, 2 * tile + 1));
        *squares = ir_apply(p, IR_add, *squares, own);
    }
    const ir_value excess = ir_apply(p, IR_mul, sum, ir_scalar(p, 1 / (double)length));
    *squares = ir_apply(p, IR_less_product, *squares, sum, excess);
    return ir_apply(p, IR_add, pivot, excess);
}

/* A map over the rows. x - c sums to length * (mean - c), and its square to length * (mean - c)^2
 * plus the squared deviations. */
static status plan_statistics(planner *p, const step *statistics, const dependence *known,
                              const tile_moments *m)
{
    const ir_program *from = &statistics->epilogue.program;
    const int64_t length = statistics->epilogue.dims[1];
    if (ceil_div(length, m->width) > MOST_TILES)
        return decline("a row has over %d tiles", MOST_TILES);
    COPY_STEP(s, statistics);
    ir_program *to = &s->epilogue.program;
    s->kind = STEP_MAP;
    s->epilogue.rank = 1;
    *to = (ir_program){0};
    ir_value squares, values[IR_MAX_NODES] = {0};
    const ir_value mean = combine_tiles(&s->epilogue, m, length, &squares);
    for (int n = 0; n < from->node_count; n++) {
        ir_node node = from->nodes[n];
        const ir_node *divisor = &from->nodes[node.operands[1]];
        const bool is_squared = known[node.operands[0]] == AS_SQUARED;
        for (int i = 0; i < ir_operand_count(node.op); i++)
            node.operands[i] = values[node.operands[i]];
        if (node.op == IR_REDUCE) {
            const ir_value sum =
                ir_apply(to, IR_mul, node.operands[0], ir_scalar(to, (double)length));
            values[n] = is_squared ? ir_apply(to, IR_add, sum, squares) : sum;
        } else if (node.op == IR_div && divisor->op == IR_SCALAR) {
            values[n] = ir_apply(to, IR_mul, node.operands[0],
                                 ir_scalar(to, 1 / from->scalars[divisor->index]));
        } else {
            values[n] = node.op == IR_LOAD     ? mean
                        : node.op == IR_SCALAR ? ir_scalar(to, from->scalars[node.index])
                                               : ir_append(to, node);
        }
    }
    return plan_step(p, s);
}

static status plan_both(planner *p, const step *const *steps, int count, int *taken)
{
    (void)count;
    const epilogue *own = &steps[0]->epilogue, *next = &steps[1]->epilogue;
    const view *rows = epilogue_output(own);
    if (own->rank != 2 || !epilogue_has_one_store(own) || rows->type != dnnl_f16 ||
        rows->strides[1] != 1 || own->dims[1] % 8)
        return decline("the product does not give rows of f16");
    dependence known[IR_MAX_NODES] = {0};
    if (next->rank != 2 || steps[1]->reduce.kept_rank != 1 || next->dims[0] != own->dims[0] ||
        next->dims[1] != own->dims[1] || !steps[1]->reduce.is_rough ||
        !needs_only_moments(next, rows, known))
        return decline("the next step needs more than the moments of its rows");
    tile_moments moments;
    TRY(hopper_plan(p, steps[0], &moments));
    *taken = 2;
    return plan_statistics(p, steps[1], known, &moments);
}

const fuser gpu_hopper_moments = {
    {1 << STEP_CONTRACT, 1 << STEP_REDUCE}, "hopper_moments", plan_both};
