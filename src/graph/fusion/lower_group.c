/* A group's program runs over a box: the anchor's axes, or the root's positions. Each tensor that
 * it touches may split the box's axes further. One that cannot be made to fit is copied. */
#include "graph/fusion/lower_group.h"

#include "graph/fusion/recompute.h"
#include "graph/terms/formulas.h"
#include "ops/norm/rescaling.h"

#include <string.h>

typedef struct {
    term_lowering *lowering;
    const company *company;
    const group *group; /* the one that is being evaluated */
    expression *e;
    shape box;
    int whole_axes;     /* how many of the last may not be split */
    int64_t row_length; /* of a reduction, whose epilogue has one position for each row; else 1 */
    index_map to_root;  /* from the anchor's positions */
    location *views;
    int stored; /* how many of the groups */
} group_builder;

static int add_view(group_builder *b, const location *at)
{
    int index = 0;
    for (const location *v = b->views; index < b->e->operand_count; v++, index++)
        if (v->slot == at->slot && v->type == at->type && map_equal(&v->map, &at->map))
            return index;
    if (index == MAX_VIEWS)
        terms_fail(b->lowering->graph, decline("a step touches more than %d tensors", MAX_VIEWS));
    b->views[b->e->operand_count++] = *at;
    return index;
}

/* Refines the box for a map from the positions of a prologue or of the anchor. */
static bool fit(group_builder *b, location *at, bool is_in_prologue)
{
    index_map m = at->map;
    const index_map to_rows = map_to_rows(shape_count(&m.shape), b->row_length);
    if ((!is_in_prologue && !map_compose(&to_rows, &m, &m)) ||
        !map_refine(&m, &b->box, b->whole_axes))
        return false;
    at->map = m;
    return true;
}

static ir_value load(group_builder *b, location at, const index_map *access, bool is_in_prologue)
{
    at = read_through(b->lowering, at, access);
    if (!is_in_prologue)
        at = read_through(b->lowering, at, &b->to_root);
    if (!fit(b, &at, is_in_prologue)) {
        at = dense_copy(b->lowering, at);
        fit(b, &at, is_in_prologue);
    }
    return ir_append(&b->e->program, (ir_node){at.slot ? IR_LOAD : IR_INDEX, add_view(b, &at)});
}

static bool is_member(const group_builder *b, const term *t)
{
    return b->lowering->schedule.is_computed(t) && use_of(t)->group == b->group;
}

static ir_value apply_formula(group_builder *b, const term *t, const ir_value *operands)
{
    const dtype type = t->p.formula.rounds_to;
    if (t->p.formula.op != IR_CAST)
        return ir_formula(&b->e->program, t->p.formula.op, operands);
    const bool store_rounds = t == b->group->root && type == stored_type(t->type);
    return !type || store_rounds ? operands[0] : expression_cast(b->e, operands[0], type);
}

/* The maps from a term's positions out to those of the root or of a prologue. */
typedef struct access_path {
    const index_map *map;
    const struct access_path *outer;
    bool is_in_prologue;
} access_path;

static bool is_stored_in_step(const group_builder *b, const term *t)
{
    for (int i = 0; i < b->stored; i++)
        if (b->company->groups[i]->root == t)
            return true;
    return false;
}

/* Of a term outside the group. */
static ir_value read_value(group_builder *b, term *t, const access_path *path)
{
    if (t->kind == TERM_FILL)
        return expression_constant(b->e, t->p.fill);
    const term *base = under_views(&b->lowering->schedule, t);
    if (is_stored_in_step(b, base)) /* rounded, as a later step would load it */
        return expression_cast(b->e, use_of(base)->value, use_of(base)->at.type);
    if (!is_recomputed(&b->lowering->schedule, t)) {
        location at = locate(b->lowering, t);
        for (; path->outer; path = path->outer)
            at = read_through(b->lowering, at, path->map);
        return load(b, at, path->map, path->is_in_prologue);
    }
    if (t->kind == TERM_VIEW)
        return read_value(b, t->operands[0], &(access_path){&t->map, path});
    ir_value operands[3] = {0};
    for (int i = 0; i < t->operand_count; i++)
        operands[i] = i && t->operands[i] == t->operands[0] ? operands[0]
                                                            : read_value(b, t->operands[i], path);
    return apply_formula(b, t, operands);
}

