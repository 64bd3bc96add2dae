/* Contract steps on the tensor cores of NVIDIA's sm_80 and later, by mma.sync. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/repack.h"
#include "gpu/contract/tiling.h"
#include "kernel_sources.h"

#include <stdlib.h>

enum { MOST_STAGES = 4, ROW_BYTES = 64 };

typedef struct {
    int tile_m, tile_n, warp_m, warp_n;
    double products_per_cycle; /* of 16-bit elements */
    int resident_groups;
} tile_config;

static const tile_config tile_configs[] = {
    {128, 128, 64, 64, 1000, 2}, {256, 64, 64, 64, 850, 2}, {128, 64, 32, 64, 750, 4},
    {64, 64, 32, 32, 550, 6},    {128, 32, 32, 32, 450, 5}, {32, 64, 16, 32, 300, 8},
};

static int count_stages(const tile_config *v, const device_info *device)
{
    const int64_t room = local_memory_room(device);
    return (int)min64(MOST_STAGES, room / ((int64_t)(v->tile_m + v->tile_n) * ROW_BYTES));
}

status check_mma(const device_info *device)
{
    return device->ptx_architecture >= 80 ? dnnl_success
                                          : decline("the device is not NVIDIA's sm_80 or later");
}

/* The type's name in PTX's matrix instructions, which take f32 as tf32. */
static const char *ptx_type(dtype type)
{
    return type == dnnl_f32       ? "tf32"
           : type == dnnl_f8_e4m3 ? "e4m3"
           : type == dnnl_f8_e5m2 ? "e5m2"
                                  : dtype_name(type);
}

void include_mma(builder *b, const contract_step *c)
{
    const char *sum_type = dtype_is_integer(c->a.type) ? "s32" : "f32";
    const bool widens = is_f8(c->a.type);
    const dtype a_type = widens ? dnnl_f16 : c->a.type, b_type = widens ? dnnl_f16 : c->b.type;
    text_print(&b->defines,
               "#define INSTRUCTION \"mma.sync.aligned.m16n8k%d.row.col.%s.%s.%s.%s\"\n",
               32 / dtype_size(a_type), sum_type, ptx_type(a_type), ptx_type(b_type), sum_type);
    if (widens)
        text_print(&b->defines, "#define A_F8 \"%s\"\n#define B_F8 \"%s\"\n", ptx_type(c->a.type),
                   ptx_type(c->b.type));
    define(b, "ROUNDS_TO_TF32", c->a.type == dnnl_f32);
    include(b, source_mma_cl);
}

void print_wgmma(builder *b, wgmma_form form)
{
    const bool is_integer = dtype_is_integer(form.a);
    const int sums = form.n / 2, size = dtype_size(form.a), a = sums + 2;
    text *code = &b->code;
    text_print(code,
               "FUNCTION void wgmma(accumulator *s, %sa, uint64 b, int adds = 1)\n{\n"
               "    asm volatile(\"{ .reg .pred adds; setp.ne.b32 adds, %%%d, 0;\"\n"
               "        \"wgmma.mma_async.sync.aligned.m64n%dk%d.%s.%s.%s {",
               form.a_is_in_registers ? "const unsigned *" : "uint64 ", sums, form.n, 32 / size,
               is_integer ? "s32" : "f32", ptx_type(form.a), ptx_type(form.b));
    for (int i = 0; i < sums; i += 4)
        text_print(code, "%s%%%d, %%%d, %%%d, %%%d", i ? ", " : "", i, i + 1, i + 2, i + 3);
    if (form.a_is_in_registers)
        text_print(code, "}, {%%%d, %%%d, %%%d, %%%d}", a, a + 1, a + 2, a + 3);
    else
        text_print(code, "}, %%%d", a);
    text_print(code, ", %%%d, adds%s", sums + 1, is_integer ? "" : ", 1, 1");
    if (size == 2 && !form.a_is_in_registers)
        text_print(code, ", %d", form.a_is_transposed);
    if (size == 2)
        text_print(code, ", %d", form.b_is_transposed);
    text_append(code, "; }\"\n        : ");
    for (int i = 0; i < sums; i += 8)
        text_print(code, "EIGHT_OPERANDS(\"+%c\", s + %d)%s", is_integer ? 'r' : 'f', i,
                   i + 8 < sums ? ", " : "");
    text_print(code, "\n        : \"r\"(adds), \"l\"(b), %s);\n}\n",
               form.a_is_in_registers ? "\"r\"(a[0]), \"r\"(a[1]), \"r\"(a[2]), \"r\"(a[3])"
                                      : "\"l\"(a)");
}

static status plan_tile_config(planner *p, const step *s, const void *choice)
{
    const ranked_tile *ranked = choice;
    const tile_config *v = &tile_configs[ranked->config];
    const device_info *device = p->target.device;
    const int size = dtype_size(s->contract.a.type), chunk = 16 / size;
    const tiling tile = {v->tile_m, v->tile_n, ROW_BYTES / size, ranked->slices};
    const int stages = count_stages(v, device);

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", tile.m);
    define(&b, "TILE_N", tile.n);
    define(&b, "WARP_M", v->warp_m);
    define(&b, "WARP_N", v->warp_n);
    define(&b, "ROW_BYTES", ROW_BYTES);
    define(&b, "STAGES", stages);

    print_epilogue(&b, &s->epilogue, &(epilogue_style){s->epilogue.rank - 1, 8, sums_integers(s)});
    const int64_t tiles = pass_tiles(&b, s, tile, count_gathered_steps(s, tile.k, chunk));
    pass_gathered_operands(&b, s, &s->contract.b, chunk, chunk, chunk);
    include_mma(&b, &s->contract);
    include(&b, source_mma_contract_cl);
    return builder_finish(
        &b, "mma_contract",
        (launch_shape){{tiles},
                       {32 * (tile.m / v->warp_m) * (tile.n / v->warp_n)},
                       device->dynamic_local_memory ? stages * (tile.m + tile.n) * ROW_BYTES : 0});
}

static status plan_mma(planner *p, const step *original)
{
    const device_info *device = p->target.device;
    const dtype type = original->contract.a.type;
    TRY(check_mma(device));
    TRY(check_tensor_core_work(original));
    if (is_f8(type) && device->ptx_architecture < 90)
        return decline("8-bit floats need Hopper");

    COPY_STEP(s, original);
    TRY(merge_taps_into_k(p, s));
    for (contract_operand which = OPERAND_A; which <= OPERAND_B; which++)
        if (!is_k_major(p, s, which))
            TRY(repack(p, s, which));

    const int size = dtype_size(type);
    ranked_tile ranking[COUNT(tile_configs)];
    for (int i = 0; i < COUNT(tile_configs); i++) {
        const tile_config *v = &tile_configs[i];
        const tile_speed speed = {{v->tile_m, v->tile_n, ROW_BYTES / size},
                                  v->products_per_cycle * 2 / (is_f8(type) ? 2 : size),
                                  100 + 700.0 / (count_stages(v, device) - 1),
                                  v->resident_groups};
        ranking[i] = rank_tile(s, device, i, speed, 16 / size);
    }
    qsort(ranking, COUNT(tile_configs), sizeof *ranking, compare_costs);
    for (const ranked_tile *r = ranking; r < ranking + COUNT(tile_configs); r++)
        if (plan_offer(p, "%dx%d_p%d", tile_configs[r->config].tile_m,
                       tile_configs[r->config].tile_n, r->slices))
            return plan_split_k(p, s, r->slices, plan_tile_config, r);
    return passed_over();
}

const implementation gpu_mma_contract = {STEP_CONTRACT, "mma", plan_mma};
