#include "ir/step.h"

#include "core/integers.h"

#include <string.h>

size_t step_size(const step *s)
{
    return offsetof(step, epilogue.views) + s->epilogue.view_count * sizeof(view);
}

void step_copy(step *to, const step *from)
{
    memcpy(to, from, step_size(from));
}

void step_set_copy(step *s, const view *to, const view *from, const int64_t *dims, int rank)
{
    epilogue *e = &s->epilogue;
    s->kind = STEP_MAP;
    e->rank = rank;
    memcpy(e->dims, dims, rank * sizeof *dims);
    const ir_value value = ir_load(&e->program, epilogue_add_view(e, from));
    ir_store(&e->program, epilogue_add_view(e, to), value);
}

/* A view without a type is absent. */
static view_use *use(view_use *next, const view *v, bool is_read, bool is_written)
{
    if (v->type && (is_read || is_written))
        *next++ = (view_use){v, is_read, is_written};
    return next;
}

static view_use *use_operands(const step *s, view_use *next)
{
    switch (s->kind) {
    case STEP_WINDOW:
        next = use(next, &s->window.zero_point.value, true, false);
        return use(use(next, &s->window.source, true, false), &s->window.weights, true, false);
    case STEP_QUANTIZED_CONTRACT:
        next = use(next, &s->contract.scales.values, true, false);
        next = use(next, &s->contract.zero_points.values, true, false);
        /* fall through */
    case STEP_CONTRACT:
        next = use(next, &s->contract.zero_point.value, true, false);
        return use(use(next, &s->contract.a, true, false), &s->contract.b, true, false);
    case STEP_SPARSE:
        next = use(use(next, &s->sparse.values, true, false), &s->sparse.dense, true, false);
        next = use(next, &s->sparse.row_indices, true, false);
        next = use(next, &s->sparse.column_indices, true, false);
        return use(use(next, &s->sparse.sums, true, true), &s->sparse.excesses, true, true);
    default:
        return next;
    }
}

int step_views(const step *s, view_use uses[MAX_VIEW_USES])
{
    const epilogue *e = &s->epilogue;
    view_use in_program[MAX_VIEWS] = {0}, *next = uses;
    for (const ir_node *node = e->program.nodes; node < e->program.nodes + e->program.node_count;
         node++)
        if (ir_has_view(node->op) && node->op != IR_INDEX)
            *(ir_writes(node->op) ? &in_program[node->index].is_written
                                  : &in_program[node->index].is_read) = true;
    for (int v = 0; v < e->view_count; v++) {
        const bool is_written = s->kind == STEP_ATTENTION && attention_writes(&s->attention, v);
        if (s->kind == STEP_ATTENTION)
            next = use(next, &e->views[v], !is_written, is_written);
        else if (in_program[v].is_read || in_program[v].is_written)
            *next++ =
                (view_use){&e->views[v], in_program[v].is_read, in_program[v].is_written, true};
    }
    return (int)(use_operands(s, next) - uses);
}

bool step_has_f64(const step *s)
{
    view_use uses[MAX_VIEW_USES];
    for (int n = step_views(s, uses) - 1; n >= 0; n--)
        if (uses[n].view->type == dnnl_f64)
            return true;
    return false;
}

int64_t count_taps(const sliding_axis *spatial, int rank)
{
    int64_t taps = 1;
    for (int i = 0; i < rank; i++)
        taps *= spatial[i].taps;
    return taps;
}

static int64_t sum_length_along(const window_step *w, int i, int64_t outputs)
{
    const sliding_axis *a = &w->spatial[i];
    if (window_resamples(w)) {
        const int span = w->op == WINDOW_LINEAR ? 2 : 1;
        return w->is_transposed ? span * ceil_div(a->extent, outputs) : span;
    }
    const int64_t period = w->is_transposed ? a->stride / gcd64(a->stride, a->dilation) : 1;
    return ceil_div(a->taps, period);
}

int64_t sum_length(const step *s)
{
    if (s->kind == STEP_CONTRACT || s->kind == STEP_QUANTIZED_CONTRACT)
        return contract_shape(s).k;
    const window_step *w = &s->window;
    if (s->kind != STEP_WINDOW || w->op == WINDOW_MAX)
        return 0;
    int64_t terms = 1;
    for (int i = 0; i < w->spatial_rank; i++)
        terms *= min64(sum_length_along(w, i, s->epilogue.dims[1 + i]), w->spatial[i].extent);
    return terms;
}

