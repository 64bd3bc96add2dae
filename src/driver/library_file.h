/* Finding a vendor's library without loading it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

typedef struct {
    char path[PATH_MAX];
    char stamp[64]; /* its size and a hash of its headers, which stand for its version in cache keys
                     */
} library_file;

/* A vendor's toolkit lies under the prefix in `variable`, or under `prefix`. */
typedef struct {
    const char *variable, *prefix, *folder;
} toolkit;

/* A library that the process has loaded. */
bool find_loaded_library(const char *name, library_file *out);
bool find_library_beside(const library_file *neighbour, const char *name, library_file *out);
/* A loaded one; else one on the search path, in the toolkit, or known to the loader. */
bool find_library(const char *name, const toolkit *kit, library_file *out);
