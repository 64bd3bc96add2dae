/* The steps of products and windows. */
#include "core/integers.h"
#include "graph/fusion/lower_group.h"
#include "graph/terms/formulas.h"
#include "graph/terms/views.h"
#include "ops/conv/sliding.h"
#include "ops/matmul/product.h"

#include <string.h>

static bool is_packed_once(const term_lowering *l, const term *t)
{
    return t->is_constant && !l->request->computes_constants;
}

static term *in_type(term *t, dtype type)
{
    const element_type narrow = type == dnnl_f16 ? anydnn_f16 : anydnn_bf16;
    return type == stored_type(t->type) ? t : term_cast(t, narrow);
}

location locate_rows(term_lowering *l, term *t, int repeating)
{
    const dtype type = operand_type(l, t);
    if (!is_packed_once(l, t))
        return locate_strided(l, t, type, repeating, map_row_major(t->shape));
    location at = supply(l, in_type(t, type));
    at.map = map_row_major(t->shape);
    return at;
}

/* As the device likes them. The axes after `columns` are summed over. */
static location locate_weights(term_lowering *l, term *t, int columns, dtype other,
                               contract_step *c)
{
    const int panel = l->request->layouts.weight_panel, rank = t->shape.rank;
    if (!is_packed_once(l, t) || !panel || !fills_panels(dim(t, columns), panel) ||
        rank + 2 > MAX_AXES)
        return locate_rows(l, t, columns);
    const int64_t panels = ceil_div(dim(t, columns), panel);
    term *packed = term_pad(t, columns, 0, panels * panel - dim(t, columns), term_number(t, 0));
    packed = term_regroup(packed, columns, columns + 1, SHAPE(panels, panel));
    c->word = weight_word_for(&l->request->layouts, other, operand_type(l, t), c->k);
    const int word = c->word ? c->word : 1;
    packed = term_regroup(packed, rank, rank + 1, SHAPE(c->k / word, word));
    location at = locate_rows(l, term_move_axis(packed, columns + 1, rank), 0);
    c->panel = panel;
    c->panel_stride = at.map.strides[columns];
    at.map.strides[columns] = word;
    at.map.strides[rank - 1] = panel;
    at.map.shape = t->shape;
    return at;
}

/* An operand of a product over the result's axes. Its K is the last axis, and is left out. */
static view view_in_product(location at, const term *t, int own_axis, const shape *box)
{
    const int rank = t->shape.rank, own_rank = at.map.shape.rank;
    index_map m = {t->shape, at.map.offset};
    for (int i = 3; i <= own_rank; i++)
        m.strides[rank - i] =
            at.map.shape.dims[own_rank - i] > 1 ? at.map.strides[own_rank - i] : 0;
    m.strides[own_axis] = at.map.strides[own_rank - 2];
    at.map = m;
    return view_over(&at, box);
}

static weight_groups groups_of(term_lowering *l, term *values, int64_t k)
{
    const location at = locate_rows(l, values, 0);
    return (weight_groups){
        k / dim(values, 0),
        {at.slot, at.type, at.map.offset, {at.map.strides[0], at.map.strides[1]}}};
}

static location locate_packed(term_lowering *l, const term *t, contract_step *c)
{
    location at = locate_rows(l, t->operands[2], 0);
    at.type = dim(t->operands[2], 1) < c->k ? dnnl_u4 : dnnl_u8;
    at.map = map_row_major(t->operands[1]->shape);
    c->is_quantized = c->allows_narrow_weights = true;
    c->scales = groups_of(l, t->operands[3], c->k);
    c->zero_points = groups_of(l, t->operands[4], c->k);
    return at;
}

static bool may_round(const term_lowering *l, const contract_step *c)
{
    return l->request->allows_tf32 && c->a.type == dnnl_f32 && c->b.type == dnnl_f32;
}

