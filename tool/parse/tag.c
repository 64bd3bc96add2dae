#include "parse/tag.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TAG = 64 };

/* The letters of a named tag such as nhwc or gOIhw8i8o, in the order of the dimensions. */
static const char *const alphabets[] = {"ncdhw", "goidhw", "tnc", "ldnc", "ldigo"};

static bool is_written_in(const char *tag, const char *alphabet)
{
    for (; *tag; tag++)
        if (!isdigit((unsigned char)*tag) && !strchr(alphabet, tolower((unsigned char)*tag)))
            return false;
    return true;
}

/* nChw8c becomes aBcd8b. */
static void rename_letters(const char *tag, const char *alphabet, char *out)
{
    memcpy(out, tag, strlen(tag) + 1);
    for (int dimension = 0; *alphabet; alphabet++) {
        bool used = false;
        for (int i = 0; tag[i]; i++)
            if (tolower((unsigned char)tag[i]) == *alphabet) {
                out[i] = (tag[i] == *alphabet ? 'a' : 'A') + dimension;
                used = true;
            }
        dimension += used;
    }
}

/* x stands for the dimensions that are not named. Those past the last drop out, with their blocks.
 */
static void expand_x(const char *tag, int ndims, char *out)
{
    const char *x = strchr(tag, 'x');
    for (const char *c = tag; *c;) {
        const size_t digits = strspn(c, "0123456789"), length = digits + (c[digits] != 0);
        const int dimension = tolower((unsigned char)c[digits]) - 'a';
        if (c == x) {
            for (int d = 0; d < ndims; d++)
                if (!strchr(tag, 'a' + d) && !strchr(tag, 'A' + d))
                    *out++ = 'a' + d;
        } else if (!x || dimension < ndims || dimension >= DNNL_MAX_NDIMS) {
            out = mempcpy(out, c, length);
        }
        c += length;
    }
    *out = 0;
}

bool is_blocked(const blocking *b, int dimension)
{
    for (int i = 0; i < b->block_count; i++)
        if (b->block_axes[i] == dimension)
            return true;
    return false;
}

bool read_letters(const char *letters, blocking *out)
{
    *out = (blocking){0};
    int seen = 0;
    for (; isalpha((unsigned char)*letters); letters++) {
        const int d = tolower((unsigned char)*letters) - 'a';
        if (d >= DNNL_MAX_NDIMS || seen >> d & 1)
            return false;
        seen |= 1 << d;
        out->order[out->ndims++] = d;
    }
    while (isdigit((unsigned char)*letters) && out->block_count < DNNL_MAX_NDIMS) {
        char *end;
        const long size = strtol(letters, &end, 10);
        if (size < 1 || *end < 'a' || *end >= 'a' + out->ndims)
            return false;
        out->block_axes[out->block_count] = *end - 'a';
        out->block_sizes[out->block_count++] = size;
        letters = end + 1;
    }
    return !*letters && seen && seen == (1 << out->ndims) - 1;
}

bool parse_tag(const char *tag, int ndims, blocking *out)
{
    /* Case means something only in a tag with blocks. */
    char written[MAX_TAG] = "", letters[MAX_TAG + DNNL_MAX_NDIMS];
    const bool has_blocks = strpbrk(tag, "0123456789");
    for (int i = 0; tag[i] && i < MAX_TAG - 1; i++)
        written[i] = has_blocks ? tag[i] : tolower((unsigned char)tag[i]);
    int i = 0;
    while (i < COUNT(alphabets) && !is_written_in(written, alphabets[i]))
        i++;
    if (i < COUNT(alphabets))
        rename_letters(written, alphabets[i], letters);
    else
        expand_x(written, ndims, letters);
    return (strlen(tag) < MAX_TAG && read_letters(letters, out)) ||
           fail_with("'%s' is not a format tag", tag);
}
