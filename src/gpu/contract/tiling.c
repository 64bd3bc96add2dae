#include "gpu/contract/tiling.h"

#include "core/integers.h"
#include "gpu/window/sliding.h"
#include "kernel_sources.h"

#include <math.h>

enum { MAX_SLICES = 256, MOST_PARTIAL_BYTES = 24 << 20 };

bool sums_integers(const step *s)
{
    return dtype_is_integer(s->contract.a.type) && dtype_is_integer(s->contract.b.type);
}

status check_narrow_sums(const step *s)
{
    if (largest_integer_sum(s) > INT32_MAX)
        return decline("a sum of %" PRId64 " products may not fit 32 bits", sum_length(s));
    return dnnl_success;
}

int min_slices(const step *s, int64_t steps)
{
    const int64_t terms = sum_length(s);
    if (terms <= LONGEST_F32_SUM || sums_integers(s) || step_has_f64(s))
        return 1;
    /* Where memory allows, shorter slices leave room for the error of adding many of them. */
    const int64_t ample =
        min64(ceil_div(terms, LONGEST_F32_SUM / 2),
              (int64_t)(MOST_PARTIAL_BYTES / partial_bytes(contract_shape(s), 1)));
    const int64_t slices = max64(ceil_div(terms, LONGEST_F32_SUM), ample);
    return (int)ceil_div(steps, ceil_div(steps, slices));
}

bool can_split(const step *s, int64_t steps, int slices)
{
    const int fewest = min_slices(s, steps);
    if (slices <= fewest)
        return slices == fewest;
    const bool has_no_empty_slice = ceil_div(steps, ceil_div(steps, slices)) == slices;
    return (has_no_empty_slice && !sums_integers(s) && !step_has_f64(s) &&
            s->epilogue.rank < MAX_RANK && s->epilogue.view_count < MAX_VIEWS &&
            s->epilogue.program.node_count + 2 <= IR_MAX_NODES &&
            partial_bytes(contract_shape(s), slices) <= MOST_PARTIAL_BYTES);
}

double split_k_cycles(product_shape shape, const device_info *device, int slices)
{
    const double launch = 1280, bytes_per_cycle = 24.0 * device->compute_units;
    return slices == 1 ? 0 : launch + partial_bytes(shape, slices) / bytes_per_cycle;
}

int64_t pass_tiles(builder *b, const step *s, tiling tile, int64_t steps)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    const int64_t rows = ceil_div(shape.m, tile.m), columns = ceil_div(shape.n, tile.n);
    const int64_t raster_width = min64(columns, max64(1, RASTER_GROUP_COLUMNS / tile.n));
    const int64_t last_raster_group = (columns - 1) / raster_width;
    define(b, "BATCH_RANK", c->batch_rank);
    define(b, "SPATIAL_RANK", c->spatial_rank);
    define(b, "TILE_K", tile.k);
    define(b, "SPLIT_K", tile.slices > 1);
    text_print(&b->defines, "#define FIRST_SLICE %s\n", c->first_slice ? "args->first_slice" : "0");
    if (c->first_slice)
        pass_index(b, "first_slice", c->first_slice);
    pass_index(b, "m", shape.m);
    pass_index(b, "steps", steps);
    pass_index(b, "steps_per_slice", ceil_div(steps, tile.slices));
    pass_index(b, "last_raster_group", last_raster_group);
    pass_divisor(b, "tiles_per_batch", rows * columns);
    pass_divisor(b, "tiles_per_raster_group", rows * raster_width);
    pass_divisor(b, "raster_width", raster_width);
    pass_divisor(b, "last_raster_width", columns - last_raster_group * raster_width);

    include(b, source_tiles_cl);
    return shape.batches * rows * columns;
}

void pass_window(builder *b, const contract_step *c)
{
    const sliding_columns axes = sliding_by_column(c->spatial, c->spatial_rank);
    pass_divisors(b, "taps", axes.taps, c->spatial_rank);
    pass_indices(b, "pixel_steps", axes.strides, c->spatial_rank);
    pass_indices(b, "dilations", axes.dilations, c->spatial_rank);
    pass_indices(b, "paddings", axes.paddings, c->spatial_rank);
    pass_indices(b, "source_extents", axes.extents, c->spatial_rank);
}

int64_t count_gathered_steps(const step *s, int tile_k, int k_grain)
{
    const contract_step *c = &s->contract;
    return ceil_div(round_up(c->k, k_grain) * count_taps(c->spatial, c->spatial_rank), tile_k);
}

void pass_gathered_operands(builder *b, const step *s, const view *weights, int a_width,
                            int b_width, int k_grain)
{
    const contract_step *c = &s->contract;
    pass_view(b, "a", &c->a, s->epilogue.rank, a_width);
    pass_view(b, "b", weights, s->epilogue.rank, b_width);
    pass_window(b, c);
    pass_index(b, "tap_k", c->k);
    pass_index(b, "k", count_gathered_steps(s, 1, k_grain));
    pass_divisor(b, "padded_k", round_up(c->k, k_grain));
    include(b, source_im2col_cl);
    include(b, source_finish_cl);
}

ranked_tile rank_tile(const step *s, const device_info *device, int config, tile_speed speed,
                      int k_grain)
{
    const product_shape shape = contract_shape(s);
    const tiling tile = speed.tile;
    const int64_t steps = count_gathered_steps(s, tile.k, k_grain);
    const int64_t tiles = shape.batches * ceil_div(shape.m, tile.m) * ceil_div(shape.n, tile.n);
    const double area = (double)tile.m * tile.n;
    ranked_tile best = {INFINITY};
    const int fewest = min_slices(s, steps);
    for (int wanted = 1; wanted <= MAX_SLICES; wanted += (wanted + 1) / 2) {
        const int slices = (int)max64(wanted, fewest);
        if (!can_split(s, steps, slices))
            continue;
        const int64_t rounds = ceil_div(tiles * slices, device->compute_units);
        const double own_steps = (double)ceil_div(steps, slices);
        const double busy =
            (double)rounds * (own_steps * area * tile.k / speed.products_per_cycle + area / 8);
        const double waiting =
            (double)ceil_div(rounds, speed.resident_groups) * (own_steps + 2) * speed.step_latency;
        const double cycles = hypot(busy, waiting) + split_k_cycles(shape, device, slices);
        if (cycles < best.cycles)
            best = (ranked_tile){cycles, config, slices};
    }
    return best;
}

int compare_costs(const void *x, const void *y)
{
    const double first = *(const double *)x, second = *(const double *)y;
    return (first > second) - (first < second);
}
