#include "support/draw.h"

int64_t draw_length(generator *d, int64_t limit)
{
    int64_t length = rng_between(&d->size, 1, limit);
    if (rng_percent(&d->size, 20))
        length = rng_between(&d->size, 1, 4);
    else if (rng_percent(&d->size, 50)) {
        while (length & (length - 1))
            length &= length - 1;
        length += ONE_OF(&d->size, -1, 0, 0, 1);
    }
    return length < 1 ? 1 : length > limit ? limit : length;
}

void draw_dims(generator *d, int rank, int64_t elements, int64_t *dims)
{
    /* The axis drawn last takes the room that the others left. */
    const int64_t first = rng_between(&d->size, 0, rank - 1);
    for (int i = 0; i < rank; i++) {
        const int64_t share = i == rank - 1 ? elements : i == rank - 2 ? 40 : 6;
        const int64_t length = draw_length(d, share < elements ? share : elements);
        dims[(first + i) % rank] = length;
        elements /= length;
    }
    if (rng_percent(&d->size, 3))
        dims[first] = 0;
}

void masked_dims(const operand *like, int mask, int64_t *dims)
{
    for (int axis = 0; axis < like->rank; axis++)
        dims[axis] = mask >> axis & 1 ? like->dims[axis] : 1;
}

int draw_broadcast_mask(generator *d, int rank)
{
    const int all = (1 << rank) - 1, some = rng_between(&d->form, 0, all);
    return all & ONE_OF(&d->form, all, all, 0, 1 << 1, 1 << (rank - 1), some, some);
}

static dnnl_format_tag_t draw_blocked_tag(rng *r, int rank)
{
    switch (rank) {
    case 2:
        return ONE_OF(r, dnnl_AB16b16a, dnnl_BA16a16b, dnnl_AB8b16a2b, dnnl_Ab8a);
    case 3:
        return ONE_OF(r, dnnl_aBc8b, dnnl_aBc16b, dnnl_Abc16a, dnnl_ABc8b8a, dnnl_ABc4b16a4b);
    case 4:
        return ONE_OF(r, dnnl_aBcd4b, dnnl_aBcd8b, dnnl_aBcd8b, dnnl_aBcd16b, dnnl_Acdb8a,
                      dnnl_ABcd8b8a, dnnl_ABcd8b16a2b);
    case 5:
        return ONE_OF(r, dnnl_aBcde8b, dnnl_aBcde16b, dnnl_Abcde8a, dnnl_ABcde8b8a, dnnl_aBCde8c8b);
    case 6:
        return ONE_OF(r, dnnl_Abcdef16a, dnnl_aBCdef8c8b);
    default:
        return dnnl_format_tag_undef;
    }
}

/* The axes, outermost first. */
static void draw_order(generator *d, layout_kind kind, int rank, int *order)
{
    const bool shuffled = kind == PERMUTED || (kind > PERMUTED && rng_percent(&d->form, 30));
    if (kind > PERMUTED)
        kind = d->usual_layout;
    for (int i = 0; i < rank; i++)
        order[i] = kind != CHANNELS_LAST || i == 0 ? i : i == rank - 1 ? 1 : i + 1;
    for (int i = rank - 1; shuffled && i > 0; i--) {
        const int64_t other = rng_between(&d->form, 0, i);
        const int axis = order[other];
        order[other] = order[i];
        order[i] = axis;
    }
}

void lay_out(generator *d, operand *o, layout_kind kind)
{
    layout *l = &o->layout;
    *l = (layout){.tag = kind == BLOCKED ? draw_blocked_tag(&d->form, o->rank) : 0};
    if (l->tag)
        return;
    int order[DNNL_MAX_NDIMS] = {0};
    draw_order(d, kind, o->rank, order);
    int64_t stride = kind == STRIDED ? ONE_OF(&d->form, 1, 1, 2, 3) : 1;
    for (int i = o->rank - 1; i >= 0; i--) {
        const int axis = order[i];
        if (kind == SUB_MEMORY && operand_elements(o) > 0) {
            l->before[axis] = ONE_OF(&d->size, 0, 0, 1, 2);
            l->after[axis] = ONE_OF(&d->size, 0, 0, 1);
        }
        l->strides[axis] = stride;
        stride *= l->before[axis] + (o->dims[axis] ? o->dims[axis] : 1) + l->after[axis];
        if (kind == STRIDED)
            stride += ONE_OF(&d->size, 0, 1, 3, 8);
    }
}

void draw_layout(generator *d, operand *o)
{
    const bool unusual = rng_percent(&d->form, d->unusual_percent);
    lay_out(d, o, unusual ? rng_between(&d->form, ROW_MAJOR, BLOCKED) : d->usual_layout);
}

void draw_layout_or_any(generator *d, operand *o)
{
    if (rng_percent(&d->form, 15))
        o->layout = (layout){.tag = dnnl_format_tag_any};
    else
        draw_layout(d, o);
}

static int64_t window_extent(const sliding_window *w, int axis)
{
    return (w->kernel[axis] - 1) * (w->dilations[axis] + 1) + 1;
}

int64_t window_positions(const sliding_window *w, int axis, int64_t src_length)
{
    const int64_t padded = w->pad_before[axis] + src_length + w->pad_after[axis];
    return (padded - window_extent(w, axis)) / w->strides[axis] + 1;
}

void draw_window(generator *d, sliding_window *w, int64_t *src_lengths, int64_t *dst_lengths)
{
    w->rank = ONE_OF(&d->form, 1, 2, 2, 2, 3);
    const bool dilated = rng_percent(&d->form, 30), padded = rng_percent(&d->form, 75);
    const int64_t longest = w->rank == 1 ? 70 : w->rank == 2 ? 16 : 5;
    for (int axis = 0; axis < w->rank; axis++) {
        w->kernel[axis] =
            w->rank == 3 ? rng_between(&d->size, 1, 3) : ONE_OF(&d->size, 1, 2, 3, 3, 4, 5, 7);
        w->strides[axis] = ONE_OF(&d->size, 1, 1, 1, 2, 2, 2, 3, 5);
        w->dilations[axis] = dilated ? rng_between(&d->size, 0, 2) : 0;
        const int64_t extent = window_extent(w, axis);
        if (padded) {
            /* Negative padding is allowed at the end only, and by less than a stride. */
            w->pad_before[axis] = rng_between(&d->size, 0, extent - 1);
            w->pad_after[axis] = rng_between(&d->size, 1 - w->strides[axis], extent - 1);
        }
        const int64_t shortest = extent - w->pad_before[axis] - w->pad_after[axis];
        src_lengths[axis] = (shortest > 1 ? shortest - 1 : 0) + draw_length(d, longest);
        dst_lengths[axis] = window_positions(w, axis, src_lengths[axis]);
    }
}
