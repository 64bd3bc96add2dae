#include "graph/fusion/recompute.h"

/* Shared operands are evaluated once for each path to them. */
enum { MOST_RECOMPUTED_NODES = 16 };

/* The group that computes `t`, or what it is a view of. */
static group *group_under(const schedule *s, const term *t)
{
    t = under_views(s, t);
    return s->is_computed(t) ? use_of(t)->group : NULL;
}

bool is_recomputed(const schedule *s, const term *t)
{
    const group *g = group_under(s, t);
    return g && g->is_recomputed;
}

/* Those that are read for an element of `t`. A broadcast term stays in the cache. */
static int bytes_to_read(const schedule *s, const term *t, const index_map *access)
{
    if (map_broadcasts(access) || t->kind == TERM_FILL || t->kind == TERM_POSITION)
        return 0;
    if (t->kind == TERM_VIEW && !(s->is_computed(t) && use_of(t)->group))
        return bytes_to_read(s, t->operands[0], &t->map);
    return is_recomputed(s, t) ? use_of(t)->group->bytes_read : dtype_size(stored_type(t->type));
}

static bool is_cheap(const term *t)
{
    return t->type != anydnn_f64 &&
           (t->kind == TERM_VIEW || (t->kind == TERM_FORMULA && ir_cost(t->p.formula.op) <= 1));
}

/* With r bytes read and w written, n readers move nr bytes in place of r + w + nw. */
static bool pays(const schedule *s, group *g)
{
    for (const term *t = g->first_member; t; t = use_of(t)->next_member) {
        if (!is_cheap(t))
            return false;
        for (int i = 0; i < t->operand_count; i++) {
            const term *x = t->operands[i];
            if (x->type == anydnn_f64)
                return false;
            if (group_under(s, x) != g && (i == 0 || x != t->operands[0]) &&
                !(t->kind == TERM_VIEW && map_broadcasts(&t->map)))
                g->bytes_read += bytes_to_read(s, x, &use_of(t)->access);
        }
    }
    const int written = dtype_size(stored_type(g->root->type));
    return g->nodes <= MOST_RECOMPUTED_NODES &&
           (g->readers - 1) * g->bytes_read <= (g->readers + 1) * written;
}

/* Two steps may round a formula differently, and an element must still equal its row's maximum. */
static bool needs_same_bits(const group *g)
{
    for (const term *t = g->first_member; t; t = use_of(t)->next_member)
        if (t->kind == TERM_REDUCE
                ? t->p.rows.op == REDUCE_MAX || t->p.rows.op == REDUCE_MIN
                : t->kind == TERM_FORMULA && (t->p.formula.op == IR_eq || t->p.formula.op == IR_ne))
            return true;
    return false;
}

static bool may_compute_operands(const term *t)
{
    return (t->kind == TERM_FORMULA || t->kind == TERM_VIEW || t->kind == TERM_REDUCE ||
            t->kind == TERM_NORMALIZE) &&
           !needs_same_bits(use_of(t)->group);
}

/* Calls `visit` for each operand of `t` that another group computes. */
static void visit_reads(const schedule *s, const term *t, void (*visit)(const term *t, group *read))
{
    if (!s->is_computed(t) || is_read_through(s, t))
        return;
    for (int i = 0; i < t->operand_count; i++) {
        group *read = t->operands[i] ? group_under(s, t->operands[i]) : NULL;
        if (read && read != use_of(t)->group)
            visit(t, read);
    }
}

static void count_reader(const term *t, group *read)
{
    read->readers++;
    read->must_store |= !may_compute_operands(t);
}

static void make_room(const term *t, group *read)
{
    group *own = use_of(t)->group;
    if (!read->is_recomputed)
        return;
    read->is_recomputed = has_room(own, read->nodes, read->loads - 1);
    own->nodes += read->is_recomputed ? read->nodes : 0;
    own->loads += read->is_recomputed ? read->loads - 1 : 0;
}

void choose_recomputed(const schedule *s, term *const *results, int count)
{
    for (int i = 0; i < count; i++)
        if (group_under(s, results[i]))
            group_under(s, results[i])->must_store = true;
    for (int i = 0; i < s->count; i++)
        visit_reads(s, s->terms[i], count_reader);
    for (int i = 0; i < s->count; i++) {
        const term *t = s->terms[i];
        visit_reads(s, t, make_room);
        group *g = s->is_computed(t) ? use_of(t)->group : NULL;
        if (g && g->root == t)
            g->is_recomputed = !g->must_store && g->readers > 1 && pays(s, g);
    }
}
