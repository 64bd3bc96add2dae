#include "gpu/selftest/families.h"

#include "core/integers.h"
#include "gpu/codegen/embedded.h"
#include "gpu/implementations.h"

#include <string.h>

typedef struct {
    dtype a, b;
    bool is_across; /* b's columns, or the rows that are reduced, lie side by side */
} problem;

typedef void poser(const problem *wanted, step *out);
static poser pose_contraction, pose_whole_words, pose_few_rows, pose_short_rows, pose_stem,
    pose_quantized, pose_reduction, pose_attention;

#define F32 dnnl_f32
#define F16 dnnl_f16
#define BF16 dnnl_bf16

static const struct {
    const char *name;
    const implementation *tried;
    poser *pose;
    problem problems[4]; /* ended by one without types */
} families[FAMILY_COUNT] = {
    [FAMILY_MATRIX_F32] = {"matrix f32", &gpu_matrix_contract, pose_contraction, {{F32, F32}}},
    [FAMILY_MATRIX_F16] = {"matrix f16", &gpu_matrix_contract, pose_contraction, {{F16, F16}}},
    [FAMILY_MATRIX_BF16] = {"matrix bf16", &gpu_matrix_contract, pose_contraction, {{BF16, BF16}}},
    [FAMILY_MATRIX_S8] = {"matrix s8",
                          &gpu_matrix_contract,
                          pose_contraction,
                          {{dnnl_s8, dnnl_s8}}},
    [FAMILY_MATRIX_U8] = {"matrix u8",
                          &gpu_matrix_contract,
                          pose_contraction,
                          {{dnnl_u8, dnnl_s8}}},
    [FAMILY_SUB_GROUP_CONTRACT] = {"sub-group contract",
                                   &gpu_sub_group_contract,
                                   pose_contraction,
                                   {{F32, F32, true}, {F16, F16}, {dnnl_u8, dnnl_s8, true}}},
    [FAMILY_SUB_GROUP_REDUCE] = {"sub-group reduce",
                                 &gpu_sub_group_reduce,
                                 pose_reduction,
                                 {{F32}, {F32, .is_across = true}}},
    [FAMILY_MMA_TF32] = {"mma tf32", &gpu_mma_contract, pose_whole_words, {{F32, F32}}},
    [FAMILY_MMA_F16] = {"mma f16", &gpu_mma_contract, pose_whole_words, {{F16, F16}}},
    [FAMILY_MMA_BF16] = {"mma bf16", &gpu_mma_contract, pose_whole_words, {{BF16, BF16}}},
    [FAMILY_MMA_F8] = {"mma f8",
                       &gpu_mma_contract,
                       pose_whole_words,
                       {{dnnl_f8_e4m3, dnnl_f8_e5m2}}},
    [FAMILY_MMA_BYTES] = {"mma bytes", &gpu_mma_contract, pose_whole_words, {{dnnl_u8, dnnl_s8}}},
    [FAMILY_MMA_PATCH] = {"patch", &gpu_patch_contract, pose_stem, {{F16, F16}}},
    [FAMILY_MMA_GEMV] = {"gemv", &gpu_gemv, pose_few_rows, {{F16, F16}, {BF16, BF16}}},
    [FAMILY_MMA_THIN] = {"thin", &gpu_thin_contract, pose_short_rows, {{F16, F16}, {BF16, BF16}}},
    [FAMILY_MMA_QUANTIZED] = {"quantized",
                              &gpu_quantized_contract,
                              pose_quantized,
                              {{F16, dnnl_s4}}},
    [FAMILY_MMA_ATTENTION] = {"mma attention", &gpu_mma_attention, pose_attention, {{F16}}},
};

static bool is_nvidias(kernel_family family)
{
    return family >= FAMILY_MMA_TF32;
}

bool family_is_proven(kernel_family family, const device_info *device)
{
    return is_nvidias(family) && device->ptx_architecture == HOPPER;
}

/* Another order of adding loses far less, and a misplaced term far more. Two families round their
 * factors. */
float family_tolerance(kernel_family family)
{
    return family == FAMILY_MMA_TF32 || family == FAMILY_MMA_ATTENTION ? 0x1p-8f : 0x1p-16f;
}

const char *family_name(kernel_family family)
{
    return families[family].name;
}

void digest_add_family(digest *sum, kernel_family family)
{
    digest_add_text(sum, families[family].name);
    digest_add_embedded(sum);
}

