#include "graph/fusion/companions.h"

#include "graph/fusion/recompute.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"

enum {
    SEARCHED_TERMS = 128,
    MOST_NODES = 100, /* a norm's own come on top */
    MOST_LOADS = 20,
    MOST_SUMS = IR_MAX_REDUCTIONS / 2, /* each has a fallback */
    FEW_ELEMENTS = 4096,               /* which take less time than a launch */
    LONGEST_HELD_ROW = 8192,           /* which is still in a cache when it is read again */
    MOST_INPUTS = 2 * MOST_LOADS,
};

typedef struct {
    const schedule *schedule;
    company found;
    const term *anchor; /* of the first group */
    int nodes, loads, sums;
    int input_count;
    const term *inputs[MOST_INPUTS]; /* those that are not broadcast */

    /* Of the group that is looked at. */
    bool is_recording, is_ready, is_related;
} search;

index_map map_to_root(const group *g)
{
    index_map m = map_identity(term_count(g->root));
    if (g->anchor)
        map_invert(&use_of(g->anchor)->access, &m);
    return m;
}

static bool map_from_step(const search *s, const group *g, index_map *out)
{
    const int64_t count = term_count(g->root);
    const index_map to_rows = map_to_rows(count, s->found.count / count), to_root = map_to_root(g);
    return map_compose(&to_rows, &to_root, out);
}

/* `m` leads to `t` from the step's positions, unless it is null. */
static void visit_input(search *s, const term *t, const index_map *m, bool is_in_prologue)
{
    const bool is_computed = s->schedule->is_computed(t);
    const group *g = is_computed ? use_of(t)->group : NULL;
    index_map own;
    if (is_computed && ((t->kind == TERM_VIEW && !g) || is_recomputed(s->schedule, t))) {
        if (t->kind == TERM_VIEW)
            m = m && map_compose(m, &t->map, &own) ? &own : NULL;
        for (int i = 0; i < t->operand_count; i++)
            visit_input(s, t->operands[i], m, is_in_prologue);
        return;
    }
    for (int i = 0; i < s->found.size && !s->is_recording; i++)
        if (g == s->found.groups[i]) {
            s->is_ready &= m && !is_in_prologue && map_from_step(s, g, &own) && map_equal(m, &own);
            s->is_related = true;
            return;
        }
    s->is_ready &= !is_computed || use_of(t)->is_lowered;
    if (t->kind == TERM_FILL || !m || map_broadcasts(m))
        return;
    for (int i = 0; i < s->input_count; i++)
        s->is_related |= s->inputs[i] == t;
    if (s->is_recording && s->input_count < MOST_INPUTS)
        s->inputs[s->input_count++] = t;
}

static void visit_inputs(search *s, const group *g)
{
    const index_map each = map_identity(s->found.count);
    index_map to_root;
    const bool has_map = map_from_step(s, g, &to_root);
    for (const term *t = g->first_member; t; t = use_of(t)->next_member) {
        const term_use *u = use_of(t);
        index_map m = each;
        bool is_known =
            t == g->anchor || ((u->is_in_prologue || has_map) &&
                               map_compose(u->is_in_prologue ? &each : &to_root, &u->access, &m));
        if (t->kind == TERM_VIEW)
            is_known = is_known && map_compose(&m, &t->map, &m);
        for (int i = 0; i < t->operand_count; i++) {
            const term *x = t->operands[i];
            if (!s->schedule->is_computed(x) || use_of(x)->group != g)
                visit_input(s, x, is_known ? &m : NULL, u->is_in_prologue || t == g->anchor);
        }
    }
}

static bool is_sum(const term *anchor)
{
    return anchor && anchor->kind == TERM_REDUCE && anchor->p.rows.op == REDUCE_SUM &&
           !type_is_whole(anchor->type);
}

bool measures_moments(const term *anchor)
{
    const int op = anchor->p.rows.op;
    return anchor->kind == TERM_NORMALIZE ? op >= STANDARDIZE
                                          : op == REDUCE_MEAN || op >= REDUCE_VARIANCE;
}

