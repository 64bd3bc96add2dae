/* The tensor maps of a contract step. A tiled map has four axes: two of the matrix, then the last
 * two batch axes. For the weights of a convolution, the third counts the taps instead. */
#include "gpu/contract/hopper/cost.h"

#include "core/integers.h"
#include "gpu/contract/repack.h"

#include <stdio.h>
#include <string.h>

/* Coordinates are 32-bit, and tiles overshoot. */
static const int64_t largest_extent = INT32_MAX - 1024, largest_stride = (INT64_C(1) << 38) - 1;

static int64_t upper_corner(const sliding_axis *axis, int64_t outputs)
{
    return (outputs - 1) * axis->stride - axis->padding - (axis->extent - 1);
}

bool hopper_has_group_axis(const contract_step *c)
{
    return c->spatial_rank > 0 && c->batch_rank > 0 && c->k * dtype_size(c->a.type) % 128 != 0 &&
           c->spatial_rank < MAX_SPATIAL_RANK;
}

static status check_window(const step *s, int i)
{
    const contract_step *c = &s->contract;
    const sliding_axis *axis = &c->spatial[i];
    const int rank = c->spatial_rank + hopper_has_group_axis(c);
    const int64_t limit = rank == 1 ? 32768 : rank == 2 ? 128 : 16;
    const int64_t upper = upper_corner(axis, s->epilogue.dims[c->batch_rank + 1 + i]);
    if (axis->stride > 8)
        return decline("im2col copies cannot take a stride of %" PRId64, axis->stride);
    if (imaxabs(axis->padding) >= limit || imaxabs(upper) >= limit ||
        (axis->taps - 1) * axis->dilation >= 2 * limit || axis->extent > largest_extent)
        return decline("the window of spatial axis %d reaches too far for im2col copies", i);
    return dnnl_success;
}

status hopper_check_geometry(const step *s)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    if (c->batch_rank > (c->spatial_rank ? 1 : 2))
        return decline("%d batch axes are too many for a tensor map", c->batch_rank);
    if (max64(max64(shape.m, shape.n), shape.k) > largest_extent ||
        shape.batches * ceil_div(shape.m, 64) * ceil_div(shape.n, 16) > largest_extent)
        return decline("the product is too large for a tensor map");
    for (int axis = 0; axis < s->epilogue.rank; axis++)
        if (max64(c->a.strides[axis], c->b.strides[axis]) > largest_stride)
            return decline("a stride is too large for a tensor map");
    for (int i = 0; i < c->spatial_rank; i++)
        TRY(check_window(s, i));
    return dnnl_success;
}

/* The stride of axes `first` to `first + count`, taken as one; -1 if they are not evenly spaced. */
static int64_t joint_stride(const view *v, const int64_t *dims, int first, int count)
{
    int64_t stride = 0, extent = 1;
    for (int axis = first + count - 1; axis >= first; extent *= dims[axis--]) {
        if (extent == 1)
            stride = v->strides[axis];
        else if (dims[axis] > 1 && v->strides[axis] != stride * extent)
            return -1;
    }
    return extent == 1 ? 0 : stride;
}

int64_t hopper_row_stride(const step *s, const view *v)
{
    return joint_stride(v, s->epilogue.dims, s->contract.batch_rank, 1 + s->contract.spatial_rank);
}

bool hopper_can_map(const planner *p, const step *s, const view *v)
{
    const epilogue *e = &s->epilogue;
    for (int axis = 0; axis < e->rank; axis++)
        if (v->strides[axis] < 0 || v->strides[axis] > largest_stride)
            return false;
    /* A store writes the last 16 bytes of a row whole. */
    const int grain = 16 / dtype_size(v->type);
    return is_full_size(e, v) && hopper_row_stride(s, v) >= 0 &&
           e->dims[e->rank - 1] % grain == 0 &&
           moves_as_vector(p, v, e->dims, e->rank, e->rank - 1, grain);
}

