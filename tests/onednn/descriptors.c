/* Memory descriptors and the names of constants, against oneDNN's. */
#include "onednn/transcript.h"

#include <ctype.h>

#define RUNTIME DNNL_RUNTIME_DIM_VAL

typedef struct {
    int rank;
    int64_t dims[DNNL_MAX_NDIMS];
} shape;

static shape shape_of(session *s, const_dnnl_memory_desc_t desc)
{
    shape result = {0};
    const int64_t *dims;
    assert_ok(s->lib->memory_desc_query(desc, dnnl_query_ndims_s32, &result.rank));
    assert_ok(s->lib->memory_desc_query(desc, dnnl_query_dims, &dims));
    memcpy(result.dims, dims, result.rank * sizeof *dims);
    return result;
}

static void note_array(session *s, const_dnnl_memory_desc_t desc, const char *label,
                       dnnl_query_t what, int count)
{
    const int64_t *values;
    if (s->lib->memory_desc_query(desc, what, &values) == dnnl_success)
        note_values(s, label, values, count);
}

/* Any answer narrower than 64 bits leaves the rest zero, on both sides. */
static int64_t note_number(session *s, const_dnnl_memory_desc_t desc, const char *label,
                           dnnl_query_t what)
{
    int64_t value = 0;
    const dnnl_status_t status = s->lib->memory_desc_query(desc, what, &value);
    NOTE(s, status ? " %s fails with %" PRId64 : " %s=%" PRId64, label, status ? status : value);
    return value;
}

static void note_descriptor(session *s, const_dnnl_memory_desc_t desc)
{
    const int rank = note_number(s, desc, "rank", dnnl_query_ndims_s32);
    note_array(s, desc, "dims", dnnl_query_dims, rank);
    note_array(s, desc, "padded", dnnl_query_padded_dims, rank);
    note_array(s, desc, "padded_offsets", dnnl_query_padded_offsets, rank);
    note_array(s, desc, "strides", dnnl_query_strides, rank);
    const int blocks = note_number(s, desc, "blocks", dnnl_query_inner_nblks_s32);
    note_array(s, desc, "sizes", dnnl_query_inner_blks, blocks);
    note_array(s, desc, "axes", dnnl_query_inner_idxs, blocks);
    note_number(s, desc, "type", dnnl_query_data_type);
    note_number(s, desc, "format", dnnl_query_format_kind);
    note_number(s, desc, "offset", dnnl_query_submemory_offset_s64);
    NOTE(s, " size=%zu", s->lib->memory_desc_get_size(desc));
}

/* Notes a descriptor that a call made, if it made one, and frees it. */
static void note_result(session *s, dnnl_memory_desc_t desc, const_dnnl_memory_desc_t origin)
{
    if (desc)
        note_descriptor(s, desc);
    NOTE(s, " unchanged=%d", s->lib->memory_desc_equal(desc, origin));
    assert_ok(s->lib->memory_desc_destroy(desc));
}

static int rank_of_tag(dnnl_format_tag_t tag)
{
    int rank = 0;
    while (isalpha(dnnl_fmt_tag2str(tag)[rank]))
        rank++;
    return rank;
}

static shape draw_shape(session *s, int rank)
{
    shape result = {rank};
    for (int axis = 0; axis < rank; axis++)
        result.dims[axis] = rank > 6 ? rng_between(&s->random, 1, 4)
                                     : ONE_OF(&s->random, 1, 1, 1, 2, 3, 4, 6, 8, 16, 17, 48, 64);
    if (rank > 0 && rng_percent(&s->random, 10))
        result.dims[rng_between(&s->random, 0, rank - 1)] = ONE_OF(&s->random, 0, 0, RUNTIME, -1);
    note_values(s, "given", result.dims, rank);
    return result;
}

static dnnl_data_type_t draw_type(session *s)
{
    const dnnl_data_type_t type = rng_between(&s->random, dnnl_data_type_undef, dnnl_s64 + 1);
    NOTE(s, " type %d", type);
    return type;
}

