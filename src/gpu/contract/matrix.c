/* Contract steps on AMD's and Intel's matrix units. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/repack.h"
#include "gpu/contract/weights.h"
#include "gpu/selftest/selftest.h"
#include "kernel_sources.h"

#include <stdlib.h>

enum { LINE_BYTES = 64, WIDTH = 4, TILE_CONFIGS = 3 };

typedef struct {
    int tile_m, tile_n;
    int down, across; /* the fragments of one sub-group */
    bool needs_large_registers;
} tile_config;

/* A group has at most four items to each row and each column of its tile, which its loads rely on.
 * Large registers go to the sub-groups whose sums alone would fill the usual 128. */
static const tile_config mfma_tiles[TILE_CONFIGS] = {
    {128, 128, 4, 4}, {64, 64, 2, 2}, {32, 64, 1, 4}};
static const tile_config wmma_tiles[TILE_CONFIGS] = {
    {128, 128, 4, 2}, {64, 64, 2, 2}, {32, 64, 1, 2}};
static const tile_config dpas_8_tiles[TILE_CONFIGS] = {
    {128, 128, 4, 4, true}, {64, 64, 2, 2}, {32, 64, 2, 2}};
static const tile_config dpas_16_tiles[TILE_CONFIGS] = {
    {128, 256, 4, 4, true}, {64, 128, 2, 2}, {32, 64, 2, 2}};

typedef struct {
    const char *name;
    const char *sub_groups, *fragments; /* sources */
    int generation, sub_group_size, fragment_m, fragment_n;
    double products_per_cycle; /* of 16-bit elements on a compute unit, by its data sheet */
    const tile_config *tile_configs;
} instruction_set;

static const instruction_set instruction_sets[] = {
    [MATRIX_MFMA_CDNA2] = {"mfma", source_wave_cl, source_mfma_cl, 2, 64, 16, 16, 512, mfma_tiles},
    [MATRIX_MFMA_CDNA3] = {"mfma", source_wave_cl, source_mfma_cl, 3, 64, 16, 16, 1024, mfma_tiles},
    [MATRIX_WMMA_RDNA3] = {"wmma", source_wave_cl, source_wmma_cl, 3, 32, 16, 16, 512, wmma_tiles},
    [MATRIX_WMMA_RDNA4] = {"wmma", source_wave_cl, source_wmma_cl, 4, 32, 16, 16, 1024, wmma_tiles},
    [MATRIX_DPAS_8] = {"dpas", source_sub_group_cl, source_dpas_cl, 0, 8, 8, 8, 1024, dpas_8_tiles},
    [MATRIX_DPAS_16] = {"dpas", source_sub_group_cl, source_dpas_cl, 0, 16, 8, 16, 2048,
                        dpas_16_tiles},
};

static int group_size_of(const instruction_set *set, const tile_config *v)
{
    return v->tile_m / (v->down * set->fragment_m) * (v->tile_n / (v->across * set->fragment_n)) *
           set->sub_group_size;
}

/* The operands' tiles, or later a share of the sums. */
static int local_bytes_of(const instruction_set *set, const tile_config *v)
{
    return (int)max64((v->tile_m + v->tile_n) * (LINE_BYTES + CHUNK_BYTES),
                      v->tile_m / v->down / set->fragment_m * (set->fragment_m + 1) * v->tile_n *
                          (int)sizeof(float));
}

static status plan_tile_config(planner *p, const step *s, const void *choice)
{
    const ranked_tile *ranked = choice;
    const instruction_set *set = &instruction_sets[p->target.device->matrix];
    const tile_config *v = &set->tile_configs[ranked->config];
    const dtype type = s->contract.a.type;
    const int chunk = CHUNK_BYTES / dtype_size(type);
    const tiling tile = {v->tile_m, v->tile_n, LINE_BYTES / dtype_size(type), ranked->slices};

    builder b;
    builder_init(&b, p, s);
    define(&b, "TILE_M", tile.m);
    define(&b, "TILE_N", tile.n);
    define(&b, "DOWN", v->down);
    define(&b, "ACROSS", v->across);
    define(&b, "FRAGMENT_M", set->fragment_m);
    define(&b, "FRAGMENT_N", set->fragment_n);
    define(&b, "SUB_GROUP_SIZE", set->sub_group_size);
    define(&b, "GENERATION", set->generation);
    define(&b, "A_IS_F32", type == dnnl_f32);
    define(&b, "A_IS_F16", type == dnnl_f16);
    define(&b, "A_IS_BF16", type == dnnl_bf16);
    define(&b, "A_IS_U8", type == dnnl_u8);
    if (v->needs_large_registers)
        ask_for_large_registers(&b);

    print_epilogue(&b, &s->epilogue,
                   &(epilogue_style){s->epilogue.rank - 1, WIDTH, sums_integers(s)});
    const int64_t tiles = pass_tiles(&b, s, tile, count_gathered_steps(s, tile.k, chunk));
    pass_chunked_operands(&b, s);
    include(&b, set->sub_groups);
    include(&b, set->fragments);
    include(&b, source_matrix_contract_cl);
    return builder_finish(&b, "matrix_contract", (launch_shape){{tiles}, {group_size_of(set, v)}});
}

