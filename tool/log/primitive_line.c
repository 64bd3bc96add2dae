#include "log/primitive_line.h"

#include "log/logged_settings.h"
#include "log/logged_tensors.h"

#include <string.h>

static const synonym primitives[] = {
    {"convolution", "conv"},
    {"deconvolution", "deconv"},
    {"inner_product", "ip"},
    {"pooling", "pool"},
    {"batch_normalization", "bnorm"},
    {"layer_normalization", "lnorm"},
    {"group_normalization", "gnorm"},
    {"gemm_api", "matmul"},
    {"gemm", "matmul"},
    {0},
};

static const synonym directions[] = {
    {"undef", ""},
    {"forward_inference", "FWD_I"},
    {"forward_training", "FWD_D"},
    {"backward_data", "BWD_D"},
    {"backward_weights", "BWD_W"},
    {"backward", "BWD_DW"},
    {0},
};

static const synonym reasons[] = {
    {"zero_pad", "oneDNN clears a tensor's padding with it, and the API has no such call"},
    {"gated_mlp", "it is internal to oneDNN's Graph API"},
    {0},
};

static void take_direction(translation *t, const char *propagation)
{
    const char *direction = translate(directions, propagation);
    if (kind_takes(t->kind, OPTION_QTAG) && same_word(direction, "BWD_DW"))
        direction = "BWD_D"; /* attention has no weights */
    set_once(t, OPTION_DIR, direction);
    set_once(t, OPTION_PROP, direction);
}

bool primitive_line_parse(char *const field[PRIMITIVE_FIELDS], problem *out)
{
    const char *name = field[PRIMITIVE_KIND], *reason = translate(reasons, name);
    translation t = {find_kind(translate(primitives, name))};
    if (!t.kind)
        return fail_with("the tool has no primitive '%s'%s%s", name, reason == name ? "" : ": ",
                         reason == name ? "" : reason);
    take_direction(&t, field[PRIMITIVE_PROPAGATION]);
    if (strstr(field[PRIMITIVE_ENGINE], "u2"))
        set_once(&t, OPTION_CROSS_ENGINE, field[PRIMITIVE_ENGINE]);
    bool ok = take_tensors(&t, field[PRIMITIVE_TENSORS]) &&
              take_settings(&t, field[PRIMITIVE_ATTRIBUTES]) &&
              take_settings(&t, field[PRIMITIVE_SETTINGS]);
    /* The library's own log does not tell a mask's shape. */
    if (t.option[OPTION_MDT])
        set_once(&t, OPTION_MASK, "buffer_2d");
    ok = ok && translation_parse(&t, field[PRIMITIVE_DESCRIPTOR], out);
    translation_free(&t);
    return ok;
}
