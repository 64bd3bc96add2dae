/* The manual's excerpts that no example holds. tests/install.sh checks that the pages quote them.
 */
#include "anydnn/anydnn_attention.h"
#include "anydnn/anydnn_kernel.h"
#include "support/unit_devices.h"
#include "support/unit_objects.h"

#include <math.h>

static void release(const dnnl_exec_arg_t *args, int count)
{
    for (int i = 0; i < count; i++)
        dnnl_memory_destroy(args[i].memory);
}

/* Executes and consumes `pd`. */
static void run(const device *d, dnnl_primitive_desc_t pd, int count, const dnnl_exec_arg_t *args)
{
    dnnl_primitive_t primitive = primitive_from(pd);
    assert_ok(dnnl_primitive_execute(primitive, d->stream, count, args));
    assert_ok(dnnl_stream_wait(d->stream));
    dnnl_primitive_destroy(primitive);
}

/* On the CPU, a handle points to the values. */
static void *values_of(dnnl_memory_t memory)
{
    void *values;
    assert_ok(dnnl_memory_get_data_handle(memory, &values));
    return values;
}

static void an_expression_computes_swiglu(void **state)
{
    const device *d = *state;
    dnnl_engine_t engine = d->engine;
    dnnl_memory_desc_t desc = vector_desc(VECTOR_LENGTH);
    dnnl_primitive_desc_t pd;

    /* SwiGLU: swish(gate) * up */
    anydnn_expression_t e;
    anydnn_value_t gate, up;
    anydnn_expression_create(&e);
    anydnn_expression_load(e, &gate, desc); /* DNNL_ARG_MULTIPLE_SRC */
    anydnn_expression_load(e, &up, desc);   /* DNNL_ARG_MULTIPLE_SRC + 1 */
    anydnn_expression_eltwise(e, &gate, dnnl_eltwise_swish, gate, 1, 0);
    anydnn_expression_binary(e, &up, dnnl_binary_mul, gate, up);
    anydnn_expression_store(e, desc, up); /* DNNL_ARG_MULTIPLE_DST */
    anydnn_expression_primitive_desc_create(&pd, engine, e, NULL);
    anydnn_expression_destroy(e);

    const dnnl_exec_arg_t args[] = {{DNNL_ARG_MULTIPLE_SRC, new_vector(engine, 0)},
                                    {DNNL_ARG_MULTIPLE_SRC + 1, new_vector(engine, 2)},
                                    {DNNL_ARG_MULTIPLE_DST, new_vector(engine, 9)}};
    run(d, pd, 3, args);
    const float *result = values_of(args[2].memory);
    for (int i = 0; i < VECTOR_LENGTH; i++)
        assert_true(fabs(result[i] - i / (1 + exp(-i)) * (i + 2)) < 1e-4);
    release(args, 3);
    dnnl_memory_desc_destroy(desc);
}

static dnnl_memory_desc_t heads_desc(int64_t heads, int64_t length)
{
    dnnl_memory_desc_t desc;
    assert_ok(dnnl_memory_desc_create_with_tag(&desc, 4, (dnnl_dims_t){4, heads, length, 128},
                                               dnnl_f32, dnnl_abcd));
    return desc;
}

static dnnl_memory_t zeros(dnnl_engine_t engine, const_dnnl_memory_desc_t desc)
{
    dnnl_memory_t memory;
    assert_ok(dnnl_memory_create(&memory, desc, engine, ALLOCATE));
    memset(values_of(memory), 0, dnnl_memory_desc_get_size(desc));
    return memory;
}

/* Equal scores make each result the mean of the values that its sequence has. */
static void attention_decodes_one_step(void **state)
{
    const device *d = *state;
    dnnl_engine_t engine = d->engine;
    dnnl_memory_desc_t queries = heads_desc(32, 1), keys = heads_desc(8, 512), lengths;
    const_dnnl_memory_desc_t values = keys, dst = queries;
    assert_ok(dnnl_memory_desc_create_with_tag(&lengths, 1, (dnnl_dims_t){4}, dnnl_s32, dnnl_a));
    dnnl_primitive_desc_t pd;

    /* One step of decoding, against a KV cache with room for 512 keys. */
    anydnn_attention_forward_primitive_desc_create(
        &pd, engine, dnnl_forward_inference, queries, /* 4 x 32 x 1 x 128 */
        keys, values,                                 /* 4 x 8 x 512 x 128: four heads share each */
        NULL,                                         /* no additive mask */
        lengths,                                      /* 4, s32: the keys that each sequence has */
        dst, 1 / sqrtf(128), ANYDNN_ALL_KEYS, 0, NULL);

    const dnnl_exec_arg_t args[] = {{ANYDNN_ARG_VALUES, zeros(engine, values)},
                                    {ANYDNN_ARG_KEY_LENGTHS, zeros(engine, lengths)},
                                    {DNNL_ARG_DST, zeros(engine, dst)},
                                    {ANYDNN_ARG_QUERIES, zeros(engine, queries)},
                                    {ANYDNN_ARG_KEYS, zeros(engine, keys)}};
    float *cache = values_of(args[0].memory), *result = values_of(args[2].memory);
    for (int i = 0; i < 4 * 8 * 512 * 128; i++)
        cache[i] = (float)(i / 128 & 511);
    const int32_t counts[] = {1, 5, 100, 512};
    memcpy(values_of(args[1].memory), counts, sizeof counts);
    run(d, pd, 5, args);
    for (int i = 0; i < 4 * 32 * 128; i++) {
        const int count = counts[i / (32 * 128)];
        assert_true(fabs(result[i] - (count - 1) / 2.0) < 1e-2);
    }
    release(args, 5);
    dnnl_memory_desc_destroy(queries);
    dnnl_memory_desc_destroy(keys);
    dnnl_memory_desc_destroy(lengths);
}

static void a_recording_runs_every_layer(void **state)
{
    const device *d = *state;
    dnnl_stream_t stream = d->stream;
    dnnl_memory_t x = new_vector(d->engine, 0);
    const dnnl_exec_arg_t in_place[] = {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, x}};
    const struct {
        dnnl_primitive_t primitive;
        int count;
        const dnnl_exec_arg_t *args;
    } layers[] = {{new_adder(d->engine, 1), 2, in_place}, {new_adder(d->engine, 10), 2, in_place}};
    const int depth = 2;

    anydnn_recording_t network;
    anydnn_stream_begin_recording(stream);
    for (int i = 0; i < depth; i++)
        dnnl_primitive_execute(layers[i].primitive, stream, layers[i].count, layers[i].args);
    anydnn_stream_end_recording(stream, &network);
    anydnn_stream_replay(stream, network); /* as often as you like */

    assert_ok(dnnl_stream_wait(stream));
    assert_vector(x, 11);
    anydnn_recording_destroy(network);
    for (int i = 0; i < depth; i++)
        dnnl_primitive_destroy(layers[i].primitive);
    dnnl_memory_destroy(x);
}

int main(void)
{
    struct CMUnitTest tests[] = {
        cmocka_unit_test(an_expression_computes_swiglu),
        cmocka_unit_test(attention_decodes_one_step),
        cmocka_unit_test(a_recording_runs_every_layer),
    };
    device cpu;
    const bool failed = !open_device(&cpu, 0) || run_tests_on(&cpu, tests);
    device_close(&cpu);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
