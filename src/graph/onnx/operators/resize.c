/* Resampling, one axis after another, by tables of taps that the host works out. */
#include "core/integers.h"
#include "graph/onnx/operators/grid_sample.h"

#include <math.h>
#include <string.h>

enum { NEAREST, LINEAR, CUBIC };
enum { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, TF_NEAREST, CROP };
enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL };

typedef struct {
    int mode, coordinates, rounding;
    double cubic_a;
    bool antialiases, excludes_outside;
} resize_rules;

typedef struct {
    int64_t from, to;
    double scale, start, end; /* the last two are those of a crop */
} resized_axis;

static double source_of(const resize_rules *r, const resized_axis *a, int64_t index)
{
    const double i = (double)index, last = (double)a->from - 1, ideal = a->scale * (double)a->from;
    switch (r->coordinates) {
    case SYMMETRIC:
        return (double)a->from / 2 * (1 - (double)a->to / ideal) + (i + 0.5) / a->scale - 0.5;
    case PYTORCH:
        return a->to > 1 ? (i + 0.5) / a->scale - 0.5 : 0;
    case ALIGN_CORNERS:
        return a->to > 1 ? i * last / ((double)a->to - 1) : 0;
    case ASYMMETRIC:
        return i / a->scale;
    case TF_NEAREST:
        return (i + 0.5) / a->scale;
    case CROP:
        return a->to > 1 ? a->start * last + i * (a->end - a->start) * last / ((double)a->to - 1)
                         : (a->start + a->end) * last / 2;
    default:
        return (i + 0.5) / a->scale - 0.5;
    }
}

static int64_t clamp_to(const resized_axis *a, double at)
{
    return (int64_t)fmin(fmax(at, 0), (double)a->from - 1);
}

static term *resize_nearest(const resize_rules *r, const resized_axis *a, term *x, int axis)
{
    int64_t *indices = ALLOCATE(x->graph, int64_t, a->to);
    bool repeats = a->to % a->from == 0;
    for (int64_t i = 0; i < a->to; i++) {
        /* In f32, a position that should be whole is. */
        const double at = (float)source_of(r, a, i);
        const double rounded[] = {ceil(at - 0.5), floor(at + 0.5), floor(at), ceil(at)};
        indices[i] = clamp_to(a, rounded[r->rounding]);
        repeats &= indices[i] == i * a->from / a->to;
    }
    if (!repeats || x->shape.rank == MAX_AXES)
        return term_take(x, axis, integer_vector(x->graph, indices, a->to));
    return term_repeat(x, axis, a->to / a->from);
}

static double weight_at(const resize_rules *r, double distance)
{
    const double d = fabs(distance), a = r->cubic_a;
    if (r->mode == LINEAR)
        return fmax(1 - d, 0);
    return d <= 1  ? ((a + 2) * d - (a + 3)) * d * d + 1
           : d < 2 ? ((d - 5) * d + 8) * d * a - 4 * a
                   : 0;
}

static term *interpolate(const resize_rules *r, const resized_axis *a, term *x, int axis)
{
    enum { MOST_UNROLLED = 4 };
    const double stretch = r->antialiases ? fmax(1 / a->scale, 1) : 1;
    const int64_t reach = (int64_t)ceil(r->mode * stretch), taps = 2 * reach;
    const shape s = SHAPE(a->to, taps);
    int64_t *indices = ALLOCATE(x->graph, int64_t, shape_count(&s));
    double *weights = ALLOCATE(x->graph, double, shape_count(&s));
    for (int64_t i = 0; i < a->to; i++) {
        const double at = source_of(r, a, i);
        double *row = weights + i * taps, total = 0;
        for (int64_t t = 0; t < taps; t++) {
            const double tap = floor(at) + (double)(1 - reach + t);
            const bool is_left_out = r->excludes_outside && (tap < 0 || tap >= (double)a->from);
            total += row[t] = is_left_out ? 0 : weight_at(r, (tap - at) / stretch);
            indices[i * taps + t] = clamp_to(a, row[t] != 0 ? tap : rint(at));
        }
        for (int64_t t = 0; t < taps && total != 0; t++)
            row[t] /= total;
    }
    term *at = term_reshape(integer_vector(x->graph, indices, shape_count(&s)), s);
    term *shares = real_table(x, s, weights), *sum = NULL;
    if (taps > MOST_UNROLLED) {
        x = term_take(x, axis, at);
        shares = term_regroup(term_along(shares, x->shape.rank - 1, axis), axis, axis + 1, s);
        sum = term_reduce(REDUCE_SUM, term_mul(x, shares),
                          axes_from(x, axis + 1) ^ axes_from(x, axis + 2));
        return term_regroup(sum, axis + 1, axis + 2, (shape){0});
    }
    for (int64_t t = 0; t < taps; t++) {
        term *tap = term_mul(term_take(x, axis, term_along(term_part(at, 1, t, 1), 1, 0)),
                             term_along(term_part(shares, 1, t, 1), x->shape.rank, axis));
        sum = sum ? term_add(sum, tap) : tap;
    }
    return sum;
}

