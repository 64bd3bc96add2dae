/* NVRTC and hiprtc, which have one interface under two sets of names. */
#pragma once

#include "core/text.h"
#include "driver/driver.h"

/* load_symbols() fills this from names in the same order. Each gives 0 for success. */
typedef struct {
    unsigned (*version)(int *major, int *minor);
    unsigned (*create)(void **unit, const char *source, const char *file, int header_count,
                       const char *const *headers, const char *const *header_names);
    unsigned (*compile)(void *unit, int option_count, const char *const *options);
    unsigned (*log_size)(void *unit, size_t *size);
    unsigned (*log)(void *unit, char *out);
    unsigned (*code_size)(void *unit, size_t *size);
    unsigned (*code)(void *unit, char *out);
    unsigned (*destroy)(void **unit);

    const char *name;
    const char *file; /* what its messages call the source */
} rtc_library;

/* Frees `options`, which are separated by white space. */
status rtc_compile(const rtc_library *rtc, const char *source, text *options, binary *out);
