#include "core/names.h"
#include "ops/verbose/format.h"

int varying_axes(const tensor *t)
{
    int mask = 0;
    for (int axis = 0; axis < t->rank; axis++)
        mask |= (t->dims[axis] != 1) << axis;
    return mask;
}

static void format_post_op(text *out, const post_op *p)
{
    switch (p->kind) {
    case dnnl_eltwise:
        text_print(out, "%s", algorithm_name(p->algorithm));
        if (p->alpha != 0 || p->beta != 0)
            text_print(out, ":%g", p->alpha);
        if (p->beta != 0)
            text_print(out, ":%g", p->beta);
        break;
    case dnnl_binary: {
        const int mask = varying_axes(&p->operand);
        text_print(out, "%s:%s:%d", algorithm_name(p->algorithm), dtype_name(p->operand.type),
                   mask);
        if (mask & (mask - 1) && p->operand.format == dnnl_blocked) {
            text_print(out, ":");
            format_layout(out, &p->operand);
        }
        break;
    }
    case dnnl_prelu:
        text_print(out, "prelu:%d", p->mask);
        break;
    case dnnl_sum:
        text_print(out, "sum");
        if (p->scale != 1 || p->zero_point || p->type)
            text_print(out, ":%g", p->scale);
        if (p->zero_point || p->type)
            text_print(out, ":%d", p->zero_point);
        if (p->type)
            text_print(out, ":%s", dtype_name(p->type));
        break;
    default:
        text_print(out, "dw:k%" PRId64 "s%" PRId64 "p%" PRId64, p->depthwise.kernel,
                   p->depthwise.stride, p->depthwise.padding);
        if (p->type != dnnl_f32)
            text_print(out, ":%s", dtype_name(p->type));
    }
}

static void format_quantized_tensor(text *out, int key)
{
    if (key & DNNL_ARG_ATTR_POST_OP_DW)
        text_print(out, "attr_post_op_dw_");
    key &= ~DNNL_ARG_ATTR_POST_OP_DW;
    if (key >= DNNL_ARG_MULTIPLE_SRC)
        text_print(out, "msrc%d", key - DNNL_ARG_MULTIPLE_SRC);
    else if (key <= DNNL_ARG_SRC_2)
        text_print(out, "src%d", key - DNNL_ARG_SRC_0);
    else if (key > DNNL_ARG_WEIGHTS_0)
        text_print(out, "wei%d", key - DNNL_ARG_WEIGHTS_0);
    else
        text_print(out, key == DNNL_ARG_DST ? "dst" : "wei");
}

static void format_quantizations(text *out, size_t start, const attributes *attr, int kind,
                                 const char *title)
{
    for (int i = 0, spelt = 0; i < attr->quantization_count; i++) {
        const quantization *q = &attr->quantizations[i];
        const int key = q->key & ~kind;
        if (key == q->key)
            continue;
        text_separate(out, start, spelt ? "+" : " ");
        text_print(out, "%s", spelt++ ? "" : title);
        format_quantized_tensor(out, key);
        text_print(out, ":%d:%s", q->mask, dtype_name(q->type));
        for (int axis = 0; axis < q->group_rank; axis++)
            text_print(out, "%c%" PRId64, axis ? 'x' : ':', q->groups[axis]);
    }
}

static void format_rounding(text *out, size_t start, const attributes *attr)
{
    static const named_value rounded[] = {{DNNL_ARG_DST, "dst"},
                                          {DNNL_ARG_DIFF_SRC, "diff_src"},
                                          {DNNL_ARG_DIFF_WEIGHTS, "diff_wei"}};
    for (int i = 0, spelt = 0; i < COUNT(rounded); i++) {
        if (attributes_rounding(attr, (int)rounded[i].value) != dnnl_rounding_mode_stochastic)
            continue;
        text_separate(out, start, spelt ? "+" : " ");
        text_print(out, "%s%s:stochastic", spelt++ ? "" : "attr-rounding-mode:", rounded[i].name);
    }
}

static void format_dropout(text *out, const attributes *attr)
{
    const tensor *mask = &attr->dropout.mask;
    text_print(out, "attr-dropout:%s",
               !mask->rank                    ? "undef"
               : mask->format == dnnl_blocked ? ""
                                              : "any");
    if (mask->format == dnnl_blocked)
        format_layout(out, mask);
    text_print(out, ":%s:%d:%d", dtype_name(attr->dropout.seed_type), attr->dropout.has_offset,
               attr->dropout.on_host);
}

void format_attributes(text *out, const attributes *attr)
{
    const size_t start = out->length;
    if (attr->modes.scratchpad == dnnl_scratchpad_mode_user)
        text_print(out, "attr-scratchpad:user");
    if (attr->modes.fpmath != dnnl_fpmath_mode_strict) {
        text_separate(out, start, " ");
        text_print(out, "attr-fpmath:%s%s", fpmath_mode_name(attr->modes.fpmath),
                   attr->modes.fpmath_applies_to_integers ? ":true" : "");
    }
    format_rounding(out, start, attr);
    if (attr->modes.deterministic) {
        text_separate(out, start, " ");
        text_print(out, "attr-deterministic:1");
    }
    format_quantizations(out, start, attr, DNNL_ARG_ATTR_SCALES, "attr-scales:");
    format_quantizations(out, start, attr, DNNL_ARG_ATTR_ZERO_POINTS, "attr-zero-points:");
    for (int i = 0; i < attr->post_ops.count; i++) {
        text_separate(out, start, i ? "+" : " ");
        text_print(out, "%s", i ? "" : "attr-post-ops:");
        format_post_op(out, &attr->post_ops.entries[i]);
    }
    if (attr->dropout.enabled) {
        text_separate(out, start, " ");
        format_dropout(out, attr);
    }
}