double largest_integer(dtype type)
{
    if (!dtype_is_integer(type))
        return 0;
    const double half = (double)(UINT64_C(1) << (dtype_bits(type) - 1));
    return type == dnnl_u8 || type == dnnl_u4 ? 2 * half - 1 : half;
}

double largest_integer_sum(const step *s)
{
    const window_step *w = &s->window;
    double term = 0;
    if (s->kind == STEP_CONTRACT)
        term = (largest_integer(s->contract.a.type) + s->contract.zero_point.largest) *
               largest_integer(s->contract.b.type);
    else if (s->kind == STEP_WINDOW && w->op != WINDOW_LINEAR)
        term = (largest_integer(w->source.type) + w->zero_point.largest) *
               (w->op == WINDOW_WEIGHTED_SUM ? largest_integer(w->weights.type) : 1);
    return term * (double)sum_length(s);
}

product_shape contract_shape(const step *s)
{
    const contract_step *c = &s->contract;
    const epilogue *e = &s->epilogue;
    return (product_shape){
        .batches = product(e->dims, c->batch_rank),
        .m = product(e->dims + c->batch_rank, 1 + c->spatial_rank),
        .n = e->dims[e->rank - 1],
        .k = c->k * count_taps(c->spatial, c->spatial_rank),
    };
}

void contract_operand_dims(const step *s, int64_t a_dims[MAX_RANK], int64_t b_dims[MAX_RANK])
{
    const contract_step *c = &s->contract;
    memcpy(a_dims, s->epilogue.dims, sizeof s->epilogue.dims);
    memcpy(b_dims, s->epilogue.dims, sizeof s->epilogue.dims);
    a_dims[s->epilogue.rank - 1] = b_dims[c->batch_rank] = c->k;
    for (int i = 0; i < c->spatial_rank; i++) {
        a_dims[c->batch_rank + 1 + i] = c->spatial[i].extent;
        b_dims[c->batch_rank + 1 + i] = c->spatial[i].taps;
    }
}

void window_source_dims(const step *s, int64_t dims[MAX_RANK])
{
    memcpy(dims, s->epilogue.dims, sizeof s->epilogue.dims);
    for (int i = 0; i < s->window.spatial_rank; i++)
        dims[1 + i] = s->window.spatial[i].extent;
}

/* Removes a spatial axis whose work has moved to the row or K. */
static void remove_spatial_axis(step *s, int i)
{
    contract_step *c = &s->contract;
    const int axis = c->batch_rank + 1 + i;
    view_merge(&c->a, axis - 1, 1);
    view_merge(&c->b, axis - 1, 1);
    epilogue_merge(&s->epilogue, axis - 1);
    memmove(c->spatial + i, c->spatial + i + 1, (--c->spatial_rank - i) * sizeof *c->spatial);
}

/* An outermost spatial axis with one tap and no padding only has more rows. */
static bool merge_into_rows(step *s)
{
    contract_step *c = &s->contract;
    const int row = c->batch_rank;
    const sliding_axis *axis = &c->spatial[0];
    const int64_t rows = s->epilogue.dims[row], outputs = s->epilogue.dims[row + 1];
    const int64_t stride = c->a.strides[row + 1] * axis->stride;
    if (axis->taps != 1 || axis->padding != 0 || (outputs - 1) * axis->stride >= axis->extent)
        return false;
    if (!epilogue_can_merge(&s->epilogue, row) ||
        (rows > 1 && outputs > 1 && c->a.strides[row] != stride * outputs))
        return false;
    if (outputs > 1)
        c->a.strides[row] = stride;
    remove_spatial_axis(s, 0);
    return true;
}

/* A spatial axis with one output and no padding only makes K longer. */
static bool merge_into_depth(step *s, int i)
{
    contract_step *c = &s->contract;
    const sliding_axis *axis = &c->spatial[i];
    const int at = c->batch_rank + 1 + i;
    if (s->epilogue.dims[at] != 1 || axis->padding != 0 ||
        (axis->taps - 1) * axis->dilation >= axis->extent)
        return false;
    int64_t *a_k = &c->a.strides[s->epilogue.rank - 1], *b_k = &c->b.strides[c->batch_rank];
    const int64_t a_tap = c->a.strides[at] * axis->dilation, b_tap = c->b.strides[at];
    const bool outside = axis->taps == 1 || (a_tap == *a_k * c->k && b_tap == *b_k * c->k);
    const bool inside = c->k == 1 || (*a_k == a_tap * axis->taps && *b_k == b_tap * axis->taps);
    if (!outside && !inside)
        return false;
    if (!outside) {
        *a_k = a_tap;
        *b_k = b_tap;
    }
    c->k *= axis->taps;
    remove_spatial_axis(s, i);
    return true;
}

