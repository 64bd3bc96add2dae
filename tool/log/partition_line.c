#include "log/partition_line.h"

#include "log/translation.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { BATCH, HEAD, POSITION, FEATURE, AXES };
enum { QUERIES, KEYS, VALUES, RESULT, TENSORS };
enum { MAX_NAME = 16, MAX_SIZES = AXES * 24 };

typedef struct {
    char type[MAX_NAME];
    shape shape, strides; /* no strides if the layout is oneDNN's own */
} logical_tensor;

/* in0_TYPE:ID:LAYOUT:PROPERTY:2x3:3s1 */
static bool parse_logical_tensor(const char *text, logical_tensor *out)
{
    fields f;
    *out = (logical_tensor){0};
    if (!split(text, ':', MAX_FIELDS, &f))
        return false;
    const char *type = strchr(f.at[0], '_');
    if (!type || f.count < 6)
        return fail_with("'%s' is not a tensor of a partition", text);
    snprintf(out->type, sizeof out->type, "%s", type + 1);
    for (char *c = f.text + (f.at[5] - f.text); (c = strchr(c, 's'));)
        *c = 'x';
    if (!strchr(f.at[4], 'x'))
        return true; /* a scalar, whose size may be anything */
    return parse_shapes(f.at[4], 1, &out->shape) &&
           (!same_word(f.at[2], "strided") || parse_shapes(f.at[5], 1, &out->strides));
}

/* Grouped queries have their heads in two dimensions, and the keys a size of 1 for the second. */
static bool join_heads(logical_tensor *t)
{
    dnnl_dim_t *dims = t->shape.dims, *strides = t->strides.dims;
    if (t->shape.ndims != AXES + 1)
        return t->shape.ndims == AXES;
    if (t->strides.ndims && dims[HEAD] > 1 && dims[HEAD + 1] > 1 &&
        (double)strides[HEAD] != (double)strides[HEAD + 1] * (double)dims[HEAD + 1])
        return false;
    if (dims[HEAD + 1] > 1)
        strides[HEAD] = strides[HEAD + 1];
    if (__builtin_mul_overflow(dims[HEAD], dims[HEAD + 1], &dims[HEAD]))
        return false;
    for (int d = POSITION; d < AXES; d++) {
        dims[d] = dims[d + 1];
        strides[d] = strides[d + 1];
    }
    t->shape.ndims = AXES;
    t->strides.ndims = t->strides.ndims ? AXES : 0;
    return true;
}

static void swap_last_two(shape *s)
{
    const dnnl_dim_t position = s->dims[POSITION];
    s->dims[POSITION] = s->dims[FEATURE];
    s->dims[FEATURE] = position;
}

/* The product may or may not transpose the keys. If both fit, a key is taken to be contiguous. */
static bool orient_keys(logical_tensor *t)
{
    const dnnl_dim_t *k = t[KEYS].shape.dims, size = t[QUERIES].shape.dims[FEATURE];
    const dnnl_dim_t length = t[VALUES].shape.dims[POSITION];
    const bool fits = k[POSITION] == length && k[FEATURE] == size;
    if (k[POSITION] != size || k[FEATURE] != length ||
        (fits && t[KEYS].strides.dims[POSITION] != 1))
        return fits;
    swap_last_two(&t[KEYS].shape);
    swap_last_two(&t[KEYS].strides);
    return true;
}

static const char *spell(const shape *s, char out[MAX_SIZES])
{
    snprintf(out, MAX_SIZES, "%" PRId64 "x%" PRId64 "x%" PRId64 "x%" PRId64, s->dims[BATCH],
             s->dims[HEAD], s->dims[POSITION], s->dims[FEATURE]);
    return out;
}

static bool state_attention(const logical_tensor *tensors, const logical_tensor *mask, problem *out)
{
    static const option tags[] = {OPTION_QTAG, OPTION_KTAG, OPTION_VTAG, OPTION_DTAG};
    translation t = {find_kind("attention")};
    char sizes[TENSORS][MAX_SIZES], descriptor[TENSORS * MAX_SIZES];
    for (int i = 0; i < TENSORS; i++) {
        append_value(&t, OPTION_DT, tensors[i].type);
        set_once(&t, tags[i],
                 tensors[i].strides.ndims ? spell(&tensors[i].strides, sizes[i]) : "abx");
    }
    if (mask) {
        const int varying = shape_mask(&mask->shape), rows = 1 << (mask->shape.ndims - 2);
        set_once(&t, OPTION_MASK,
                 varying % rows   ? "buffer"
                 : varying & rows ? "buffer_2d"
                                  : "buffer_1d");
        set_once(&t, OPTION_MDT, mask->type);
    }
    snprintf(
        descriptor, sizeof descriptor, "%s:%s:%s", spell(&tensors[QUERIES].shape, sizes[QUERIES]),
        spell(&tensors[KEYS].shape, sizes[KEYS]), spell(&tensors[VALUES].shape, sizes[VALUES]));
    const bool ok = translation_parse(&t, descriptor, out);
    translation_free(&t);
    return ok;
}

/* The inputs come in the order of their use: queries, keys, a scale, a mask, values. */
static bool parse_attention(char *text, int operations, problem *out)
{
    enum { MOST = TENSORS + 1 };
    logical_tensor found[MOST + 1];
    int count = 0, scalars = 0, outputs = 0;
    for (const char *word; count <= MOST && (word = strsep(&text, " "));) {
        if (!*word)
            continue;
        if (!parse_logical_tensor(word, &found[count]))
            return false;
        outputs += after_prefix(word, "out") != NULL;
        ++*(count >= 2 && !outputs && shape_volume(&found[count].shape) == 1 ? &scalars : &count);
    }
    const int masks = count - TENSORS;
    if (masks < 0 || masks > 1 || scalars > 1 || outputs != 1 || operations != 3 + scalars + masks)
        return fail_with("this attention is not just two products, a scale, a mask and a softmax, "
                         "and the log does not say what else it does");
    logical_tensor tensors[] = {found[QUERIES], found[KEYS], found[count - 2], found[count - 1]};
    bool fits = true;
    for (int i = 0; i < TENSORS; i++)
        fits = fits && join_heads(&tensors[i]);
    if (!fits || !orient_keys(tensors))
        return fail_with(
            "its inputs are not queries, keys and values of batch x heads x length x size");
    return state_attention(tensors, masks ? &found[2] : NULL, out);
}

bool partition_line_parse(char *const field[PARTITION_FIELDS], problem *out)
{
    if (!same_word(field[PARTITION_KIND], "sdp"))
        return fail_with("the log does not say what a graph partition's operations are; any "
                         "primitives that it ran have lines of their own");
    int operations = 1;
    for (const char *c = field[PARTITION_OPERATIONS]; *c; c++)
        operations += *c == ';';
    return parse_attention(field[PARTITION_TENSORS], operations, out);
}
