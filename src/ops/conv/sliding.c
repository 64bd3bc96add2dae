#include "ops/conv/sliding.h"

#include "ops/checks.h"

/* The upper limit keeps products of two settings within 64 bits. */
static status check_setting(const char *name, int axis, int64_t value, int64_t lowest)
{
    if (value < lowest || value > INT32_MAX)
        return invalid("the %s on spatial axis %d is %" PRId64 ", not from %" PRId64 " to 2^31 - 1",
                       name, axis, value, lowest);
    return dnnl_success;
}

static status check_settings(const operation *op, int axis, int64_t taps)
{
    const operation_settings *s = &op->settings;
    const bool pools = op->type->kind == dnnl_pooling;
    TRY(check_setting("kernel", axis, taps, pools));
    TRY(check_setting("stride", axis, s->strides[axis], 1));
    TRY(check_setting("dilation", axis, s->dilations[axis], 0));
    TRY(check_setting("left padding", axis, s->padding_l[axis], 0));
    return check_setting("right padding", axis, s->padding_r[axis], !pools - s->strides[axis]);
}

status check_window(const operation *op, int input, int output, const int64_t *kernel)
{
    const operation_settings *s = &op->settings;
    const tensor *in = operation_tensor(op, input), *out = operation_tensor(op, output);
    for (int i = 0; i < in->rank - FIRST_SPATIAL_AXIS; i++) {
        TRY(check_settings(op, i, kernel[i]));
        const int64_t span = (kernel[i] - 1) * (s->dilations[i] + 1) + 1;
        const int64_t length = in->dims[FIRST_SPATIAL_AXIS + i];
        int64_t room;
        if (__builtin_add_overflow(length, s->padding_l[i] + s->padding_r[i] - span, &room))
            return invalid("spatial axis %d has 2^63 positions or more with its padding", i);
        /* As in oneDNN, a window that is too long by less than a stride may still count once. */
        const int64_t positions = out->dims[FIRST_SPATIAL_AXIS + i];
        const bool fits_nowhere = positions == 0 && room < 0 && room >= -s->strides[i];
        if (room / s->strides[i] != positions - 1 && !fits_nowhere)
            return invalid("on spatial axis %d, a window of %" PRId64 " with stride %" PRId64
                           " over %" PRId64 " + %" PRId64 " + %" PRId64 " gives %" PRId64
                           " positions, but %s is %s",
                           i, span, s->strides[i], s->padding_l[i], length, s->padding_r[i],
                           room / s->strides[i] + 1, role_of(output).text, tensor_shape(out).text);
    }
    return dnnl_success;
}

int window_axes(const operation *op, int input, const int64_t *kernel,
                sliding_axis spatial[MAX_SPATIAL_RANK])
{
    const operation_settings *s = &op->settings;
    const tensor *in = operation_tensor(op, input);
    const int rank = in->rank - FIRST_SPATIAL_AXIS;
    for (int i = 0; i < rank; i++)
        spatial[i] = (sliding_axis){in->dims[FIRST_SPATIAL_AXIS + i], kernel[i], s->strides[i],
                                    s->dilations[i] + 1, s->padding_l[i]};
    return rank;
}

arrangement arrange_images(const tensor *t, int64_t groups)
{
    arrangement axes = {0};
    const int64_t channels = groups == NO_GROUPS ? t->dims[1] : t->dims[1] / groups;
    if (groups != NO_GROUPS)
        arrange(&axes, 1, groups, channels);
    arrange(&axes, 0, t->dims[0], 1);
    arrange_whole(&axes, t->dims, FIRST_SPATIAL_AXIS, t->rank);
    arrange(&axes, 1, channels, 1);
    return axes;
}
