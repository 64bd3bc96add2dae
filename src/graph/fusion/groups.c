#include "graph/fusion/groups.h"

#include "graph/terms/attention.h"

/* A norm's own nodes come on top of these. More loads would crowd a product's registers. */
enum { MOST_NODES = 120, MOST_LOADS = 14, MOST_LOADS_AFTER_PRODUCT = 8, DEEPEST_NESTING = 8 };

static bool has_epilogue(const term *t)
{
    return t->kind >= TERM_REDUCE && t->kind <= TERM_WINDOW && t->kind != TERM_SCATTER;
}

static bool is_window(const term *t)
{
    return t->kind == TERM_CONVOLUTION || t->kind == TERM_WINDOW;
}

static bool is_permutation(const index_map *m, const term *of)
{
    index_map inverse;
    return shape_count(&m->shape) == term_count(of) && map_invert(m, &inverse);
}

/* Its operand takes less memory, and each of its users can widen that. */
static bool is_shared_widening(const term *t)
{
    const term *x = t->operands[0];
    return t->kind == TERM_FORMULA && t->p.formula.op == IR_CAST && use_of(t)->is_shared &&
           x->kind == TERM_FORMULA && facts_of(x->type)->bits == 16 && t->type == anydnn_f32;
}

/* The shorter branch is then stored, and can run beside the longer one. */
static bool ends_later(const term *anchor, const term *other)
{
    const int deeper = use_of(anchor)->depth - use_of(other)->depth;
    return deeper ? deeper > 0 : anchor->id > other->id;
}

/* The latest anchor from which `t` follows element by element, through nothing that is stored. */
static term *find_anchor(term *t)
{
    if (t->kind != TERM_FORMULA &&
        !(t->kind == TERM_VIEW && is_permutation(&t->map, t->operands[0])))
        return has_epilogue(t) ? t : NULL;
    term *latest = NULL;
    for (int i = 0; i < t->operand_count && !is_shared_widening(t); i++) {
        const term_use *u = use_of(t->operands[i]);
        if (u->anchor && !u->is_shared && !u->must_store &&
            (!latest || ends_later(u->anchor, latest)))
            latest = u->anchor;
    }
    return latest;
}

static bool follows_window(const term *t)
{
    bool follows = is_window(t);
    for (int i = 0; i < t->operand_count && t->kind <= TERM_CONCAT; i++)
        follows |=
            use_of(t->operands[i])->is_channels_last && t->operands[i]->shape.rank == t->shape.rank;
    return follows;
}

static int count_loads(const term *t)
{
    int loads = t->kind == TERM_GATHER;
    for (int i = 0; i < t->operand_count && t->kind <= TERM_SCATTER; i++)
        loads += t->operands[i]->kind != TERM_FILL;
    return loads;
}

static int count_nodes(const term *t)
{
    return t->kind == TERM_GATHER ? 8 : t->kind == TERM_VIEW ? 0 : 1 + t->operand_count;
}

bool is_read_through(const schedule *s, const term *t)
{
    return s->is_computed(t) && t->kind == TERM_VIEW && !use_of(t)->group;
}

const term *under_views(const schedule *s, const term *t)
{
    while (is_read_through(s, t))
        t = t->operands[0];
    return t;
}

static const term *likely_anchor(const group *g)
{
    return g->anchor ? g->anchor : use_of(g->root)->anchor;
}

bool has_room(const group *g, int nodes, int loads)
{
    const term *anchor = likely_anchor(g);
    const bool follows_product = anchor && anchor->kind >= TERM_PRODUCT;
    return g->nodes + nodes <= MOST_NODES &&
           g->loads + loads <= (follows_product ? MOST_LOADS_AFTER_PRODUCT : MOST_LOADS);
}

