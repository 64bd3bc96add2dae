#include "log/translation.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *translate(const synonym *list, const char *word)
{
    for (; list->logged; list++)
        if (same_word(word, list->logged))
            return list->ours;
    return word;
}

void append_text(translation *t, option which, const char *format, ...)
{
    if (!kind_takes(t->kind, which))
        return;
    va_list values;
    va_start(values, format);
    char *added = NULL, *longer = NULL;
    added = allocated(vasprintf(&added, format, values) < 0 ? NULL : added);
    va_end(values);
    const int length = asprintf(&longer, "%s%s", t->option[which] ? t->option[which] : "", added);
    free(added);
    free(t->option[which]);
    t->option[which] = allocated(length < 0 ? NULL : longer);
}

void append_value(translation *t, option which, const char *value)
{
    append_text(t, which, "%s%s", t->option[which] ? ":" : "", value);
}

void set_once(translation *t, option which, const char *value)
{
    if (!t->option[which])
        append_value(t, which, value);
}

bool translation_parse(const translation *t, const char *descriptor, problem *out)
{
    if (strlen(descriptor) >= MAX_WORD)
        return fail_with("the descriptor is longer than %d characters", MAX_WORD - 1);
    statement s = statement_of(descriptor);
    s.has_run = true;
    for (int i = 0; i < OPTION_COUNT; i++)
        if (t->option[i])
            s.option[i] = t->option[i];
    return problem_parse(t->kind, &s, out);
}

void translation_free(translation *t)
{
    for (int i = 0; i < OPTION_COUNT; i++)
        free(t->option[i]);
}
