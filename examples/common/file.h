/* Whole files, in and out. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *bytes;
    size_t size;
} mapped_file;

/* Maps a regular, non-empty file for reading. */
bool file_map(mapped_file *file, const char *path);
/* Accepts a zeroed `file`. */
void file_unmap(mapped_file *file);

bool file_write(const char *path, const void *bytes, size_t size);

bool file_join(char path[PATH_MAX], const char *folder, const char *name);
