/* Which of a sliding window's taps meet its source. */
#include "core/integers.h"
#include "cpu/vector/window/window.h"

tap_step find_tap_step(const window_step *w, int axis)
{
    const sliding_axis *a = &w->spatial[axis];
    const int64_t common = w->is_transposed ? gcd64(a->stride, a->dilation) : 1;
    return w->is_transposed ? (tap_step){a->stride / common, -a->dilation / common}
                            : (tap_step){1, a->dilation};
}

static reach reach_forward(const sliding_axis *a, int64_t output)
{
    const int64_t start = output * a->stride - a->padding;
    const int64_t room = a->extent - 1 - start - (a->taps - 1) * a->dilation;
    if (start >= 0 && room >= 0)
        return (reach){0, start, a->taps, room / a->stride + 1};
    const int64_t first = start < 0 ? ceil_div(-start, a->dilation) : 0;
    const int64_t end = min64(a->taps, ceil_div(a->extent - start, a->dilation));
    return (reach){first, start + first * a->dilation, max64(end - first, 0), 1};
}

static reach reach_back(const sliding_axis *a, int64_t output, int64_t period, int64_t back)
{
    int64_t tap = 0;
    const int64_t padded = output + a->padding, tries = min64(period, a->taps);
    while (tap < tries && (padded - tap * a->dilation) % a->stride != 0)
        tap++;
    if (tap == tries)
        return (reach){.repeats = INT64_MAX};
    const int64_t position = (padded - tap * a->dilation) / a->stride;
    const int64_t all = ceil_div(a->taps - tap, period);
    const int64_t first = position < a->extent ? 0 : (position - a->extent) / back + 1;
    const int64_t end = position < 0 ? 0 : min64(all, position / back + 1);
    return (reach){tap + first * period, position - first * back, max64(end - first, 0),
                   end - first == all ? a->extent - position : 1};
}

reach find_reach(const window_step *w, int axis, tap_step next, int64_t output)
{
    const sliding_axis *a = &w->spatial[axis];
    return w->is_transposed ? reach_back(a, output, next.tap, -next.position)
                            : reach_forward(a, output);
}
