#include "graph/onednn/schema.h"

#include <string.h>

const op_schema *schema_of(dnnl_graph_op_kind_t kind)
{
    static const op_schema *const families[] = {
        convolution_schemas, elementwise_schemas, movement_schemas,    norm_schemas,
        pooling_schemas,     product_schemas,     quantization_schemas};
    for (int i = 0; i < COUNT(families); i++)
        for (const op_schema *s = families[i]; s->name; s++)
            if (s->kind == kind)
                return s;
    return NULL;
}

/* clang-format off */
#define ATTRIBUTES(X)                                                                            \
    X(alpha) X(beta) X(epsilon) X(max) X(min) X(momentum) X(scales) X(axis) X(begin_norm_axis)   \
    X(groups) X(axes) X(dilations) X(dst_shape) X(kernel) X(order) X(output_padding)             \
    X(pads_begin) X(pads_end) X(shape) X(sizes) X(src_shape) X(strides) X(weights_shape) X(zps)  \
    X(group_shape) X(exclude_pad) X(keep_dims) X(keep_stats) X(per_channel_broadcast)            \
    X(special_zero) X(transpose_a) X(transpose_b) X(use_affine) X(use_dst) X(auto_broadcast)     \
    X(auto_pad) X(coordinate_transformation_mode) X(data_format) X(mode) X(qtype)                \
    X(rounding_type) X(weights_format) X(accumulation_mode)
/* clang-format on */

const char *attribute_name(dnnl_graph_op_attr_t name)
{
#define X(name) [ATTR(name)] = #name,
    static const char *const names[] = {ATTRIBUTES(X)};
#undef X
    return (unsigned)name < COUNT(names) ? names[name] : NULL;
}

static bool has_word(const char *words, const char *word)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

/* Null if any will do. */
static const char *words_for(const op_schema *s, dnnl_graph_op_attr_t name)
{
    static const char *const words[ATTR(accumulation_mode) + 1] = {
        [ATTR(auto_broadcast)] = "none numpy",
        [ATTR(auto_pad)] = "none same_upper same_lower valid None SAME_UPPER SAME_LOWER VALID",
        [ATTR(coordinate_transformation_mode)] = "half_pixel align_corners",
        [ATTR(data_format)] = "NCX NXC",
        [ATTR(qtype)] = "per_tensor per_channel per_group",
        [ATTR(rounding_type)] = "floor ceil",
        [ATTR(weights_format)] = "OIX XIO IOX XOI",
        [ATTR(accumulation_mode)] = "strict relaxed any f32 s32 f16",
    };
    return name == ATTR(mode) ? s->modes : words[name];
}

static status check_attribute(const op_schema *s, const op_attribute *a)
{
    static const char *const type_names[] = {"f32", "s64", "bool", "string"};
    const char *name = attribute_name(a->name);
    if (!name)
        return malformed("%d is no attribute", (int)a->name);
    const attribute_type type = a->name < ATTR(axis)             ? OF_REALS
                                : a->name < ATTR(exclude_pad)    ? OF_INTEGERS
                                : a->name < ATTR(auto_broadcast) ? OF_FLAGS
                                                                 : OF_TEXT;
    if (a->type != type)
        return malformed("%s must be of type %s", name, type_names[type]);
    const char *words = type == OF_TEXT ? words_for(s, a->name) : NULL;
    if (words && !has_word(words, a->values))
        return malformed("%s must be one of: %s", name, words);
    return dnnl_success;
}

static bool suits(char letter, dtype type)
{
    const bool is_real = type == dnnl_f32 || type == dnnl_f16 || type == dnnl_bf16;
    const bool is_quantized =
        element_type_of(type) && dtype_bits(type) <= 8 && type != dnnl_boolean;
    switch (letter) {
    case 'T':
    case 'F':
        return is_real;
    case 'N':
        return is_real || type == dnnl_s32;
    case 'Q':
        return is_quantized;
    case 'Z':
        return is_quantized || type == dnnl_s32;
    case 'I':
    case 'S':
        return type == dnnl_s32;
    case 'L':
        return type == dnnl_s64;
    case 'B':
        return type == dnnl_boolean;
    default:
        return true;
    }
}

static status check_ports(const char *role, const char *letters, const logical_tensor *ports,
                          int count, dtype *common)
{
    const int most = (int)strcspn(letters, "*"), least = (int)strspn(letters, "TFNQZILBAS");
    if (count < least || (count > most && !letters[most]))
        return malformed("it has %d %ss, and takes at %s %d", count, role,
                         count < least ? "least" : "most", count < least ? least : most);
    for (int i = 0; i < count; i++) {
        const char letter = (char)(letters[i < most ? i : most - 1] & ~('a' - 'A'));
        const dtype type = ports[i].data_type;
        if (!suits(letter, type))
            return malformed("%s %d cannot be %s", role, i, dtype_name(type));
        if (letter == 'T' && *common && type != *common)
            return malformed("%s %d is %s, and must be %s like the others", role, i,
                             dtype_name(type), dtype_name(*common));
        *common = letter == 'T' ? type : *common;
    }
    return dnnl_success;
}

static status check_against(const graph_op *op, const op_schema *s)
{
    dtype common = dnnl_data_type_undef;
    TRY(check_ports("input", s->inputs, op->inputs, op->input_count, &common));
    TRY(check_ports("output", s->outputs, op->outputs, op->output_count, &common));
    for (int i = 0; i < op->attribute_count; i++)
        TRY(check_attribute(s, &op->attributes[i]));
    for (dnnl_graph_op_attr_t name = 0; name < ATTR(end) && *s->required; name++)
        if (attribute_name(name) && has_word(s->required, attribute_name(name)) &&
            !op_find_attribute(op, name))
            return malformed("it needs the attribute %s", attribute_name(name));
    return s->check ? s->check(op) : dnnl_success;
}

status op_check(const graph_op *op)
{
    const op_schema *s = schema_of(op->kind);
    return s ? about_op(op, check_against(op, s)) : malformed("%d is no kind of op", (int)op->kind);
}

static bool have_terms(const logical_tensor *ports, int count)
{
    for (int i = 0; i < count; i++)
        if (!element_type_of(ports[i].data_type))
            return false;
    return true;
}

bool op_is_supported(const graph_op *op)
{
    const op_schema *s = schema_of(op->kind);
    const char *shape_input = strchr(s->inputs, 's');
    return s->trace && (!shape_input || op->input_count <= shape_input - s->inputs) &&
           have_terms(op->inputs, op->input_count) && have_terms(op->outputs, op->output_count) &&
           !attr_is(op, ATTR(coordinate_transformation_mode), "align_corners");
}

status about_op(const graph_op *op, status result)
{
    if (result != dnnl_success)
        error_set("%s op %zu '%s': %s", schema_of(op->kind)->name, op->id, op->name,
                  error_message());
    return result;
}
