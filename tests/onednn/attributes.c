/* Attributes and post-ops, against oneDNN's. */
#include "onednn/transcript.h"

#include <math.h>

static dnnl_memory_desc_t draw_descriptor(session *s)
{
    const dnnl_dims_t dims = {ONE_OF(&s->random, 1, 2, 2, DNNL_RUNTIME_DIM_VAL), 3};
    const dnnl_format_tag_t tag =
        ONE_OF(&s->random, dnnl_ab, dnnl_ba, dnnl_Ab8a, dnnl_format_tag_undef,
               dims[0] > 0 ? dnnl_format_tag_any : dnnl_ab);
    const dnnl_data_type_t type = ONE_OF(&s->random, dnnl_u8, dnnl_u8, dnnl_s8, dnnl_f32);
    dnnl_memory_desc_t desc;
    note_values(s, dnnl_fmt_tag2str(tag), dims, 2);
    assert_ok(s->lib->memory_desc_create_with_tag(&desc, 2, dims, type, tag));
    return desc;
}

static void note_descriptor(session *s, const_dnnl_memory_desc_t desc)
{
    const int64_t *dims;
    assert_ok(s->lib->memory_desc_query(desc, dnnl_query_dims, &dims));
    note_values(s, "dims", dims, 2);
    NOTE(s, " size=%zu", s->lib->memory_desc_get_size(desc));
}

/* Every draw is noted, so that a failure shows its input. */
static int64_t noted(session *s, int64_t value)
{
    NOTE(s, " <%" PRId64 ">", value);
    return value;
}

#define DRAW(s, low, high) noted(s, rng_between(&(s)->random, low, high))
#define PICK(s, ...) noted(s, ONE_OF(&(s)->random, __VA_ARGS__))

static float draw_float(session *s)
{
    return (float[]){0, 1, -0.5F, 6, NAN}[DRAW(s, 0, 4)];
}

static dnnl_data_type_t draw_type(session *s)
{
    return DRAW(s, dnnl_data_type_undef, dnnl_s64);
}

static void append_binary(session *s, dnnl_post_ops_t post_ops)
{
    dnnl_memory_desc_t operand = draw_descriptor(s), condition = draw_descriptor(s);
    const dnnl_alg_kind_t algorithm = DRAW(s, dnnl_binary_add - 1, dnnl_binary_select + 1);
    if (algorithm == dnnl_binary_select || DRAW(s, 0, 1))
        CALL(s, post_ops_append_binary_v2, post_ops, algorithm, operand, condition);
    else
        CALL(s, post_ops_append_binary, post_ops, algorithm, operand);
    assert_ok(s->lib->memory_desc_destroy(operand));
    assert_ok(s->lib->memory_desc_destroy(condition));
}

static void append_at_random(session *s, dnnl_post_ops_t post_ops)
{
    switch (PICK(s, dnnl_sum, dnnl_eltwise, dnnl_binary, dnnl_prelu, dnnl_convolution)) {
    case dnnl_sum:
        CALL(s, post_ops_append_sum, post_ops, DRAW(s, 0, 9) ? draw_float(s) : DNNL_RUNTIME_F32_VAL,
             DRAW(s, -3, 3), draw_type(s));
        break;
    case dnnl_eltwise:
        CALL(s, post_ops_append_eltwise, post_ops,
             DRAW(s, 0, 1) ? DRAW(s, dnnl_eltwise_relu - 1, dnnl_eltwise_hardswish + 1)
                           : dnnl_eltwise_relu_use_dst_for_bwd + DRAW(s, -1, 7),
             draw_float(s), draw_float(s));
        break;
    case dnnl_binary:
        append_binary(s, post_ops);
        break;
    case dnnl_prelu:
        CALL(s, post_ops_append_prelu, post_ops, DRAW(s, -1, 15));
        break;
    default:
        CALL(s, post_ops_append_dw, post_ops, draw_type(s), draw_type(s), draw_type(s),
             DRAW(s, 0, 5), DRAW(s, 0, 3), DRAW(s, -1, 3));
    }
}

