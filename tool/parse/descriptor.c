#include "parse/descriptor.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define MAX_SHAPE_ENTRY INT64_C(0xffffffffffff)
enum { ABSENT = -1 };

void without_name(const char *descriptor, char out[MAX_WORD])
{
    int length = 0;
    for (; descriptor[length] && length < MAX_WORD - 1; length++) {
        out[length] = tolower((unsigned char)descriptor[length]);
        if (out[length] == 'n' && length && strchr(DIGITS "_", out[length - 1]))
            break;
    }
    while (length && out[length - 1] == '_')
        length--;
    out[length] = 0;
}

double take_entry(char *text, const char *key, double fallback)
{
    for (char *at = text; (at = strstr(at, key)); at++) {
        char *number = at + strlen(key), *end;
        if ((at > text && isalpha((unsigned char)at[-1])) || !isdigit((unsigned char)*number))
            continue;
        const double value = strtod(number, &end);
        memmove(at, end, strlen(end) + 1);
        return value;
    }
    return fallback;
}

bool parse_shape_list(const char *descriptor, shape out[MAX_FIELDS], int *count)
{
    char text[MAX_WORD];
    without_name(descriptor, text);
    fields shapes, sizes;
    if (!split(text, ':', MAX_FIELDS, &shapes))
        return false;
    *count = shapes.count;
    for (int i = 0; i < shapes.count; i++) {
        if (!split(shapes.at[i], 'x', DNNL_MAX_NDIMS, &sizes))
            return false;
        out[i] = (shape){sizes.count};
        for (int d = 0; d < sizes.count; d++) {
            if (!*sizes.at[d])
                return fail_with("a size is missing in '%s'", shapes.at[i]);
            if (!parse_integer(sizes.at[d], 0, MAX_SHAPE_ENTRY, &out[i].dims[d]))
                return false;
        }
    }
    return true;
}

bool parse_shapes(const char *descriptor, int count, shape *out)
{
    shape shapes[MAX_FIELDS];
    int found;
    if (!parse_shape_list(descriptor, shapes, &found))
        return false;
    if (found != count)
        return fail_with("expected %d shape%s, found %d", count,
                         count > 1 ? "s between ':'" : " such as 8x16", found);
    memcpy(out, shapes, count * sizeof *out);
    return true;
}

/* An entry such as kh3 is a measure, an axis and a value. */
static const char measures[] = "ioksdp", axes[] = "dhw";
enum { INPUT, OUTPUT, KERNEL, STRIDE, DILATION, PADDING, MEASURES };

typedef struct {
    bool given;
    int64_t value[MEASURES];
} axis_entries;

static int64_t *find_entry(const char *key, unsigned entries, layer *l, axis_entries *by_axis)
{
    if (!strcmp(key, "mb"))
        return &l->batch;
    if (!strcmp(key, "ic"))
        return &l->input_channels;
    if (!strcmp(key, "oc") && entries & LAYER_OUTPUT_CHANNELS)
        return &l->output_channels;
    if (!strcmp(key, "g") && entries & LAYER_GROUPS) {
        l->names_groups = true;
        return &l->groups;
    }
    if (strlen(key) != 2)
        return NULL;
    const char *measure = strchr(measures, key[0]), *axis = strchr(axes, key[1]);
    if (!measure || !axis ||
        (*measure != 'i' &&
         !(entries & (*measure == 'o' ? LAYER_KERNEL | LAYER_OUTPUT_SIZE : LAYER_KERNEL))))
        return NULL;
    by_axis[axis - axes].given = true;
    return &by_axis[axis - axes].value[measure - measures];
}

static bool read_entries(const char *text, unsigned entries, layer *l, axis_entries *by_axis)
{
    while (*(text += strspn(text, "_"))) {
        char key[4], digits[24];
        int length = 0;
        if (sscanf(text, "%3[a-z]%23[0-9]%n", key, digits, &length) != 2)
            return fail_with("expected an entry such as ic64 at '%s'", text);
        int64_t *entry = find_entry(key, entries, l, by_axis);
        if (!entry)
            return fail_with("this primitive has no entry '%s'", key);
        if (!parse_integer(digits, 0, INT32_MAX, entry))
            return false;
        text += length;
    }
    return true;
}

