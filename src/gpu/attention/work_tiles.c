#include "gpu/attention/work_tiles.h"

#include "core/integers.h"
#include "kernel_sources.h"

enum { FLUSHED_TERMS = 1 << 13 };

int pass_operands(attention_pass pass, pass_operand operands[4])
{
    const bool of_keys = pass == PASS_KEY_GRADIENT;
    operands[0] = (pass_operand){of_keys ? "column_0" : "row_0", ATTENTION_QUERIES};
    operands[1] = (pass_operand){of_keys ? "row_0" : "column_0", ATTENTION_KEYS};
    operands[2] = (pass_operand){of_keys ? "row_1" : "column_1", ATTENTION_VALUES};
    operands[3] = (pass_operand){of_keys ? "column_1" : "row_1", ATTENTION_RESULT};
    return pass == PASS_FORWARD ? 3 : 4;
}

int padded_head(const attention_step *a, int multiple)
{
    return (int)round_up(max64(a->key_size, a->value_size), multiple);
}

static bool packs_gqa(const attention_step *a, const work_shape *shape)
{
    return shape->packs_gqa && shape->pass != PASS_KEY_GRADIENT && a->heads > a->key_heads;
}

static int64_t count_heads(const attention_step *a, const work_shape *shape)
{
    return packs_gqa(a, shape) || shape->pass == PASS_KEY_GRADIENT ? a->key_heads : a->heads;
}

int64_t count_rows(const attention_step *a, const work_shape *shape)
{
    return shape->pass == PASS_KEY_GRADIENT ? a->keys
                                            : a->queries * a->heads / count_heads(a, shape);
}

int64_t count_work_tiles(const attention_step *a, const work_shape *shape)
{
    return a->batches * count_heads(a, shape) * ceil_div(count_rows(a, shape), shape->tile_m) *
           max64(shape->splits, 1);
}

/* The column tiles of the work tile that is scheduled at `rank` among its head's. */
static int64_t steps_at(const attention_step *a, const work_shape *shape, int64_t rank)
{
    const bool of_keys = shape->pass == PASS_KEY_GRADIENT;
    const int64_t rows = count_rows(a, shape), packed_heads = of_keys ? 1 : rows / a->queries;
    const int64_t tile = of_keys ? rank : ceil_div(rows, shape->tile_m) - 1 - rank;
    const int64_t shift = of_keys ? a->queries - a->keys : a->keys - a->queries;
    const int64_t first = tile * shape->tile_m / packed_heads + shift;
    const int64_t last = (min64((tile + 1) * shape->tile_m, rows) - 1) / packed_heads + shift;
    const int64_t seen = of_keys
                             ? min64(last + a->before + 1, a->queries) - max64(first - a->after, 0)
                             : min64(last + a->after + 1, a->keys) - max64(first - a->before, 0);
    return max64(ceil_div(seen, shape->tile_n), 1);
}

double count_steps(const attention_step *a, const work_shape *shape)
{
    const int64_t tiles = ceil_div(count_rows(a, shape), shape->tile_m);
    int64_t steps = 0;
    for (int64_t rank = 0; rank < tiles; rank++)
        steps += steps_at(a, shape, rank);
    return (double)steps / (double)tiles;
}

static bool is_split(const work_shape *shape)
{
    return shape->splits > 1 && shape->pass == PASS_FORWARD;
}

/* The most terms that a work tile adds to one accumulator. */
static int64_t count_terms(const attention_step *a, const work_shape *shape)
{
    const int64_t window = a->before + a->after + 1;
    if (shape->pass == PASS_KEY_GRADIENT)
        return min64(window, a->queries) * (a->heads / a->key_heads);
    return ceil_div(min64(window, a->keys), is_split(shape) ? shape->splits : 1);
}

