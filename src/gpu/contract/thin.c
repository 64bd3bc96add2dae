/* Many short rows of 16-bit floats that TMA and 16-byte copies cannot read one by one. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/print_epilogue.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/repack.h"
#include "gpu/selftest/selftest.h"
#include "kernel_sources.h"

/* With these, a group has under 48 KB of shared memory. */
enum { LONGEST_ROW = 120, WARPS = 4, TILE_M = 32 * WARPS, WIDEST_TILE = 64 };

static status plan_thin(planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    const product_shape shape = contract_shape(s);
    TRY(check_16_bit_product(p->target.device, s));
    if (c->k % 8 == 0 || c->k % 2 || c->k > LONGEST_ROW || shape.m < TILE_M)
        return decline("the rows are not many, short and off 16 bytes by whole words");
    if (c->a.strides[0] != c->k || c->a.strides[1] != 1 || c->a.offset % 8 ||
        !is_slot_aligned(p, c->a.slot) ||
        !moves_as_vector(p, &c->b, (int64_t[]){shape.k, shape.n}, 2, 0, 2))
        return decline("the source is not dense, or the weights do not lie along K");
    TRY(selftest_admit(p, FAMILY_MMA_THIN));
    const int tile_n = (int)min64(WIDEST_TILE, max64(16, power_of_two_at_least(shape.n)));
    if (!plan_offer(p, "%dx%d", TILE_M, tile_n))
        return passed_over();

    const int64_t column_tiles = ceil_div(shape.n, tile_n);
    builder b;
    builder_init(&b, p, s);
    define(&b, "CHANNELS", c->k);
    define(&b, "TILE_N", tile_n);
    define(&b, "B_IS_CONSTANT", is_slot_constant(p, c->b.slot));
    pass_index(&b, "m", shape.m);
    pass_divisor(&b, "column_tiles", column_tiles);
    pass_pointer(&b, "a", &c->a, 1);
    pass_view(&b, "b", &c->b, 2, 1);
    print_epilogue(&b, &s->epilogue, &(epilogue_style){1, 2});
    include_mma(&b, c);
    include(&b, source_thin_contract_cl);
    return builder_finish(&b, "thin_contract",
                          (launch_shape){{ceil_div(shape.m, TILE_M) * column_tiles}, {32 * WARPS}});
}

const implementation gpu_thin_contract = {STEP_CONTRACT, "thin", plan_thin};
