/* What a primitive descriptor's queries learn from its operation. */
#include "ops/operation.h"

#include <string.h>

static int nth(int index, int count, int first)
{
    return index >= 0 && index < count ? first + index : DNNL_ARG_UNDEF;
}

int usual_key(const operation *op, dnnl_query_t what, int index)
{
    switch (what) {
    case dnnl_query_src_md:
        if (operation_argument(op, DNNL_ARG_MULTIPLE_SRC))
            return nth(index, DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC, DNNL_ARG_MULTIPLE_SRC);
        return nth(index, 3, DNNL_ARG_SRC);
    case dnnl_query_diff_src_md:
        return nth(index, 3, DNNL_ARG_DIFF_SRC);
    case dnnl_query_dst_md:
        return nth(index, 3, DNNL_ARG_DST);
    case dnnl_query_diff_dst_md:
        return nth(index, 3, DNNL_ARG_DIFF_DST);
    case dnnl_query_weights_md:
        return index == 1 ? DNNL_ARG_BIAS : nth(index, 1, DNNL_ARG_WEIGHTS);
    case dnnl_query_diff_weights_md:
        return index == 1 ? DNNL_ARG_DIFF_BIAS : nth(index, 1, DNNL_ARG_DIFF_WEIGHTS);
    default:
        return DNNL_ARG_WORKSPACE;
    }
}

const tensor *operation_query_tensor(const operation *op, dnnl_query_t what, int index)
{
    if (what == dnnl_query_exec_arg_md)
        return operation_tensor(op, index);
    if (what < dnnl_query_src_md || what > dnnl_query_workspace_md ||
        (what == dnnl_query_workspace_md && index != 0))
        return NULL;
    return operation_tensor(op, (op->type->key_of ? op->type->key_of : usual_key)(op, what, index));
}

static int count_arguments(const operation *op, unsigned direction)
{
    int count = 0;
    for (int i = 0; i < op->argument_count; i++)
        count += (op->arguments[i]->flags & (ARGUMENT_OUTPUT | ARGUMENT_UNCOUNTED)) == direction;
    return count;
}

/* clang-format off */
#define VALUE(field) {offsetof(operation_settings, field), sizeof((operation_settings){0}.field)}
#define ARRAY(field) {offsetof(operation_settings, field), 0}
/* clang-format on */

/* An array is answered with its address. */
static const struct {
    size_t offset, size;
} fields[] = {
    [dnnl_query_prop_kind] = VALUE(propagation),
    [dnnl_query_alg_kind] = VALUE(algorithm),
    [dnnl_query_cell_kind] = VALUE(algorithm),
    [dnnl_query_activation_kind] = VALUE(activation),
    [dnnl_query_direction] = VALUE(direction),
    [dnnl_query_flags] = VALUE(flags),
    [dnnl_query_axis_s32] = VALUE(axis),
    [dnnl_query_alpha_f32] = VALUE(alpha),
    [dnnl_query_beta_f32] = VALUE(beta),
    [dnnl_query_epsilon_f32] = VALUE(epsilon),
    [dnnl_query_k_f32] = VALUE(k),
    [dnnl_query_p_f32] = VALUE(p),
    [dnnl_query_group_size_s64] = VALUE(group_size),
    [dnnl_query_local_size_s64] = VALUE(local_size),
    [dnnl_query_factors] = ARRAY(factors),
    [dnnl_query_kernel] = ARRAY(kernel),
    [dnnl_query_strides] = ARRAY(strides),
    [dnnl_query_dilations] = ARRAY(dilations),
    [dnnl_query_padding_l] = ARRAY(padding_l),
    [dnnl_query_padding_r] = ARRAY(padding_r),
};

status operation_query(const operation *op, dnnl_query_t what, void *result)
{
    if (what == dnnl_query_primitive_kind) {
        *(dnnl_primitive_kind_t *)result = op->type->kind;
    } else if (what == dnnl_query_num_of_inputs_s32) {
        *(int *)result = count_arguments(op, ARGUMENT_INPUT);
    } else if (what == dnnl_query_num_of_outputs_s32) {
        *(int *)result = count_arguments(op, ARGUMENT_OUTPUT);
    } else if ((unsigned)what < COUNT(fields) && op->type->answers >> what & 1) {
        const char *field = (const char *)&op->settings + fields[what].offset;
        if (fields[what].size)
            memcpy(result, field, fields[what].size);
        else
            *(const void **)result = field;
    } else {
        return decline("%s does not answer query %d", op->type->name, (int)what);
    }
    return dnnl_success;
}