static ir_value operand_value(group_builder *b, const term *user, int index)
{
    term *t = user->operands[index];
    if (is_member(b, t))
        return use_of(t)->value;
    const index_map each = map_identity(term_count(t));
    const access_path path =
        user->kind >= TERM_REDUCE
            ? (access_path){&each, .is_in_prologue = true}
            : (access_path){&use_of(user)->access, .is_in_prologue = use_of(user)->is_in_prologue};
    return read_value(b, t, user->kind == TERM_VIEW ? &(access_path){&user->map, &path} : &path);
}

/* A view in which each index sees the start of a buffer. */
static int add_buffer(group_builder *b, location at, int64_t offset)
{
    at.map = (index_map){SHAPE(shape_count(&b->box)), offset};
    return add_view(b, &at);
}

/* Where index 0 lies for each element of the result, and how far apart the indices do. */
static bool find_gathered(const term *t, const location *source, index_map *start, int64_t *stride)
{
    index_map both = t->map;
    if (both.shape.rank == MAX_AXES)
        return false;
    both.shape.dims[both.shape.rank] = t->indexed.length;
    both.strides[both.shape.rank++] = t->indexed.stride;
    shape box = SHAPE(term_count(t), t->indexed.length);
    if (!source->slot || !map_compose(&both, &source->map, &both) || !map_refine(&both, &box, 1))
        return false;
    map_over(&both, &box, start);
    *stride = start->strides[--start->shape.rank];
    return true;
}

static ir_value gather(group_builder *b, const term *t)
{
    expression *e = b->e;
    location source = locate(b->lowering, t->operands[0]), start = {NO_SLOT, dnnl_s32, t->map};
    int64_t stride = t->indexed.stride;
    if (!find_gathered(t, &source, &start.map, &stride) &&
        (!source.slot || !map_is_identity(&source.map)))
        source = dense_copy(b->lowering, source);
    const ir_value index = operand_value(b, t, 1);
    const ir_value offset = expression_apply(e, IR_add, expression_times(e, index, (double)stride),
                                             load(b, start, &use_of(t)->access, false));
    const ir_value count = expression_constant(e, (double)map_largest_offset(&source.map) + 1);
    return ir_append(&e->program, (ir_node){IR_GATHER, add_buffer(b, source, 0), {offset, count}});
}

/* The type whose range the elements of a row are within. */
static dtype range_of_rows(const group_builder *b, term *rows)
{
    const bool is_loaded = rows->kind != TERM_FILL && !is_member(b, rows) &&
                           !is_recomputed(&b->lowering->schedule, rows);
    if (is_loaded)
        return locate(b->lowering, rows).type;
    const term *cast = term_as(rows, IR_CAST);
    const bool widens_f16 = cast && !cast->p.formula.rounds_to &&
                            cast->operands[0]->type == anydnn_f16 &&
                            !is_member(b, cast->operands[0]) &&
                            !is_recomputed(&b->lowering->schedule, cast->operands[0]);
    return widens_f16 ? dnnl_f16 : stored_type(rows->type);
}

static ir_value pool(expression *e, const term *t)
{
    const ir_value result = expression_input(e, t->p.window.op == POOL_ARGMAX);
    if (t->p.window.op != POOL_MEAN && t->p.window.op != POOL_MEAN_INSIDE)
        return result;
    const double all = (double)count_taps(t->p.window.axes, t->shape.rank - 2);
    ir_value taps =
        t->p.window.op == POOL_MEAN ? expression_constant(e, all) : expression_input(e, 1);
    if (has_wide_range(stored_type(t->type)))
        taps = expression_apply(e, IR_mul, taps, expression_input(e, 2));
    return expression_apply(e, IR_div, result, taps);
}

