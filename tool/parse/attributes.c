#include "parse/attributes.h"

#include "parse/operands.h"
#include "parse/post_ops.h"
#include "parse/quantization.h"

/* MODE[:APPLY_TO_INTEGERS] */
static bool parse_fpmath(const char *text, problem *p)
{
    static const choice modes[] = {
        {"strict", dnnl_fpmath_mode_strict}, {"tf32", dnnl_fpmath_mode_tf32},
        {"bf16", dnnl_fpmath_mode_bf16},     {"f16", dnnl_fpmath_mode_f16},
        {"any", dnnl_fpmath_mode_any},       {0},
    };
    fields f;
    int mode, integers;
    return split(text, ':', 2, &f) && parse_choice(f.at[0], "fpmath mode", modes, &mode) &&
           parse_truth(f.at[1], &integers) &&
           succeeded(dnnl_primitive_attr_set_fpmath_mode_v2(p->attributes, mode, integers));
}

static bool parse_accumulation(const char *text, problem *p)
{
    static const choice modes[] = {
        {"strict", dnnl_accumulation_mode_strict},
        {"relaxed", dnnl_accumulation_mode_relaxed},
        {"any", dnnl_accumulation_mode_any},
        {"f32", dnnl_accumulation_mode_f32},
        {"s32", dnnl_accumulation_mode_s32},
        {"f16", dnnl_accumulation_mode_f16},
        {0},
    };
    int mode;
    return parse_choice(text, "accumulation mode", modes, &mode) &&
           succeeded(dnnl_primitive_attr_set_accumulation_mode(p->attributes, mode));
}

static bool parse_scratchpad(const char *text, problem *p)
{
    static const choice modes[] = {
        {"library", dnnl_scratchpad_mode_library}, {"user", dnnl_scratchpad_mode_user}, {0}};
    int mode;
    if (!parse_choice(text, "scratchpad mode", modes, &mode))
        return false;
    if (mode == dnnl_scratchpad_mode_user)
        add_private_memory(p, DNNL_ARG_SCRATCHPAD, "scratchpad");
    return succeeded(dnnl_primitive_attr_set_scratchpad_mode(p->attributes, mode));
}

static bool parse_deterministic(const char *text, problem *p)
{
    int value;
    return parse_truth(text, &value) &&
           succeeded(dnnl_primitive_attr_set_deterministic(p->attributes, value));
}

/* PROBABILITY[:SEED[:TAG[:OFFSET[:HOST_SCALARS]]]]. The tag undef means that no mask is kept. */
static bool parse_dropout(const char *text, problem *p)
{
    fields f;
    float probability = 0;
    int64_t seed = 0, offset = 0;
    int on_host;
    if (!split(text, ':', 5, &f) || !parse_real(f.at[0], &probability) ||
        !parse_integer(f.at[1], INT64_MIN, INT64_MAX, &seed) ||
        !parse_integer(f.at[3], INT64_MIN, INT64_MAX, &offset) || !parse_truth(f.at[4], &on_host))
        return false;
    if (probability < 0 || probability > 1)
        return fail_with("dropout's probability must be from 0 to 1, not '%s'", f.at[0]);
    if (p->backward)
        return refuse_with("a backward direction has no dropout");
    const bool keeps_mask = !same_word(f.at[2], "undef");
    dnnl_memory_desc_t no_mask = NULL;
    const bool ok =
        (keeps_mask ? add_operand(p, DNNL_ARG_ATTR_DROPOUT_MASK, "mask",
                                  problem_operand(p, DNNL_ARG_DST)->shape, dnnl_u8,
                                  *f.at[2] ? f.at[2] : "any")
                    : succeeded(dnnl_memory_desc_create_with_tag(
                          &no_mask, 0, NULL, dnnl_data_type_undef, dnnl_format_tag_undef))) &&
        add_scalar(p, DNNL_ARG_ATTR_DROPOUT_PROBABILITY, "probability", dnnl_f32, on_host) &&
        fill_newest(p, probability) &&
        add_scalar(p, DNNL_ARG_ATTR_DROPOUT_SEED, "dropout-seed", dnnl_s64, on_host) &&
        fill_newest(p, seed) &&
        (!offset ||
         (add_scalar(p, DNNL_ARG_ATTR_DROPOUT_OFFSET, "dropout-offset", dnnl_s64, on_host) &&
          fill_newest(p, offset))) &&
        succeeded(dnnl_primitive_attr_set_dropout_v2(
            p->attributes, keeps_mask ? problem_layout(p, DNNL_ARG_ATTR_DROPOUT_MASK) : no_mask,
            dnnl_s64, offset != 0, on_host));
    dnnl_memory_desc_destroy(no_mask);
    return ok;
}

/* TENSOR:MODE[:SEED], with + between them */
static bool parse_rounding(const char *text, problem *p)
{
    static const choice tensors[] = {{"dst", DNNL_ARG_DST},
                                     {"diff_src", DNNL_ARG_DIFF_SRC},
                                     {"diff_weights", DNNL_ARG_DIFF_WEIGHTS},
                                     {"diff_wei", DNNL_ARG_DIFF_WEIGHTS},
                                     {0}};
    static const choice modes[] = {{"environment", dnnl_rounding_mode_environment},
                                   {"stochastic", dnnl_rounding_mode_stochastic},
                                   {0}};
    fields entries, f;
    int64_t seed = 0;
    bool needs_seed = false;
    if (!split(text, '+', MAX_FIELDS, &entries))
        return false;
    for (int i = 0; i < entries.count; i++) {
        int argument, mode;
        if (!split(entries.at[i], ':', 3, &f) ||
            !parse_choice(f.at[0], "rounded tensor", tensors, &argument) ||
            !parse_choice(f.at[1], "rounding mode", modes, &mode) ||
            !parse_integer(f.at[2], 0, UINT32_MAX, &seed) ||
            !succeeded(dnnl_primitive_attr_set_rounding(p->attributes, argument, mode)))
            return false;
        needs_seed |= mode == dnnl_rounding_mode_stochastic;
    }
    return !needs_seed ||
           (add_scalar(p, DNNL_ARG_ATTR_ROUNDING_SEED, "rounding-seed", dnnl_s32, false) &&
            fill_newest(p, (int32_t)seed));
}

bool parse_attributes(const statement *s, problem *p)
{
    /* Post-ops come first, since the depthwise one changes the destination. */
    static const struct {
        option which;
        bool (*parse)(const char *text, problem *p);
    } readers[] = {
        {OPTION_POST_OPS, parse_post_ops},
        {OPTION_SCALES, parse_scales},
        {OPTION_ZERO_POINTS, parse_zero_points},
        {OPTION_REDUCTIONS, parse_precomputed_reductions},
        {OPTION_FPMATH, parse_fpmath},
        {OPTION_DROPOUT, parse_dropout},
        {OPTION_ACCUMULATION, parse_accumulation},
        {OPTION_ROUNDING, parse_rounding},
        {OPTION_SCRATCHPAD, parse_scratchpad},
        {OPTION_DETERMINISTIC, parse_deterministic},
    };
    for (int i = 0; i < COUNT(readers); i++) {
        const char *text = s->option[readers[i].which];
        if (*text && !readers[i].parse(text, p))
            return false;
    }
    return true;
}