/* A view of `dims`, whose lines along the last axis start at multiples of 16 elements. */
static view lay_out_lines(int slot, dtype type, int rank, const int64_t *dims)
{
    int64_t padded[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        padded[axis] = round_up(dims[axis], axis == rank - 1 ? 16 : 1);
    view v = {slot, type};
    view_lay_out(&v, padded, rank);
    return v;
}

#define DIMS(...)                                              \
    COUNT(((const int64_t[]){__VA_ARGS__})), (const int64_t[]) \
    {                                                          \
        __VA_ARGS__                                            \
    }

static int add_tensor(epilogue *e, dtype type)
{
    const view v = lay_out_lines(3 + e->view_count, type, e->rank, e->dims);
    return epilogue_add_view(e, &v);
}

/* The sum of tensors with elements of each size. The narrow ones are also copied. */
static ir_value mix_sizes(epilogue *e)
{
    static const dtype narrow[] = {dnnl_f16, dnnl_u8};
    ir_program *p = &e->program;
    ir_value sum = ir_load(p, add_tensor(e, dnnl_f32));
    for (int i = 0; i < COUNT(narrow); i++) {
        const ir_value term = ir_load(p, add_tensor(e, narrow[i]));
        ir_store(p, add_tensor(e, narrow[i]), term);
        sum = ir_apply(p, IR_add, sum, term);
    }
    return sum;
}

static void set_box(epilogue *e, int rank, const int64_t *dims)
{
    e->rank = rank;
    memcpy(e->dims, dims, rank * sizeof *dims);
}

static void add_to_product(epilogue *e)
{
    const ir_value added = mix_sizes(e), sum = ir_input(&e->program, 0);
    ir_store(&e->program, add_tensor(e, F32), ir_apply(&e->program, IR_add, sum, added));
}

/* A padded convolution, which ends within a tile in every direction. */
static void pose_convolution(const problem *wanted, int64_t channels, step *out)
{
    enum { IMAGES = 2, PIXELS = 69, COLUMNS = 264, TAPS = 3 };
    out->kind = STEP_CONTRACT;
    set_box(&out->epilogue, DIMS(IMAGES, PIXELS, COLUMNS));
    out->contract =
        (contract_step){.spatial_rank = 1, .spatial = {{PIXELS, TAPS, 1, 1, 1}}, .k = channels};
    contract_step *c = &out->contract;
    c->a = lay_out_lines(1, wanted->a, DIMS(IMAGES, PIXELS, channels));
    c->b = lay_out_lines(2, wanted->b, DIMS(channels, TAPS, COLUMNS));
    if (!wanted->is_across) {
        const int64_t pitch = c->a.strides[1];
        c->b = (view){2, wanted->b, .strides = {1, pitch, TAPS * pitch}};
    }
    add_to_product(&out->epilogue);
}

static void pose_contraction(const problem *wanted, step *out)
{
    pose_convolution(wanted, 44, out);
}

/* Turing reads lines in words of 8 bytes. */
static void pose_whole_words(const problem *wanted, step *out)
{
    pose_convolution(wanted, 40, out);
    out->contract.allows_tf32 = true;
}

static void pose_stem(const problem *wanted, step *out)
{
    enum { IMAGES = 2, SIDE = 19, COLUMNS = 24, CHANNELS = 3, TAPS = 3 };
    const sliding_axis axis = {SIDE, TAPS, 1, 1, 1};
    out->kind = STEP_CONTRACT;
    set_box(&out->epilogue, DIMS(IMAGES, SIDE, SIDE, COLUMNS));
    out->contract =
        (contract_step){0,
                        2,
                        {axis, axis},
                        CHANNELS,
                        lay_out_lines(1, wanted->a, DIMS(IMAGES, SIDE, SIDE, CHANNELS)),
                        lay_out_lines(2, wanted->b, DIMS(CHANNELS, TAPS, TAPS, COLUMNS))};
    add_to_product(&out->epilogue);
}

/* Both operands lie along K, without gaps. */
static void pose_product(const problem *wanted, int64_t m, int64_t n, int64_t k, step *out)
{
    out->kind = STEP_CONTRACT;
    set_box(&out->epilogue, DIMS(m, n));
    out->contract = (contract_step){
        .k = k, .a = {1, wanted->a, .strides = {k, 1}}, .b = {2, wanted->b, .strides = {1, k}}};
    add_to_product(&out->epilogue);
}

static void pose_few_rows(const problem *wanted, step *out)
{
    pose_product(wanted, 5, 72, 1304, out);
}

static void pose_short_rows(const problem *wanted, step *out)
{
    pose_product(wanted, 201, 74, 58, out);
}

static void pose_quantized(const problem *wanted, step *out)
{
    enum { GROUP = 128 };
    pose_product(wanted, 11, 72, 512, out);
    out->kind = STEP_QUANTIZED_CONTRACT;
    contract_step *c = &out->contract;
    c->is_quantized = true;
    c->scales = (weight_groups){GROUP, lay_out_lines(PROBLEM_SLOTS - 1, wanted->a,
                                                     DIMS(c->k / GROUP, out->epilogue.dims[1]))};
}

/* Causal, with grouped queries. */
static void pose_attention(const problem *wanted, step *out)
{
    enum { HEADS = 4, KEY_HEADS = 2, QUERIES = 77, KEYS = 150, SIZE = 40 };
    out->kind = STEP_ATTENTION;
    out->attention =
        (attention_step){1, HEADS, KEY_HEADS, QUERIES, KEYS, SIZE, SIZE, KEYS, 0, 0.25f};
    out->epilogue.view_count = ATTENTION_VIEWS;
    for (attention_view which = ATTENTION_QUERIES; which <= ATTENTION_RESULT; which++) {
        int64_t dims[ATTENTION_RANK];
        attention_dims(&out->attention, which, dims);
        out->epilogue.views[which] = lay_out_lines(1 + (int)which, wanted->a, ATTENTION_RANK, dims);
    }
}

/* Takes each row's mean from it. Rows are long enough for several sub-groups. */
static void pose_reduction(const problem *wanted, step *out)
{
    enum { ROW_LENGTH = 1100, ROW_LENGTH_ACROSS = 21 };
    out->kind = STEP_REDUCE;
    set_box(&out->epilogue, DIMS(1, ROW_LENGTH_ACROSS, ROW_LENGTH));
    out->reduce.kept_rank = 2;
    epilogue *e = &out->epilogue;
    ir_program *p = &e->program;
    const ir_value value = mix_sizes(e), total = ir_reduce(p, IR_add, value);
    const ir_value length = ir_scalar(p, wanted->is_across ? ROW_LENGTH_ACROSS : ROW_LENGTH);
    const ir_value mean = ir_apply(p, IR_div, total, length);
    ir_store(p, add_tensor(e, wanted->a), ir_apply(p, IR_sub, value, mean));
    if (wanted->is_across)
        epilogue_permute(e, (const int[]){0, 2, 1});
}

bool pose_problem(kernel_family family, int number, step *out)
{
    const problem *wanted = &families[family].problems[number];
    if (wanted->a == dnnl_data_type_undef)
        return false;
    memset(out, 0, sizeof *out);
    families[family].pose(wanted, out);
    return true;
}

status plan_problem(kernel_family family, problem_side side, int way, const device_info *device,
                    const step *s, plan *out)
{
    /* Split-K needs a reduction, but the portable one must not replace a reduction under test. */
    const implementation *const portable[] = {&gpu_serial_contract, &gpu_fma_contract,
                                              &gpu_quantized_fma,   &gpu_fma_attention,
                                              &gpu_reduce,          NULL};
    const implementation *const tried[] = {families[family].tried,
                                           s->kind != STEP_REDUCE ? &gpu_reduce : NULL, NULL};
    *out = (plan){0};
    /* PTX fixes the lanes of each instruction, so two tiles stand for all. */
    if (is_nvidias(family) && way >= 2)
        return passed_over();
    stage_list l;
    status result = stages_init(&l, PROBLEM_SLOTS - 1);
    if (result == dnnl_success)
        result = stages_add(&l, s, true);
    if (result == dnnl_success)
        result = plan_stages(
            &l, &(plan_target){side == WITH_FAMILY ? tried : portable, device, true, way}, out);
    stages_free(&l);
    return result;
}

static status plan_first_problem(kernel_family family, const device_info *device)
{
    NEW(step, s);
    if (!pose_problem(family, 0, s))
        return dnnl_unimplemented;
    plan unused;
    TRY(plan_problem(family, WITH_FAMILY, 0, device, s, &unused));
    plan_free(&unused);
    return dnnl_success;
}

bool family_applies(kernel_family family, const device_info *device)
{
    return !family_is_proven(family, device) &&
           plan_first_problem(family, device) != dnnl_unimplemented;
}
