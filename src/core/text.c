#include "core/text.h"

#include "core/integers.h"

#include <stdio.h>
#include <stdlib.h>

enum { LEAST_CAPACITY = 2048 };

void text_print_list(text *t, const char *format, va_list values)
{
    va_list again;
    va_copy(again, values);
    const size_t needed = t->length + vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    if (needed > t->capacity) {
        /* Few sizes of block, which the allocator can use again. */
        const size_t capacity = power_of_two_at_least(max64(needed, LEAST_CAPACITY));
        char *grown = realloc(t->chars, capacity);
        if (!grown) {
            t->failed = true;
            return;
        }
        t->chars = grown;
        t->capacity = capacity;
    }
    t->length += vsnprintf(t->chars + t->length, t->capacity - t->length, format, values);
}

void text_print(text *t, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    text_print_list(t, format, values);
    va_end(values);
}

void text_take(text *t, text *tail)
{
    t->failed |= tail->failed;
    if (tail->chars)
        text_print(t, "%s", tail->chars);
    text_free(tail);
}

void text_free(text *t)
{
    free(t->chars);
    *t = (text){0};
}

void text_separate(text *t, size_t start, const char *separator)
{
    if (t->length > start)
        text_print(t, "%s", separator);
}