/* The steps of the busiest group, when work tiles are assigned in snake order. */
static int64_t busiest_group_steps(const attention_step *a, const work_shape *shape,
                                   int64_t section_heads)
{
    const int64_t heads = a->batches * count_heads(a, shape),
                  work_tiles = count_work_tiles(a, shape);
    const int64_t section_tiles = work_tiles / heads * section_heads, groups = shape->groups;
    int64_t longest = 0;
    for (int64_t group = 0; group < groups; group++) {
        int64_t steps = 0;
        for (int64_t round = 0; round * groups < work_tiles; round++) {
            const int64_t number = round * groups + (round % 2 ? groups - 1 - group : group);
            const int64_t in_section =
                min64(section_heads, heads - number / section_tiles * section_heads);
            steps +=
                number < work_tiles ? steps_at(a, shape, number % section_tiles / in_section) : 0;
        }
        longest = max64(longest, steps);
    }
    return longest;
}

/* The heads of a section: as many as half the cache holds, or fewer if that balances the groups
 * better. */
static int64_t choose_section(const planner *p, const step *s, const work_shape *shape)
{
    enum { MOST_TRIES = 12, MOST_TILES_TRIED = 1 << 15 };
    const attention_step *a = &s->attention;
    const int64_t heads = count_heads(a, shape),
                  tiles = ceil_div(count_rows(a, shape), shape->tile_m);
    if (steps_at(a, shape, 0) == steps_at(a, shape, tiles - 1))
        return 1;
    const int64_t columns =
        shape->pass == PASS_KEY_GRADIENT ? a->queries * a->heads : a->keys * a->key_heads;
    const int64_t bytes = ceil_div(columns, heads) * (a->key_size + a->value_size) *
                          dtype_size(s->epilogue.views[ATTENTION_KEYS].type);
    const int64_t most =
        max64(1, min64(p->target.device->last_level_cache / 2 / bytes, a->batches * heads));
    if (!shape->groups || count_work_tiles(a, shape) > MOST_TILES_TRIED)
        return most;
    int64_t best = most, shortest = INT64_MAX;
    for (int64_t section = most; section > 0; section -= ceil_div(most, MOST_TRIES)) {
        const int64_t steps = busiest_group_steps(a, shape, section);
        best = steps < shortest ? section : best;
        shortest = min64(shortest, steps);
    }
    return best;
}

static void pass_work_tiles(builder *b, const step *s, const work_shape *shape)
{
    const attention_step *a = &s->attention;
    const bool of_keys = shape->pass == PASS_KEY_GRADIENT;
    const int64_t rows = count_rows(a, shape), row_tiles = ceil_div(rows, shape->tile_m);
    const int64_t section_heads = choose_section(b->planner, s, shape);
    pass_index(b, "queries", a->queries);
    pass_index(b, "keys", a->keys);
    pass_index(b, "before", of_keys ? a->after : a->before);
    pass_index(b, "after", of_keys ? a->before : a->after);
    pass_index(b, "rows", rows);
    pass_index(b, "row_tiles", row_tiles);
    pass_index(b, "work_tiles", count_work_tiles(a, shape));
    pass_index(b, "all_heads", a->batches * count_heads(a, shape));
    pass_index(b, "section_heads", section_heads);
    pass_index(b, "split_size", split_size(a));
    pass_divisor(b, "section_tiles", section_heads * row_tiles);
    pass_divisor(b, "heads", count_heads(a, shape));
    pass_divisor(b, "heads_per_kv", a->heads / a->key_heads);
    pass_divisor(b, "splits", max64(shape->splits, 1));
    pass_constants(b, "sizes", (const int64_t[]){a->key_size, a->value_size}, 2);
}

/* The fast kernels take scale[0], and need it positive. For any other they get NaN, so that every
 * row is recomputed, with scale[1]. */
