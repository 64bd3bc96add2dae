/* The kernel files that the build embeds. A generated source only names them, in #include lines, so
 * that it is short to print and to hash. */
#pragma once

#include "core/hash.h"
#include "core/text.h"

/* Appends `source`, with each file's text in place of its line. */
void expand_embedded(text *out, const char *source);
/* Adds all of the files to a cache key. */
void digest_add_embedded(digest *sum);