static term *extrapolate(const call *c, const resize_rules *r, const resized_axis *a, term *x,
                         int axis)
{
    int64_t *is_inside = ALLOCATE(x->graph, int64_t, a->to);
    for (int64_t i = 0; i < a->to; i++)
        is_inside[i] = source_of(r, a, i) >= 0 && source_of(r, a, i) <= (double)a->from - 1;
    return term_select(term_along(integer_vector(x->graph, is_inside, a->to), x->shape.rank, axis),
                       x, term_number(x, real_attribute(c, "extrapolation_value", 0)));
}

static void read_axes(const call *c, bool crops, resized_axis *axes)
{
    const shape *s = &c->in[0]->shape;
    const integer_list named = integers_of(c, "axes", -1), sizes = integers_of(c, "", 3);
    const int count = named.count ? (int)min64(named.count, MAX_AXES) : s->rank;
    term *scales = attribute_or_input(c, "scales", c->opset < 11 ? 1 : 2);
    if ((sizes.count ? sizes.count
         : scales    ? term_count(scales)
                     : 0) != count ||
        (crops && (!c->in[1] || term_count(c->in[1]) != 2 * (int64_t)count)))
        refuse(c->graph, "the scales, the sizes or the region are not for %d axes", count);
    for (int axis = 0; axis < s->rank; axis++)
        axes[axis] = (resized_axis){s->dims[axis], s->dims[axis], 1, 0, 1};
    const int policy =
        CHOICE(c, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
    resized_axis *chosen[MAX_AXES];
    double common = NAN;
    for (int i = 0; i < count; i++) {
        resized_axis *a = chosen[i] =
            &axes[named.count ? checked_axis(c->graph, named.at[i], s->rank) : i];
        a->scale = sizes.count ? (double)sizes.at[i] / (double)a->from : term_reals(scales)[i];
        common = policy == 1 ? fmin(common, a->scale) : fmax(common, a->scale);
        a->start = crops ? term_reals(c->in[1])[i] : 0;
        a->end = crops ? term_reals(c->in[1])[count + i] : 1;
    }
    for (int i = 0; i < count; i++) {
        resized_axis *a = chosen[i];
        a->scale = sizes.count && policy ? common : a->scale;
        const double ideal = a->scale * (double)a->from;
        const double length = a->from == 0  ? 0
                              : sizes.count ? floor(ideal + 0.5)
                                            : floorf((float)ideal);
        if (!(length >= 0 && length <= INT32_MAX))
            refuse(c->graph, "an axis of %" PRId64 " cannot be scaled by %g", a->from, a->scale);
        a->to = (int64_t)length;
    }
}

/* Whether it is what a window step does. */
static bool resamples_images(const resize_rules *r, const resized_axis *axes, const term *x)
{
    bool does = r->mode == LINEAR && !r->antialiases && r->coordinates <= PYTORCH &&
                !type_is_whole(x->type) && x->shape.rank > 2 &&
                x->shape.rank <= 2 + MAX_SPATIAL_RANK;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const resized_axis *a = &axes[axis];
        does &= axis < 2 ? a->scale == 1 : a->to > 1 && a->scale == (double)a->to / (double)a->from;
    }
    return does;
}

static void resize(call *c)
{
    resize_rules r = {
        CHOICE(c, "mode", "nearest", "linear", "cubic"),
        CHOICE(c, "coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
               "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn",
               "tf_crop_and_resize"),
        CHOICE(c, "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        real_attribute(c, "cubic_coeff_a", -0.75),
        integer_attribute(c, "antialias", 0),
        integer_attribute(c, "exclude_outside", 0)};
    r.coordinates = c->opset < 11 ? ASYMMETRIC : r.coordinates;
    resized_axis axes[MAX_AXES] = {0};
    read_axes(c, r.coordinates == CROP, axes);
    term *x = c->in[0];
    shape s = x->shape;
    for (int axis = 0; axis < s.rank; axis++)
        s.dims[axis] = axes[axis].to;
    if (shape_count(&s) == 0 || resamples_images(&r, axes, x)) {
        c->out[0] = shape_count(&s) ? term_resample(x, s) : term_fill(c->graph, x->type, s, 0);
        return;
    }
    if (r.mode != NEAREST && type_is_whole(x->type))
        x = term_cast(x, anydnn_f32);
    for (int i = 1; i <= s.rank; i++) {
        const int axis = s.rank - i;
        const resized_axis *a = &axes[axis];
        if (c->opset < 11)
            r.rounding = a->scale < 1 ? CEIL : FLOOR;
        if (a->scale != 1 || a->start != 0 || a->end != 1)
            x = r.mode == NEAREST ? resize_nearest(&r, a, x, axis) : interpolate(&r, a, x, axis);
    }
    for (int axis = 0; axis < s.rank && r.coordinates == CROP; axis++)
        x = extrapolate(c, &r, &axes[axis], x, axis);
    c->out[0] = x;
}

const onnx_operator resize_operators[] = {
    {"Resize", 10, "Tffi", 1,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value "
     "keep_aspect_ratio_policy mode nearest_mode",
     resize},
    {"Upsample", 7, "Tf", 1, "mode=nearest|linear scales", resize},
    {"GridSample", 16, "FF", 1, "align_corners mode padding_mode=zeros|border|reflection",
     grid_sample},
    {0},
};
