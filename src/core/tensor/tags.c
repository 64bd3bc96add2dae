/* Reads a layout from the name of its format tag. */
#include "core/tensor/internal.h"

#include <stdlib.h>

static const char spellings[][sizeof "format_tag_last"] = {
    "undef",
    "any",
#include "format_tags.inc"
};
_Static_assert(COUNT(spellings) == dnnl_format_tag_last + 1, "each tag has one spelling");

const char *format_tag_spelling(dnnl_format_tag_t tag)
{
    return (unsigned)tag < COUNT(spellings) ? spellings[tag] : NULL;
}

static int axis_of(char letter)
{
    return letter >= 'a' ? letter - 'a' : letter - 'A';
}

/* "aBcd16b" is the order of the axes, then each block's size and axis. */
static status lay_out_as_spelled(tensor *t, const char *spelling)
{
    int order[DNNL_MAX_NDIMS] = {0}, rank = 0;
    const char *next = spelling;
    while (*next > '9')
        order[rank++] = axis_of(*next++);
    if (rank != t->rank)
        return invalid("the format tag %s has %d axes, but %s has %d", spelling, rank,
                       tensor_shape(t).text, t->rank);
    while (*next) {
        char *letter;
        t->block_sizes[t->block_count] = strtol(next, &letter, 10);
        t->block_axes[t->block_count++] = axis_of(*letter);
        next = letter + 1;
    }
    tensor_pack(t, order);
    return dnnl_success;
}

status tensor_from_tag(tensor *out, int rank, const int64_t *dims, dtype type,
                       dnnl_format_tag_t tag)
{
    if (rank == 0 || tag == dnnl_format_tag_undef)
        return tensor_finish(out, &no_tensor);
    if ((unsigned)tag >= dnnl_format_tag_last)
        return invalid("%d is not a format tag", (int)tag);
    tensor t;
    TRY(tensor_begin(&t, rank, dims, type));
    if (tag != dnnl_format_tag_any)
        TRY(lay_out_as_spelled(&t, spellings[tag]));
    else if (tensor_has_runtime_values(&t))
        return invalid("the format tag any cannot have the run-time dimensions %s",
                       tensor_shape(&t).text);
    return tensor_finish(out, &t);
}
