/* Generated functions, in memory that is never writable and executable at once. They are counted,
 * and shared through a bounded cache. */
#pragma once

#include "core/error.h"
#include "core/hash.h"
#include "core/shared.h"

enum { MAX_FUNCTIONS = 5 };

struct assembler;

typedef struct {
    shared shared;
    size_t size;
    void *pages;
    void (*functions[MAX_FUNCTIONS])(void);
} machine_code;

/* Assembles functions, and gives the position of each. */
typedef status code_generator(struct assembler *a, const void *subject,
                              int positions[MAX_FUNCTIONS]);

/* `key` stands for all that the generator reads. Free the result with release(). */
status machine_code_create(digest key, int lanes, code_generator *generate, const void *subject,
                           machine_code **out);

/* One user's share of its bytes, for a bounded cache to count. `code` may be null. */
size_t share_of_code(const machine_code *code);

/* Whether the system lets this process make memory executable. */
bool may_generate_code(void);