/* Derives the output from the padding, or the padding from the output. */
static bool complete_axis(const int64_t *given, char axis, bool transposed, window *w, int d)
{
    const int64_t input = given[INPUT], stride = given[STRIDE];
    if (given[KERNEL] < 1 || stride < 1)
        return fail_with("k%c must be given, and k%c and s%c be at least 1", axis, axis, axis);
    const int64_t extent = (given[KERNEL] - 1) * (given[DILATION] + 1) + 1;
    int64_t output = given[OUTPUT], before = given[PADDING];
    if (output == ABSENT) {
        before = before == ABSENT ? 0 : before;
        if (!transposed && input + 2 * before < extent)
            return refuse_with("the kernel spans %" PRId64
                               " along %c, the padded input only %" PRId64,
                               extent, axis, input + 2 * before);
        output = transposed ? (input - 1) * stride + extent - 2 * before
                            : (input + 2 * before - extent) / stride + 1;
    }
    const int64_t padding = transposed ? (input - 1) * stride + extent - output
                                       : (output - 1) * stride + extent - input;
    if (before == ABSENT)
        before = padding > 0 ? padding / 2 : 0;
    const int64_t after = padding - before;

    w->output[d] = output;
    w->kernel[d] = given[KERNEL];
    w->strides[d] = stride;
    w->dilation[d] = given[DILATION];
    w->padding_before[d] = before;
    /* Any padding within a stride of that gives the same output. The one nearest 0 is taken. */
    const int64_t most = after + stride - 1;
    w->padding_after[d] = after >= 0 ? after : most < 0 ? most : 0;
    return true;
}

static bool complete_window(const axis_entries *by_axis, unsigned entries, window *w)
{
    const bool has_kernel = entries & LAYER_KERNEL;
    int first = 0;
    while (first < MAX_SPATIAL && !by_axis[first].given)
        first++;
    w->ndims = MAX_SPATIAL - first;
    if (has_kernel && !w->ndims)
        return fail_with("the input's size is missing: give id, ih or iw");
    /* An axis with no entries repeats the one before it, so ih56kh3 is square. */
    for (int axis = first, model = first; axis < MAX_SPATIAL; axis++) {
        model = by_axis[axis].given ? axis : model;
        const int64_t *given = by_axis[model].value;
        if (given[INPUT] == ABSENT)
            return fail_with("i%c is missing", axes[axis]);
        w->input[axis - first] = given[INPUT];
        w->output[axis - first] = given[OUTPUT];
        if (entries & LAYER_OUTPUT_SIZE && given[OUTPUT] == ABSENT)
            return fail_with("o%c is missing", axes[axis]);
        if (has_kernel &&
            !complete_axis(given, axes[axis], entries & LAYER_TRANSPOSED, w, axis - first))
            return false;
    }
    return true;
}

bool parse_layer(const char *descriptor, unsigned entries, const char *batch, layer *out)
{
    char text[MAX_WORD];
    without_name(descriptor, text);
    *out = (layer){.groups = 1, .batch = 2, .input_channels = ABSENT, .output_channels = ABSENT};
    const axis_entries unset = {false, {ABSENT, ABSENT, ABSENT, 1, 0, ABSENT}};
    axis_entries by_axis[MAX_SPATIAL] = {unset, unset, unset};
    int64_t chosen_batch = 0;
    if (!read_entries(text, entries, out, by_axis) ||
        !parse_integer(batch, 0, INT32_MAX, &chosen_batch))
        return false;
    if (chosen_batch)
        out->batch = chosen_batch;
    if (!out->groups)
        return fail_with("g must be at least 1");
    if (out->input_channels == ABSENT)
        return fail_with("ic is missing");
    if (out->output_channels == ABSENT && entries & LAYER_OUTPUT_CHANNELS)
        return fail_with("oc is missing");
    return complete_window(by_axis, entries, &out->window);
}

shape layer_shape(const layer *l, int64_t outer, int64_t channels, const dnnl_dims_t spatial)
{
    shape s = {2 + l->window.ndims, {outer, channels}};
    memcpy(s.dims + 2, spatial, l->window.ndims * sizeof *spatial);
    return s;
}
