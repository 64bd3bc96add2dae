/* Every operator, with random types, shapes, values and attributes. Most make no sense, and must
 * then give a status and a message. The sanitizers see any access outside a tensor. */
#include "graph/onnx/node.h"

#include "oneapi/dnnl/dnnl.h"
#include "support/random.h"
#include "support/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TRIES = 400,
    MOST_INPUTS = 12,
    MOST_OUTPUTS = 4,
    MOST_ELEMENTS = 4096,
    MOST_BYTES = 1 << 20
};

typedef struct {
    rng random;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    shape usual; /* most tensors are much like this one */
    int memory_count;
    dnnl_memory_t memories[MOST_INPUTS + MOST_OUTPUTS];
} trial;

static int below(trial *t, int limit)
{
    return (int)rng_between(&t->random, 0, limit - 1);
}

static int64_t draw_integer(trial *t)
{
    static const int64_t extremes[] = {INT64_MAX, INT64_MIN, INT64_C(1) << 50, -(INT64_C(1) << 50)};
    return below(t, 30) == 0 ? extremes[below(t, 4)]
           : below(t, 4)     ? below(t, 3) + below(t, 2)
                             : below(t, 12) - 4;
}

static shape draw_shape(trial *t, bool is_list)
{
    shape s = t->usual;
    const int kind = below(t, is_list ? 4 : 12);
    if (kind == 0)
        return (shape){0};
    if (kind < 3) {
        const int64_t lengths[] = {1,         s.rank,    2 * (int64_t)s.rank,
                                   s.dims[1], s.dims[0], below(t, 4)};
        return SHAPE(lengths[below(t, COUNT(lengths))]);
    }
    if (below(t, 6) == 0)
        s.rank = below(t, 6);
    if (below(t, 4) == 0)
        s.dims[below(t, 5)] = below(t, 5);
    return s;
}

static element_type draw_type(trial *t, int letter)
{
    static const element_type any[] = {anydnn_s64, anydnn_u8,  anydnn_bool, anydnn_f64,
                                       anydnn_f16, anydnn_s32, anydnn_s16,  anydnn_u4};
    if (below(t, 8) == 0)
        return any[below(t, COUNT(any))];
    return strchr("IiWw", letter)   ? anydnn_s64
           : strchr("QqYy", letter) ? anydnn_u8
           : letter == 'B'          ? anydnn_bool
                                    : anydnn_f32;
}

static void draw_elements(trial *t, element_type type, int64_t count, void *elements)
{
    static const float reals[] = {0.5F, 1, 1, 2, 2, 0, -1, 1.5F, NAN, INFINITY, 1e30F};
    for (int64_t i = 0; i < count; i++)
        if (type == anydnn_s64)
            ((int64_t *)elements)[i] = draw_integer(t);
        else if (type == anydnn_f32)
            ((float *)elements)[i] = reals[below(t, COUNT(reals))];
    if (type != anydnn_s64 && type != anydnn_f32)
        memset(elements, below(t, 2), bytes_of(type, count));
}

static dnnl_memory_t new_memory(trial *t, int64_t bytes)
{
    dnnl_memory_desc_t desc;
    dnnl_memory_t *memory = &t->memories[t->memory_count++];
    assert_ok(dnnl_memory_desc_create_with_tag(&desc, 1, (dnnl_dims_t){bytes}, dnnl_u8, dnnl_a));
    assert_ok(dnnl_memory_create(memory, desc, t->engine, DNNL_MEMORY_ALLOCATE)); // NOLINT
    assert_ok(dnnl_memory_desc_destroy(desc));
    return *memory;
}

static dnnl_status_t give_output(void *user_data, int index, anydnn_tensor_t *output)
{
    (void)index;
    int64_t bytes = sizeof(double);
    for (int axis = 0; axis < output->rank; axis++)
        bytes *= output->dims[axis];
    output->memory = bytes <= MOST_BYTES ? new_memory(user_data, bytes) : NULL;
    return dnnl_success;
}

static bool is_among(const char *name, const char *words)
{
    char spaced[64];
    snprintf(spaced, sizeof spaced, " %.60s ", name);
    return strstr(words, spaced);
}

static void draw_attribute(trial *t, node *n, char *name)
{
    static const char *const texts[] = {"linear",     "cubic",
                                        "reverse",    "align_corners",
                                        "not_larger", "tf_crop_and_resize",
                                        "ab,bc",      "...a,a...->",
                                        "aa->a",      "a-",
                                        "ab..."};
    char *choices = strchr(name, '=');
    const char *text = texts[below(t, COUNT(texts))];
    if (choices) {
        *choices++ = 0;
        while (strchr(choices, '|') && below(t, 2))
            choices = strchr(choices, '|') + 1;
        choices[strcspn(choices, "|")] = 0;
        text = choices;
    }
    if (choices
            ? !strchr("-0123456789", *text)
            : is_among(name,
                       " equation mode keep_aspect_ratio_policy coordinate_transformation_mode ")) {
        assert_ok(anydnn_node_set_attribute(n, name, anydnn_u8, 1, &(int64_t){strlen(text)}, text));
        return;
    }
    const int spatial = t->usual.rank > 2 ? t->usual.rank - 2 : 1;
    const bool is_list = is_among(name, " axes perm starts ends kernel_shape strides dilations "
                                        "pads output_padding output_shape split ");
    const int64_t count = !is_list               ? 1
                          : below(t, 4) == 0     ? t->usual.rank
                          : strcmp(name, "pads") ? spatial
                                                 : 2 * spatial;
    int64_t values[MAX_AXES];
    draw_elements(t, anydnn_s64, count, values);
    assert_ok(anydnn_node_set_attribute(n, name, anydnn_s64, is_list, &count, values));
}

