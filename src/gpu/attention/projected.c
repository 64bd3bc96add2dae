/* The product that gives queries, keys and values, and attention over short sequences, in one
 * kernel for Hopper. Those three never leave the chip. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/attention/work_tiles.h"
#include "gpu/contract/hopper/hopper.h"
#include "gpu/contract/mma.h"
#include "kernel_sources.h"

#include <math.h>

enum { LONGEST_SEQUENCE = 128 };

static status check_shape(const planner *p, const step *s)
{
    const attention_step *a = &s->attention;
    if (a->is_backward || s->epilogue.views[ATTENTION_KEPT].type ||
        !is_packed(p, s, ATTENTION_RESULT) || needs_wide_index(s))
        return decline("it is no plain attention for inference");
    if (a->queries != a->keys || a->keys > LONGEST_SEQUENCE || a->heads != a->key_heads ||
        a->key_size != a->value_size || (a->key_size != 32 && a->key_size != 64))
        return decline("a head's operands do not fill one tile");
    return dnnl_success;
}

/* Whether the operands are columns of the product's result, with a row for each position. */
static bool find_heads(const planner *p, const step *product, const step *s, head_columns *heads)
{
    const attention_step *a = &s->attention;
    const view *stored = epilogue_output(&product->epilogue), *views = s->epilogue.views;
    const int64_t rows = product->epilogue.dims[0], columns = product->epilogue.dims[1];
    *heads = (head_columns){a->keys, (int)a->key_size, .stride = views[0].strides[1]};
    for (attention_view i = ATTENTION_QUERIES; i <= ATTENTION_VALUES; i++) {
        const int64_t row = stored->strides[0], start = views[i].offset - stored->offset;
        view expected = {stored->slot, stored->type, views[i].offset,
                         .strides = {a->batches > 1 ? a->keys * row : 0, heads->stride, row, 1}};
        if (!views_are_equal(&views[i], &expected, ATTENTION_RANK) || !is_packed(p, s, i) ||
            start < 0 || start + (a->heads - 1) * heads->stride + heads->size > columns)
            return false;
        heads->starts[i] = start;
    }
    for (int i = ATTENTION_RESULT; i < s->epilogue.view_count; i++)
        if (views[i].type && views[i].slot == stored->slot)
            return false;
    return stored->strides[1] == 1 && rows == a->batches * a->keys &&
           columns == 3 * a->heads * heads->size;
}

static double cycles_apart(const planner *p, const step *product, const head_columns *heads)
{
    const device_info *device = p->target.device;
    const product_shape shape = contract_shape(product);
    const int64_t tiles = shape.m / heads->length * (shape.n / 3 / heads->size);
    const double attending =
        (double)ceil_div(tiles, device->compute_units) * hopper_attending_cycles(heads);
    /* Attention reads the three operands, and writes a result of the size of one. */
    const double bytes = 2 * 4 / 3.0 * (double)shape.m * (double)shape.n;
    return hopper_predict(p, product) + LAUNCH_CYCLES +
           fmax(attending, bytes / device->memory_bytes_per_cycle);
}

static status plan_kernel_of(planner *p, const step *product, const step *s,
                             const hopper_access *access, const hopper_config *config)
{
    const int side = config->tile.m, size = access->heads->size;
    const dtype type = s->epilogue.views[ATTENTION_QUERIES].type;
    const work_shape shape = {PASS_FORWARD, side, side, .is_packed = true, .is_projected = true};
    builder b;
    builder_init(&b, p, product);
    const launch_shape launch = hopper_add_kernel(&b, product, access, config);
    builder_end_prologue(&b);
    add_attention(&b, s, &shape);
    define(&b, "WARP_N", side);
    define(&b, "WARPS", INT64_C(4) * config->warpgroups); /* of a consumer */
    include_rows(&b, s, &shape, size, size);
    print_wgmma(&b, (wgmma_form){side, type, type});
    print_wgmma(&b,
                (wgmma_form){size, type, type, .b_is_transposed = true, .a_is_in_registers = true});
    include(&b, source_hopper_projected_attention_cu);
    return builder_finish(&b, "projected_attention", launch);
}

static status plan_both(planner *p, const step *const *steps, int count, int *taken)
{
    (void)count;
    const step *product = steps[0], *s = steps[1];
    if (!p->target.device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    TRY(hopper_check_plain(p, product));
    TRY(check_16_bits(s));
    TRY(check_shape(p, s));
    head_columns heads;
    if (!epilogue_has_one_store(&product->epilogue) || !find_heads(p, product, s, &heads) ||
        !is_private_to(p, epilogue_output(&product->epilogue)->slot, 0, 1))
        return decline("the product's result is not just the next step's operands");

    hopper_access access = hopper_plain_access(p, product);
    access.heads = &heads;
    access.streams_constants = false;
    hopper_hold_tiles(&access, true);
    hopper_config config;
    if (!hopper_rank(product, &access, p->target.device, 1, &config) ||
        config.cycles > cycles_apart(p, product, &heads))
        return decline("the two steps are faster apart");
    *taken = 2;
    return plan_kernel_of(p, product, s, &access, &config);
}

const fuser gpu_projected_attention = {
    {1 << STEP_CONTRACT, 1 << STEP_ATTENTION}, "projected_attention", plan_both};
