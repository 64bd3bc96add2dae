#include "parse/words.h"

#include "oneapi/dnnl/dnnl_debug.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool split(const char *text, char separator, int most, fields *out)
{
    if (snprintf(out->text, sizeof out->text, "%s", text) >= MAX_WORD)
        return fail_with("'%.40s...' is longer than %d characters", text, MAX_WORD - 1);
    for (int i = 0; i < MAX_FIELDS; i++)
        out->at[i] = "";
    out->count = 0;
    for (char *rest = out->text; rest;) {
        if (out->count == most)
            return fail_with("'%s' has more than %d parts between '%c'", text, most, separator);
        out->at[out->count++] = strsep(&rest, (char[]){separator, 0});
    }
    return true;
}

bool same_word(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0;
}

bool same_name(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b) &&
            !(strchr("_-", *a) && strchr("_-", *b)))
            return false;
    return *a == *b;
}

const char *after_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool parse_integer(const char *text, int64_t least, int64_t most, int64_t *out)
{
    if (!*text)
        return true;
    char *end;
    errno = 0;
    const int64_t value = strtoll(text, &end, 10);
    if (*end || errno || value < least || value > most)
        return fail_with("'%s' is not a whole number from %" PRId64 " to %" PRId64, text, least,
                         most);
    *out = value;
    return true;
}

bool parse_mask(const char *text, int *out)
{
    int64_t mask = *out;
    const bool ok = parse_integer(text, 0, (1 << DNNL_MAX_NDIMS) - 1, &mask);
    *out = (int)mask;
    return ok;
}

bool parse_extended_real(const char *text, float *out)
{
    if (!*text)
        return true;
    char *end;
    *out = strtof(text, &end);
    return (!*end && !isnan(*out)) || fail_with("'%s' is not a number", text);
}

bool parse_real(const char *text, float *out)
{
    return parse_extended_real(text, out) &&
           (!*text || isfinite(*out) || fail_with("'%s' is not a finite number", text));
}

bool parse_type(const char *text, dnnl_data_type_t *out)
{
    static const dnnl_data_type_t types[] = {
        dnnl_f32,     dnnl_f16,
        dnnl_bf16,    dnnl_f64,
        dnnl_s32,     dnnl_s8,
        dnnl_u8,      dnnl_f8_e4m3,
        dnnl_f8_e5m2, dnnl_s4,
        dnnl_u4,      dnnl_f4_e2m1,
        dnnl_e8m0,    dnnl_data_type_undef,
    };
    for (int i = 0; i < COUNT(types); i++)
        if (same_word(text, dnnl_dt2str(types[i]))) {
            *out = types[i];
            return true;
        }
    if (same_word(text, "f4_e3m0"))
        return refuse_with("the library has no tensors of f4_e3m0");
    return !*text || fail_with("unknown data type '%s': choose from f32, f16, bf16, f64, s32, s8, "
                               "u8, f8_e4m3, f8_e5m2, s4, u4, f4_e2m1, e8m0",
                               text);
}

bool is_integer(dnnl_data_type_t type)
{
    return type == dnnl_s32 || type == dnnl_s8 || type == dnnl_u8 || type == dnnl_s4 ||
           type == dnnl_u4;
}

dnnl_alg_kind_t find_algorithm(const char *name, dnnl_alg_kind_t first, dnnl_alg_kind_t last)
{
    for (dnnl_alg_kind_t algorithm = first; algorithm <= last; algorithm++) {
        const char *full = dnnl_alg_kind2str(algorithm);
        if (same_word(name, full) || same_word(name, strchr(full, '_') + 1))
            return algorithm;
    }
    return dnnl_alg_kind_undef;
}

dnnl_alg_kind_t find_eltwise_algorithm(const char *name)
{
    const dnnl_alg_kind_t found = find_algorithm(name, dnnl_eltwise_relu, dnnl_eltwise_hardswish);
    if (found)
        return found;
    /* benchdnn writes relu_dst for relu_use_dst_for_bwd. */
    char full[64];
    const int stem = (int)strnlen(name, sizeof full) - (int)strlen("_dst");
    if (stem > 0 && same_word(name + stem, "_dst")) {
        snprintf(full, sizeof full, "%.*s_use_dst_for_bwd", stem < 32 ? stem : 32, name);
        name = full;
    }
    return find_algorithm(name, dnnl_eltwise_relu_use_dst_for_bwd,
                          dnnl_eltwise_clip_v2_use_dst_for_bwd);
}

dnnl_alg_kind_t find_binary_algorithm(const char *name)
{
    return find_algorithm(name, dnnl_binary_add, dnnl_binary_select);
}

bool parse_choice(const char *text, const char *what, const choice *choices, int *out)
{
    for (const choice *c = choices; c->name; c++)
        if (!*text || same_word(text, c->name)) {
            *out = c->value;
            return true;
        }
    error_set("unknown %s '%s': choose from %s", what, text, choices->name);
    while ((++choices)->name)
        error_set("%s, %s", last_error(), choices->name);
    return false;
}

bool parse_truth(const char *text, int *out)
{
    static const choice truths[] = {{"false", 0}, {"true", 1}, {"0", 0}, {"1", 1}, {0}};
    return parse_choice(text, "truth value", truths, out);
}
