#include "graph/fusion/projections.h"

#include "graph/fusion/rewriting.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"

enum {
    MOST_PARTS = 4,      /* all are alive until the last is used */
    ALIGNED_COLUMNS = 8, /* so that each part starts on 16 bytes */
    MOST_OPERANDS = 5,
    /* Joining saves a launch, and copies the weights. Larger ones fill a device by themselves. */
    MOST_RESIDENT_BYTES = 4 << 20,
};

/* root = product + bias */
typedef struct {
    term *root, *product;
    term *bias; /* [1, columns] */
} projection;

struct projection_set {
    projection parts[MOST_PARTS];
    int count;
    term *joined;
};

static bool is_better_read_in_place(const term *weights)
{
    const term *base = weights;
    while (base->kind == TERM_VIEW)
        base = base->operands[0];
    return base->kind == TERM_DATA && base->p.origin &&
           bytes_of(weights->type, term_count(weights)) > MOST_RESIDENT_BYTES;
}

static projection projection_of(term *root)
{
    const term_use *u = use_of(root);
    if (!u->group || u->group->root != root || u->result_slot || u->whole)
        return (projection){0};
    const bool has_bias = root->kind == TERM_FORMULA && root->p.formula.op == IR_add &&
                          root->operands[1]->is_constant;
    term *t = has_bias ? root->operands[0] : root;
    if (t != u->group->anchor || t->kind != TERM_PRODUCT || t->type != root->type ||
        !t->operands[1]->is_constant || t->operands[1]->shape.rank != 2 ||
        dim(t, -1) % ALIGNED_COLUMNS || is_better_read_in_place(t->operands[1]))
        return (projection){0};
    const int64_t columns = dim(t, -1);
    term *bias = has_bias ? column_constant(root->operands[1], columns)
                          : term_fill(t->graph, t->type, SHAPE(1, columns), -0.0);
    return bias && bias->type == t->type ? (projection){root, t, bias} : (projection){0};
}

/* That of the columns, in an operand of a product. */
static int column_axis(int operand)
{
    return operand > 2;
}

static bool are_alike(const term *a, const term *b)
{
    bool is_alike = a->operand_count == b->operand_count;
    for (int i = 1; i < a->operand_count && is_alike; i++)
        is_alike = a->operands[i]->type == b->operands[i]->type &&
                   dim(a->operands[i], !column_axis(i)) == dim(b->operands[i], !column_axis(i));
    return is_alike;
}

/* Returns whether it found another. */
static bool add_to_set(projection p)
{
    projection_set **set = &use_of(term_unshaped(p.product->operands[0]))->projections;
    if (!*set || (*set)->count == MOST_PARTS || !are_alike((*set)->parts[0].product, p.product))
        *set = ALLOCATE(p.root->graph, projection_set, 1);
    (*set)->parts[(*set)->count++] = p;
    use_of(p.root)->part_of = *set;
    return (*set)->count > 1;
}

static term *join(const projection_set *set)
{
    const term *first = set->parts[0].product;
    term *operands[MOST_OPERANDS] = {replacement_of(first->operands[0])}, *parts[MOST_PARTS];
    for (int i = 1; i < first->operand_count; i++) {
        for (int k = 0; k < set->count; k++)
            parts[k] = set->parts[k].product->operands[i];
        operands[i] = term_concat(parts, set->count, column_axis(i));
    }
    term product = {TERM_PRODUCT, first->type, first->shape, first->operand_count, operands};
    product.shape.dims[product.shape.rank - 1] = 0;
    for (int k = 0; k < set->count; k++)
        product.shape.dims[product.shape.rank - 1] += dim(set->parts[k].product, -1);
    term *joined = term_intern(first->graph, &product);
    bool has_bias = false;
    for (int k = 0; k < set->count; k++) {
        parts[k] = set->parts[k].bias;
        has_bias |= set->parts[k].root != set->parts[k].product;
    }
    return has_bias ? term_add(joined, term_concat(parts, set->count, 1)) : joined;
}

static term *part_of_joined(projection_set *set, const term *root)
{
    set->joined = set->joined ? set->joined : join(set);
    const projection *p = set->parts;
    int64_t start = 0;
    for (; p->root != root; p++)
        start += dim(p->product, -1);
    return term_reshape(
        term_part(set->joined, set->joined->shape.rank - 1, start, dim(p->product, -1)),
        root->shape);
}

bool join_projections(const schedule *s, term **results, int count)
{
    bool has_sets = false;
    for (int i = 0; i < s->count; i++) {
        const projection p = projection_of(s->terms[i]);
        has_sets |= p.root && add_to_set(p);
    }
    for (int i = 0; i < s->count && has_sets; i++) {
        term *t = s->terms[i];
        term_use *u = use_of(t);
        if (u->part_of && u->part_of->count > 1)
            u->replacement = part_of_joined(u->part_of, t);
        else if (s->is_computed(t))
            u->replacement = with_replaced_operands(t);
    }
    for (int i = 0; i < count; i++)
        results[i] = replacement_of(results[i]);
    return has_sets;
}
