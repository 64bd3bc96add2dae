#include "parse/verbose_line.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const primitive_kind *kind;
    char option[OPTION_COUNT][MAX_WORD];
    bool has_source, has_weights, has_destination, is_fused;
} translation;

/* The log's word, and the tool's. */
typedef struct {
    const char *logged, *ours;
} synonym;

static const synonym primitives[] = {
    {"convolution", "conv"},          {"deconvolution", "deconv"},
    {"inner_product", "ip"},          {"pooling", "pool"},
    {"batch_normalization", "bnorm"}, {"layer_normalization", "lnorm"},
    {"group_normalization", "gnorm"}, {0},
};

static const synonym directions[] = {
    {"undef", ""},
    {"forward_inference", ""},
    {"forward_training", "FWD_D"},
    {"backward_data", "BWD_D"},
    {"backward_weights", "BWD_W"},
    {"backward", "BWD_DW"},
    {0},
};

/* A tensor with "" follows from the others, and a gradient counts as its tensor. */
static const synonym roles[] = {
    {"data", "src"},      {"src_layer", "src"}, {"wei_layer", "wei"},
    {"dst_layer", "dst"}, {"src_iter", "iter"}, {"dst_iter", "iter"},
    {"diff", ""},         {"ws", ""},           {"stats", ""},
    {"scale", ""},        {"shift", ""},        {"wei_iter", ""},
    {"bias", ""},         {"keys", ""},         {"values", ""},
    {"wei_fused", ""},    {"bia_fused", ""},    {0},
};

/* These change no choice of kernel. */
static const synonym idle_attributes[] = {
    {"attr-scratchpad", ""},
    {"attr-deterministic", ""},
    {"rnn_data_qparams", ""},
    {0},
};

static const char *translate(const synonym *list, const char *word)
{
    for (; list->logged; list++)
        if (same_word(word, list->logged))
            return list->ours;
    return word;
}

static bool takes(const translation *t, option which)
{
    return t->kind->options >> which & 1;
}

/* Adds a value to those between ':', if the primitive takes the option. */
static void extend(translation *t, option which, const char *value)
{
    char *text = t->option[which];
    const size_t length = strlen(text);
    if (takes(t, which))
        snprintf(text + length, MAX_WORD - length, "%s%s", length ? ":" : "", value);
}

static void set_once(translation *t, option which, const char *value)
{
    if (!*t->option[which])
        extend(t, which, value);
}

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
    dnnl_data_type_t type;
    if (*rest[0] && parse_type(rest[0], &type))
        out->type = *rest++;
    else
        out->type = NULL;
    for (char *c = f->text; !out->type && (c = strchr(c, '_')); c++)
        if (c[1] && parse_type(c + 1, &type)) {
            *c = 0;
            out->type = c + 1;
        }
    if (!out->type)
        return fail_with("'%s' has no type that the tool knows", text);
    out->is_gradient = !strncmp(f->at[0], "diff_", 5);
    out->role =
        type == dnnl_data_type_undef ? "" : translate(roles, f->at[0] + (out->is_gradient ? 5 : 0));

    const char *properties = rest[0], *tag = rest[2], *strides = rest[3];
    out->tag = strchr(properties, 'a') ? "any" : *strides >= '0' && *strides <= '9' ? strides : tag;
    out->format = rest[1];
    return true;
}

/* False for the gradient of a tensor that the line has named already. */
static bool is_news(const logged_tensor *tensor, bool *seen)
{
    const bool repeats = *seen && tensor->is_gradient;
    *seen = true;
    return !repeats;
}

