#include "gpu/contract/mma_tiles.h"

#include "core/integers.h"
#include "gpu/contract/weights.h"

#include <math.h>
#include <stdlib.h>

/* Loads that pass through registers leave fewer for sums, and so does f64. */
enum { ASYNCHRONOUS, THROUGH_REGISTERS, F64 };
enum { MAX_SLICES = 256 };

static const mma_tile tiles[] = {
    {128, 256, 64, 64, 128, 4, 1, ASYNCHRONOUS},
    {128, 256, 64, 64, 64, 4, 1, ASYNCHRONOUS},
    {128, 128, 64, 64, 128, 3, 2, ASYNCHRONOUS},
    {128, 128, 64, 64, 64, 3, 2, ASYNCHRONOUS},
    {128, 128, 64, 64, 64, 2, 2, ASYNCHRONOUS},
    {96, 128, 48, 64, 128, 3, 2, ASYNCHRONOUS},
    {96, 128, 48, 64, 64, 3, 2, ASYNCHRONOUS},
    {192, 64, 48, 64, 128, 3, 2, ASYNCHRONOUS},
    {128, 64, 32, 64, 128, 3, 3, ASYNCHRONOUS},
    {128, 64, 32, 64, 64, 3, 3, ASYNCHRONOUS},
    {64, 128, 32, 64, 128, 4, 2, ASYNCHRONOUS},
    {64, 128, 32, 32, 256, 4, 1, ASYNCHRONOUS},
    {64, 64, 32, 32, 256, 3, 2, ASYNCHRONOUS},
    {64, 64, 32, 32, 128, 2, 4, ASYNCHRONOUS},
    {128, 32, 32, 32, 64, 4, 4, ASYNCHRONOUS},
    {32, 64, 16, 32, 128, 3, 5, ASYNCHRONOUS},
    {16, 128, 16, 32, 256, 4, 1, ASYNCHRONOUS},
    {16, 32, 16, 16, 128, 6, 4, ASYNCHRONOUS},
    {256, 128, 64, 64, 64, 2, 1, THROUGH_REGISTERS},
    {128, 128, 64, 32, 64, 2, 1, THROUGH_REGISTERS},
    {128, 64, 32, 64, 64, 2, 2, THROUGH_REGISTERS},
    {64, 64, 32, 32, 64, 2, 4, THROUGH_REGISTERS},
    {16, 64, 16, 16, 128, 2, 4, THROUGH_REGISTERS},
    {128, 128, 64, 32, 128, 4, 1, F64},
    {64, 64, 32, 32, 128, 4, 3, F64},
    {32, 64, 16, 32, 128, 4, 4, F64},
};
_Static_assert(COUNT(tiles) <= MOST_MMA_TILES, "the ranking must hold them all");

/* The constants are fitted to the matmul and conv suites on Hopper. These are for a multiprocessor,
 * in each cycle. */
#define SHARED_BYTES 128.0
#define CACHE_BYTES 81.0
#define STORED_SUMS 12.3
/* These are in cycles. */
#define LOAD_LATENCY 1200.0
#define STEP_CYCLES 30.0
#define TILE_CYCLES 1360.0

/* Multiply-adds of 16-bit elements. Only Hopper's are measured; the rest are data sheets'. */
static double products_per_cycle(const device_info *device)
{
    return device->ptx_architecture == HOPPER ? 1145 : has_large_units(device) ? 1024 : 512;
}

/* The time of three things that overlap, though not perfectly. */
static double overlapped(double x, double y, double z)
{
    return sqrt(hypot(hypot(x * x, y * y), z * z));
}

static double step_cycles(const step *s, const device_info *device, const mma_tile *t)
{
    const product_shape shape = contract_shape(s);
    const double lines = (double)(min64(shape.m, t->m) + min64(shape.n, t->n));
    const double slowdown =
        s->contract.a.type == dnnl_f64 ? 2.5 : 1 + widens_f8(device, &s->contract);
    return t->row_bytes *
           overlapped(slowdown * t->m * t->n / 2 / products_per_cycle(device),
                      (mma_tile_warps(t) * (t->warp_m + t->warp_n) + lines) / SHARED_BYTES,
                      lines / CACHE_BYTES);
}

