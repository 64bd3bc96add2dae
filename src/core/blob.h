/* The envelope round all bytes that leave the process and may come back: cache blobs and files. */
#pragma once

#include "core/error.h"
#include "core/hash.h"

typedef enum { BLOB_PROGRAM = 1, BLOB_PRIMITIVE, BLOB_ENGINE, BLOB_KERNEL, BLOB_TENSOR } blob_kind;

enum { BLOB_HEADER_SIZE = 56 };

/* Writes the header before contents that are in place. `size` counts both. `owner` stands for all
 * that the contents depend on. */
void blob_seal(uint8_t *blob, size_t size, blob_kind kind, digest owner);
/* Says why a blob is truncated, damaged or meant for something else. */
status blob_check(const uint8_t *blob, size_t size, blob_kind kind, digest owner);

/* The API's way to hand out bytes: sets `size` to what is needed, and if there is a place for them,
 * first checks that it is large enough. */
status blob_make_room(const uint8_t *place, size_t *size, size_t needed);
