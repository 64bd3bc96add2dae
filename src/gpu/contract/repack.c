#include "gpu/contract/repack.h"

#include "core/integers.h"
#include "gpu/contract/tiling.h"
#include "kernel_sources.h"

#include <string.h>

enum { LINE_ALIGNMENT = 16, SHORT_LINE_BYTES = 32, SHORTEST_SUM = 8, GROUP_SIZE = 256 };

status check_tensor_core_work(const step *s)
{
    const contract_step *c = &s->contract;
    const dtype a = c->a.type, b = c->b.type;
    const bool are_bytes = (dtype_is_byte(a) && dtype_is_byte(b)) || (is_f8(a) && is_f8(b));
    if (step_has_f64(s))
        return decline("the step computes in f64");
    if (!are_bytes && (a != b || a == dnnl_s32 || dtype_size(a) == 1))
        return decline("tensor cores do not multiply %s by %s", dtype_name(a), dtype_name(b));
    if (a == dnnl_f32 && !c->allows_tf32)
        return decline("the fpmath mode does not allow tf32");
    if (contract_shape(s).k < SHORTEST_SUM)
        return decline("a sum of %" PRId64 " terms is too short", contract_shape(s).k);
    return check_narrow_sums(s);
}

operand_lines lines_of(const step *s, contract_operand which)
{
    const contract_step *c = &s->contract;
    const int last = s->epilogue.rank - 1;
    const bool is_a = which == OPERAND_A;
    operand_lines o = {is_a ? c->a : c->b, .rank = last + 1, .k_axis = is_a ? last : c->batch_rank,
                       .line_axis = is_a ? c->batch_rank : last};
    int64_t other[MAX_RANK];
    contract_operand_dims(s, is_a ? o.dims : other, is_a ? other : o.dims);
    for (int axis = 0; axis < c->batch_rank; axis++)
        if (o.elements.strides[axis] == 0)
            o.dims[axis] = 1;
    return o;
}

/* Only taps, which lie between K and the columns of b, may run backwards. */
static bool is_packed_along(const planner *p, const operand_lines *o, int axis)
{
    for (int other = 0; other < o->rank; other++)
        if (o->dims[other] > 1 && o->elements.strides[other] <= 0 &&
            !(other > o->k_axis && other < o->line_axis))
            return false;
    return moves_as_vector(p, &o->elements, o->dims, o->rank, axis,
                           LINE_ALIGNMENT / dtype_size(o->elements.type));
}

bool is_k_major(const planner *p, const step *s, contract_operand which)
{
    const operand_lines o = lines_of(s, which);
    return is_packed_along(p, &o, o.k_axis);
}

bool is_read_in_words(const planner *p, const step *s, contract_operand which)
{
    enum { MOST_WEIGHTS = 128 * 256 };
    const product_shape shape = contract_shape(s);
    const operand_lines o = lines_of(s, which);
    const int size = dtype_size(o.elements.type);
    return size < 4 && shape.n <= MOST_WEIGHTS / shape.k &&
           moves_as_vector(p, &o.elements, o.dims, o.rank, o.k_axis, 4 / size);
}

bool is_mn_major(const planner *p, const step *s, contract_operand which)
{
    const operand_lines o = lines_of(s, which);
    return is_packed_along(p, &o, o.line_axis);
}

view reserve_lines(planner *p, const operand_lines *o, dtype type, int64_t pitch)
{
    int64_t strides[MAX_RANK] = {0}, size = pitch;
    for (int axis = o->rank - 1; axis >= 0; axis--)
        if (axis != o->k_axis && o->dims[axis] > 1) {
            strides[axis] = size;
            size *= o->dims[axis];
        }
    strides[o->k_axis] = 1;
    view lines = plan_scratch(p, type, size);
    memcpy(lines.strides, strides, sizeof strides);
    return lines;
}

status repack_as(planner *p, step *s, contract_operand which, dtype type)
{
    const operand_lines o = lines_of(s, which);
    const int grain = LINE_ALIGNMENT / dtype_size(type);
    if (2 * s->contract.k < grain)
        return decline("a K of %" PRId64 " would more than double in a packed copy", s->contract.k);
    const view packed = reserve_lines(p, &o, type, round_up(s->contract.k, grain));
    NEW(step, copy);
    step_set_copy(copy, &packed, &o.elements, o.dims, o.rank);
    *(which == OPERAND_A ? &s->contract.a : &s->contract.b) = packed;
    return plan_step(p, copy);
}

