/* The envelope round all bytes that leave the process and may come back: cache blobs and files. */
#pragma once

#include "core/error.h"
#include "core/hash.h"

typedef enum { BLOB_PROGRAM = 1, BLOB_PRIMITIVE, BLOB_ENGINE, BLOB_KERNEL } blob_kind;

enum { BLOB_HEADER_SIZE = 56 };

/* Writes the header before contents that are in place. `size` counts both. `owner` stands for all
 * that the contents depend on. */
void blob_seal(uint8_t *blob, size_t size, blob_kind kind, digest owner);
/* Says why a blob is truncated, damaged or meant for something else. */
status blob_check(const uint8_t *blob, size_t size, blob_kind kind, digest owner);
