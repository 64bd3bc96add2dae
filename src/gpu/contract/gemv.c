/* A few rows times a small matrix of 16 bits, as in decoding, by NVIDIA's mma.sync. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/print_epilogue.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/repack.h"
#include "gpu/selftest/selftest.h"
#include "kernel_sources.h"

enum {
    TILE_M = 8,
    TILE_N = 16,
    CHUNK = 32,
    MOST_CHUNKS = 8,
    FEWEST_WARPS = 4,
    RESIDENT_WARPS = 16
};

static status plan_gemv(planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    TRY(check_16_bit_product(p->target.device, s));
    if (shape.m > TILE_M)
        return decline("it has over %d rows", TILE_M);
    if (c->sizes_vary && !is_slot_constant(p, c->b.slot))
        return decline("it gains little from weights that are not constant, and costs a compile");
    if (c->k % 8 || !is_k_major(p, s, OPERAND_A) || !is_k_major(p, s, OPERAND_B))
        return decline("an operand is not contiguous and aligned along K");
    const int chunks =
        c->k <= FEWEST_WARPS * MOST_CHUNKS / 2 * CHUNK ? MOST_CHUNKS / 2 : MOST_CHUNKS;
    const int64_t tiles = ceil_div(shape.n, TILE_N);
    const int warps = (int)min64(max64(ceil_div(c->k, chunks * CHUNK), FEWEST_WARPS), INT16_MAX);
    if (tiles > RESIDENT_WARPS / warps * p->target.device->compute_units)
        return decline("the weights do not fit in registers");
    TRY(selftest_admit(p, FAMILY_MMA_GEMV));
    if (!plan_offer(p, "%dx%d_w%d", TILE_M, TILE_N, warps))
        return passed_over();

    builder b;
    builder_init(&b, p, s);
    b.lets_next_start = true;
    define(&b, "CHUNKS", chunks);
    define(&b, "RESIDENT_GROUPS", RESIDENT_WARPS / warps);
    define(&b, "B_IS_CONSTANT", is_slot_constant(p, c->b.slot));
    pass_index(&b, "m", shape.m);
    pass_index(&b, "k", c->k);
    pass_view(&b, "a", &c->a, 2, 1);
    pass_view(&b, "b", &c->b, 2, 1);
    print_epilogue(&b, &s->epilogue, &(epilogue_style){1, 2});
    include_mma(&b, c);
    include(&b, source_gemv_cl);
    return builder_finish(&b, "gemv", (launch_shape){{tiles}, {32 * warps}});
}

const implementation gpu_gemv = {STEP_CONTRACT, "gemv", plan_gemv};