static bool may_join(const term *t)
{
    const term_use *u = use_of(t);
    const group *g = u->group;
    if (!g || u->must_store || u->is_shared || (t->kind > TERM_GATHER && !has_epilogue(t)))
        return false;
    const term *anchor = likely_anchor(g);
    if (!has_epilogue(t) && !has_room(g, count_nodes(t), count_loads(t) - 1))
        return false;
    /* A step computes in f64 only if it has that type in memory. */
    if (t->type == anydnn_f64 && g->root->type != anydnn_f64)
        return false;
    if (u->anchor)
        return u->anchor == anchor && !u->is_in_prologue && is_permutation(&u->access, t);
    index_map composed;
    if (t->kind == TERM_VIEW)
        return map_compose(&u->access, &t->map, &composed);
    /* Under a broadcast it would be computed many times. */
    if (map_broadcasts(&u->access) && (t->kind == TERM_GATHER || ir_cost(t->p.formula.op) > 1))
        return false;
    return t->kind != TERM_GATHER || !anchor;
}

static void offer(term *t, group *g, const index_map *access, bool is_in_prologue)
{
    term_use *u = use_of(t);
    u->is_shared |= u->group && (u->group != g || u->is_in_prologue != is_in_prologue ||
                                 !map_equal(&u->access, access));
    u->group = g;
    u->access = *access;
    u->is_in_prologue = is_in_prologue;
}

static void store_operands(const term *t, int first, int end)
{
    for (int i = first; i < end; i++)
        if (t->operands[i])
            use_of(t->operands[i])->must_store = true;
}

static void offer_operands(const term *t)
{
    const term_use *u = use_of(t);
    index_map access = u->access;
    const bool is_anchor = t->kind >= TERM_REDUCE;
    const int first = t->kind > TERM_SCATTER                              ? t->operand_count
                      : t->kind == TERM_GATHER || t->kind == TERM_SCATTER ? 1
                                                                          : 0;
    store_operands(t, 0, first);
    if (t->kind == TERM_VIEW && !map_compose(&u->access, &t->map, &access))
        store_operands(t, 0, 1);
    for (int i = first; i < t->operand_count; i++) {
        if (is_anchor)
            access = map_identity(term_count(t->operands[i]));
        offer(t->operands[i], u->group, &access, u->is_in_prologue || is_anchor);
    }
}

static void house_parts(const schedule *s, term *whole)
{
    store_operands(whole, 0, whole->operand_count);
    int64_t start = 0;
    for (int i = 0; i < whole->operand_count; i++) {
        const term *part = whole->operands[i];
        term_use *u = use_of(part);
        if (s->is_computed(part) && !u->result_slot && !u->whole &&
            use_of(whole)->nesting < DEEPEST_NESTING) {
            u->whole = whole;
            u->start = start;
            u->nesting = use_of(whole)->nesting + 1;
        }
        start += dim(part, (int)whole->p.concat_axis);
    }
}

static void place_in_group(const schedule *s, term *t)
{
    term_use *u = use_of(t);
    if (!may_join(t)) {
        u->group = NULL;
        if (t->kind == TERM_CONCAT) {
            house_parts(s, t);
            return;
        }
        if (t->kind == TERM_VIEW && !u->result_slot && !u->whole) {
            store_operands(t, 0, 1);
            return;
        }
        u->group = ALLOCATE(t->graph, group, 1);
        *u->group = (group){t, .loads = 1};
        u->access = map_identity(term_count(t));
        u->is_in_prologue = false;
    }
    group *g = u->group;
    u->next_member = g->first_member;
    g->first_member = t;
    g->anchor = t->kind >= TERM_REDUCE ? t : g->anchor;
    g->nodes += count_nodes(t);
    g->loads += count_loads(t) - 1;
    offer_operands(t);
}

/* What is summed after one of these soon leaves the range of f16. */
static bool grows_fast(const term *t)
{
    const ir_op op = t->kind == TERM_FORMULA ? t->p.formula.op : IR_CAST;
    return op == IR_square || op == IR_pow || op == IR_exp ||
           (op == IR_mul && t->operands[0] == t->operands[1]);
}