static ir_value formula(group_builder *b, const term *t)
{
    ir_value operands[3] = {0};
    for (int i = 0; i < t->operand_count; i++)
        operands[i] = operand_value(b, t, i);
    return apply_formula(b, t, operands);
}

static ir_value evaluate(group_builder *b, const term *t)
{
    switch (t->kind) {
    case TERM_VIEW:
        return operand_value(b, t, 0);
    case TERM_FORMULA:
        return formula(b, t);
    case TERM_GATHER:
        return gather(b, t);
    case TERM_REDUCE:
    case TERM_NORMALIZE:
        return use_of(t)->value;
    case TERM_WINDOW:
        return pool(b->e, t);
    case TERM_SCATTER:
        return operand_value(b, t, 1);
    default:
        return expression_input(b->e, 0);
    }
}

/* Over the box, the order of the first tensor that has an element for each index. */
static bool find_guide(const group_builder *b, index_map *layout)
{
    for (const location *v = b->views; v < b->views + b->e->operand_count; v++)
        if (v->slot && !map_broadcasts(&v->map)) {
            *layout = map_dense_like(&v->map);
            return true;
        }
    return false;
}

/* The one in which the step writes the root in order. */
static index_map choose_layout(const group_builder *b)
{
    const term *root = b->group->root, *anchor = b->group->anchor;
    index_map layout = map_identity(term_count(root));
    if (!anchor)
        return !use_of(root)->feeds_window && b->row_length == 1 && find_guide(b, &layout)
                   ? layout
                   : usual_layout(root);
    if (anchor->kind == TERM_NORMALIZE)
        find_guide(b, &layout);
    if (anchor->kind == TERM_CONVOLUTION || anchor->kind == TERM_WINDOW)
        layout = channels_last(anchor->shape);
    return map_compose(&use_of(anchor)->access, &layout, &layout) ? layout : use_of(anchor)->access;
}

/* Returns where the root then lies. */
static location store(group_builder *b, location wanted)
{
    const group *g = b->group;
    location at = wanted;
    if (!map_compose(&b->to_root, &at.map, &at.map) || !fit(b, &at, false)) {
        wanted = at = temporary(b->lowering, at.type, map_identity(term_count(g->root)));
        wanted.map = g->anchor ? use_of(g->anchor)->access : at.map;
        fit(b, &at, false);
    }
    ir_store(&b->e->program, add_view(b, &at), use_of(g->root)->value);
    return wanted;
}

static location scatter(group_builder *b, term *t, location wanted)
{
    term_lowering *l = b->lowering;
    const index_map dense = map_identity(term_count(t));
    const location at = map_equal(&wanted.map, &dense) ? wanted : temporary(l, wanted.type, dense);
    if (!use_of(t)->is_in_place)
        copy_term(l, at, t->operands[0]);
    const ir_value position = operand_value(b, t, 2);
    const ir_value count = expression_constant(b->e, (double)term_count(t));
    ir_append(&b->e->program,
              (ir_node){IR_SCATTER, add_buffer(b, at, 0), {use_of(t)->value, position, count}});
    return at;
}

static bool works_on_rows(const term *anchor)
{
    return anchor && (anchor->kind == TERM_REDUCE || anchor->kind == TERM_NORMALIZE);
}

static void begin(group_builder *b)
{
    const group *g = b->company->groups[0];
    const term *anchor = g->anchor;
    const term_kind kind = anchor ? anchor->kind : TERM_FORMULA;
    b->box = SHAPE(term_count(kind == TERM_SCATTER ? anchor->operands[1] : g->root));
    if (works_on_rows(anchor))
        b->box =
            SHAPE(term_count(anchor->operands[0]) / anchor->p.rows.length, anchor->p.rows.length);
    if (kind >= TERM_PRODUCT) {
        b->box = anchor->shape;
        b->whole_axes = kind == TERM_PRODUCT ? 1 : b->box.rank;
    }
    expression_begin(b->e, 0, b->box.dims);
}

