/* RoiAlign: the mean of a grid of bilinear samples in each cell of each box. */
#include "graph/onnx/call.h"

/* Along one axis of the image, for each box, cell and sample. */
typedef struct {
    term *indices[2], *weights[2], *is_inside;
} sample_taps;

/* The axes are [box, channel, row, column, sample's row, sample's column]. */
static sample_taps find_taps(const call *c, const shape *s, int axis)
{
    const bool is_centred =
        has_attribute(c, "coordinate_transformation_mode")
            ? CHOICE(c, "coordinate_transformation_mode", "output_half_pixel", "half_pixel")
            : c->opset >= 16;
    term *ends[2];
    for (int i = 0; i < 2; i++) {
        term *end = term_along(term_part(term_widen(c->in[1]), 1, 2 * i + 1 - axis, 1), s->rank, 0);
        ends[i] = term_plus(term_times(end, real_attribute(c, "spatial_scale", 1)),
                            is_centred ? -0.5 : 0);
    }
    term *span = term_sub(ends[1], ends[0]);
    span = is_centred ? span : term_binary(IR_max, span, term_number(span, 1));
    const double cells = (double)s->dims[2 + axis], samples = (double)s->dims[4 + axis],
                 last = (double)dim(c->in[0], 2 + axis) - 1;
    term *cell = term_retype(term_indices(c->graph, s, 2 + axis), span->type),
         *sample = term_retype(term_indices(c->graph, s, 4 + axis), span->type);
    term *steps = term_add(cell, term_times(term_plus(sample, 0.5), 1 / samples));
    term *at = term_add(ends[0], term_mul(steps, term_div(span, term_number(span, cells))));
    term *clipped = term_parametric(IR_clip, at, 0, last), *low = term_unary(IR_floor, clipped);
    term *beyond = term_sub(clipped, low);
    return (sample_taps){
        {term_round_to(low, anydnn_s64),
         term_round_to(term_parametric(IR_clip, term_plus(low, 1), 0, last), anydnn_s64)},
        {term_parametric(IR_linear, beyond, -1, 1), beyond},
        term_and(term_is(IR_ge, at, -1), term_is(IR_le, at, last + 1))};
}

static void roi_align(call *c)
{
    term *x = c->in[0];
    require_rank(x, "the input", 4, 4);
    require_rank(c->in[1], "the boxes", 2, 2);
    const int64_t samples = integer_attribute(c, "sampling_ratio", 0);
    const shape s = SHAPE(dim(c->in[1], 0), dim(x, 1), integer_attribute(c, "output_height", 1),
                          integer_attribute(c, "output_width", 1), samples, samples);
    must(c->graph, shape_check(&s));
    if (dim(c->in[1], 1) != 4 || term_count(c->in[2]) != s.dims[0] || term_count(x) == 0)
        refuse(c->graph, "each box needs four coordinates and an image");
    const sample_taps rows = find_taps(c, &s, 0), columns = find_taps(c, &s, 1);
    const int64_t plane = dim(x, 2) * dim(x, 3), image = dim(x, 1) * plane;
    term *images = term_along(checked_indices(c, c->in[2], dim(x, 0), false), s.rank, 0);
    term *sum = NULL;
    for (int corner = 0; corner < 4; corner++) {
        term *line = term_add(term_times(images, (double)image),
                              term_times(rows.indices[corner / 2], (double)dim(x, 3)));
        term *indices = term_broadcast(term_add(line, columns.indices[corner % 2]), s);
        term *tap = term_mul(term_mul(rows.weights[corner / 2], columns.weights[corner % 2]),
                             term_gather_strided(x, indices, (index_map){s, 0, {0, plane}},
                                                 term_count(x) - image + plane, 1));
        sum = sum ? term_add(sum, tap) : tap;
    }
    sum = term_select(term_and(rows.is_inside, columns.is_inside), sum, term_number(sum, 0));
    c->out[0] = term_regroup(term_reduce(REDUCE_MEAN, sum, axes_from(sum, 4)), 4, 6, (shape){0});
}

static status check_samples(const node *n)
{
    return node_attribute(n, "sampling_ratio")
               ? dnnl_success
               : decline("a number of samples that follows from each box is not supported");
}

const onnx_operator roi_operators[] = {
    {"RoiAlign", 10, "FFI", 1,
     "coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg output_height "
     "output_width sampling_ratio=1|2|3|4|5|6|7|8 spatial_scale",
     roi_align, 0, check_samples},
    {0},
};