static dnnl_status_t try_node(trial *t, node *n, anydnn_model_t model)
{
    static int64_t elements[MOST_ELEMENTS];
    char name[512];
    anydnn_tensor_t inputs[MOST_INPUTS];
    shape shapes[MOST_INPUTS];
    int count = 0;
    const char *letters = n->op->inputs;
    for (int i = 0; letters[i]; i++) {
        const int letter = letters[i] == '*' ? letters[i - 1] : letters[i];
        const element_type type = draw_type(t, letter);
        const shape *s = &shapes[i];
        shapes[i] = draw_shape(t, i && type == anydnn_s64);
        snprintf(name, sizeof name, "x%d", i);
        if (letter == 'x' || (letter >= 'a' && below(t, 2)))
            *name = 0;
        assert_ok(anydnn_node_add_input(n, name, type));
        draw_elements(t, type, shape_count(s), elements);
        if (*name && below(t, 3) == 0) {
            assert_ok(anydnn_model_add_constant(model, name, type, s->rank, s->dims, elements));
        } else if (*name) {
            const int64_t bytes = bytes_of(type, shape_count(s));
            void *handle;
            assert_ok(anydnn_model_add_input(model, name, type));
            inputs[count] = (anydnn_tensor_t){s->rank, s->dims, new_memory(t, bytes)};
            assert_ok(dnnl_memory_get_data_handle(inputs[count++].memory, &handle));
            if (bytes)
                memcpy(handle, elements, bytes);
        }
    }
    snprintf(name, sizeof name, "%s", n->op->attributes);
    for (char *word, *rest = name; (word = strtok_r(rest, " ", &rest));)
        if (below(t, 3) == 0 ||
            is_among(word, " kernel_shape equation blocksize size num_heads kv_num_heads "))
            draw_attribute(t, n, word);
    const int outputs =
        1 + below(t, n->op->most_outputs < MOST_OUTPUTS ? n->op->most_outputs : MOST_OUTPUTS);
    static const char *const names[] = {"y0", "y1", "y2", "y3"};
    for (int i = 0; i < outputs; i++)
        assert_ok(anydnn_node_add_output(n, names[i], draw_type(t, 'F')));
    TRY(anydnn_model_add_node(model, n));
    for (int i = 0; i < outputs; i++)
        assert_ok(anydnn_model_add_output(model, names[i]));
    return anydnn_model_run(model, t->stream, count, inputs, give_output, t);
}

static void no_node_crashes(void **state)
{
    (void)state;
    trial t = {0};
    assert_ok(dnnl_engine_create(&t.engine, dnnl_cpu, 0));
    assert_ok(dnnl_stream_create(&t.stream, t.engine, dnnl_stream_in_order));
    const char *scale = getenv("ANYDNN_TEST_SCALE");
    const int tries = (int)(TRIES * (scale ? strtod(scale, NULL) : 1));
    const operator_family *family;
    int total = 0, ran = 0;
    for (size_t index = 0; operator_at(index, &family); index++) {
        const onnx_operator *op = operator_at(index, &family);
        for (int i = 0; i < tries; i++, total++) {
            t.random = rng_branch((rng){index}, i);
            t.usual = (shape){below(&t, 6)};
            for (int axis = 0; axis < MAX_AXES; axis++)
                t.usual.dims[axis] = below(&t, 20) ? 1 + below(&t, 4) : 0;
            node *n;
            anydnn_model_t model;
            assert_ok(anydnn_node_create(&n, "n", family->domain, op->name,
                                         i % 2 ? family->last_opset : op->first_opset));
            assert_ok(anydnn_model_create(&model, t.engine,
                                          i % 8 ? anydnn_precision_model : anydnn_precision_f16));
            error_set("%s", "");
            const dnnl_status_t result = try_node(&t, n, model);
            ran += result == dnnl_success;
            if (result != dnnl_success && !strchr(anydnn_last_error(), '\''))
                fail_msg("%s, try %d: \"%s\" names no node and no tensor", op->name, i,
                         anydnn_last_error());
            assert_ok(anydnn_model_destroy(model));
            assert_ok(anydnn_node_destroy(n));
            while (t.memory_count)
                assert_ok(dnnl_memory_destroy(t.memories[--t.memory_count]));
        }
    }
    assert_true(ran > total / 4);
    assert_ok(dnnl_stream_destroy(t.stream));
    assert_ok(dnnl_engine_destroy(t.engine));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_node_crashes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
