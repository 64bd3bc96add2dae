#include "parse/placement.h"

#include <ctype.h>
#include <string.h>

/* Takes `layout` over. */
static void replace_layout(operand *o, dnnl_memory_desc_t layout)
{
    dnnl_memory_desc_destroy(o->layout);
    o->layout = layout;
}

static bool lay_out(operand *o, const char *tag)
{
    dnnl_memory_desc_t layout;
    if (!layout_create(&o->shape, o->type, tag, &layout))
        return fail_with("%s: %s", o->role, last_error());
    replace_layout(o, layout);
    return true;
}

/* A tensor that --strides may describe, and the part of an option that would give it a tag. */
typedef struct {
    int argument;
    option tags;
    int part;
} strided_tensor;

static const strided_tensor *strided_tensors(const primitive_kind *kind, int *count)
{
    static const strided_tensor weighted[] = {{DNNL_ARG_SRC, OPTION_STAG},
                                              {DNNL_ARG_WEIGHTS, OPTION_WTAG},
                                              {DNNL_ARG_DST, OPTION_DTAG}},
                                binary[] = {{DNNL_ARG_SRC_0, OPTION_STAG},
                                            {DNNL_ARG_SRC_1, OPTION_STAG, 1},
                                            {DNNL_ARG_DST, OPTION_DTAG}},
                                reorder[] = {{DNNL_ARG_SRC, OPTION_STAG},
                                             {DNNL_ARG_DST, OPTION_DTAG}},
                                norm[] = {{DNNL_ARG_SRC, OPTION_TAG},
                                          {DNNL_ARG_DST, OPTION_TAG, 1}};
    const bool is_binary = kind->kind == dnnl_binary, is_weighted = kind_takes(kind, OPTION_WTAG);
    *count = is_binary || is_weighted ? 3 : 2;
    return is_binary                      ? binary
           : is_weighted                  ? weighted
           : kind_takes(kind, OPTION_TAG) ? norm
                                          : reorder;
}

static bool parse_strides(const statement *s, problem *p)
{
    const char *text = s->option[OPTION_STRIDES];
    int count;
    const strided_tensor *tensors = strided_tensors(p->kind, &count);
    fields strides, tags;
    if (!split(text, ':', MAX_FIELDS, &strides))
        return false;
    if (strides.count != count)
        return fail_with("--strides=%s has %d parts between ':', for %d tensors", text,
                         strides.count, count);
    for (int i = 0; i < count; i++) {
        if (!*strides.at[i])
            continue;
        if (!isdigit((unsigned char)*strides.at[i]))
            return fail_with("expected strides such as 128x1, not '%s'", strides.at[i]);
        if (!split(s->option[tensors[i].tags], ':', MAX_FIELDS, &tags))
            return false;
        operand *o = problem_tensor(p, tensors[i].argument);
        const char *tag = tags.at[tensors[i].part];
        if (*tag && !same_word(tag, "any"))
            return refuse_with("%s has both strides and the tag %s", o->role, tag);
        if (!lay_out(o, strides.at[i]))
            return false;
    }
    /* These of a normalisation lie as its source does. */
    static const int alike[] = {DNNL_ARG_DIFF_SRC, DNNL_ARG_SRC_1, DNNL_ARG_DIFF_SRC_1};
    for (int i = 0; *strides.at[0] && kind_takes(p->kind, OPTION_FLAGS) && i < COUNT(alike); i++) {
        operand *o = problem_operand(p, alike[i]);
        if (o && !lay_out(o, strides.at[0]))
            return false;
    }
    return true;
}

/* ENCODING[+SPARSITY] */
static bool encode(operand *o, const char *text)
{
    static const choice encodings[] = {
        {"csr", dnnl_csr}, {"coo", dnnl_coo}, {"packed", dnnl_packed}, {0}};
    fields f;
    int encoding;
    float sparsity = 0.9f;
    if (!split(text, '+', 2, &f) || !parse_choice(f.at[0], "encoding", encodings, &encoding) ||
        !parse_real(f.at[1], &sparsity))
        return false;
    if (sparsity < 0 || sparsity > 1)
        return fail_with("the sparsity must be from 0 to 1, not '%s'", f.at[1]);
    const shape *s = &o->shape;
    const dnnl_dim_t entries = (dnnl_dim_t)(shape_volume(s) * (1 - (double)sparsity) + 0.5);
    dnnl_memory_desc_t layout;
    if (!succeeded(encoding == dnnl_csr
                       ? dnnl_memory_desc_create_with_csr_encoding(
                             &layout, s->ndims, s->dims, o->type, entries, dnnl_s32, dnnl_s32)
                   : encoding == dnnl_coo
                       ? dnnl_memory_desc_create_with_coo_encoding(&layout, s->ndims, s->dims,
                                                                   o->type, entries, dnnl_s32)
                       : dnnl_memory_desc_create_with_packed_encoding(&layout, s->ndims, s->dims,
                                                                      o->type, entries)))
        return false;
    replace_layout(o, layout);
    return true;
}

