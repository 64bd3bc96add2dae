/* Contract steps on the tensor cores of NVIDIA's sm_80 and later, by mma.sync. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/repack.h"
#include "gpu/contract/tiling.h"
#include "kernel_sources.h"

#include <stdlib.h>

enum { MOST_STAGES = 4 };

typedef struct {
    int tile_m, tile_n, warp_m, warp_n;
    double products_per_cycle; /* of 16-bit elements */
    int resident_groups;
    int row_bytes; /* along K, in one stage */
} tile_config;

static const tile_config tile_configs[] = {
    {128, 128, 64, 64, 1000, 2, 64}, {256, 64, 64, 64, 850, 2, 64}, {128, 64, 32, 64, 750, 4, 64},
    {64, 64, 32, 32, 550, 6, 64},    {128, 32, 32, 32, 450, 5, 64}, {32, 64, 16, 32, 300, 8, 64},
};

/* Sums of f64 take twice the registers. */
static const tile_config f64_tile_configs[] = {
    {128, 64, 64, 32, 420, 2, 128},
    {64, 64, 32, 32, 420, 3, 128},
    {32, 64, 16, 32, 370, 4, 128},
};

static const tile_config *configs_for(const step *s)
{
    return s->contract.a.type == dnnl_f64 ? f64_tile_configs : tile_configs;
}

static int count_stages(const tile_config *v, const device_info *device)
{
    const int64_t room =
        local_memory_room(device) /
        (v->row_bytes > 64 && device->dynamic_local_memory ? v->resident_groups : 1);
    return (int)min64(MOST_STAGES, room / ((int64_t)(v->tile_m + v->tile_n) * v->row_bytes));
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
    const char *sum_type = dtype_is_integer(c->a.type) ? "s32"
                           : c->a.type == dnnl_f64     ? "f64"
                                                       : "f32";
    const bool widens = is_f8(c->a.type);
    const dtype a_type = widens ? dnnl_f16 : c->a.type, b_type = widens ? dnnl_f16 : c->b.type;
    text_print(&b->defines,
               "#define INSTRUCTION \"mma.sync.aligned.m16n8k%d.row.col.%s.%s.%s.%s\"\n",
               a_type == dnnl_f64 ? 8 : 32 / dtype_size(a_type), sum_type, ptx_type(a_type),
               ptx_type(b_type), sum_type);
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

/* Without ldmatrix, the kernel takes f64 weights with their columns contiguous too. */
static bool has_transposed_b(const planner *p, const step *s)
{
    return s->contract.b.type == dnnl_f64 && s->contract.spatial_rank == 0 &&
           !is_k_major(p, s, OPERAND_B) && is_mn_major(p, s, OPERAND_B);
}

static status plan_tile_config(planner *p, const step *s, const void *choice)
{
    const ranked_tile *ranked = choice;
    const tile_config *v = &configs_for(s)[ranked->config];
    const device_info *device = p->target.device;
    const int size = dtype_size(s->contract.a.type), chunk = 16 / size;
    const tiling tile = {v->tile_m, v->tile_n, v->row_bytes / size, ranked->slices};
    const int stages = count_stages(v, device);

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", tile.m);
    define(&b, "TILE_N", tile.n);
    define(&b, "WARP_M", v->warp_m);
    define(&b, "WARP_N", v->warp_n);
    define(&b, "ROW_BYTES", v->row_bytes);
    define(&b, "STAGES", stages);
    if (size == 8)
        define(&b, "RESIDENT_GROUPS", v->resident_groups);

    define(&b, "B_IS_TRANSPOSED", has_transposed_b(p, s));
    define(&b, "A_IS_ALIGNED", is_k_major(p, s, OPERAND_A));
    define(&b, "B_IS_ALIGNED", is_k_major(p, s, OPERAND_B));
    const epilogue *e = &s->epilogue;
    const int width =
        size < 8 && dtype_size(epilogue_output(e)->type) <= 2 &&
                moves_as_vector(p, epilogue_output(e), e->dims, e->rank, e->rank - 1, 8)
            ? 8
            : 2;
    print_epilogue(&b, e, &(epilogue_style){e->rank - 1, width, sums_integers(s)});
    const int64_t tiles = pass_tiles(&b, s, tile, count_gathered_steps(s, tile.k, chunk));
    pass_gathered_operands(&b, s, &s->contract.b, chunk, chunk, chunk);
    include_mma(&b, &s->contract);
    include(&b, source_mma_contract_cl);
    return builder_finish(&b, "mma_contract",
                          (launch_shape){{tiles},
                                         {32 * (tile.m / v->warp_m) * (tile.n / v->warp_n)},
                                         device->dynamic_local_memory
                                             ? stages * (tile.m + tile.n) * v->row_bytes
                                             : 0});
}

static status plan_mma(planner *p, const step *original)
{
    const device_info *device = p->target.device;
    const dtype type = original->contract.a.type;
    TRY(check_mma(device));
    /* Only Hopper's tensor cores are known to beat its multiply-adds in f64. */
    const bool is_f64 = type == dnnl_f64 && original->contract.b.type == type &&
                        device->has_tensor_maps && contract_shape(original).k >= 16;
    if (!is_f64)
        TRY(check_tensor_core_work(original));
    if (is_f8(type) && device->ptx_architecture < 90)
        return decline("8-bit floats need Hopper");

    COPY_STEP(s, original);
    TRY(merge_taps_into_k(p, s));
    for (contract_operand which = OPERAND_A; which <= OPERAND_B; which++)
        if (!is_k_major(p, s, which) && !is_read_in_words(p, s, which) &&
            !(which == OPERAND_B && has_transposed_b(p, s)))
            TRY(repack(p, s, which));

    const int size = dtype_size(type);
    ranked_tile ranking[COUNT(tile_configs)];
    const tile_config *configs = configs_for(s);
    const int count = is_f64 ? COUNT(f64_tile_configs) : COUNT(tile_configs);
    for (int i = 0; i < count; i++) {
        const tile_config *v = &configs[i];
        const tile_speed speed = {{v->tile_m, v->tile_n, v->row_bytes / size},
                                  v->products_per_cycle * 2 / (is_f8(type) ? 2 : size),
                                  100 + 700.0 / (count_stages(v, device) - 1),
                                  v->resident_groups};
        ranking[i] = rank_tile(s, device, i, speed, 16 / size);
    }
    qsort(ranking, count, sizeof *ranking, compare_costs);
    for (const ranked_tile *r = ranking; r < ranking + count; r++)
        if (plan_offer(p, "%dx%d_p%d", configs[r->config].tile_m, configs[r->config].tile_n,
                       r->slices))
            return plan_split_k(p, s, r->slices, plan_tile_config, r);
    return passed_over();
}

const implementation gpu_mma_contract = {STEP_CONTRACT, "mma", plan_mma};