static void draw_order(session *s, int *order, int rank)
{
    for (int i = 0; i < rank; i++) {
        const int other = rng_between(&s->random, 0, i);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}

/* Null if the library refuses it. */
static dnnl_memory_desc_t with_tag(session *s, dnnl_format_tag_t tag)
{
    const int rank = tag <= dnnl_format_tag_any || rng_percent(&s->random, 3)
                         ? rng_between(&s->random, 0, 5)
                         : rank_of_tag(tag);
    NOTE(s, "\n%s", s->lib->fmt_tag2str(tag));
    const shape given = draw_shape(s, rank);
    dnnl_memory_desc_t desc = NULL;
    if (CALL(s, memory_desc_create_with_tag, &desc, rank, given.dims, draw_type(s), tag))
        note_descriptor(s, desc);
    return desc;
}

/* Dense in any order of axes, then with gaps, overlaps and odd values. One stride at most is 0. */
static dnnl_memory_desc_t with_strides(session *s)
{
    const shape given = draw_shape(s, rng_between(&s->random, 1, 5));
    int order[DNNL_MAX_NDIMS] = {0};
    draw_order(s, order, given.rank);
    int64_t strides[DNNL_MAX_NDIMS] = {0}, stride = 1;
    for (int i = 0; i < given.rank; i++) {
        strides[order[i]] = stride;
        stride *= given.dims[order[i]] > 0 ? given.dims[order[i]] : 1;
        stride += ONE_OF(&s->random, 0, 0, 0, 0, 0, 1, 6, stride > 1 ? -1 : 0);
    }
    if (given.dims[order[0]] > 1 && given.rank > 1 && rng_percent(&s->random, 20))
        strides[order[rng_between(&s->random, 1, given.rank - 1)]] =
            ONE_OF(&s->random, 0, 0, 1, -2, RUNTIME);
    note_values(s, "strides", strides, given.rank);
    dnnl_memory_desc_t desc = NULL;
    if (CALL(s, memory_desc_create_with_strides, &desc, given.rank, given.dims, draw_type(s),
             strides))
        note_descriptor(s, desc);
    return desc;
}

static dnnl_memory_desc_t draw_descriptor(session *s)
{
    if (rng_percent(&s->random, 30))
        return with_strides(s);
    const int last = ONE_OF(&s->random, dnnl_dcab, dnnl_abcdefghijlk, dnnl_format_tag_last - 1);
    return with_tag(s, rng_between(&s->random, dnnl_format_tag_undef, last));
}

SAME_AS_ONEDNN(every_tag, 8 * dnnl_format_tag_last)
{
    assert_ok(s->lib->memory_desc_destroy(with_tag(s, s->number % dnnl_format_tag_last)));
}

SAME_AS_ONEDNN(given_strides, 10000)
{
    assert_ok(s->lib->memory_desc_destroy(with_strides(s)));
}

SAME_AS_ONEDNN(implied_strides, 2000)
{
    shape given = draw_shape(s, rng_between(&s->random, 0, DNNL_MAX_NDIMS));
    /* oneDNN multiplies by the marker of a last run-time dimension, and overflows. */
    if (given.rank > 2 && given.dims[given.rank - 1] == RUNTIME)
        given.dims[given.rank - 1] = 1;
    dnnl_memory_desc_t desc = NULL;
    CALL(s, memory_desc_create_with_strides, &desc, given.rank, given.dims, draw_type(s), NULL);
    note_result(s, desc, NULL);
}

/* Bit i is set if axis i has blocks. */
static unsigned blocked_axes(session *s, const_dnnl_memory_desc_t desc)
{
    int count;
    const int64_t *axes;
    if (s->lib->memory_desc_query(desc, dnnl_query_inner_nblks_s32, &count) != dnnl_success)
        return 0;
    assert_ok(s->lib->memory_desc_query(desc, dnnl_query_inner_idxs, &axes));
    unsigned bits = 0;
    for (int i = 0; i < count; i++)
        bits |= 1U << axes[i];
    return bits;
}

SAME_AS_ONEDNN(parts, 20000)
{
    dnnl_memory_desc_t whole = draw_descriptor(s), part = NULL;
    if (!whole)
        return;
    shape box = shape_of(s, whole);
    int64_t origin[DNNL_MAX_NDIMS] = {0};
    /* To oneDNN, a part that is smaller than a block along every axis has no size. */
    const bool spare_first = blocked_axes(s, whole) + 1 == 1U << box.rank;
    for (int axis = spare_first; axis < box.rank; axis++) {
        const int64_t length = box.dims[axis], unit = ONE_OF(&s->random, 1, 8, 16);
        if (length <= 0 || rng_percent(&s->random, 40))
            continue;
        origin[axis] = rng_between(&s->random, 0, (length - 1) / unit) * unit;
        const int64_t rest = length - origin[axis];
        box.dims[axis] = ONE_OF(&s->random, rest, rest, rest / unit * unit, (rest + 1) / 2, 1);
    }
    if (box.rank > 0 && rng_percent(&s->random, 10))
        origin[0] = ONE_OF(&s->random, -1, 100, RUNTIME);
    note_values(s, "\nbox", box.dims, box.rank);
    note_values(s, "origin", origin, box.rank);
    CALL(s, memory_desc_create_submemory, &part, whole, box.dims, origin);
    note_result(s, part, whole);
    assert_ok(s->lib->memory_desc_destroy(whole));
}

/* Splits an axis, perhaps into itself and 1, or joins it to the next. */
static void regroup_at_random(session *s, shape *t)
{
    const int axis = rng_between(&s->random, 0, t->rank - 1), after = t->rank - axis - 1;
    int64_t *dims = t->dims + axis;
    const int64_t factor = ONE_OF(&s->random, 1, 2, 3, 4, dims[0] > 0 ? dims[0] : 1);
    if (rng_percent(&s->random, 50) && t->rank < DNNL_MAX_NDIMS && dims[0] % factor == 0) {
        memmove(dims + 2, dims + 1, after * sizeof *dims);
        dims[1] = factor;
        dims[0] /= factor;
        t->rank++;
    } else if (after > 0 && dims[0] >= 0 && dims[1] >= 0) {
        dims[0] *= dims[1];
        memmove(dims + 1, dims + 2, (after - 1) * sizeof *dims);
        t->rank--;
    }
}

/* Where a blocked axis happens to have strides that look dense, oneDNN joins it to the one before
 * and leaves its block on the wrong axis. anydnn refuses. */
static bool misleads_onednn(session *s, const_dnnl_memory_desc_t desc)
{
    const shape t = shape_of(s, desc);
    const int64_t *strides;
    for (int axis = 1; axis < t.rank; axis++)
        if (blocked_axes(s, desc) >> axis & 1 && t.dims[axis] > 0 &&
            s->lib->memory_desc_query(desc, dnnl_query_strides, &strides) == dnnl_success &&
            strides[axis] > 0 && strides[axis - 1] == strides[axis] * t.dims[axis])
            return true;
    return false;
}

SAME_AS_ONEDNN(reshapes, 30000)
{
    dnnl_memory_desc_t in = draw_descriptor(s), out = NULL;
    if (!in)
        return;
    shape target = shape_of(s, in);
    for (int n = rng_between(&s->random, 0, 3); n > 0 && target.rank > 0; n--)
        regroup_at_random(s, &target);
    if (rng_percent(&s->random, 5))
        target.dims[0] = ONE_OF(&s->random, -1, 0, 5, RUNTIME);
    note_values(s, "\ntarget", target.dims, target.rank);
    if (!misleads_onednn(s, in))
        CALL(s, memory_desc_reshape, &out, in, target.rank, target.dims);
    note_result(s, out, in);
    assert_ok(s->lib->memory_desc_destroy(in));
}

SAME_AS_ONEDNN(permutations, 5000)
{
    dnnl_memory_desc_t in = draw_descriptor(s), out = NULL;
    if (!in)
        return;
    const int rank = shape_of(s, in).rank;
    int order[DNNL_MAX_NDIMS] = {0};
    draw_order(s, order, rank);
    if (rng_percent(&s->random, 10))
        order[0] = rng_between(&s->random, -1, rank);
    CALL(s, memory_desc_permute_axes, &out, in, order);
    note_result(s, out, in);
    assert_ok(s->lib->memory_desc_destroy(in));
}

/* Short axes make different tags describe the same bytes. */
SAME_AS_ONEDNN(equality, 5000)
{
    dnnl_dims_t dims = {0};
    for (int axis = 0; axis < 4; axis++)
        dims[axis] = ONE_OF(&s->random, 1, 1, 1, 2, 8);
    dnnl_memory_desc_t pair[2], copy;
    for (int i = 0; i < 2; i++) {
        const dnnl_format_tag_t tag =
            ONE_OF(&s->random, dnnl_format_tag_any, dnnl_abcd, dnnl_acdb, dnnl_bcda, dnnl_aBcd8b,
                   dnnl_Bcda8b, dnnl_Abcd8a, dnnl_ABcd8a8b, dnnl_BAcd8a8b, dnnl_ABcd8b8a);
        const dnnl_data_type_t type = rng_percent(&s->random, 90) ? dnnl_f32 : dnnl_s32;
        assert_ok(s->lib->memory_desc_create_with_tag(&pair[i], 4, dims, type, tag));
        note_descriptor(s, pair[i]);
    }
    assert_ok(s->lib->memory_desc_clone(&copy, pair[0]));
    note_result(s, copy, pair[0]);
    note_result(s, pair[1], pair[0]);
    note_result(s, pair[0], NULL);
}

SAME_AS_ONEDNN(statuses_of_queries, 100)
{
    dnnl_memory_desc_t desc = draw_descriptor(s);
    for (int index = 0; index < 2; index++) {
        int64_t answer;
        for (dnnl_query_t what = 0; what <= dnnl_query_num_handles_s32 + 1; what++)
            NOTE(s, " %d", s->lib->memory_desc_query_v2(desc, what, index, &answer));
        NOTE(s, " size=%zu", s->lib->memory_desc_get_size_v2(desc, index));
    }
    int handles;
    if (CALL(s, memory_desc_query_v2, desc, dnnl_query_num_handles_s32, 0, &handles))
        NOTE(s, " %d", handles);
    assert_ok(s->lib->memory_desc_destroy(desc));
}

SAME_AS_ONEDNN(bad_arguments, 1)
{
    const int64_t ones[DNNL_MAX_NDIMS + 1] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    const dnnl_dims_t huge = {1LL << 40, 1LL << 40}, far = {1LL << 62, 1};
    dnnl_memory_desc_t desc;
    CALL(s, memory_desc_create_with_tag, NULL, 1, ones, dnnl_f32, dnnl_a);
    CALL(s, memory_desc_create_with_tag, &desc, 1, ones, dnnl_f32, dnnl_format_tag_last);
    CALL(s, memory_desc_create_with_tag, &desc, 2, huge, dnnl_f32, dnnl_ab);
    CALL(s, memory_desc_create_with_tag, &desc, 2, huge, dnnl_f32, dnnl_format_tag_any);
    CALL(s, memory_desc_create_with_tag, &desc, 1, far, dnnl_f32, dnnl_a);
    CALL(s, memory_desc_create_with_strides, &desc, 2, (dnnl_dims_t){3, 2}, dnnl_f32, far);
    CALL(s, memory_desc_create_with_strides, &desc, -1, ones, dnnl_f32, NULL);
    CALL(s, memory_desc_create_with_strides, &desc, DNNL_MAX_NDIMS + 1, ones, dnnl_f32, NULL);
    CALL(s, memory_desc_create_submemory, &desc, NULL, ones, ones);
    CALL(s, memory_desc_reshape, &desc, NULL, 1, ones);
    CALL(s, memory_desc_permute_axes, &desc, NULL, (int[]){0});
    NOTE(s, " %d", s->lib->memory_desc_equal(NULL, NULL));
}

SAME_AS_ONEDNN(names, dnnl_softmax_log + 2)
{
    const unsigned value = s->number;
    const library *lib = s->lib;
    /* oneDNN has a private type and a private algorithm here. */
    if (value == 0x100 || value == 0x1002)
        return;
    NOTE(s, "%s %s", lib->alg_kind2str(value), lib->cpu_isa2str(value));
    if (value > DNNL_RUNTIME_ZE && value != dnnl_data_type_max)
        return;
    const char *others[] = {
        lib->status2str(value),          lib->fmt_tag2str(value),
        lib->prim_kind2str(value),       lib->prop_kind2str(value),
        lib->engine_kind2str(value),     lib->sparse_encoding2str(value),
        lib->fpmath_mode2str(value),     lib->accumulation_mode2str(value),
        lib->rnn_flags2str(value),       lib->rnn_direction2str(value),
        lib->scratchpad_mode2str(value), lib->rounding_mode2str(value),
        lib->cpu_isa_hints2str(value),   lib->quantization_mode2str(value),
        lib->runtime2str(value),
    };
    for (int i = 0; i < LENGTH(others); i++)
        NOTE(s, " %s", others[i]);
    NOTE(s, " %zu", lib->data_type_size(value));
    /* oneDNN has no names for three of its constants, and names some private format kinds. */
    if (value != dnnl_f4_e3m0)
        NOTE(s, " %s", lib->dt2str(value));
    if (value <= dnnl_format_kind_sparse && value != dnnl_format_kind_opaque)
        NOTE(s, " %s", lib->fmt_kind2str(value));
}

static size_t size_with_strides(const int64_t *dims, const int64_t *strides)
{
    dnnl_memory_desc_t desc;
    assert_ok(dnnl_memory_desc_create_with_strides(&desc, 2, dims, dnnl_f32, strides));
    const size_t size = dnnl_memory_desc_get_size(desc);
    assert_ok(dnnl_memory_desc_destroy(desc));
    return size;
}

/* oneDNN gives 0. */
static void one_repeated_element_has_a_size(void **state)
{
    (void)state;
    assert_int_equal(size_with_strides((dnnl_dims_t){2, 3}, (dnnl_dims_t){0, 0}), sizeof(float));
}

/* oneDNN refuses the tag, though not the same strides. */
static void an_outer_axis_may_pass_32_bits(void **state)
{
    (void)state;
    dnnl_memory_desc_t desc;
    const dnnl_dims_t dims = {1LL << 31, 2};
    assert_ok(dnnl_memory_desc_create_with_tag(&desc, 2, dims, dnnl_f32, dnnl_ab));
    assert_int_equal(dnnl_memory_desc_get_size(desc), 1LL << 34);
    assert_ok(dnnl_memory_desc_destroy(desc));
}

/* oneDNN gives a descriptor with a block on an axis that it no longer has. */
static void a_reshape_keeps_padded_axes(void **state)
{
    (void)state;
    dnnl_memory_desc_t in, out;
    assert_ok(
        dnnl_memory_desc_create_with_tag(&in, 3, (dnnl_dims_t){2, 1, 4}, dnnl_f32, dnnl_aBc8b));
    assert_status(dnnl_memory_desc_reshape(&out, in, 1, (dnnl_dims_t){8}), dnnl_invalid_arguments);
    assert_string_equal(anydnn_last_error(),
                        "axis 1 of 2x1x4 has blocks, so it cannot be split or joined");
    assert_ok(dnnl_memory_desc_destroy(in));
}

static void padding_counts_towards_overflow(void **state)
{
    (void)state;
    dnnl_memory_desc_t desc;
    const dnnl_dims_t dims = {INT64_MAX - 2, 1};
    assert_status(dnnl_memory_desc_create_with_tag(&desc, 2, dims, dnnl_u8, dnnl_Ab8a),
                  dnnl_invalid_arguments);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tag),
        cmocka_unit_test(given_strides),
        cmocka_unit_test(implied_strides),
        cmocka_unit_test(parts),
        cmocka_unit_test(reshapes),
        cmocka_unit_test(permutations),
        cmocka_unit_test(equality),
        cmocka_unit_test(statuses_of_queries),
        cmocka_unit_test(bad_arguments),
        cmocka_unit_test(names),
        cmocka_unit_test(one_repeated_element_has_a_size),
        cmocka_unit_test(an_outer_axis_may_pass_32_bits),
        cmocka_unit_test(a_reshape_keeps_padded_axes),
        cmocka_unit_test(padding_counts_towards_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
