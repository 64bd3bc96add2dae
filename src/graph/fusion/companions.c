#include "graph/fusion/companions.h"

#include "graph/fusion/recompute.h"

enum {
    SEARCHED_TERMS = 128,
    MOST_NODES = 100, /* a norm's own come on top */
    MOST_LOADS = 20,
    FEW_ELEMENTS = 4096,     /* which take less time than a launch */
    LONGEST_HELD_ROW = 8192, /* which is still in a cache when it is read again */
    MOST_INPUTS = 2 * MOST_LOADS,
};

typedef struct {
    const schedule *schedule;
    company found;
    row_anchors anchors;
    int nodes, loads;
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

static bool scatters(const group *g)
{
    return g->root->kind == TERM_SCATTER;
}

static bool map_from_step(const search *s, const group *g, index_map *out)
{
    const int64_t count = term_count(g->root);
    if (scatters(g))
        return false;
    const index_map to_rows = map_to_rows(count, s->found.count / count), to_root = map_to_root(g);
    return map_compose(&to_rows, &to_root, out);
}

/* `m` leads to `t` from the step's positions, unless it is null. */
static void visit_input(search *s, const term *t, const index_map *m, bool is_in_prologue)
{
    const bool is_computed = s->schedule->is_computed(t);
    const group *g = is_computed ? use_of(t)->group : NULL;
    index_map own;
    if (is_read_through(s->schedule, t) || is_recomputed(s->schedule, t)) {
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
            const bool is_gathered = t->kind == TERM_GATHER && i == 0;
            if (!s->schedule->is_computed(x) || use_of(x)->group != g)
                visit_input(s, x, is_known && !is_gathered ? &m : NULL,
                            u->is_in_prologue || t == g->anchor);
        }
    }
}

static int64_t count_positions(const group *g)
{
    return term_count(g->anchor ? g->anchor->operands[scatters(g)] : g->root);
}

/* A large gather would slow down what goes beside it, and f64 would widen that. */
static bool may_have_company(const group *g)
{
    const bool is_small = !g->anchor && term_count(g->root) <= FEW_ELEMENTS;
    for (const term *t = g->first_member; t; t = use_of(t)->next_member)
        if ((t->kind == TERM_GATHER && !is_small) || t->kind > TERM_SCATTER ||
            t->type == anydnn_f64)
            return false;
    return true;
}

static bool suits_box(const search *s, const group *g)
{
    const term *anchor = s->found.groups[0]->anchor;
    const int64_t count = term_count(g->root);
    if (scatters(g) || scatters(s->found.groups[0]))
        return scatters(g) && scatters(s->found.groups[0]) && count_positions(g) == s->found.count;
    if (!anchor)
        return !g->anchor && count == s->found.count;
    if (g->anchor)
        return may_share_step(&s->anchors, g->anchor);
    if (count == s->found.count / anchor->p.rows.length)
        return true;
    /* A reduction's operand is a view if its rows lie along another axis than the last. */
    const bool holds_rows =
        anchor->p.rows.length <= LONGEST_HELD_ROW && anchor->operands[0]->kind != TERM_VIEW;
    return count == s->found.count && !type_is_whole(anchor->type) &&
           (anchor->kind == TERM_NORMALIZE || holds_rows);
}

static void add_group(search *s, group *g)
{
    s->found.groups[s->found.size++] = g;
    s->nodes += g->nodes;
    s->loads += g->loads;
    if (g->anchor && !scatters(g))
        s->anchors.terms[s->anchors.count++] = g->anchor;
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
    /* A stranger from another depth would keep the step from joining the product before it. */
    const bool is_level = use_of(g->root)->depth == use_of(s->found.groups[0]->root)->depth;
    s->is_related =
        scatters(g) || (!s->anchors.count && s->found.count <= FEW_ELEMENTS && is_level);
    visit_inputs(s, g);
    return s->is_ready && s->is_related;
}

company find_company(const schedule *s, int position)
{
    group *first = use_of(s->terms[position])->group;
    if (!may_have_company(first))
        return (company){{first}, 1};
    search found = {s, {.count = count_positions(first)}};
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

/* Null unless `t` is the root of a product or a convolution. */
static const term *multiplied_source(const schedule *s, const term *t)
{
    const group *g = s->is_computed(t) ? use_of(t)->group : NULL;
    const term *anchor = g && g->root == t ? g->anchor : NULL;
    return anchor && (anchor->kind == TERM_PRODUCT || anchor->kind == TERM_CONVOLUTION)
               ? under_views(s, anchor->operands[0])
               : NULL;
}

static bool has_its_inputs(const schedule *s, const group *g)
{
    for (const term *t = g->first_member; t; t = use_of(t)->next_member)
        for (int i = 0; i < t->operand_count; i++) {
            const term *x = under_views(s, t->operands[i]);
            if (s->is_computed(x) && use_of(x)->group != g && !use_of(x)->is_lowered)
                return false;
        }
    return true;
}

int find_sibling(const schedule *s, int position)
{
    const term *source = multiplied_source(s, s->terms[position]);
    for (int i = position + 1; source && i < s->count && i < position + SEARCHED_TERMS; i++) {
        const term *t = s->terms[i];
        if (multiplied_source(s, t) == source && !use_of(t)->is_lowered &&
            has_its_inputs(s, use_of(t)->group))
            return i;
    }
    return 0;
}

bool should_go_first(const schedule *s, int position)
{
    const term *t = s->terms[position];
    const group *g = s->is_computed(t) ? use_of(t)->group : NULL;
    return g && g->root == t && !g->anchor && use_of(t)->depth == 0 && !use_of(t)->result_slot &&
           !use_of(t)->whole && term_count(t) <= FEW_ELEMENTS && has_its_inputs(s, g);
}
