/* An operation with its plans for one device. All descriptors and primitives that ask for the same
 * thing share one recipe, through the primitive cache. */
#pragma once

#include "gpu/program_cache.h"
#include "ops/operation.h"

#include <pthread.h>

typedef struct {
    plan plan;
    program_list programs;
    bool is_planned;
    atomic_bool is_ready; /* compiled, and from then on immutable */
} variant;

typedef struct recipe {
    shared counted;
    context *context;
    const operation *op;
    digest request;
    int choice;
    bool is_between_engines;
    bool is_plain_copy; /* between engines, with no plan */

    char name[sizeof((plan *)0)->name];
    size_t scratch_size;
    tensor scratchpad; /* what the user must supply; absent in the library's mode */
    digest id;         /* the same in every process */

    pthread_mutex_t lock; /* held while a GPU's variant compiles */
    variant aligned, unaligned;

    struct kept_recipe *kept; /* under the brief lock */
    struct recipe *first; /* the recipe of choice 0, which owns the operation; null for itself */
    operation own;
    size_t reaches[]; /* of each argument, in bytes */
} recipe;

/* These give a new reference. */
status recipe_find(context *c, const request *r, const attributes *attr, bool is_between_engines,
                   recipe **out);
/* Fails with dnnl_unimplemented past the last choice. */
status recipe_next(recipe *current, recipe **out);

/* `other` then lives at least as long as `r`. */
status recipe_keep(recipe *r, recipe *other);

/* Plans and compiles, unless that is done. */
status recipe_ready(recipe *r, bool buffers_aligned, const plan **out);

int recipe_cache_capacity(void);
void recipe_cache_set_capacity(int capacity);
void recipe_cache_forget(const context *c);