static bool parse_encodings(const char *text, problem *p)
{
    static const int arguments[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
    fields f;
    if (!split(text, ':', COUNT(arguments), &f))
        return false;
    for (int i = 0; i < COUNT(arguments); i++) {
        operand *o = problem_operand(p, arguments[i]);
        if (*f.at[i] && !encode(o, f.at[i]))
            return false;
        if (layout_is_sparse(o->layout) && p->flops > 0)
            p->flops *= (double)layout_entries(o->layout) / shape_volume(&o->shape);
    }
    return true;
}

/* Leaves the sizes of the dimensions in `mask` to the execution. */
static bool defer_dimensions(operand *o, int mask)
{
    const int ndims = o->shape.ndims;
    mask &= (1 << ndims) - 1;
    if (!mask)
        return true;
    if (layout_is_any(o->layout) && !lay_out(o, "abx"))
        return false;
    const dnnl_dim_t *known = layout_strides(o->layout);
    if (!known)
        return refuse_with("%s has run-time dimensions, which need a plain layout", o->role);
    dnnl_dims_t dims, strides;
    for (int d = 0; d < ndims; d++) {
        dims[d] = mask >> d & 1 ? DNNL_RUNTIME_DIM_VAL : o->shape.dims[d];
        strides[d] = known[d];
        /* A stride follows from the sizes inside it. */
        for (int inner = 0; inner < ndims; inner++)
            if (mask >> inner & 1 &&
                (known[inner] < known[d] || (known[inner] == known[d] && inner > d)))
                strides[d] = DNNL_RUNTIME_DIM_VAL;
    }
    return succeeded(
        dnnl_memory_desc_create_with_strides(&o->declared, ndims, dims, o->type, strides));
}

static bool parse_matmul_masks(const char *text, problem *p)
{
    fields f;
    int source = 0, weights = 0;
    if (!split(text, ':', 2, &f) || !parse_mask(f.at[0], &source) || !parse_mask(f.at[1], &weights))
        return false;
    operand *dst = problem_operand(p, DNNL_ARG_DST), *bias = problem_operand(p, DNNL_ARG_BIAS);
    const int columns = 1 << (dst->shape.ndims - 1), rows = columns / 2;
    const int result = (source & ~columns) | (weights & ~rows);
    return defer_dimensions(problem_operand(p, DNNL_ARG_SRC), source) &&
           defer_dimensions(problem_operand(p, DNNL_ARG_WEIGHTS), weights) &&
           defer_dimensions(dst, result) &&
           (!bias || defer_dimensions(bias, result & shape_mask(&bias->shape)));
}

static bool parse_reorder_mask(const char *text, problem *p)
{
    int mask = 0;
    return parse_mask(text, &mask) && defer_dimensions(problem_operand(p, DNNL_ARG_SRC), mask) &&
           defer_dimensions(problem_operand(p, DNNL_ARG_DST), mask);
}

static bool work_in_place(problem *p)
{
    const int source = problem_operand(p, DNNL_ARG_SRC) ? DNNL_ARG_SRC : DNNL_ARG_MULTIPLE_SRC;
    const operand *input = problem_operand(p, p->backward ? DNNL_ARG_DIFF_DST : source);
    operand *output = problem_operand(p, p->backward ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST);
    if (input->type != output->type || shape_mask(&input->shape) != shape_mask(&output->shape) ||
        (!layout_is_any(input->layout) && !layout_is_any(output->layout) &&
         !dnnl_memory_desc_equal(input->layout, output->layout)))
        return skip_with("in place, %s and %s must have one type, shape and layout", input->role,
                         output->role);
    output->overwrites = input->argument;
    return true;
}

bool parse_placement(const statement *s, problem *p)
{
    const char *strides = s->option[OPTION_STRIDES], *encodings = s->option[OPTION_ENCODING];
    const char *masks = s->option[OPTION_RUNTIME_MASKS], *mask = s->option[OPTION_RUNTIME_MASK];
    int is_in_place;
    return (!strides[strspn(strides, ":")] || parse_strides(s, p)) &&
           (!*encodings || parse_encodings(encodings, p)) &&
           (!*masks || parse_matmul_masks(masks, p)) && (!*mask || parse_reorder_mask(mask, p)) &&
           parse_truth(s->option[OPTION_INPLACE], &is_in_place) &&
           (!is_in_place || work_in_place(p));
}