/* Undoes the exchange of taps with outputs, and of images with channels. */
static void forward_convolution(const step *s, step *forward)
{
    const contract_step *c = &s->contract;
    const int last = s->epilogue.rank - 1;
    step_copy(forward, s);
    forward->contract.k = s->epilogue.dims[0];
    forward->epilogue.dims[0] = c->k;
    forward->contract.a.strides[0] = c->a.strides[last];
    forward->contract.a.strides[last] = c->a.strides[0];
    for (int i = 0; i < c->spatial_rank; i++) {
        const sliding_axis *axis = &c->spatial[i];
        forward->contract.spatial[i] = (sliding_axis){axis->extent, s->epilogue.dims[1 + i],
                                                      axis->dilation, axis->stride, axis->padding};
        forward->epilogue.dims[1 + i] = axis->taps;
    }
}

bool hopper_sums_over_pixels(const planner *p, const step *s, step *product, step *windows)
{
    const contract_step *c = &s->contract;
    const int last = s->epilogue.rank - 1;
    if (c->spatial_rank == 0 || c->batch_rank > 0 || dtype_size(c->a.type) != 2 ||
        s->epilogue.dims[0] % 64 != 0 || !is_mn_major(p, s, OPERAND_A) ||
        !is_mn_major(p, s, OPERAND_B))
        return false;
    int64_t a_dims[MAX_RANK], b_dims[MAX_RANK];
    contract_operand_dims(s, a_dims, b_dims);
    const int64_t pixel_stride = joint_stride(&c->b, b_dims, 0, last);
    forward_convolution(s, windows);
    if (pixel_stride <= 0 || hopper_check_geometry(windows) != dnnl_success)
        return false;

    /* [channel, tap..., column] becomes [column, tap and channel]. */
    step_copy(product, s);
    product->contract = (contract_step){.k = contract_shape(s).k, .a = c->b, .b = c->a};
    int order[MAX_RANK];
    for (int axis = 0; axis <= last; axis++)
        order[axis] = axis == 0 ? last : axis == last ? 0 : axis;
    epilogue_permute(&product->epilogue, order);
    memset(product->contract.a.strides, 0, sizeof c->a.strides);
    memset(product->contract.b.strides, 0, sizeof c->b.strides);
    product->contract.a.strides[0] = 1;
    product->contract.a.strides[1] = pixel_stride;
    return epilogue_merge_range(&product->epilogue, 1, last + 1) == 2;
}

/* An axis of one element still needs a stride that is valid. */
static void set_axis(tensor_map_request *map, int axis, int64_t extent, int64_t stride)
{
    map->dims[axis] = extent;
    map->strides[axis] = extent > 1 ? stride * map->element_size : 16;
    map->steps[axis] = map->box[axis] = 1;
}

typedef struct {
    int64_t extent, stride;
    int box;
} matrix_side;

/* Also passes NAME_moves: for each batch axis, 0 if the view is broadcast along it, and else 1. */
static tensor_map_request matrix_map(builder *b, const step *s, const char *name, const view *v,
                                     matrix_side inner, matrix_side outer)
{
    tensor_map_request map = {.element_size = dtype_size(v->type), .rank = 4};
    set_axis(&map, 0, inner.extent, 1);
    set_axis(&map, 1, outer.extent, outer.stride);
    map.box[0] = inner.box;
    map.box[1] = outer.box;
    map.swizzle_bytes = inner.box * map.element_size;
    int64_t moves[2];
    for (int i = 0; i < 2; i++) {
        const int axis = s->contract.batch_rank - 2 + i;
        moves[i] = axis >= 0 && v->strides[axis] != 0;
        set_axis(&map, 2 + i, moves[i] ? s->epilogue.dims[axis] : 1,
                 moves[i] ? v->strides[axis] : 0);
    }
    char member[32];
    snprintf(member, sizeof member, "%s_moves", name);
    pass_constants(b, member, moves, 2);
    return map;
}