static void tell_operands(const term *t)
{
    term_use *own = use_of(t);
    own->keeps_f32 |= grows_fast(t);
    const bool is_view = t->kind == TERM_VIEW;
    const bool takes_scores = t->kind == TERM_NORMALIZE && t->p.rows.op < STANDARDIZE;
    for (int i = 0; i < t->operand_count; i++) {
        if (!t->operands[i])
            continue;
        const bool is_mask = t->kind == TERM_ATTENTION && i > OF_VALUES && i != OF_RESULT_GRADIENT;
        term_use *u = use_of(t->operands[i]);
        u->users++;
        u->multiplying_users += is_view
                                    ? own->multiplying_users == own->users
                                    : t->kind >= TERM_PRODUCT && t->kind != TERM_WINDOW && !is_mask;
        u->keeps_f32 |= takes_scores || is_mask || (is_view && own->keeps_f32);
        u->feeds_window |= is_window(t) && i == 0;
    }
}

static void form_groups(const schedule *s)
{
    for (int i = 0; i < s->count; i++) {
        term *t = s->terms[i];
        use_of(t)->anchor = s->is_computed(t) ? find_anchor(t) : NULL;
    }
    for (int i = 0; i < s->count; i++) {
        term_use *u = use_of(s->terms[i]);
        u->group = NULL;
        u->whole = NULL;
        u->must_store = u->is_result || u->is_narrow;
        u->is_shared = false;
    }
    for (int i = s->count - 1; i >= 0; i--)
        if (s->is_computed(s->terms[i]))
            place_in_group(s, s->terms[i]);
        else
            use_of(s->terms[i])->group = NULL;
}

static int depth_of(const term *t)
{
    int depth = 0;
    for (int i = 0; i < t->operand_count; i++)
        if (t->operands[i] && use_of(t->operands[i])->depth > depth)
            depth = use_of(t->operands[i])->depth;
    return depth + (t->kind >= TERM_REDUCE);
}

/* Where a group only dequantises bytes at its end, its readers can do that. Says if any does. */
static bool store_bytes(const schedule *s)
{
    bool has_found = false;
    for (int i = 0; i < s->count; i++) {
        term *t = s->terms[i];
        const group *g = use_of(t)->group;
        if (!g || g->root != t || !g->anchor || use_of(t)->must_store)
            continue;
        while (t->kind == TERM_FORMULA && facts_of(t->type)->bits > 8 &&
               use_of(t->operands[0])->group == g && ir_cost(t->p.formula.op) <= 1 &&
               t->operand_count == 2 && t->operands[1]->kind == TERM_FILL)
            t = t->operands[0];
        if (t != g->root && facts_of(t->type)->bits == 8)
            has_found = use_of(t)->is_narrow = use_of(t)->must_store = true;
    }
    return has_found;
}

schedule schedule_terms(term_graph *g, term *const *results, const int *slots, int count,
                        bool (*is_computed)(const term *t))
{
    schedule s = {is_computed};
    s.terms = terms_needed(g, results, count, is_computed, sizeof(term_use), &s.count);
    for (int i = count - 1; i >= 0; i--) {
        term_use *u = use_of(results[i]);
        u->users++;
        u->is_result = u->must_store = u->keeps_f32 = true;
        u->result_slot = is_computed(results[i]) && slots[i] ? slots[i] : u->result_slot;
    }
    for (int i = 0; i < s.count; i++) {
        if (is_computed(s.terms[i])) {
            use_of(s.terms[i])->is_channels_last = follows_window(s.terms[i]);
            use_of(s.terms[i])->depth = depth_of(s.terms[i]);
        }
        if (is_computed(s.terms[s.count - 1 - i]))
            tell_operands(s.terms[s.count - 1 - i]);
    }
    /* The first pass finds what must be stored anyway, which no epilogue reaches past. */
    form_groups(&s);
    form_groups(&s);
    if (store_bytes(&s))
        form_groups(&s);
    return s;
}
