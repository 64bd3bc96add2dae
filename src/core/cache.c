#include "core/cache.h"

#include "core/brief_lock.h"
#include "core/shared.h"

#include <stdlib.h>

struct cache_entry {
    digest key;
    void *object;
    size_t bytes;
    cache_entry *newer, *older, *next_in_bucket;
};

static cache_entry **link_to(cache *c, digest key)
{
    cache_entry **link = &c->buckets[key.low % CACHE_BUCKETS];
    while (*link && !digest_equal((*link)->key, key))
        link = &(*link)->next_in_bucket;
    return link;
}

static void leave_order(cache *c, cache_entry *entry)
{
    *(entry->newer ? &entry->newer->older : &c->newest) = entry->older;
    *(entry->older ? &entry->older->newer : &c->oldest) = entry->newer;
}

static void become_newest(cache *c, cache_entry *entry)
{
    entry->newer = NULL;
    entry->older = c->newest;
    *(c->newest ? &c->newest->newer : &c->oldest) = entry;
    c->newest = entry;
}

static void evict(cache *c, cache_entry *entry, cache_entry **evicted)
{
    leave_order(c, entry);
    *link_to(c, entry->key) = entry->next_in_bucket;
    entry->next_in_bucket = *evicted;
    *evicted = entry;
    c->count--;
    c->bytes -= entry->bytes;
}

/* Evicted objects are released after the lock, since destroying one may wait for a device. */
static void trim_and_unlock(cache *c, cache_entry *evicted)
{
    for (cache_entry *entry = c->oldest;
         entry && (c->count > c->capacity || c->bytes > c->byte_limit); entry = entry->newer)
        evict(c, entry, &evicted);
    brief_unlock();
    while (evicted) {
        cache_entry *entry = evicted;
        evicted = entry->next_in_bucket;
        release(entry->object);
        free(entry);
    }
}

void *cache_find(cache *c, digest key)
{
    brief_lock();
    cache_entry *entry = *link_to(c, key);
    if (entry) {
        leave_order(c, entry);
        become_newest(c, entry);
    }
    void *object = entry ? retain(entry->object) : NULL;
    brief_unlock();
    return object;
}

void *cache_add(cache *c, digest key, void *object, size_t bytes)
{
    brief_lock();
    cache_entry **link = link_to(c, key);
    if (!*link && bytes <= c->byte_limit && (*link = malloc(sizeof **link))) {
        **link = (cache_entry){key, retain(object), bytes};
        become_newest(c, *link);
        c->count++;
        c->bytes += bytes;
    }
    void *winner = retain(*link ? (*link)->object : object);
    trim_and_unlock(c, NULL);
    return winner;
}

void cache_drop(cache *c, bool (*matches)(const void *object, const void *wanted),
                const void *wanted)
{
    cache_entry *evicted = NULL;
    brief_lock();
    for (cache_entry *entry = c->oldest; entry; entry = entry->newer)
        if (matches(entry->object, wanted))
            evict(c, entry, &evicted);
    trim_and_unlock(c, evicted);
}

int cache_capacity(cache *c)
{
    brief_lock();
    const int capacity = c->capacity;
    brief_unlock();
    return capacity;
}

void cache_set_capacity(cache *c, int capacity, size_t byte_limit)
{
    brief_lock();
    c->capacity = capacity;
    c->byte_limit = byte_limit;
    trim_and_unlock(c, NULL);
}