/* Merges a batch axis with the next one, or with the rows if it shares its b with them. */
static void merge_batch_axis(step *s, int axis)
{
    contract_step *c = &s->contract;
    const int64_t outer = s->epilogue.dims[axis], inner = s->epilogue.dims[axis + 1];
    const bool with_rows = axis + 1 == c->batch_rank;
    const bool b_agrees = with_rows ? outer == 1 || c->b.strides[axis] == 0
                                    : view_can_merge(&c->b, axis, outer, inner);
    if (!b_agrees || !view_can_merge(&c->a, axis, outer, inner) ||
        !epilogue_can_merge(&s->epilogue, axis))
        return;
    view_merge(&c->a, axis, inner);
    view_merge(&c->b, axis, with_rows ? 0 : inner);
    epilogue_merge(&s->epilogue, axis);
    c->batch_rank--;
}

static void simplify_contract(step *s)
{
    contract_step *c = &s->contract;
    /* One merge may allow another that failed before. */
    for (int i = c->spatial_rank - 1; i >= 0; i--)
        if (merge_into_depth(s, i))
            i = c->spatial_rank;
    while (c->spatial_rank > 0 && merge_into_rows(s))
        continue;
    for (int axis = c->batch_rank - 1; axis >= 0; axis--)
        merge_batch_axis(s, axis);
}

/* The first view that a reduction reads and that varies along the row, or else 0. */
static int find_source(const step *s)
{
    const epilogue *e = &s->epilogue;
    const ir_node *nodes = e->program.nodes;
    bool is_reduced[IR_MAX_NODES];
    for (int i = 0; i < e->program.node_count; i++)
        is_reduced[i] = nodes[i].op == IR_REDUCE;
    ir_mark_operands(&e->program, IR_EVERY_PHASE, is_reduced);
    for (int i = 0; i < e->program.node_count; i++)
        if (is_reduced[i] && nodes[i].op == IR_LOAD &&
            !is_constant_from(e, &e->views[nodes[i].index], s->reduce.kept_rank))
            return nodes[i].index;
    return 0;
}

static void move_view_to_front(epilogue *e, int index)
{
    const view first = e->views[0];
    e->views[0] = e->views[index];
    e->views[index] = first;
    for (ir_node *node = e->program.nodes; node < e->program.nodes + e->program.node_count; node++)
        if (ir_has_view(node->op) && (node->index == 0 || node->index == index))
            node->index = index - node->index;
}

static void simplify_reduce(step *s)
{
    epilogue *e = &s->epilogue;
    move_view_to_front(e, find_source(s));
    const int kept = s->reduce.kept_rank;
    epilogue_sort_range(e, kept, e->rank, &e->views[0]);
    epilogue_merge_range(e, kept, e->rank);
    epilogue_sort_range(e, 0, kept, &e->views[0]);
    s->reduce.kept_rank = epilogue_merge_range(e, 0, kept);
}

/* Their strides would keep axes apart. */
static void flatten_unused_views(epilogue *e)
{
    bool is_used[MAX_VIEWS] = {0};
    for (const ir_node *node = e->program.nodes; node < e->program.nodes + e->program.node_count;
         node++)
        if (ir_has_view(node->op))
            is_used[node->index] = true;
    for (int v = 0; v < e->view_count; v++)
        if (!is_used[v])
            memset(e->views[v].strides, 0, sizeof e->views[v].strides);
}

void step_simplify(step *s)
{
    epilogue *e = &s->epilogue;
    ir_simplify(&e->program);
    if (s->kind == STEP_MAP || s->kind == STEP_REDUCE)
        flatten_unused_views(e);
    switch (s->kind) {
    case STEP_MAP:
        epilogue_sort_range(e, 0, e->rank, epilogue_output(e));
        epilogue_merge_range(e, 0, e->rank);
        if (e->rank == 0)
            epilogue_insert_axis(e, 0);
        break;
    case STEP_REDUCE:
        simplify_reduce(s);
        break;
    case STEP_CONTRACT:
    case STEP_QUANTIZED_CONTRACT:
        simplify_contract(s);
        break;
    default:
        break;
    }
}