/* With multicast, each of `sharers` groups loads an equal share of the box's outer side. */
static tensor_map_request operand_map(builder *b, const step *s, const char *name, const view *v,
                                      matrix_side k, matrix_side lines, bool is_transposed,
                                      int sharers)
{
    if (is_transposed)
        lines.box = 64;
    matrix_side outer = is_transposed ? k : lines;
    outer.box /= sharers;
    return matrix_map(b, s, name, v, is_transposed ? lines : k, outer);
}

/* An im2col map. Without an axis for the groups, a step along the batch axis is counted in
 * channels. */
static tensor_map_request pixel_map(builder *b, const char *moves_name, const step *s, int channels,
                                    int pixels, bool has_group_axis)
{
    const contract_step *c = &s->contract;
    const int row = c->batch_rank;
    const int64_t group_stride = row > 0 ? c->a.strides[row - 1] : 0;
    const int64_t groups = group_stride ? s->epilogue.dims[row - 1] : 1;
    const int64_t moves[2] = {0, has_group_axis ? group_stride != 0 : group_stride};
    tensor_map_request map = {.element_size = dtype_size(c->a.type),
                              .rank = c->spatial_rank + 2 + has_group_axis};
    set_axis(&map, 0, (has_group_axis ? 0 : (groups - 1) * group_stride) + c->k, 1);
    if (has_group_axis)
        set_axis(&map, map.rank - 1, groups, group_stride);
    for (int i = 0; i < c->spatial_rank; i++) {
        const sliding_axis *axis = &c->spatial[i];
        const int at = c->spatial_rank - i;
        set_axis(&map, at, axis->extent, c->a.strides[row + 1 + i]);
        map.steps[at] = (int)axis->stride;
        map.lower_corner[at - 1] = (int)-axis->padding;
        map.upper_corner[at - 1] = (int)upper_corner(axis, s->epilogue.dims[row + 1 + i]);
    }
    set_axis(&map, c->spatial_rank + 1, s->epilogue.dims[row], c->a.strides[row]);
    map.is_im2col = true;
    map.box[0] = channels;
    map.box[1] = pixels;
    map.swizzle_bytes = channels * map.element_size;
    pass_indices(b, moves_name, moves, 2);
    pass_divisors(b, "outputs", s->epilogue.dims + row + 1, c->spatial_rank);
    return map;
}

static void pass_piece_map(builder *b, const step *s, const char *name, int index, int piece_n)
{
    const view *v = &s->epilogue.views[index];
    const product_shape shape = contract_shape(s);
    const tensor_map_request map = matrix_map(b, s, name, v, (matrix_side){shape.n, 1, piece_n},
                                              (matrix_side){shape.m, hopper_row_stride(s, v), 16});
    char member[32];
    snprintf(member, sizeof member, "%s_map", name);
    pass_tensor_map(b, member, v, &map);
}

/* Taps may skip weights or run backwards, so the map's third axis goes through them in the largest
 * steps that reach them all. Returns the offset of the lowest. */
static int64_t map_taps(builder *b, const contract_step *c, tensor_map_request *map)
{
    const int64_t *strides = c->b.strides + c->batch_rank + 1;
    int64_t unit = 0, moves[MAX_SPATIAL_RANK] = {0}, first = 0, extent = 1;
    for (int i = 0; i < c->spatial_rank; i++)
        if (c->spatial[i].taps > 1)
            unit = gcd64(unit, strides[i]);
    for (int i = 0; i < c->spatial_rank && unit > 0; i++) {
        moves[i] = c->spatial[i].taps > 1 ? strides[i] / unit : 0;
        first -= min64(moves[i], 0) * (c->spatial[i].taps - 1);
        extent += imaxabs(moves[i]) * (c->spatial[i].taps - 1);
    }
    set_axis(map, 2, extent, unit);
    pass_indices(b, "tap_moves", moves, c->spatial_rank);
    pass_index(b, "first_tap", first);
    return c->b.offset - first * unit;
}

