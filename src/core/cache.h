/* A bounded map from digests to counted objects, least recently used out first. Thread-safe. */
#pragma once

#include "core/hash.h"

#include <stdbool.h>

enum { CACHE_BUCKETS = 1024 };

typedef struct cache_entry cache_entry;

typedef struct {
    int capacity, count;
    size_t byte_limit, bytes; /* a limit of 0 is none, for objects that count as 0 bytes */
    cache_entry *newest, *oldest;
    cache_entry *buckets[CACHE_BUCKETS];
} cache;

/* Returns a new reference, or null. */
void *cache_find(cache *c, digest key);
/* Returns a new reference to the object that `key` stands for from now on: `object`, unless
 * another thread was first. With no room or no memory the object is simply not kept. */
void *cache_add(cache *c, digest key, void *object, size_t bytes);
/* Forgets each object that `matches`. */
void cache_drop(cache *c, bool (*matches)(const void *object, const void *wanted),
                const void *wanted);
int cache_capacity(cache *c);
void cache_set_capacity(cache *c, int capacity, size_t byte_limit);
