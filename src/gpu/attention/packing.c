/* What attention on tensor cores needs of its operands. */
#include "gpu/attention/work_tiles.h"

#include "core/integers.h"
#include "gpu/contract/split_f32.h"
#include "kernel_sources.h"

status check_16_bits(const step *s)
{
    const dtype type = s->epilogue.views[ATTENTION_QUERIES].type;
    return dtype_size(type) == 2
               ? dnnl_success
               : decline("tensor cores attend in 16 bits, not %s", dtype_name(type));
}

static status plan_copy(planner *p, const step *s, attention_view which, const view *to,
                        const view *from)
{
    int64_t dims[ATTENTION_RANK];
    attention_dims(&s->attention, which, dims);
    NEW(step, copy);
    step_set_copy(copy, to, from, dims, ATTENTION_RANK);
    return plan_step(p, copy);
}

/* Results are stored in whole chunks, and TMA cannot broadcast. */
bool is_packed(const planner *p, const step *s, attention_view which)
{
    int64_t dims[ATTENTION_RANK];
    attention_dims(&s->attention, which, dims);
    const view *v = &s->epilogue.views[which];
    for (int axis = 0; axis < ATTENTION_RANK; axis++)
        if (dims[axis] > 1 && v->strides[axis] <= 0)
            return false;
    return moves_as_vector(p, v, dims, ATTENTION_RANK, 3, PACKED_WIDTH) &&
           (!attention_writes(&s->attention, which) || dims[3] % PACKED_WIDTH == 0);
}

status plan_packed(planner *p, const step *s, attention_planner *plan_inner, const void *choice)
{
    COPY_STEP(packed, s);
    const view *given = s->epilogue.views;
    view *views = packed->epilogue.views;
    bool moved[ATTENTION_VIEWS] = {0};
    for (attention_view i = 0; i <= ATTENTION_VALUE_GRADIENT; i++) {
        int64_t dims[ATTENTION_RANK];
        attention_dims(&s->attention, i, dims);
        moved[i] = given[i].type && !is_packed(p, s, i);
        if (!moved[i])
            continue;
        dims[3] = round_up(dims[3], PACKED_WIDTH);
        views[i] = plan_scratch(p, given[i].type, product(dims, ATTENTION_RANK));
        view_lay_out(&views[i], dims, ATTENTION_RANK);
        if (!attention_writes(&s->attention, i))
            TRY(plan_copy(p, s, i, &views[i], &given[i]));
    }
    TRY(plan_inner(p, packed, choice));
    for (attention_view i = 0; i <= ATTENTION_VALUE_GRADIENT; i++)
        if (moved[i] && attention_writes(&s->attention, i))
            TRY(plan_copy(p, s, i, &given[i], &views[i]));
    return dnnl_success;
}

void include_rows(builder *b, const step *s, const work_shape *shape, int head, int width)
{
    const dtype type = s->epilogue.views[ATTENTION_QUERIES].type;
    define(b, "PARTS", type == dnnl_f32 ? F32_PARTS : 1);
    define(b, "HEAD", head);
    define(b, "HEAD_K", padded_head(&s->attention, 16));
    define(b, "WIDTH", width);
    const bool has_few_rows = shape->tile_m == 16 && count_rows(&s->attention, shape) <= 8;
    define(b, "HALVES", shape->pass == PASS_FORWARD && has_few_rows ? 1 : 2);
    text_print(&b->defines, "#define ELEMENT_NAME \"%s\"\n",
               dtype_name(type == dnnl_f32 ? dnnl_bf16 : type));
    include_recomputation(b, shape, WARP_SIZE, width / WARP_SIZE, WARP_SIZE);
    include(b, source_attention_rows_cl);
}