static status find_family(const step *s, const instruction_set *set, kernel_family *out)
{
    const dtype a = s->contract.a.type, b = s->contract.is_quantized ? a : s->contract.b.type;
    if (step_has_f64(s))
        return decline("the step computes in f64");
    if (a == b && a == dnnl_f32 && set->fragments == source_mfma_cl)
        *out = FAMILY_MATRIX_F32;
    else if (a == b && (a == dnnl_f16 || a == dnnl_bf16))
        *out = a == dnnl_f16 ? FAMILY_MATRIX_F16 : FAMILY_MATRIX_BF16;
    else if (b == dnnl_s8 && (a == dnnl_s8 || a == dnnl_u8))
        *out = a == dnnl_s8 ? FAMILY_MATRIX_S8 : FAMILY_MATRIX_U8;
    else
        return decline("%s does not multiply %s by %s", set->name, dtype_name(a), dtype_name(b));
    return dnnl_success;
}

/* No card has been timed. The model assumes that a tile gets closer to the peak as its arithmetic
 * intensity grows. */
static int rank_tile_configs(const step *s, const device_info *device,
                             ranked_tile ranking[TILE_CONFIGS])
{
    const instruction_set *set = &instruction_sets[device->matrix];
    const int size = dtype_size(s->contract.a.type);
    int count = 0;
    for (int i = 0; i < TILE_CONFIGS; i++) {
        const tile_config *v = &set->tile_configs[i];
        const int lines = v->tile_m + v->tile_n;
        const int resident = device->local_memory / local_bytes_of(set, v);
        const double reuse = (double)v->tile_m * v->tile_n / lines;
        const tile_speed speed = {{v->tile_m, v->tile_n, LINE_BYTES / size},
                                  set->products_per_cycle * 2 / size * reuse / (reuse + 64),
                                  700,
                                  resident};
        if (resident > 0 && group_size_of(set, v) <= device->max_group_size)
            ranking[count++] = rank_tile(s, device, i, speed, CHUNK_BYTES / size);
    }
    qsort(ranking, count, sizeof *ranking, compare_costs);
    return count;
}

static status plan_matrix(planner *p, const step *original)
{
    const device_info *device = p->target.device;
    if (device->matrix == MATRIX_NONE)
        return decline("the device has none of AMD's or Intel's matrix instructions");
    const instruction_set *set = &instruction_sets[device->matrix];
    kernel_family family;
    if (original->contract.is_quantized)
        TRY(check_weight_chunks(p, original));
    TRY(find_family(original, set, &family));
    TRY(check_narrow_sums(original));
    if (contract_shape(original).k * dtype_size(original->contract.a.type) < CHUNK_BYTES)
        return decline("a sum of %" PRId64 " terms is too short", contract_shape(original).k);

    COPY_STEP(s, original);
    TRY(merge_taps_into_k(p, s));
    if (!is_k_major(p, s, OPERAND_A))
        TRY(repack(p, s, OPERAND_A));
    if (!s->contract.is_quantized && !is_k_major(p, s, OPERAND_B))
        TRY(repack(p, s, OPERAND_B));

    ranked_tile ranking[TILE_CONFIGS];
    const int count = rank_tile_configs(s, device, ranking);
    if (count == 0)
        return decline("the device's work-groups are too small");
    TRY(selftest_admit(p, family));
    for (const ranked_tile *r = ranking; r < ranking + count; r++) {
        const tile_config *v = &set->tile_configs[r->config];
        if (plan_offer(p, "%s_%dx%d_p%d", set->name, v->tile_m, v->tile_n, r->slices))
            return plan_split_k(p, s, r->slices, plan_tile_config, r);
    }
    return passed_over();
}

const implementation gpu_matrix_contract = {STEP_CONTRACT, "matrix", plan_matrix};
const implementation gpu_quantized_matrix = {STEP_QUANTIZED_CONTRACT, "matrix", plan_matrix};