static void turn_to(group_builder *b, const group *g)
{
    const bool has_rows = works_on_rows(b->company->groups[0]->anchor);
    b->group = g;
    b->to_root = map_to_root(g);
    b->row_length = has_rows ? shape_count(&b->box) / term_count(g->root) : 1;
}

static void evaluate_members(group_builder *b, bool of_prologue)
{
    for (const term *t = b->group->first_member; t; t = use_of(t)->next_member)
        if (use_of(t)->is_in_prologue == of_prologue)
            use_of(t)->value = evaluate(b, t);
}

/* Gives each anchor its value. */
static void reduce_rows(group_builder *b)
{
    row_anchors all = {0};
    for (int i = 0; i < b->company->size; i++) {
        turn_to(b, b->company->groups[i]);
        const term *t = b->group->anchor;
        if (!t)
            continue;
        evaluate_members(b, true);
        all.terms[all.count] = t;
        all.values[all.count++] = operand_value(b, t, 0);
        all.range = has_wide_range(all.range) ? all.range : range_of_rows(b, t->operands[0]);
    }
    evaluate_row_anchors(b->e, &all);
    b->e->is_rough = true;
    for (int i = 0; i < all.count; i++) {
        use_of(all.terms[i])->value = all.values[i];
        b->e->is_rough &= all.terms[i]->p.rows.is_rough != 0;
    }
}

/* The last axes of the box, which make up a row. */
static int mask_of_row(const shape *box, int64_t length)
{
    int first = box->rank - 1;
    while (shape_span(box, first, box->rank) < length)
        first--;
    return (1 << box->rank) - (1 << first);
}

static void record(group_builder *b)
{
    term_lowering *l = b->lowering;
    expression *e = b->e;
    term *anchor = b->company->groups[0]->anchor;
    e->rank = b->box.rank;
    memcpy(e->dims, b->box.dims, sizeof e->dims);
    for (int i = 0; i < e->operand_count; i++)
        e->operands[i] = operand_over(&b->views[i], &b->box);
    if (!anchor || anchor->kind == TERM_SCATTER)
        must(l->graph, lower_map(l->stages, e));
    else if (anchor->kind == TERM_PRODUCT)
        lower_product_term(l, anchor, &b->box);
    else if (anchor->kind == TERM_CONVOLUTION)
        lower_convolution_term(l, anchor);
    else if (anchor->kind == TERM_WINDOW)
        lower_pooling_term(l, anchor);
    else
        must(l->graph, lower_reduce(l->stages, e, mask_of_row(&b->box, anchor->p.rows.length)));
}

void lower_groups(term_lowering *l, const company *c)
{
    group_builder *b = &(group_builder){l, c, .e = &l->expression, .views = l->views};
    location *written = ALLOCATE(l->graph, location, c->size);
    begin(b);
    if (works_on_rows(c->groups[0]->anchor))
        reduce_rows(b);
    for (; b->stored < c->size; b->stored++) {
        term *root = c->groups[b->stored]->root;
        const bool scatters = root->kind == TERM_SCATTER;
        turn_to(b, c->groups[b->stored]);
        if (scatters)
            evaluate_members(b, true);
        evaluate_members(b, false);
        const location wanted =
            destination(l, root, scatters ? map_row_major(root->shape) : choose_layout(b));
        written[b->stored] = scatters ? scatter(b, root, wanted) : store(b, wanted);
        use_of(root)->is_lowered = true;
    }
    record(b);
    for (int i = 0; i < c->size; i++)
        if (written[i].slot != use_of(c->groups[i]->root)->at.slot)
            copy_location(l, use_of(c->groups[i]->root)->at, written[i]);
}