/* Tries every getter, of which one at most should answer. */
static void note_entry(session *s, const_dnnl_post_ops_t post_ops, int index)
{
    dnnl_alg_kind_t algorithm;
    dnnl_data_type_t types[3];
    const_dnnl_memory_desc_t operand, condition;
    float alpha, beta;
    int number;
    int64_t window[3];
    NOTE(s, "\nkind %d", s->lib->post_ops_get_kind(post_ops, index));
    if (CALL(s, post_ops_get_params_sum, post_ops, index, &alpha, &number, types))
        NOTE(s, " %g %d %d", alpha, number, types[0]);
    if (CALL(s, post_ops_get_params_eltwise, post_ops, index, &algorithm, &alpha, &beta))
        NOTE(s, " %d %g %g", algorithm, alpha, beta);
    /* This one getter of oneDNN's does not check its index. */
    if (s->lib->post_ops_get_kind(post_ops, index) == dnnl_prelu &&
        CALL(s, post_ops_get_params_prelu, post_ops, index, &number))
        NOTE(s, " %d", number);
    if (CALL(s, post_ops_get_params_dw, post_ops, index, types, types + 1, types + 2, window,
             window + 1, window + 2)) {
        NOTE(s, " %d %d %d", types[0], types[1], types[2]);
        note_values(s, "window", window, 3);
    }
    if (CALL(s, post_ops_get_params_binary, post_ops, index, &algorithm, &operand)) {
        NOTE(s, " %d", algorithm);
        note_descriptor(s, operand);
        if (algorithm == dnnl_binary_select &&
            CALL(s, post_ops_get_params_binary_v2, post_ops, index, NULL, NULL, &condition))
            note_descriptor(s, condition);
    }
}

/* The post-ops are read after three copies, each of which outlives its original. */
SAME_AS_ONEDNN(post_ops, 2000)
{
    const library *lib = s->lib;
    dnnl_post_ops_t post_ops, copy;
    assert_ok(lib->post_ops_create(&post_ops));
    for (int n = s->number % 100 == 99 ? 70 : s->number % 4; n > 0; n--)
        append_at_random(s, post_ops);
    assert_ok(lib->post_ops_clone(&copy, post_ops));
    assert_ok(lib->post_ops_destroy(post_ops));

    dnnl_primitive_attr_t attr, clone;
    const_dnnl_post_ops_t held;
    assert_ok(lib->primitive_attr_create(&attr));
    assert_ok(lib->primitive_attr_set_post_ops(attr, copy));
    assert_ok(lib->post_ops_destroy(copy));
    assert_ok(lib->primitive_attr_clone(&clone, attr));
    assert_ok(lib->primitive_attr_destroy(attr));
    assert_ok(lib->primitive_attr_get_post_ops(clone, &held));
    for (int index = -1; index <= lib->post_ops_len(held); index++)
        note_entry(s, held, index);
    assert_ok(lib->primitive_attr_destroy(clone));
}

static const int rounded_arguments[] = {DNNL_ARG_SRC, DNNL_ARG_DST, DNNL_ARG_DIFF_SRC,
                                        DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST};