/* What no tile can beat. */
static double memory_cycles(const step *s, const device_info *device)
{
    const product_shape shape = contract_shape(s);
    const double m = (double)shape.m, n = (double)shape.n, k = (double)shape.k;
    const double rate = device->memory_bytes_per_cycle ? device->memory_bytes_per_cycle
                                                       : 12.0 * device->compute_units;
    return (double)shape.batches * (m * (double)s->contract.k + k * n + m * n) *
           dtype_size(s->contract.a.type) / rate;
}

/* Also sets how many groups are resident. The last wave counts as full, since its groups may all
 * fall on the same multiprocessors. */
static double predict(const step *s, const device_info *device, mma_choice *v, int64_t steps)
{
    const mma_tile *t = v->tile;
    const product_shape shape = contract_shape(s);
    const int64_t count =
        shape.batches * ceil_div(shape.m, t->m) * ceil_div(shape.n, t->n) * v->slices;
    const int64_t rounds = ceil_div(count, device->compute_units);
    const int fitting = unit_local_memory(device) / (mma_tile_bytes(t) + RESERVED_LOCAL_BYTES);
    v->resident = (int)min64(rounds, min64(t->resident, fitting));

    const double waves = (double)ceil_div(rounds, v->resident);
    const double all_steps = waves * (double)ceil_div(steps, v->slices);
    const double stored =
        (double)(min64(shape.m, t->m) * min64(shape.n, t->n) * min64(v->slices, 2));
    return overlapped(all_steps * (v->resident * step_cycles(s, device, t) + STEP_CYCLES),
                      all_steps * LOAD_LATENCY / (t->stages - 1), memory_cycles(s, device)) +
           waves * (stored / STORED_SUMS + TILE_CYCLES) + split_k_cycles(shape, device, v->slices);
}

static mma_choice choose_slices(const step *s, const device_info *device, const mma_tile *t)
{
    const int size = dtype_size(s->contract.a.type);
    const int64_t steps = count_gathered_steps(s, t->row_bytes / size, CHUNK_BYTES / size);
    const int fewest = min_slices(s, steps);
    mma_choice best = {INFINITY};
    for (int wanted = 1; wanted <= MAX_SLICES; wanted += (wanted + 3) / 4) {
        mma_choice v = {0, t, (int)max64(wanted, fewest)};
        v.cycles = can_split(s, steps, v.slices) ? predict(s, device, &v, steps) : INFINITY;
        if (v.cycles < best.cycles)
            best = v;
    }
    return best;
}

/* NVIDIA's OpenCL states 48 KB of local memory. It is known to give more on Hopper, from driver 580
 * on. */
static int64_t room_for_tiles(const device_info *device)
{
    const bool gives_more = device->language == LANGUAGE_OPENCL &&
                            device->ptx_architecture == HOPPER &&
                            strtol(device->driver_version, NULL, 10) >= 580;
    return gives_more ? 96 << 10 : local_memory_room(device);
}

int rank_mma_tiles(const step *s, const device_info *device, mma_choice ranking[MOST_MMA_TILES])
{
    const int use = step_has_f64(s) ? F64
                    : s->contract.is_quantized || device->ptx_architecture < AMPERE
                        ? THROUGH_REGISTERS
                        : ASYNCHRONOUS;
    int count = 0;
    for (const mma_tile *t = tiles; t < tiles + COUNT(tiles); t++)
        if (t->use == use && mma_tile_bytes(t) <= room_for_tiles(device))
            ranking[count++] = choose_slices(s, device, t);
    qsort(ranking, count, sizeof *ranking, compare_costs);
    return count;
}
