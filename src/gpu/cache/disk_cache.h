/* Compiled programs on disk, one file to each. A failure here costs only a compile. */
#pragma once

#include "driver/driver.h"

/* False if there is no sound entry. */
bool disk_cache_read(digest key, binary *out);
void disk_cache_write(digest key, binary code);

typedef struct {
    const char *folder; /* empty if the cache is off; lasts until the thread asks again */
    size_t entries, bytes, limit;
} disk_cache_usage;

status disk_cache_measure(disk_cache_usage *out);
status disk_cache_clear(void);