static void set_at_random(session *s, dnnl_primitive_attr_t attr)
{
    const float scales[] = {draw_float(s), 2, 3};
    dnnl_memory_desc_t mask = draw_descriptor(s);
    switch (DRAW(s, 0, 10)) {
    case 0:
        CALL(s, primitive_attr_set_fpmath_mode, attr, DRAW(s, -1, 5));
        break;
    case 1:
        CALL(s, primitive_attr_set_fpmath_mode_v2, attr, DRAW(s, -1, 5), DRAW(s, 0, 2));
        break;
    case 2:
        CALL(s, primitive_attr_set_accumulation_mode, attr, DRAW(s, -1, 6));
        break;
    case 3:
        CALL(s, primitive_attr_set_scratchpad_mode, attr, DRAW(s, -1, 2));
        break;
    case 4:
        CALL(s, primitive_attr_set_deterministic, attr, DRAW(s, -1, 2));
        break;
    case 5:
        CALL(s, primitive_attr_set_rounding, attr, rounded_arguments[DRAW(s, 0, 4)],
             dnnl_rounding_mode_stochastic);
        break;
    case 6:
        CALL(s, primitive_attr_set_dropout, attr, mask);
        break;
    case 7:
        CALL(s, primitive_attr_set_dropout_v2, attr, mask, PICK(s, dnnl_s32, dnnl_s64, dnnl_f32),
             DRAW(s, 0, 2), DRAW(s, 0, 2));
        break;
    case 8:
        CALL(s, primitive_attr_set_rnn_data_qparams, attr, draw_float(s), draw_float(s));
        break;
    case 9:
        CALL(s, primitive_attr_set_rnn_weights_qparams, attr, DRAW(s, 0, 3), DRAW(s, -1, 3),
             scales);
        break;
    default:
        CALL(s, primitive_attr_set_rnn_weights_projection_qparams, attr, DRAW(s, 0, 3),
             DRAW(s, -1, 3), scales);
    }
    assert_ok(s->lib->memory_desc_destroy(mask));
}

static void note_modes(session *s, dnnl_primitive_attr_t attr)
{
    const library *lib = s->lib;
    dnnl_fpmath_mode_t fpmath, fpmath_v2;
    dnnl_accumulation_mode_t accumulation;
    dnnl_scratchpad_mode_t scratchpad;
    int on_integers, deterministic;
    assert_ok(lib->primitive_attr_get_fpmath_mode(attr, &fpmath));
    assert_ok(lib->primitive_attr_get_fpmath_mode_v2(attr, &fpmath_v2, &on_integers));
    assert_ok(lib->primitive_attr_get_accumulation_mode(attr, &accumulation));
    assert_ok(lib->primitive_attr_get_scratchpad_mode(attr, &scratchpad));
    assert_ok(lib->primitive_attr_get_deterministic(attr, &deterministic));
    NOTE(s, "\nfpmath %d %d %d accumulation %d scratchpad %d deterministic %d rounding", fpmath,
         fpmath_v2, on_integers, accumulation, scratchpad, deterministic);
    for (int i = 0; i < LENGTH(rounded_arguments); i++) {
        dnnl_rounding_mode_t rounding;
        assert_ok(lib->primitive_attr_get_rounding(attr, rounded_arguments[i], &rounding));
        NOTE(s, " %d", rounding);
    }
}

static void note_dropout(session *s, const_dnnl_primitive_attr_t attr)
{
    const_dnnl_memory_desc_t mask, mask_v2;
    dnnl_data_type_t seed;
    int has_offset, on_host;
    assert_ok(s->lib->primitive_attr_get_dropout(attr, &mask));
    assert_ok(s->lib->primitive_attr_get_dropout_v2(attr, &mask_v2, &seed, &has_offset, &on_host));
    NOTE(s, "\ndropout %d %d %d %d", mask == mask_v2, seed, has_offset, on_host);
    note_descriptor(s, mask);
}

static void note_rnn(session *s, const_dnnl_primitive_attr_t attr)
{
    float scale, shift;
    assert_ok(s->lib->primitive_attr_get_rnn_data_qparams(attr, &scale, &shift));
    NOTE(s, "\nrnn %g %g", scale, shift);
    for (int projection = 0; projection < 2; projection++) {
        int64_t count;
        int mask;
        const float *scales;
        assert_ok((projection ? s->lib->primitive_attr_get_rnn_weights_projection_qparams
                              : s->lib->primitive_attr_get_rnn_weights_qparams)(attr, &count, &mask,
                                                                                &scales));
        NOTE(s, " mask %d:", mask);
        for (int i = 0; i < count; i++)
            NOTE(s, " %g", scales[i]);
    }
}

