/* Attention, as the library's log writes it and as benchdnn's --sdpa does. */

#include "parse/operands.h"

#include "anydnn/anydnn_attention.h"

#include <math.h>

enum { QUERIES, KEYS, VALUES, RESULT, TENSORS };
enum { BATCH, HEAD, POSITION, FEATURE, AXES };
static const int arguments[] = {ANYDNN_ARG_QUERIES, ANYDNN_ARG_KEYS, ANYDNN_ARG_VALUES,
                                DNNL_ARG_DST};
static const char *const roles[] = {"src", "keys", "values", "dst"};

/* A problem's window holds how many keys a query sees on each side of its own. */
#define KEYS_BEFORE(p) ((p)->window.padding_before[0])
#define KEYS_AFTER(p) ((p)->window.padding_after[0])

static const dnnl_dim_t *dims_of(const problem *p, int tensor)
{
    return problem_operand(p, arguments[tensor])->shape.dims;
}

/* Puts dimensions of size 1 in front, and may swap the last two. */
static bool conform(operand *o, bool transposes)
{
    static const int swap[] = {BATCH, HEAD, FEATURE, POSITION};
    shape full = {AXES, {1, 1, 1, 1}};
    for (int d = 0; d < o->shape.ndims; d++)
        full.dims[AXES - o->shape.ndims + d] = o->shape.dims[d];
    o->shape = full;
    for (int d = 0; transposes && d < AXES; d++)
        o->shape.dims[d] = full.dims[swap[d]];
    dnnl_memory_desc_t given = o->layout, reshaped = NULL;
    o->layout = NULL;
    const bool ok =
        layout_is_any(given)
            ? layout_create(&o->shape, o->type, "any", &o->layout)
            : succeeded(dnnl_memory_desc_reshape(&reshaped, given, AXES, full.dims)) &&
                  succeeded(transposes ? dnnl_memory_desc_permute_axes(&o->layout, reshaped, swap)
                                       : dnnl_memory_desc_clone(&o->layout, reshaped));
    dnnl_memory_desc_destroy(given);
    dnnl_memory_desc_destroy(reshaped);
    return ok;
}

static bool add_tensors(const statement *s, problem *p, shape shapes[TENSORS], bool transposes_keys)
{
    static const option tags[] = {OPTION_QTAG, OPTION_KTAG, OPTION_VTAG, OPTION_DTAG};
    const int ndims = shapes[QUERIES].ndims;
    dnnl_data_type_t types[TENSORS];
    if (!parse_types(s->option[OPTION_DT], TENSORS, types))
        return false;
    if (ndims < 2 || ndims > AXES || shapes[KEYS].ndims != ndims || shapes[VALUES].ndims != ndims)
        return refuse_with("queries, keys and values need one number of dimensions, from 2 to 4");
    shapes[RESULT] = shapes[QUERIES];
    shapes[RESULT].dims[ndims - 1] = shapes[VALUES].dims[ndims - 1];
    for (int i = 0; i < TENSORS; i++)
        if (!add_operand(p, arguments[i], roles[i], shapes[i], types[i],
                         option_or(s, tags[i], option_or(s, OPTION_TAG, "abx"))) ||
            !conform(problem_operand(p, arguments[i]), i == KEYS && transposes_keys))
            return false;
    return true;
}

static bool add_lengths(problem *p, dnnl_dim_t length)
{
    const shape batch = {1, {dims_of(p, QUERIES)[BATCH]}};
    return add_operand(p, ANYDNN_ARG_KEY_LENGTHS, "key_lengths", batch, dnnl_s32, "a") &&
           fill_newest(p, length);
}

static bool parse_attention_mask(const statement *s, problem *p)
{
    enum { NONE = 0, TOP_LEFT = -1, BOTTOM_RIGHT = -2 }; /* or a buffer's dimensions */
    static const choice masks[] = {
        {"none", NONE},
        {"buffer", 0xf},
        {"buffer_1d", 8},
        {"causal_top_left", TOP_LEFT},
        {"buffer_2d", 0xc},
        {"causal_bottom_right", BOTTOM_RIGHT},
        {0},
    };
    int mask;
    dnnl_data_type_t type;
    if (!parse_choice(s->option[OPTION_MASK], "mask", masks, &mask) ||
        !parse_types(s->option[OPTION_MDT], 1, &type))
        return false;
    const dnnl_dim_t *q = dims_of(p, QUERIES), keys = dims_of(p, KEYS)[POSITION];
    if (mask > 0)
        return add_operand(
            p, ANYDNN_ARG_MASK, "mask",
            masked_shape((shape){AXES, {q[BATCH], q[HEAD], q[POSITION], keys}}, mask), type, "abx");
    if (mask == NONE)
        return true;
    /* The library aligns the last query with the last key. To align the first ones, it is told to
     * look further ahead, or that the keys end with the queries. */
    const dnnl_dim_t surplus = mask == TOP_LEFT ? q[POSITION] - keys : 0;
    KEYS_AFTER(p) = surplus > 0 ? surplus : 0;
    return surplus >= 0 || add_lengths(p, q[POSITION]);
}