status repack(planner *p, step *s, contract_operand which)
{
    return repack_as(p, s, which, lines_of(s, which).elements.type);
}

/* Copies each line of pixels along `pixel_axis` to `pixels` of `padded_k`, after `padding` pixels
 * of zeros. In the copy, the K axis runs over a whole line. */
static status pad_lines(planner *p, operand_lines o, int pixel_axis, int64_t padding,
                        int64_t pixels, int64_t padded_k, view *out)
{
    const operand_lines original = o;
    const int width = LINE_ALIGNMENT / dtype_size(o.elements.type);
    o.dims[pixel_axis] = 1;
    o.dims[o.k_axis] = round_up(pixels * padded_k, width);
    o.elements.strides[o.k_axis] = 0;
    *out = reserve_lines(p, &o, o.elements.type, o.dims[o.k_axis]);
    NEW(step, copy);
    step_set_copy(copy, out, &o.elements, o.dims, o.rank);
    epilogue *e = &copy->epilogue;
    int order[MAX_RANK];
    for (int axis = 0; axis < e->rank; axis++)
        order[axis] = axis == e->rank - 1 ? o.k_axis : axis + (axis >= o.k_axis);
    epilogue_permute(e, order);
    epilogue_merge_range(e, 0, e->rank - 1);
    const int64_t packs = product(e->dims, e->rank) / width;

    /* The kernel's indices must also reach along the pixels and the channels. */
    NEW(step, reach);
    step_set_copy(reach, &original.elements, &original.elements, original.dims, original.rank);
    reach->epilogue.views[1].offset += packs * width;
    builder b;
    builder_init(&b, p, reach);
    define(&b, "CHANNELS", original.dims[o.k_axis]);
    define(&b, "PADDED_CHANNELS", padded_k);
    name_view(&b, "source", 0);
    pass_index(&b, "packs", packs);
    pass_index(&b, "padding", padding);
    pass_index(&b, "pixels", original.dims[pixel_axis]);
    pass_index(&b, "pixel_stride", original.elements.strides[pixel_axis]);
    pass_index(&b, "channel_stride", original.elements.strides[o.k_axis]);
    print_epilogue(&b, e, &(epilogue_style){e->rank - 1, width});
    include(&b, source_pad_cl);
    return builder_finish(&b, "pad", (launch_shape){{ceil_div(packs, GROUP_SIZE)}, {GROUP_SIZE}});
}

status merge_taps_into_k(planner *p, step *s)
{
    contract_step *c = &s->contract;
    const int size = dtype_size(c->a.type), pixel_axis = s->epilogue.rank - 2;
    if (c->spatial_rank == 0 || c->batch_rank > 0 || c->k * size >= SHORT_LINE_BYTES)
        return dnnl_success;
    sliding_axis *axis = &c->spatial[c->spatial_rank - 1];
    const int64_t outputs = s->epilogue.dims[pixel_axis];
    const int64_t pixels = (outputs - 1) * axis->stride + axis->taps;
    if (axis->taps == 1 || axis->dilation != 1 || pixels > INT32_MAX / SHORT_LINE_BYTES)
        return dnnl_success;

    int64_t padded_k = c->k;
    while (axis->stride * padded_k * size % LINE_ALIGNMENT != 0)
        padded_k++;
    const operand_lines a = lines_of(s, OPERAND_A), b = lines_of(s, OPERAND_B);
    TRY(pad_lines(p, b, pixel_axis, 0, axis->taps, padded_k, &c->b));
    TRY(pad_lines(p, a, pixel_axis, axis->padding, pixels, padded_k, &c->a));
    c->a.strides[pixel_axis] = axis->stride * padded_k;
    c->k = axis->taps * padded_k;
    *axis = (sliding_axis){.extent = outputs, .taps = 1, .stride = 1, .dilation = 1};
    return dnnl_success;
}