SAME_AS_ONEDNN(setters_and_getters, 5000)
{
    dnnl_primitive_attr_t attr, clone;
    CALL(s, set_default_fpmath_mode, DRAW(s, -1, 5));
    assert_ok(s->lib->primitive_attr_create(&attr));
    assert_ok(s->lib->set_default_fpmath_mode(dnnl_fpmath_mode_strict));
    for (int n = s->number % 6; n > 0; n--)
        set_at_random(s, attr);
    assert_ok(s->lib->primitive_attr_clone(&clone, attr));
    assert_ok(s->lib->primitive_attr_destroy(attr));
    note_modes(s, clone);
    note_dropout(s, clone);
    note_rnn(s, clone);
    assert_ok(s->lib->primitive_attr_destroy(clone));
}

static void quantize_at_random(session *s, dnnl_primitive_attr_t attr)
{
    const int arg =
        PICK(s, -1, DNNL_ARG_SRC, DNNL_ARG_SRC, DNNL_ARG_SRC_1, DNNL_ARG_SRC_2, DNNL_ARG_SRC_3,
             DNNL_ARG_WEIGHTS, DNNL_ARG_WEIGHTS_2, DNNL_ARG_WEIGHTS_3, DNNL_ARG_BIAS, DNNL_ARG_DST,
             DNNL_ARG_MULTIPLE_SRC + 5, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS);
    const int mask = DRAW(s, -1, 3), rank = PICK(s, 0, 0, 0, 2, 2, 2, 1, 3);
    const int on_host = PICK(s, 0, 0, 1);
    const dnnl_dims_t groups = {PICK(s, 1, 1, 32, 32, 0), PICK(s, 1, 1, 32, 32, -1), 1};
    const dnnl_data_type_t type = draw_type(s);
    CALL(s, primitive_attr_set_scales_mask, attr, arg, mask);
    CALL(s, primitive_attr_set_scales, attr, arg, mask, rank, groups, type);
    CALL(s, primitive_attr_set_scales_v3, attr, arg, mask, rank, groups, type, on_host,
         DRAW(s, 0, 4));
    CALL(s, primitive_attr_set_zero_points_mask, attr, arg, mask);
    CALL(s, primitive_attr_set_zero_points, attr, arg, mask, rank, groups, type);
    CALL(s, primitive_attr_set_zero_points_v2, attr, arg, mask, rank, groups, type, on_host);
    CALL(s, primitive_attr_set_precomputed_reductions, attr, arg, mask, rank, groups, type);
}

SAME_AS_ONEDNN(quantization, 10000)
{
    dnnl_primitive_attr_t attr;
    assert_ok(s->lib->primitive_attr_create(&attr));
    for (int n = 0; n < 2; n++)
        quantize_at_random(s, attr);
    assert_ok(s->lib->primitive_attr_destroy(attr));
}

SAME_AS_ONEDNN(null_pointers, 1)
{
    dnnl_primitive_attr_t attr;
    assert_ok(s->lib->primitive_attr_create(&attr));
    CALL(s, get_default_fpmath_mode, NULL);
    CALL(s, primitive_attr_create, NULL);
    CALL(s, primitive_attr_clone, NULL, attr);
    CALL(s, primitive_attr_set_fpmath_mode, NULL, dnnl_fpmath_mode_any);
    CALL(s, primitive_attr_get_fpmath_mode, attr, NULL);
    CALL(s, primitive_attr_get_fpmath_mode_v2, attr, NULL, NULL);
    CALL(s, primitive_attr_get_accumulation_mode, attr, NULL);
    CALL(s, primitive_attr_get_scratchpad_mode, attr, NULL);
    CALL(s, primitive_attr_get_deterministic, attr, NULL);
    CALL(s, primitive_attr_get_rounding, attr, DNNL_ARG_DST, NULL);
    CALL(s, primitive_attr_set_post_ops, attr, NULL);
    CALL(s, primitive_attr_get_post_ops, attr, NULL);
    CALL(s, primitive_attr_set_dropout, attr, NULL);
    CALL(s, primitive_attr_get_dropout_v2, attr, NULL, NULL, NULL, NULL);
    CALL(s, primitive_attr_set_scales_mask, NULL, DNNL_ARG_SRC, 0);
    CALL(s, primitive_attr_set_rnn_weights_qparams, attr, 1, 0, NULL);
    CALL(s, primitive_attr_get_rnn_weights_qparams, attr, NULL, NULL, NULL);
    CALL(s, primitive_attr_destroy, NULL);
    CALL(s, post_ops_create, NULL);
    CALL(s, post_ops_append_prelu, NULL, 0);
    CALL(s, post_ops_destroy, NULL);
    NOTE(s, " %d %d", s->lib->post_ops_len(NULL), s->lib->post_ops_get_kind(NULL, 0));
    assert_ok(s->lib->primitive_attr_destroy(attr));
}

