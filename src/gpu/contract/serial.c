/* Contract steps on OpenCL CPU devices, where barriers are slow to compile and slow to run. */
#include "gpu/implementations.h"

#include "gpu/contract/weights.h"
#include "kernel_sources.h"

static status plan_kernel_of(planner *p, const step *s, const void *choice)
{
    const tiling tile = *(const tiling *)choice;
    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", tile.m);
    define(&b, "TILE_N", tile.n);
    print_epilogue(&b, &s->epilogue, &(epilogue_style){s->epilogue.rank - 1, 1, sums_integers(s)});
    const int64_t tiles = pass_tiles(&b, s, tile, count_gathered_steps(s, tile.k, 1));
    pass_portable_operands(&b, s, 1, 1);
    include(&b, source_serial_contract_cl);
    return builder_finish(&b, "serial_contract", (launch_shape){{tiles}, {1}});
}

static status plan_serial(planner *p, const step *s)
{
    const tiling tile = {.m = 64, .n = 32, .k = 1, .slices = min_slices(s, sum_length(s))};
    if (!p->target.device->is_cpu)
        return decline("%s is no processor", p->target.device->name);
    TRY(check_quantized_step(p, s));
    if (!plan_offer(p, "%dx%d", tile.m, tile.n))
        return passed_over();
    return plan_split_k(p, s, tile.slices, plan_kernel_of, &tile);
}

const implementation gpu_serial_contract = {STEP_CONTRACT, "serial", plan_serial};
const implementation gpu_quantized_serial = {STEP_QUANTIZED_CONTRACT, "serial", plan_serial};
