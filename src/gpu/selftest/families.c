#include "gpu/selftest/families.h"

#include "core/integers.h"
#include "gpu/codegen/embedded.h"
#include "gpu/implementations.h"

#include <string.h>

typedef struct {
    dtype a, b;
    bool is_across; /* b's columns, or the rows that are reduced, lie side by side */
} problem;

static const struct {
    const char *name;
    const implementation *tried;
    problem problems[4]; /* ended by one without types */
} families[FAMILY_COUNT] = {
    [FAMILY_MATRIX_F32] = {"matrix f32", &gpu_matrix_contract, {{dnnl_f32, dnnl_f32}}},
    [FAMILY_MATRIX_F16] = {"matrix f16", &gpu_matrix_contract, {{dnnl_f16, dnnl_f16}}},
    [FAMILY_MATRIX_BF16] = {"matrix bf16", &gpu_matrix_contract, {{dnnl_bf16, dnnl_bf16}}},
    [FAMILY_MATRIX_S8] = {"matrix s8", &gpu_matrix_contract, {{dnnl_s8, dnnl_s8}}},
    [FAMILY_MATRIX_U8] = {"matrix u8", &gpu_matrix_contract, {{dnnl_u8, dnnl_s8}}},
    [FAMILY_SUB_GROUP_CONTRACT] = {"sub-group contract",
                                   &gpu_sub_group_contract,
                                   {{dnnl_f32, dnnl_f32, true},
                                    {dnnl_f16, dnnl_f16},
                                    {dnnl_u8, dnnl_s8, true}}},
    [FAMILY_SUB_GROUP_REDUCE] = {"sub-group reduce",
                                 &gpu_sub_group_reduce,
                                 {{dnnl_f32}, {dnnl_f32, .is_across = true}}},
};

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
static view lay_out_lines(int slot, dtype type, const int64_t dims[3])
{
    const int64_t pitch = round_up(dims[2], 16);
    return (view){slot, type, .strides = {dims[1] * pitch, pitch, 1}};
}

static int add_tensor(epilogue *e, dtype type)
{
    const view v = lay_out_lines(3 + e->view_count, type, e->dims);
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

static void set_box(epilogue *e, int64_t outer, int64_t middle, int64_t inner)
{
    e->rank = 3;
    memcpy(e->dims, (const int64_t[]){outer, middle, inner}, e->rank * sizeof *e->dims);
}

/* A padded convolution, which ends within a tile in every direction. */
static void pose_contraction(const problem *wanted, step *out)
{
    enum { IMAGES = 2, PIXELS = 69, COLUMNS = 264, CHANNELS = 44, TAPS = 3 };
    out->kind = STEP_CONTRACT;
    set_box(&out->epilogue, IMAGES, PIXELS, COLUMNS);
    out->contract =
        (contract_step){.spatial_rank = 1, .spatial = {{PIXELS, TAPS, 1, 1, 1}}, .k = CHANNELS};
    contract_step *c = &out->contract;
    c->a = lay_out_lines(1, wanted->a, (const int64_t[]){IMAGES, PIXELS, CHANNELS});
    c->b = lay_out_lines(2, wanted->b, (const int64_t[]){CHANNELS, TAPS, COLUMNS});
    if (!wanted->is_across) {
        const int64_t pitch = c->a.strides[1];
        c->b = (view){2, wanted->b, .strides = {1, pitch, TAPS * pitch}};
    }
    epilogue *e = &out->epilogue;
    const ir_value added = mix_sizes(e), sum = ir_input(&e->program, 0);
    ir_store(&e->program, add_tensor(e, dnnl_f32), ir_apply(&e->program, IR_add, sum, added));
}

/* Takes each row's mean from it. Rows are long enough for several sub-groups. */
static void pose_reduction(const problem *wanted, step *out)
{
    enum { ROW_LENGTH = 1100, ROW_LENGTH_ACROSS = 21 };
    out->kind = STEP_REDUCE;
    set_box(&out->epilogue, 1, ROW_LENGTH_ACROSS, ROW_LENGTH);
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
    (families[family].tried->kind == STEP_CONTRACT ? pose_contraction : pose_reduction)(wanted,
                                                                                        out);
    return true;
}

status plan_problem(kernel_family family, problem_side side, int way, const device_info *device,
                    const step *s, plan *out)
{
    /* Split-K needs a reduction, but the portable one must not replace a reduction under test. */
    const implementation *const portable[] = {&gpu_serial_contract, &gpu_fma_contract, &gpu_reduce,
                                              NULL};
    const implementation *const tried[] = {families[family].tried,
                                           s->kind == STEP_CONTRACT ? &gpu_reduce : NULL, NULL};
    *out = (plan){0};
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
    return plan_first_problem(family, device) != dnnl_unimplemented;
}
