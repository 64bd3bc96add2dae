#include "core/hash.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void digest_add(digest *sum, const void *bytes, size_t size)
{
    const XXH128_hash_t part = XXH3_128bits(bytes, size);
    const uint64_t both[] = {sum->low, sum->high, part.low64, part.high64};
    const XXH128_hash_t whole = XXH3_128bits(both, sizeof both);
    *sum = (digest){whole.low64, whole.high64};
}

void digest_add_text(digest *sum, const char *chars)
{
    digest_add(sum, chars, strlen(chars));
}