/* The log has the tensors in the order of --dt: source, weights, destination. */
static bool take_tensor(translation *t, const char *text)
{
    logged_tensor tensor;
    if (!parse_tensor(text, &tensor))
        return false;
    const bool is_rnn = takes(t, OPTION_ITER_DT); /* whose layouts are not kept */
    if (*tensor.role && !is_rnn && strcmp(tensor.tag, "any") != 0 &&
        strcmp(tensor.format, "blocked") != 0)
        return fail_with("the tool has no tensors of the format '%s'", tensor.format);
    const bool feeds_depthwise = !strcmp(tensor.role, "src_fused");
    const bool is_weighted = takes(t, OPTION_WTAG), is_weights = !strcmp(tensor.role, "wei");
    if (is_weights || !strcmp(tensor.role, "src")) {
        if (!is_news(&tensor, is_weights ? &t->has_weights : &t->has_source))
            return true;
        extend(t, OPTION_DT, tensor.type);
        extend(t, OPTION_SDT, tensor.type);
        extend(t, OPTION_TAG, tensor.tag);
        extend(t, is_weights && is_weighted ? OPTION_WTAG : OPTION_STAG, tensor.tag);
    } else if (!strcmp(tensor.role, "dst") || feeds_depthwise) {
        if (t->is_fused || !is_news(&tensor, &t->has_destination))
            return true;
        t->is_fused = feeds_depthwise;
        if (is_weighted || is_rnn || strcmp(t->option[OPTION_DT], tensor.type) != 0)
            extend(t, OPTION_DT, tensor.type);
        extend(t, OPTION_DDT, tensor.type);
        extend(t, OPTION_DTAG, tensor.tag);
    } else if (!strcmp(tensor.role, "bia")) {
        const char *mask = strstr(text, "_mask");
        extend(t, OPTION_BIA_DT, tensor.type);
        extend(t, OPTION_BIA_MASK, mask ? mask + strlen("_mask") : "");
    } else if (is_rnn && !strcmp(tensor.role, "iter")) {
        set_once(t, OPTION_ITER_DT, tensor.type);
    } else if (is_rnn && !strcmp(tensor.role, "wei_peephole")) {
        set_once(t, OPTION_PEEPHOLE, "true");
    } else if (is_rnn && !strcmp(tensor.role, "wei_proj")) {
        set_once(t, OPTION_PROJECTION, "true");
    } else if (*tensor.role) {
        return fail_with("the tool's --%s has no tensor '%s'", t->kind->name, tensor.role);
    }
    return true;
}

static bool take_tensors(translation *t, const char *text)
{
    char copy[MAX_FIELDS * MAX_WORD], *rest;
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return fail_with("the list of tensors is longer than %zu characters", sizeof copy);
    for (char *next = copy, *word; (word = strtok_r(next, " ", &rest)); next = NULL)
        if (!take_tensor(t, word))
            return false;
    return t->has_source || fail_with("the line names no source");
}

/* Attributes and settings are both NAME:VALUE, under the names of the tool's options. */
static bool take_options(translation *t, const char *text)
{
    fields words;
    if (!split(text, ' ', MAX_FIELDS, &words))
        return false;
    for (int i = 0; i < words.count; i++) {
        char *value = words.text + (words.at[i] - words.text);
        const char *name = strsep(&value, ":");
        if (!value || !*value || !*translate(idle_attributes, name))
            continue;
        int which = 0;
        while (which < OPTION_COUNT && !same_word(name, option_names[which]))
            which++;
        if (which == OPTION_COUNT || !takes(t, which))
            return fail_with("the tool's --%s has no %s", t->kind->name, name);
        if (which == OPTION_DROPOUT) { /* The log has the mask's tag, and no probability. */
            extend(t, which, "0.5:1");
            value[strcspn(value, ":")] = 0;
        }
        extend(t, which, value);
    }
    return true;
}

bool verbose_line_parse(const verbose_line *line, problem *out)
{
    translation t = {find_kind(translate(primitives, line->primitive))};
    if (!t.kind)
        return fail_with("the tool has no primitive '%s'", line->primitive);
    if (strstr(line->engine, "u2"))
        return fail_with("a copy between engines, %s, is not replayed", line->engine);
    if (strlen(line->descriptor) >= MAX_WORD)
        return fail_with("the descriptor is longer than %d characters", MAX_WORD - 1);
    extend(&t, OPTION_DIR, translate(directions, line->propagation));
    if (!take_tensors(&t, line->tensors) || !take_options(&t, line->attributes) ||
        !take_options(&t, line->settings))
        return false;
    statement s = {line->descriptor};
    for (int i = 0; i < OPTION_COUNT; i++)
        s.option[i] = t.option[i];
    return problem_parse(t.kind, &s, out);
}
