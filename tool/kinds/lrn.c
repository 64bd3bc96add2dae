#include "parse/operands.h"

static const choice algorithms[] = {
    {"across", dnnl_lrn_across_channels},
    {"within", dnnl_lrn_within_channel},
    {"lrn_across_channels", dnnl_lrn_across_channels},
    {"lrn_within_channel", dnnl_lrn_within_channel},
    {0},
};

/* A layer, and any of ls, alpha, beta and k. */
static bool parse(const statement *s, problem *p)
{
    char text[MAX_WORD];
    without_name(s->descriptor, text);
    const double size = take_entry(text, "ls", 5);
    if (size > INT32_MAX || size != (int32_t)size)
        return fail_with("ls is %g, which is no size of a window", size);
    p->groups = (int32_t)size;
    p->alpha = (float)take_entry(text, "alpha", 1.0 / 8192);
    p->beta = (float)take_entry(text, "beta", 0.75);
    p->epsilon = (float)take_entry(text, "k", 1);
    layer l;
    if (!parse_layer(text, 0, s->option[OPTION_MB], &l) ||
        !parse_choice(s->option[OPTION_ALG], "algorithm", algorithms, &p->algorithm))
        return false;
    const shape data = layer_shape(&l, l.batch, l.input_channels, l.window.input);
    add_workspace(p);
    return add_ends(s, p, data, data) &&
           (!p->backward ||
            add_operand(p, DNNL_ARG_SRC, "src", data, problem_operand(p, DNNL_ARG_DIFF_SRC)->type,
                        option_or(s, OPTION_TAG, "abx")));
}

const primitive_kind lrn_kind = {
    .name = "lrn",
    .kind = dnnl_lrn,
    .options = TAKES(DIR) | TAKES(DT) | TAKES(TAG) | TAKES(MB) | TAKES(ALG),
    .default_direction = "FWD_D",
    .parse = parse,
    .goes_backward = BACKWARD_DATA,
};