static double triangle(double side)
{
    return side > 0 ? side * (side + 1) / 2 : 0;
}

/* The pairs whose key lies at most `ahead` places past the query's own. */
static double pairs_up_to(double ahead, double queries, double keys)
{
    const double last = keys + fmin(ahead, queries); /* the keys that the last query would see */
    return triangle(last) - triangle(last - queries) - triangle(last - keys);
}

static void count_operations(problem *p)
{
    const dnnl_dim_t *q = dims_of(p, QUERIES);
    const operand *lengths = problem_operand(p, ANYDNN_ARG_KEY_LENGTHS);
    const double queries = (double)q[POSITION];
    const double keys = lengths ? (double)lengths->constant : (double)dims_of(p, KEYS)[POSITION];
    const double ahead = KEYS_AFTER(p) == ANYDNN_ALL_KEYS ? queries : (double)KEYS_AFTER(p);
    const double behind = KEYS_BEFORE(p) == ANYDNN_ALL_KEYS ? keys : (double)KEYS_BEFORE(p);
    const double pairs =
        pairs_up_to(ahead, queries, keys) - pairs_up_to(-behind - 1, queries, keys);
    p->flops = (p->backward ? 5 : 2) * (double)q[BATCH] * (double)q[HEAD] * pairs *
               (double)(q[FEATURE] + dims_of(p, VALUES)[FEATURE]);
}

static bool finish(problem *p)
{
    count_operations(p);
    p->alpha = 1 / sqrtf((float)dims_of(p, QUERIES)[FEATURE]);
    for (int i = 0; i < TENSORS; i++)
        if (!add_gradient(p, arguments[i]))
            return false;
    if (p->backward)
        problem_operand(p, DNNL_ARG_DIFF_SRC_1)->role = "diff_keys";
    add_workspace(p);
    return true;
}

/* QUERIES:KEYS[:VALUES], each batch x heads x length x size. */
static bool parse_attention(const statement *s, problem *p)
{
    static const choice algorithms[] = {{"full", ANYDNN_ALL_KEYS}, {"causal", 0}, {0}};
    shape shapes[MAX_FIELDS];
    fields sides;
    int count, after, has_lengths;
    if (!parse_shape_list(s->descriptor, shapes, &count) ||
        !parse_shapes(s->descriptor, count > 2 ? 3 : 2, shapes) ||
        !parse_choice(s->option[OPTION_ALG], "algorithm", algorithms, &after) ||
        !parse_truth(s->option[OPTION_KEY_LENGTHS], &has_lengths) ||
        !split(s->option[OPTION_WINDOW], ':', 2, &sides))
        return false;
    shapes[VALUES] = shapes[count - 1];
    KEYS_BEFORE(p) = ANYDNN_ALL_KEYS;
    KEYS_AFTER(p) = after;
    return parse_integer(sides.at[0], ANYDNN_ALL_KEYS, INT64_MAX, &KEYS_BEFORE(p)) &&
           parse_integer(sides.at[1], ANYDNN_ALL_KEYS, INT64_MAX, &KEYS_AFTER(p)) &&
           add_tensors(s, p, shapes, false) && parse_attention_mask(s, p) &&
           (!has_lengths || add_lengths(p, dims_of(p, KEYS)[POSITION])) && finish(p);
}

/* QUERIES:KEYS:VALUES, where the keys end in size x length. */
static bool parse_sdpa(const statement *s, problem *p)
{
    static const choice same_scale[] = {{"library"}, {"mul"}, {"div"}, {0}};
    shape shapes[TENSORS];
    int unused;
    KEYS_BEFORE(p) = KEYS_AFTER(p) = ANYDNN_ALL_KEYS;
    return parse_shapes(s->descriptor, 3, shapes) &&
           parse_choice(s->option[OPTION_SCALE], "scale", same_scale, &unused) &&
           add_tensors(s, p, shapes, true) && parse_attention_mask(s, p) && finish(p);
}

#define TAKES_ATTENTION                                                               \
    (TAKES(DIR) | TAKES(DT) | TAKES(QTAG) | TAKES(KTAG) | TAKES(VTAG) | TAKES(DTAG) | \
     TAKES(MASK) | TAKES(MDT))

const primitive_kind attention_kind = {
    .name = "attention",
    .kind = ANYDNN_ATTENTION,
    .options = TAKES_ATTENTION | TAKES(TAG) | TAKES(ALG) | TAKES(WINDOW) | TAKES(KEY_LENGTHS),
    .default_direction = "FWD_I",
    .goes_backward = BACKWARD_DATA,
    .parse = parse_attention,
};

const primitive_kind sdpa_kind = {
    .name = "sdpa",
    .kind = ANYDNN_ATTENTION,
    .options = TAKES_ATTENTION | TAKES(SCALE),
    .default_direction = "FWD_I",
    .goes_backward = BACKWARD_DATA,
    .parse = parse_sdpa,
};
