#include "log/logged_settings.h"

#include <stdlib.h>
#include <string.h>

/* Those with "" change no choice of kernel. */
static const synonym names[] = {
    {"attr-scratchpad", ""},       {"rnn_data_qparams", ""}, {"scl", ""},
    {"attr-acc", "attr-acc-mode"}, {"msk", "mask"},          {0},
};

static const synonym masks[] = {
    {"1d", "buffer_1d"},
    {"2d", "buffer_2d"},
    {"causal:top_left", "causal_top_left"},
    {"causal:bottom_right", "causal_bottom_right"},
    {0},
};

/* It differs only in rows that are all -infinity, which random data lacks. */
static const synonym algorithms[] = {{"softmax_accurate_inf_as_zero", "softmax_accurate"}, {0}};

/* The log puts these after the groups, and benchdnn in place of the mask. */
static const synonym origins[] = {
    {"host_scalar", "host_scalar"}, {"dynamic_mx", "mx"}, {"dynamic_fp", "dynamic_fp"}, {0}};

static bool take_quantization(translation *t, option which, const fields *f)
{
    if (same_word(f->at[0], "key") || same_word(f->at[0], "val"))
        return fail_with("the library's attention takes no quantised keys or values");
    const char *last = f->at[f->count - 1], *origin = translate(origins, last);
    const bool has_origin = origin != last;
    append_text(t, which, "%s:%s", f->at[0], has_origin ? origin : f->at[1]);
    for (int i = 2; i < f->count - has_origin; i++)
        append_text(t, which, ":%s", f->at[i]);
    return true;
}

/* A selection is logged as any binary post-op is, without its condition. */
static bool take_post_op(translation *t, option which, const fields *f)
{
    const bool selects = same_word(f->at[0], "binary_select");
    append_text(t, which, "%s", f->at[0]);
    for (int i = 1; i < f->count; i++)
        if (!selects || i != 3 || f->count == 4) /* strides stand in for its tag */
            append_text(t, which, "%c%s", selects && i > 1 ? '.' : ':', f->at[i]);
    return true;
}

static bool take_entries(translation *t, option which, const char *text,
                         bool (*take)(translation *, option, const fields *))
{
    fields entries, f;
    bool ok = split(text, '+', MAX_FIELDS, &entries);
    for (int i = 0; ok && i < entries.count; i++) {
        append_text(t, which, "%s", i ? "+" : "");
        ok = split(entries.at[i], ':', MAX_FIELDS, &f) && take(t, which, &f);
    }
    return ok;
}

/* [TAG][:SEED_TYPE:HAS_OFFSET:ON_HOST], with no probability. */
static bool take_dropout(translation *t, const char *text)
{
    fields f;
    if (!split(text, ':', 4, &f))
        return false;
    const int has_tag = f.count != 3;
    append_text(t, OPTION_DROPOUT, "0.5:1:%s", has_tag && *f.at[0] ? f.at[0] : "any");
    if (f.count > 1)
        append_text(t, OPTION_DROPOUT, ":%s:%s", f.at[has_tag + 1], f.at[has_tag + 2]);
    return true;
}

/* A GEMM call gives the length of a row, or of a column if the factor is transposed. */
static bool take_leading_dimension(translation *t, option tag, const char *length)
{
    const bool is_transposed = t->option[tag] && same_word(t->option[tag], "ba");
    free(t->option[tag]);
    t->option[tag] = NULL;
    append_text(t, tag, "%s%s%s", is_transposed ? "1x" : "", length, is_transposed ? "" : "x1");
    return true;
}

static bool take_setting(translation *t, const char *logged_name, const char *value)
{
    const char *name = translate(names, logged_name);
    const option which = find_option(name);
    if (which == OPTION_DROPOUT)
        return take_dropout(t, value);
    if (!*name || !*value || (which == OPTION_ALG && t->kind == find_kind("sdpa")))
        return true;
    if (same_word(name, "lda") || same_word(name, "ldb"))
        return take_leading_dimension(t, same_word(name, "lda") ? OPTION_STAG : OPTION_WTAG, value);
    if (which == OPTION_COUNT || !kind_takes(t->kind, which))
        return fail_with("the tool's --%s has no %s", t->kind->name, name);
    if (which == OPTION_SCALES || which == OPTION_ZERO_POINTS || which == OPTION_REDUCTIONS)
        return take_entries(t, which, value, take_quantization);
    if (which == OPTION_POST_OPS)
        return take_entries(t, which, value, take_post_op);
    set_once(t, which,
             which == OPTION_MASK ? translate(masks, value) : translate(algorithms, value));
    return true;
}

bool take_settings(translation *t, const char *text)
{
    fields words;
    bool ok = split(text, ' ', MAX_FIELDS, &words);
    for (int i = 0; ok && i < words.count; i++) {
        char *value = words.text + (words.at[i] - words.text);
        const char *name = strsep(&value, ":");
        ok = take_setting(t, name, value ? value : "");
    }
    return ok;
}
