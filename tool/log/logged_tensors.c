#include "log/logged_tensors.h"

#include <ctype.h>
#include <string.h>

/* A tensor with "" follows from the others, and a gradient counts as its tensor. */
static const synonym roles[] = {
    {"data", "src"},      {"src_layer", "src"}, {"wei_layer", "wei"}, {"dst_layer", "dst"},
    {"src_iter", "iter"}, {"dst_iter", "iter"}, {"bias", "bia"},      {"src_a", "src"},
    {"src_b", "wei"},     {"query", "src"},     {"key", "keys"},      {"val", "values"},
    {"msk", "mask"},      {"shift", "scale"},   {"diff", ""},         {"ws", ""},
    {"wei_iter", ""},     {"wei_fused", ""},    {"bia_fused", ""},    {0},
};

typedef struct {
    fields parts;
    const char *role, *type, *format, *tag;
    bool is_gradient;
} logged_tensor;

/* NAME:TYPE:PROPERTIES:FORMAT:TAG:STRIDES:FLAGS. Earlier releases write NAME_TYPE, and the first
 * ones no strides. */
static bool parse_tensor(const char *text, logged_tensor *out)
{
    fields *f = &out->parts;
    if (!split(text, ':', MAX_FIELDS, f))
        return false;
    const char **rest = f->at + 1;
    dnnl_data_type_t type = dnnl_data_type_undef;
    out->type = *rest[0] && parse_type(rest[0], &type) ? *rest++ : NULL;
    for (char *c = f->text; !out->type && (c = strchr(c, '_')); c++)
        if (c[1] && parse_type(c + 1, &type)) {
            *c = 0;
            out->type = c + 1;
        }
    if (!out->type)
        return fail_with("'%s' has no type that the tool knows", text);
    const char *of_gradient = after_prefix(f->at[0], "diff_");
    out->is_gradient = of_gradient;
    out->role = type ? translate(roles, of_gradient ? of_gradient : f->at[0]) : "";
    out->format = rest[1];

    /* Strides alone would lose the blocks, so a view of a blocked tensor is replayed dense. */
    const char *properties = rest[0], *tag = rest[2], *strides = rest[3];
    const bool is_strided = isdigit((unsigned char)*strides) && !strpbrk(tag, "0123456789");
    out->tag = strchr(properties, 'a') ? "any" : is_strided ? strides : tag;
    return true;
}

typedef struct {
    bool source, weights, destination, depthwise_source;
} sightings;

static bool is_norm(const translation *t)
{
    return kind_takes(t->kind, OPTION_FLAGS) && !kind_takes(t->kind, OPTION_PROP);
}

/* The log has the tensors in the order of --dt: source, weights, destination. */
static void take_input(translation *t, const logged_tensor *tensor, sightings *seen)
{
    const bool is_weights = !strcmp(tensor->role, "wei");
    bool *is_known = is_weights ? &seen->weights : &seen->source;
    if (*is_known && (tensor->is_gradient || is_norm(t)))
        return;
    *is_known = true;
    append_value(t, OPTION_DT, tensor->type);
    append_value(t, OPTION_SDT, tensor->type);
    if (kind_takes(t->kind, OPTION_PROP))
        return; /* an RNN's layouts are not kept */
    append_value(t, kind_takes(t->kind, OPTION_QTAG) ? OPTION_QTAG : OPTION_TAG, tensor->tag);
    append_value(t, is_weights && kind_takes(t->kind, OPTION_WTAG) ? OPTION_WTAG : OPTION_STAG,
                 tensor->tag);
}

static void take_output(translation *t, const logged_tensor *tensor, sightings *seen)
{
    if (seen->depthwise_source || (seen->destination && tensor->is_gradient))
        return;
    seen->destination = true;
    seen->depthwise_source = !strcmp(tensor->role, "src_fused");
    const char *earlier_types = t->option[OPTION_DT];
    if (!earlier_types || strcmp(earlier_types, tensor->type) != 0)
        append_value(t, OPTION_DT, tensor->type);
    append_value(t, OPTION_DDT, tensor->type);
    append_value(t, is_norm(t) ? OPTION_TAG : OPTION_DTAG, tensor->tag);
}

/* Returns false if the primitive has no such tensor. */
static bool take_other(translation *t, const logged_tensor *tensor, const char *text)
{
    const char *bias_mask = strstr(text, "_mask");
    const struct {
        const char *role;
        option which;
        const char *value;
    } effects[] = {
        {"bia", OPTION_BIA_DT, tensor->type},
        {"bia", OPTION_BIA_MASK, bias_mask ? bias_mask + strlen("_mask") : ""},
        {"stats", OPTION_STAT_TAG, tensor->tag},
        {"scale", OPTION_SS_DT, tensor->type},
        {"iter", OPTION_ITER_DT, tensor->type},
        {"wei_peephole", OPTION_PEEPHOLE, "true"},
        {"wei_proj", OPTION_PROJECTION, "true"},
        {"keys", OPTION_KTAG, tensor->tag},
        {"values", OPTION_VTAG, tensor->tag},
        {"mask", OPTION_MDT, tensor->type},
        {"key_lengths", OPTION_KEY_LENGTHS, "true"},
    };
    bool is_known = false;
    for (int i = 0; i < COUNT(effects); i++)
        if (!strcmp(tensor->role, effects[i].role)) {
            set_once(t, effects[i].which, effects[i].value);
            is_known |= kind_takes(t->kind, effects[i].which) || is_norm(t);
        }
    if (!strcmp(tensor->role, "keys") || !strcmp(tensor->role, "values"))
        append_value(t, OPTION_DT, tensor->type);
    return is_known;
}

static bool take_tensor(translation *t, const char *text, sightings *seen)
{
    logged_tensor tensor;
    if (!parse_tensor(text, &tensor))
        return false;
    const char *role = tensor.role;
    if (!*role)
        return true;
    if (!kind_takes(t->kind, OPTION_PROP) && strcmp(tensor.tag, "any") != 0 &&
        strcmp(tensor.format, "blocked") != 0)
        return fail_with("%s is in the format '%s', which the log does not describe", role,
                         tensor.format);
    if (!strcmp(role, "src") || !strcmp(role, "wei"))
        take_input(t, &tensor, seen);
    else if (!strcmp(role, "dst") || !strcmp(role, "src_fused"))
        take_output(t, &tensor, seen);
    else if (!take_other(t, &tensor, text))
        return fail_with("the tool's --%s has no tensor '%s'", t->kind->name, role);
    return true;
}

bool take_tensors(translation *t, char *text)
{
    sightings seen = {0};
    for (const char *word; (word = strsep(&text, " "));)
        if (*word && !take_tensor(t, word, &seen))
            return false;
    return seen.source || fail_with("the line names no source");
}
