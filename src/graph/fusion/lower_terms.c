#include "graph/fusion/lower_group.h"
#include "graph/fusion/norm_folding.h"
#include "graph/fusion/projections.h"
#include "graph/fusion/recompute.h"
#include "graph/terms/views.h"

#include <string.h>

static bool varies(const term *t)
{
    return !term_is_leaf(t) && !t->is_constant;
}

static bool is_no_leaf(const term *t)
{
    return !term_is_leaf(t);
}

static void lower_concatenation(term_lowering *l, term *t)
{
    const location whole = destination(l, t, usual_layout(t));
    int64_t start = 0;
    for (int i = 0; i < t->operand_count; i++) {
        term *part = t->operands[i];
        if (!l->schedule.is_computed(part) || use_of(part)->whole != t ||
            use_of(part)->start != start)
            copy_term(l, part_of(whole, t, part, start), part);
        start += dim(part, (int)t->p.concat_axis);
    }
}

static void lower_term(term_lowering *l, int position)
{
    term *t = l->schedule.terms[position];
    if (!l->schedule.is_computed(t) || use_of(t)->is_lowered)
        return;
    const group *g = use_of(t)->group;
    if (t->kind == TERM_CONCAT)
        lower_concatenation(l, t);
    else if (t->kind == TERM_ATTENTION)
        lower_attention_term(l, t);
    else if (t->kind == TERM_RNN)
        lower_rnn_term(l, t);
    else if (t->kind == TERM_PRIMITIVE)
        lower_primitive_term(l, t);
    else if (g && g->root == t && !g->is_recomputed) {
        const company c = find_company(&l->schedule, position);
        lower_groups(l, &c);
    }
    use_of(t)->is_lowered = true;
}

/* The argument of that number, if `t` has its elements in order and nothing else reads it. */
static term *only_reading(term *t, int argument)
{
    term *x = term_unshaped(t);
    const bool is_alone = x->kind == TERM_ARGUMENT && x->p.argument == argument &&
                          use_of(x)->users == 1 && use_of(t)->users == 1;
    return is_alone ? x : NULL;
}

/* The same if the group of `root` reads each element only to compute the one that replaces it. */
static term *only_updating(const term *root, int argument)
{
    const group *g = use_of(root)->group;
    if (!g || g->root != root || use_of(root)->users > 1 || root->kind > TERM_FORMULA)
        return NULL;
    for (const term *t = g->first_member; t; t = use_of(t)->next_member)
        for (int i = 0; i < t->operand_count && t->kind == TERM_FORMULA; i++) {
            term *x = only_reading(t->operands[i], argument);
            if (x && x == t->operands[i] && x->type == root->type &&
                term_count(x) == term_count(root) && !use_of(t)->is_in_prologue &&
                map_is_identity(&use_of(t)->access))
                return x;
        }
    return NULL;
}

/* A cache or a running sum that is given as an input and as the output of its update is not copied.
 */
static void update_in_place(term_lowering *l, term *t, int slot, int argument)
{
    term_use *u = use_of(t);
    if (!l->schedule.is_computed(t) || u->result_slot || u->whole)
        return;
    const bool scatters = t->kind == TERM_SCATTER;
    term *old = scatters ? only_reading(t->operands[0], argument) : only_updating(t, argument);
    if (!old)
        return;
    u->result_slot = slot;
    u->is_in_place = scatters;
    /* So the planner sees that the step reads what it writes. */
    use_of(old)->at = (location){slot, stored_type(t->type), map_identity(term_count(t))};
}

/* A result that only rearranges a stored term needs no copy: that term is written in its place. */
static void house_in_result(term_lowering *l, term *result, int slot)
{
    term_use *own = use_of(result);
    if (result->kind != TERM_VIEW || !own->group || own->result_slot != slot)
        return;
    term *base = result->operands[0];
    term_use *u = use_of(base);
    location at = result_location(l, slot, result);
    index_map inverse;
    const bool takes_any_place = (u->group && u->group->root == base &&
                                  base->kind != TERM_SCATTER && base->kind <= TERM_WINDOW) ||
                                 base->kind == TERM_PRIMITIVE;
    if (!takes_any_place || u->result_slot || u->whole || term_count(base) != term_count(result) ||
        !map_invert(&result->map, &inverse) || !map_compose(&inverse, &at.map, &at.map))
        return;
    u->result_slot = slot;
    u->at = at;
    own->group = NULL;
}

static void lower_all(void *self)
{
    term_lowering *l = self;
    const term_request *r = l->request;
    int *slots = ALLOCATE(l->graph, int, r->count);
    for (int i = 0; i < r->count; i++)
        slots[i] = !r->aliases || r->aliases[i] == APART ? i + 1 : NO_SLOT;
    term **results = ALLOCATE(l->graph, term *, r->count);
    memcpy((void *)results, r->results, r->count * sizeof(term *));
    l->schedule = schedule_terms(l->graph, results, slots, r->count,
                                 r->computes_constants ? is_no_leaf : varies);
    if (!r->computes_constants && join_projections(&l->schedule, results, r->count))
        l->schedule = schedule_terms(l->graph, results, slots, r->count, varies);
    if (r->folds_norms && fold_norms(&l->schedule, r->narrow_type, results, r->count))
        l->schedule = schedule_terms(l->graph, results, slots, r->count, varies);
    l->visit = l->graph->visits;
    for (int i = 0; i < r->count; i++) {
        if (r->aliases && r->aliases[i] >= 0)
            update_in_place(l, results[i], i + 1, r->aliases[i]);
        house_in_result(l, results[i], i + 1);
    }
    choose_recomputed(&l->schedule, results, r->count);
    for (int i = 0; i < l->schedule.count; i++)
        if (!use_of(l->schedule.terms[i])->is_lowered && should_go_first(&l->schedule, i))
            lower_term(l, i);
    for (int i = 0; i < l->schedule.count; i++) {
        if (use_of(l->schedule.terms[i])->is_lowered)
            continue;
        lower_term(l, i);
        const int sibling = find_sibling(&l->schedule, i);
        if (sibling)
            lower_term(l, sibling);
    }

    /* A result that shares an argument's memory is written after all reading is done. */
    location *from = ALLOCATE(l->graph, location, r->count);
    for (int is_last = 0; is_last < 2; is_last++)
        for (int i = 0; i < r->count; i++) {
            term *t = results[i];
            const location to = result_location(l, i + 1, t);
            if (l->schedule.is_computed(t) && use_of(t)->result_slot == to.slot)
                continue;
            if (from[i].type)
                copy_location(l, to, from[i]);
            else if (is_last == !slots[i])
                copy_term(l, to, t);
            else if (!is_last && !t->is_constant &&
                     l->stages->buffers[locate(l, t).slot].kind == BUFFER_ARGUMENT)
                from[i] = dense_copy(l, locate(l, t));
        }
}

status lower_terms(term_graph *g, const term_request *r, stage_list *l, term_source **sources)
{
    TRY(stages_init(l, r->count));
    NEW(term_lowering, lowering);
    lowering->graph = g;
    lowering->request = r;
    lowering->stages = l;
    TRY(terms_try(g, lower_all, lowering));
    *sources = lowering->sources;
    return l->is_out_of_memory ? out_of_memory() : dnnl_success;
}
