#include "core/blob.h"

#include <string.h>

#define MAGIC "anydnn\r\n"
enum { FORMAT_VERSION = 1 };

typedef struct {
    char magic[8];
    uint32_t format_version, kind;
    uint64_t size;
    digest owner;
    digest checksum; /* of all the rest */
} header;
_Static_assert(sizeof(header) == BLOB_HEADER_SIZE, "the header has no holes");

static const char *const subjects[] = {
    [BLOB_PROGRAM] = "program", [BLOB_PRIMITIVE] = "primitive",      [BLOB_ENGINE] = "engine",
    [BLOB_KERNEL] = "kernel",   [BLOB_TENSOR] = "memory descriptor",
};

static digest checksum(const header *h, const uint8_t *blob)
{
    digest sum = {0};
    digest_add(&sum, h, offsetof(header, checksum));
    digest_add(&sum, blob + sizeof *h, h->size - sizeof *h);
    return sum;
}

void blob_seal(uint8_t *blob, size_t size, blob_kind kind, digest owner)
{
    header h = {MAGIC, FORMAT_VERSION, kind, size, owner};
    h.checksum = checksum(&h, blob);
    memcpy(blob, &h, sizeof h);
}

status blob_check(const uint8_t *blob, size_t size, blob_kind kind, digest owner)
{
    header h;
    if (size < sizeof h)
        return invalid("the blob is truncated: it has only %zu bytes", size);
    memcpy(&h, blob, sizeof h);
    if (memcmp(h.magic, MAGIC, sizeof h.magic) != 0)
        return invalid("the blob was not made by anydnn");
    if (h.format_version != FORMAT_VERSION)
        return invalid("the blob has format %u, and this library reads format %d", h.format_version,
                       FORMAT_VERSION);
    if (h.size != size)
        return invalid("the blob is %s: it has %zu bytes, not %" PRIu64,
                       size < h.size ? "truncated" : "too long", size, h.size);
    if (!digest_equal(h.checksum, checksum(&h, blob)))
        return invalid("the blob is damaged: its checksum is wrong");
    if (h.kind != kind)
        return invalid("the blob holds no %s", subjects[kind]);
    if (!digest_equal(h.owner, owner))
        return invalid("the blob is for another %s, device, driver or version of anydnn",
                       subjects[kind]);
    return dnnl_success;
}

status blob_make_room(const uint8_t *place, size_t *size, size_t needed)
{
    if (place && *size < needed)
        return invalid("there is room for %zu bytes, and %zu are needed", *size, needed);
    *size = needed;
    return dnnl_success;
}