/* oneDNN crashes on these null pointers and on the index, and stores these values that name
 * nothing. */
static void refuses_more_than_onednn(void **state)
{
    (void)state;
    dnnl_primitive_attr_t attr;
    dnnl_post_ops_t post_ops;
    assert_ok(dnnl_primitive_attr_create(&attr));
    assert_ok(dnnl_post_ops_create(&post_ops));
    const dnnl_status_t refused = dnnl_invalid_arguments;
    assert_status(dnnl_primitive_attr_set_scales(attr, DNNL_ARG_SRC, 3, 2, NULL, dnnl_f32),
                  refused);
    assert_status(dnnl_post_ops_append_binary(post_ops, dnnl_binary_add, NULL), refused);
    assert_status(dnnl_primitive_attr_set_rounding(attr, DNNL_ARG_DST, 9), refused);
    assert_status(dnnl_post_ops_append_sum(post_ops, 1, 0, 99), refused);
    assert_string_equal(anydnn_last_error(), "sum post-op: 99 is not a data type");
    assert_status(dnnl_post_ops_get_params_prelu(post_ops, -1, &(int){0}), refused);
    assert_int_equal(dnnl_post_ops_len(post_ops), 0);
    assert_ok(dnnl_post_ops_destroy(post_ops));
    assert_ok(dnnl_primitive_attr_destroy(attr));
}

/* oneDNN reports success, and stays stochastic. */
static void rounding_can_be_set_back(void **state)
{
    (void)state;
    dnnl_primitive_attr_t attr;
    dnnl_rounding_mode_t mode;
    assert_ok(dnnl_primitive_attr_create(&attr));
    assert_ok(dnnl_primitive_attr_set_rounding(attr, DNNL_ARG_DST, dnnl_rounding_mode_stochastic));
    assert_ok(dnnl_primitive_attr_set_rounding(attr, DNNL_ARG_DST, dnnl_rounding_mode_environment));
    assert_ok(dnnl_primitive_attr_get_rounding(attr, DNNL_ARG_DST, &mode));
    assert_int_equal(mode, dnnl_rounding_mode_environment);
    assert_ok(dnnl_primitive_attr_destroy(attr));
}

/* The variables are read once, so this has to be the first test. */
static void environment_gives_the_default_fpmath_mode(void **state)
{
    (void)state;
    setenv("ONEDNN_DEFAULT_FPMATH_MODE", "Tf32", 1);
    setenv("DNNL_DEFAULT_FPMATH_MODE", "bf16", 1);
    const library *libraries[] = {library_anydnn(), library_onednn(), NULL};
    for (int i = 0; libraries[i]; i++) {
        dnnl_fpmath_mode_t mode;
        assert_ok(libraries[i]->get_default_fpmath_mode(&mode));
        assert_int_equal(mode, dnnl_fpmath_mode_tf32);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(environment_gives_the_default_fpmath_mode),
        cmocka_unit_test(post_ops),
        cmocka_unit_test(setters_and_getters),
        cmocka_unit_test(quantization),
        cmocka_unit_test(null_pointers),
        cmocka_unit_test(refuses_more_than_onednn),
        cmocka_unit_test(rounding_can_be_set_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
