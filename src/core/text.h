/* A string that grows. Appending cannot fail; check `failed` once, at the end. */
#pragma once

#include "core/error.h"

#include <stdarg.h>

typedef struct {
    char *chars; /* null while it is empty */
    size_t length, capacity;
    bool failed;
} text;

PRINTF_LIKE(2) void text_print(text *t, const char *format, ...);
void text_print_list(text *t, const char *format, va_list values);
void text_append(text *t, const char *chars);
/* Appends the separator if anything was appended since the length was `start`. */
void text_separate(text *t, size_t start, const char *separator);
/* Appends `tail`, and frees it. */
void text_take(text *t, text *tail);
void text_truncate(text *t, size_t length);
void text_free(text *t);