void lower_product_term(term_lowering *l, term *t, const shape *box)
{
    term *a = t->operands[0], *b = t->operands[1];
    const int rank = t->shape.rank, b_rank = b->shape.rank;
    contract_step c = {box->rank - 2, .k = dim(a, -1), .sizes_vary = true};
    const location rows = locate_rows(l, a, a->shape.rank - 2);
    const bool stays_packed =
        t->operand_count > 2 && l->request->packs_weights && rows.type != dnnl_f64;
    const location columns =
        stays_packed ? locate_packed(l, t, &c) : locate_weights(l, b, b_rank - 2, rows.type, &c);
    c.a = view_in_product(rows, t, rank - 2, box);
    c.a.strides[box->rank - 1] = rows.map.strides[a->shape.rank - 1];
    c.b = view_in_product(columns, t, rank - 1, box);
    c.b.strides[box->rank - 2] = columns.map.strides[b_rank - 1];
    c.allows_tf32 = may_round(l, &c);
    arrangement axes = {0};
    arrange_whole(&axes, box->dims, 0, box->rank);
    must(l->graph, lower_contract(l->stages, &l->expression, &axes, &c));
}

static arrangement arrange_term(const term *images, int64_t groups)
{
    tensor t = {images->shape.rank};
    memcpy(t.dims, images->shape.dims, sizeof t.dims);
    return arrange_images(&t, groups);
}

static view view_of_images(term_lowering *l, term *images, dtype type, int64_t groups)
{
    const location at = locate_strided(l, images, type, 0, channels_last(images->shape));
    const operand o = operand_over(&at, &images->shape);
    const arrangement axes = arrange_term(images, groups);
    return operand_view(&o, &axes);
}

static void lower_window_term(term_lowering *l, const term *t, window_step *w, dtype type)
{
    w->spatial_rank = t->shape.rank - 2;
    memcpy(w->spatial, t->p.window.axes, sizeof w->spatial);
    w->source = view_of_images(l, t->operands[0], type, NO_GROUPS);
    const arrangement axes = arrange_term(t, NO_GROUPS);
    must(l->graph, lower_window(l->stages, &l->expression, &axes, w));
}

void lower_pooling_term(term_lowering *l, term *t)
{
    const pooling op = t->p.window.op;
    window_step w = {op == RESAMPLE_LINEAR ? WINDOW_LINEAR
                     : op >= POOL_MEAN     ? WINDOW_SUM
                                           : WINDOW_MAX};
    const location at = locate(l, t->operands[0]);
    lower_window_term(l, t, &w, at.slot ? at.type : dnnl_s64);
}

static void lower_depthwise_term(term_lowering *l, term *t)
{
    term *weights = t->operands[1];
    const location at = locate_rows(l, weights, 0);
    window_step w = {WINDOW_WEIGHTED_SUM, .weights = view_over(&at, &weights->shape)};
    lower_window_term(l, t, &w, operand_type(l, t->operands[0]));
}

void lower_convolution_term(term_lowering *l, term *t)
{
    term *images = t->operands[0], *weights = t->operands[1];
    const int64_t groups = t->p.window.groups;
    const int rank = t->shape.rank;
    if (weights->shape.rank == rank) {
        lower_depthwise_term(l, t);
        return;
    }
    contract_step c = {1, rank - 2, .k = dim(weights, -1)};
    memcpy(c.spatial, t->p.window.axes, sizeof c.spatial);
    c.a = view_of_images(l, images, operand_type(l, images), groups);
    const location at = locate_weights(l, weights, 1, c.a.type, &c);
    c.b = (view){at.slot, at.type, at.map.offset};
    /* The step has the outputs and the inputs the other way round. */
    for (int axis = 0; axis <= rank; axis++)
        c.b.strides[axis] = at.map.strides[axis == 1 ? rank : axis == rank ? 1 : axis];
    c.allows_tf32 = may_round(l, &c);
    const arrangement axes = arrange_term(t, groups);
    must(l->graph, lower_contract(l->stages, &l->expression, &axes, &c));
}