static void pass_scale(builder *b, const step *s)
{
    const attention_step *a = &s->attention;
    const view *given = &s->epilogue.views[ATTENTION_SCALE];
    pass_reals(b, "scale", (double[]){a->scale, a->scale}, 2);
    if (!given->type)
        return;
    pass_pointer(b, "factor", given, 1);
    text_print(&b->unpacking,
               "    wait_for_previous_kernel();\n"
               "    args.scale[1] %c= decode_factor(*args.factor);\n"
               "    args.scale[0] = args.scale[1] >= 0x1p-126f && args.scale[1] < INFINITY\n"
               "        ? args.scale[1] : float_of_bits(0x7fc00000);\n",
               a->divides ? '/' : '*');
}

static void pass_if_present(builder *b, const char *name, const char *flag, const view *v)
{
    define(b, flag, v->type != dnnl_data_type_undef);
    if (v->type)
        pass_view(b, name, v, ATTENTION_RANK, 1);
}

void add_attention(builder *b, const step *s, const work_shape *shape)
{
    const view *views = s->epilogue.views;
    const attention_pass pass = shape->pass;
    define(b, "IS_FORWARD", pass == PASS_FORWARD);
    define(b, "ROWS_ARE_KEYS", pass == PASS_KEY_GRADIENT);
    define(b, "PACKS_GQA", packs_gqa(&s->attention, shape));
    define(b, "IS_PROJECTED", shape->is_projected);
    define(b, "HAS_SPLITS", shape->splits > 1);
    define(b, "IS_SPLIT", is_split(shape));
    define(b, "TILE_M", shape->tile_m);
    define(b, "TILE_N", shape->tile_n);
    define(b, "FLUSHED_TERMS", FLUSHED_TERMS);
    define(b, "HAS_LONG_SUMS", count_terms(&s->attention, shape) > 2 * FLUSHED_TERMS);
    define(b, "OPERAND_WIDTH", shape->is_packed ? PACKED_WIDTH : 1);
    pass_work_tiles(b, s, shape);
    pass_scale(b, s);

    pass_operand operands[4];
    for (int i = pass_operands(pass, operands) - 1; i >= 0; i--)
        pass_view(b, operands[i].name, &views[operands[i].view], ATTENTION_RANK,
                  shape->is_packed ? PACKED_WIDTH : 1);
    const view *result = &views[pass == PASS_FORWARD          ? ATTENTION_RESULT
                                : pass == PASS_QUERY_GRADIENT ? ATTENTION_QUERY_GRADIENT
                                                              : ATTENTION_KEY_GRADIENT];
    pass_view(b, pass == PASS_FORWARD ? "result_1" : "result_0", result, ATTENTION_RANK, 1);
    if (pass == PASS_KEY_GRADIENT)
        pass_view(b, "result_1", &views[ATTENTION_VALUE_GRADIENT], ATTENTION_RANK, 1);
    text_print(&b->defines, "#define encode_result encode_%s\n", dtype_name(result->type));
    pass_if_present(b, "mask", "HAS_MASK", &views[ATTENTION_MASK]);
    pass_if_present(b, "kept", "HAS_DROPOUT", &views[ATTENTION_KEPT]);
    if (views[ATTENTION_KEPT].type)
        pass_reals(b, "kept_scale", (double[]){s->attention.kept_scale}, 1);
    pass_if_present(b, "lengths", "HAS_LENGTHS", &views[ATTENTION_LENGTHS]);
    pass_if_present(b, "statistics", "HAS_STATISTICS", &views[ATTENTION_STATISTICS]);
    pass_if_present(b, "workspace", "HAS_WORKSPACE", &views[ATTENTION_WORKSPACE]);
    define(b, "ROUNDS_LOGSUMEXP", s->attention.rounds_logsumexp && views[ATTENTION_WORKSPACE].type);
    include(b, source_logsumexp_h);
    include(b, source_attention_cl);
}

void include_recomputation(builder *b, const work_shape *shape, int lanes, int elements, int apart)
{
    define(b, "ROW_LANES", lanes);
    define(b, "LANE_ELEMENTS", elements);
    define(b, "ELEMENT_STEP", apart);
    if (lanes > 1)
        include(b, source_warp_cl);
    if (!is_split(shape))
        include(b, source_recompute_attention_cl);
}
