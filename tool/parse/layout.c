#include "parse/layout.h"

#include "parse/descriptor.h"

#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_debug.h"

#include <ctype.h>
#include <string.h>

double shape_volume(const shape *s)
{
    double volume = 1;
    for (int i = 0; i < s->ndims; i++)
        volume *= (double)s->dims[i];
    return volume;
}

/* The letters of a named tag such as nhwc or gOIhw8i8o, in the order of the dimensions. */
static const char *const alphabets[] = {"ncdhw", "goidhw"};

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

/* x stands for the dimensions that are not named, and letters past the last one drop out. */
static void expand_x(const char *tag, int ndims, char *out)
{
    const char *x = strchr(tag, 'x');
    for (const char *c = tag; *c; c++) {
        if (c == x) {
            for (int d = 0; d < ndims; d++)
                if (!strchr(tag, 'a' + d) && !strchr(tag, 'A' + d))
                    *out++ = 'a' + d;
        } else if (!x || *c < 'a' + ndims || *c >= 'a' + DNNL_MAX_NDIMS) {
            *out++ = *c;
        }
    }
    *out = 0;
}

static void spell_in_letters(const char *tag, int ndims, char *out)
{
    /* Case means something only in a tag with blocks. */
    char written[MAX_WORD] = "";
    const bool blocked = strpbrk(tag, "0123456789");
    for (int i = 0; tag[i] && i < MAX_WORD - 1; i++)
        written[i] = blocked ? tag[i] : tolower((unsigned char)tag[i]);
    for (int i = 0; i < COUNT(alphabets); i++)
        if (is_written_in(written, alphabets[i])) {
            rename_letters(written, alphabets[i], out);
            return;
        }
    expand_x(written, ndims, out);
}

/* Any order of the dimensions is a layout, though not every order has a tag. */
static bool strides_in_order(const char *letters, const shape *s, dnnl_dims_t strides)
{
    if ((int)strlen(letters) != s->ndims)
        return false;
    dnnl_dim_t stride = 1;
    for (int i = s->ndims - 1; i >= 0; i--) {
        const int d = letters[i] - 'a';
        if (d < 0 || d >= s->ndims || strides[d])
            return false;
        strides[d] = stride;
        stride *= s->dims[d] ? s->dims[d] : 1;
    }
    return true;
}

static bool create_with_strides(const shape *s, dnnl_data_type_t type, const char *text,
                                dnnl_memory_desc_t *out)
{
    shape strides;
    if (!parse_shapes(text, 1, &strides))
        return false;
    if (strides.ndims != s->ndims)
        return fail_with("'%s' has %d strides, for %d dimensions", text, strides.ndims, s->ndims);
    return succeeded(
        dnnl_memory_desc_create_with_strides(out, s->ndims, s->dims, type, strides.dims));
}

bool layout_create(const shape *s, dnnl_data_type_t type, const char *tag, dnnl_memory_desc_t *out)
{
    double span = 1;
    for (int i = 0; i < s->ndims; i++)
        span *= s->dims[i] ? (double)s->dims[i] : 1;
    if (span > 0x1p48)
        return fail_with("a tensor of %.3g elements is past the limit of 2^48", span);
    if (same_word(tag, "any"))
        return succeeded(
            dnnl_memory_desc_create_with_tag(out, s->ndims, s->dims, type, dnnl_format_tag_any));
    if (isdigit((unsigned char)*tag))
        return create_with_strides(s, type, tag, out);

    char letters[MAX_WORD + DNNL_MAX_NDIMS];
    spell_in_letters(tag, s->ndims, letters);
    dnnl_dims_t strides = {0};
    if (strides_in_order(letters, s, strides))
        return succeeded(
            dnnl_memory_desc_create_with_strides(out, s->ndims, s->dims, type, strides));
    for (dnnl_format_tag_t known = dnnl_a; known < dnnl_format_tag_last; known++)
        if (!strcmp(letters, dnnl_fmt_tag2str(known)) &&
            dnnl_memory_desc_create_with_tag(out, s->ndims, s->dims, type, known) == dnnl_success)
            return true;
    return fail_with("'%s' is not a tag for a tensor of %d dimensions", tag, s->ndims);
}

static dnnl_format_kind_t format_kind(const_dnnl_memory_desc_t layout)
{
    dnnl_format_kind_t kind = dnnl_format_kind_undef;
    dnnl_memory_desc_query(layout, dnnl_query_format_kind, &kind);
    return kind;
}

bool layout_is_any(const_dnnl_memory_desc_t layout)
{
    return format_kind(layout) == dnnl_format_kind_any;
}

const dnnl_dim_t *layout_strides(const_dnnl_memory_desc_t layout)
{
    int blocks = 0;
    const dnnl_dims_t *strides = NULL;
    if (format_kind(layout) == dnnl_blocked &&
        dnnl_memory_desc_query(layout, dnnl_query_inner_nblks_s32, &blocks) == dnnl_success &&
        !blocks && dnnl_memory_desc_query(layout, dnnl_query_strides, &strides) == dnnl_success)
        return *strides;
    return NULL;
}
