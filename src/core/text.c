#include "core/text.h"

#include "core/integers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_CAPACITY = 2048 };

/* Makes room for `length` more characters and a zero. */
static bool reserve(text *t, size_t length)
{
    const size_t needed = t->length + length + 1;
    if (needed <= t->capacity)
        return true;
    /* Few sizes of block, which the allocator can use again. */
    const size_t capacity = power_of_two_at_least(max64(needed, LEAST_CAPACITY));
    char *grown = realloc(t->chars, capacity);
    t->failed |= !grown;
    t->chars = grown ? grown : t->chars;
    t->capacity = grown ? capacity : t->capacity;
    return grown;
}

void text_print_list(text *t, const char *format, va_list values)
{
    enum { USUAL_LENGTH = 128 };
    if (!reserve(t, USUAL_LENGTH))
        return;
    va_list again;
    va_copy(again, values);
    const size_t room = t->capacity - t->length;
    const size_t length = vsnprintf(t->chars + t->length, room, format, values);
    if (length < room)
        t->length += length;
    else if (reserve(t, length))
        t->length += vsnprintf(t->chars + t->length, length + 1, format, again);
    va_end(again);
}

void text_append(text *t, const char *chars)
{
    const size_t length = strlen(chars);
    if (!reserve(t, length))
        return;
    memcpy(t->chars + t->length, chars, length + 1);
    t->length += length;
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
        text_append(t, tail->chars);
    text_free(tail);
}

void text_truncate(text *t, size_t length)
{
    if (t->chars)
        t->chars[t->length = length] = '\0';
}

void text_free(text *t)
{
    free(t->chars);
    *t = (text){0};
}

void text_separate(text *t, size_t start, const char *separator)
{
    if (t->length > start)
        text_append(t, separator);
}