bool subtracts_mean(const term *anchor)
{
    return anchor->p.rows.op !=
           (anchor->kind == TERM_NORMALIZE ? DIVIDE_BY_RMS : REDUCE_INVERSE_RMS);
}

bool takes_epsilon(const term *anchor)
{
    return anchor->kind == TERM_NORMALIZE || anchor->p.rows.op >= REDUCE_INVERSE_DEVIATION;
}

static term *unwidened_rows(const term *anchor)
{
    term *rows = anchor->operands[0];
    const term *cast = term_as(rows, IR_CAST);
    return cast && !cast->p.formula.rounds_to ? term_unshaped(cast->operands[0]) : rows;
}

static bool share_moments(const term *a, const term *b)
{
    return measures_moments(a) && measures_moments(b) && unwidened_rows(a) == unwidened_rows(b) &&
           !type_is_whole(a->type) && !type_is_whole(b->type) &&
           subtracts_mean(a) == subtracts_mean(b) &&
           (!takes_epsilon(a) || !takes_epsilon(b) || a->p.rows.parameter == b->p.rows.parameter);
}

static int64_t count_positions(const group *g)
{
    return term_count(g->anchor ? g->anchor->operands[0] : g->root);
}

/* A gather would slow down what goes beside it, and f64 would widen that. */
static bool may_have_company(const group *g)
{
    for (const term *t = g->first_member; t; t = use_of(t)->next_member)
        if (t->kind == TERM_GATHER || t->kind > TERM_NORMALIZE || t->type == anydnn_f64)
            return false;
    return true;
}

/* A program has one range check, which the anchors must be able to share. */
static bool suits_anchors(const search *s, const group *g)
{
    if (!s->anchor || count_positions(g) != s->found.count ||
        g->anchor->p.rows.length != s->anchor->p.rows.length)
        return false;
    if (is_sum(s->anchor))
        return is_sum(g->anchor) && s->sums < MOST_SUMS;
    for (int i = 0; i < s->found.size; i++)
        if (s->found.groups[i]->anchor && !share_moments(s->found.groups[i]->anchor, g->anchor))
            return false;
    return true;
}

static bool suits_box(const search *s, const group *g)
{
    if (g->anchor)
        return suits_anchors(s, g);
    const int64_t count = term_count(g->root), length = s->anchor ? s->anchor->p.rows.length : 1;
    if (count * length == s->found.count)
        return true;
    /* A reduction's operand is a view if its rows lie along another axis than the last. */
    return count == s->found.count && !type_is_whole(s->anchor->type) &&
           (s->anchor->kind == TERM_NORMALIZE ||
            (length <= LONGEST_HELD_ROW && s->anchor->operands[0]->kind != TERM_VIEW));
}

static void add_group(search *s, group *g)
{
    s->found.groups[s->found.size++] = g;
    s->nodes += g->nodes;
    s->loads += g->loads;
    s->sums += is_sum(g->anchor);
    s->is_recording = true;
    visit_inputs(s, g);
    s->is_recording = false;
}

static bool may_join(search *s, const group *g)
{
    if (g->is_recomputed || s->nodes + g->nodes > MOST_NODES || s->loads + g->loads > MOST_LOADS ||
        !may_have_company(g) || !suits_box(s, g))
        return false;
    s->is_ready = true;
    s->is_related = !s->anchor && s->found.count <= FEW_ELEMENTS;
    visit_inputs(s, g);
    return s->is_ready && s->is_related;
}

company find_company(const schedule *s, int position)
{
    group *first = use_of(s->terms[position])->group;
    if (!may_have_company(first))
        return (company){{first}, 1};
    search found = {s, {.count = count_positions(first)}, first->anchor};
    add_group(&found, first);
    const int end = position + SEARCHED_TERMS < s->count ? position + SEARCHED_TERMS : s->count;
    for (int i = position + 1; i < end && found.found.size < MOST_COMPANIONS; i++) {
        const term *t = s->terms[i];
        group *g = s->is_computed(t) && !use_of(t)->is_lowered ? use_of(t)->group : NULL;
        if (g && g->root == t && may_join(&found, g))
            add_group(&found, g);
    }
    return found.found;
}