/* The same map with a shorter box, for the last, partial tile. */
static void pass_edge_map(builder *b, const char *name, const view *v, tensor_map_request map,
                          int64_t lines)
{
    map.box[1] = (int)((lines - 1) % map.box[1] + 1);
    pass_tensor_map(b, name, v, &map);
}

void hopper_pass_maps(builder *b, const step *s, const hopper_access *access,
                      const hopper_config *config)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    const tiling tile = config->tile;
    const int row = c->batch_rank, last = s->epilogue.rank - 1;

    tensor_map_request map =
        c->spatial_rank
            ? pixel_map(b, "a_moves", s, tile.k, config->a_lines / config->cluster_n,
                        access->has_group_axis)
            : operand_map(b, s, "a", &c->a, (matrix_side){c->k, c->a.strides[last], tile.k},
                          (matrix_side){shape.m, c->a.strides[row], config->a_lines},
                          access->a_is_transposed, config->cluster_n);
    map.rounds_to_tf32 = c->a.type == dnnl_f32;
    pass_tensor_map(b, "a_map", &c->a, &map);
    if (!access->a_is_transposed)
        pass_edge_map(b, "a_edge", &c->a, map, shape.m);

    const int columns = hopper_stored_columns(access, config);
    const bool has_whole_columns = shape.n % ((int64_t)columns * config->cluster_n) == 0;
    define(b, "WHOLE_COLUMNS", has_whole_columns);
    define(b, "WINDOW_RANK", (access->windows ? access->windows : s)->contract.spatial_rank);
    define(b, "HAS_GROUP_AXIS", access->has_group_axis);
    define(b, "SUMS_OVER_PIXELS", access->windows != NULL);
    view start = c->b;
    if (access->windows) {
        map = pixel_map(b, "b_moves", access->windows, 64, 64 / config->cluster_m, false);
        pass_constants(b, "tap_moves", (const int64_t[MAX_SPATIAL_RANK]){0}, MAX_SPATIAL_RANK);
        pass_divisor(b, "channels", access->windows->contract.k);
    } else {
        map = operand_map(b, s, "b", &c->b, (matrix_side){c->k, c->b.strides[row], tile.k},
                          (matrix_side){shape.n, c->b.strides[last],
                                        access->heads ? access->heads->size : columns},
                          access->b_is_transposed, access->second_b ? 1 : config->cluster_m);
        if (c->spatial_rank)
            start.offset = map_taps(b, c, &map);
    }
    map.rounds_to_tf32 = c->b.type == dnnl_f32;
    pass_tensor_map(b, "b_map", &start, &map);
    if (!access->b_is_transposed && !has_whole_columns)
        pass_edge_map(b, "b_edge", &start, map, shape.n);
    if (access->second_b)
        hopper_pass_lines(b, "second_b_map", *access->second_b, c->k, shape.n,
                          access->second_b->strides[last], tile.k, columns);

    if (access->is_mapped)
        pass_piece_map(b, s, "output", access->output, config->piece_n);
    if (access->prefetched >= 0)
        pass_piece_map(b, s, "prefetched", access->prefetched, config->piece_n);
}

void hopper_pass_lines(builder *b, const char *name, view v, int64_t length, int64_t lines,
                       int64_t stride, int box_length, int box_lines)
{
    const int size = dtype_size(v.type);
    const tensor_map_request map = {.element_size = size,
                                    .rank = 4,
                                    .dims = {length, lines, 1, 1},
                                    .strides = {0, lines > 1 ? stride * size : 16, 16, 16},
                                    .steps = {1, 1, 1, 1},
                                    .swizzle_bytes = box_length * size,
                                    .box = {box_length, box_lines, 1, 1}};
    pass_tensor_map(b, name, &v, &map);
}
