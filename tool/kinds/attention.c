#include "problem.h"

#include "anydnn/anydnn_attention.h"

#include <math.h>

static const choice masks[] = {{"full"}, {"causal", true}, {0}};

static bool add_gradients(problem *p, const char *tag)
{
    static const char *const roles[] = {"diff_src", "diff_keys", "diff_values", "diff_dst"};
    for (int i = 0; i < 4; i++)
        if (!add_operand(p, i < 3 ? DNNL_ARG_DIFF_SRC_0 + i : DNNL_ARG_DIFF_DST, roles[i],
                         p->operands[i].shape, p->operands[i].type, tag))
            return false;
    add_workspace(p);
    return true;
}

/* The descriptor has the queries, and the keys, whose shape the values share. */
static bool parse(const statement *s, problem *p)
{
    shape shapes[2];
    dnnl_data_type_t type;
    int is_causal = false;
    const char *tag = option_or(s, OPTION_TAG, "abx");
    if (!parse_shapes(s->descriptor, 2, shapes) || !parse_types(s->option[OPTION_DT], 1, &type) ||
        !parse_choice(s->option[OPTION_ALG], "mask", masks, &is_causal))
        return false;
    if (shapes[0].ndims != 4 || shapes[1].ndims != 4)
        return fail_with("queries and keys are each batch x heads x length x size");
    const double queries = (double)shapes[0].dims[2], keys = (double)shapes[1].dims[2];
    const double seeing = fmin(queries, keys);
    const double seen = is_causal && queries ? seeing * (keys - (seeing - 1) / 2) / queries : keys;
    p->flops = (p->backward ? 10 : 4) * shape_volume(&shapes[0]) * seen;
    p->alpha = 1 / sqrtf((float)shapes[0].dims[3]);
    p->window.padding_after[0] = is_causal ? 0 : ANYDNN_ALL_KEYS;
    return add_operand(p, ANYDNN_ARG_QUERIES, "src", shapes[0], type, tag) &&
           add_operand(p, ANYDNN_ARG_KEYS, "keys", shapes[1], type, tag) &&
           add_operand(p, ANYDNN_ARG_VALUES, "values", shapes[1], type, tag) &&
           add_operand(p, DNNL_ARG_DST, "dst", shapes[0], type, tag) &&
           (!p->backward || add_gradients(p, tag));
}

static dnnl_status_t describe(const problem *p, dnnl_engine_t engine, dnnl_primitive_desc_t *out)
{
    dnnl_primitive_desc_t forward;
    dnnl_status_t status = anydnn_attention_forward_primitive_desc_create(
        p->backward ? &forward : out, engine,
        p->backward ? dnnl_forward_training : dnnl_forward_inference,
        problem_layout(p, ANYDNN_ARG_QUERIES), problem_layout(p, ANYDNN_ARG_KEYS),
        problem_layout(p, ANYDNN_ARG_VALUES), NULL, NULL, problem_layout(p, DNNL_ARG_DST), p->alpha,
        ANYDNN_ALL_KEYS, p->window.padding_after[0], p->attributes);
    if (!p->backward || status != dnnl_success)
        return status;
    status = anydnn_attention_backward_primitive_desc_create(
        out, engine, problem_layout(p, DNNL_ARG_DIFF_SRC_0), problem_layout(p, DNNL_ARG_DIFF_SRC_1),
        problem_layout(p, DNNL_ARG_DIFF_SRC_2), problem_layout(p, DNNL_ARG_DIFF_DST), forward,
        p->attributes);
    dnnl_primitive_desc_destroy(forward);
    return status;
}

const primitive_kind attention_kind = {
    .name = "attention",
    .options = TAKES(DIR) | TAKES(DT) | TAKES(TAG) | TAKES(ALG),
    .parse = parse,
    .describe = describe,
    .goes_backward = BACKWARD_DATA,
};
