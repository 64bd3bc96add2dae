/* The options of a problem, as they are gathered from a line of a log. */
#pragma once

#include "problem.h"

typedef struct {
    const primitive_kind *kind;
    char *option[OPTION_COUNT]; /* or NULL */
} translation;

/* The log's word, and the tool's. */
typedef struct {
    const char *logged, *ours;
} synonym;

/* `list` ends with a null word. A word that it lacks stays as it is. */
const char *translate(const synonym *list, const char *word);

/* These do nothing if the primitive does not take the option. */
__attribute__((format(printf, 3, 4))) void append_text(translation *t, option which,
                                                       const char *format, ...);
void append_value(translation *t, option which, const char *value); /* to those between ':' */
void set_once(translation *t, option which, const char *value);

bool translation_parse(const translation *t, const char *descriptor, problem *out);
void translation_free(translation *t);
