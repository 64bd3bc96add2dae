/* A CUDA runtime program that runs primitives on its own stream and pointers. Needs a real card. */
#include "anydnn/anydnn_cuda.h"
#include "support/unit_objects.h"

#include <stdlib.h>

#ifdef HAS_CUDA_RUNTIME
#include <cuda_runtime_api.h>

#define assert_cuda(call) assert_string_equal(cudaGetErrorName(call), "cudaSuccess")

enum { BYTES = VECTOR_LENGTH * sizeof(float) };

typedef struct {
    cudaStream_t own_stream;
    void *pointer;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_memory_t x;
} program;

static program start(void)
{
    int cards = 0;
    if (cudaGetDeviceCount(&cards) != cudaSuccess || cards == 0)
        skip();
    program p;
    assert_cuda(cudaStreamCreate(&p.own_stream));
    assert_cuda(cudaMalloc(&p.pointer, BYTES));
    assert_cuda(cudaMemsetAsync(p.pointer, 0, BYTES, p.own_stream));
    assert_ok(dnnl_engine_create(&p.engine, dnnl_gpu, 0));
    assert_ok(anydnn_cuda_stream_create(&p.stream, p.engine, p.own_stream));
    p.x = vector_memory(p.engine, VECTOR_LENGTH, p.pointer);
    return p;
}

static void finish(const program *p, float expected)
{
    float values[VECTOR_LENGTH];
    assert_cuda(cudaMemcpyAsync(values, p->pointer, BYTES, cudaMemcpyDeviceToHost, p->own_stream));
    assert_cuda(cudaStreamSynchronize(p->own_stream));
    for (int i = 0; i < VECTOR_LENGTH; i++)
        assert_float_equal(values[i], expected, 0);
    dnnl_memory_destroy(p->x);
    dnnl_stream_destroy(p->stream);
    dnnl_engine_destroy(p->engine);
    assert_cuda(cudaFree(p->pointer));
    assert_cuda(cudaStreamDestroy(p->own_stream));
}

static void primitives_run_in_the_programs_stream(void **state)
{
    (void)state;
    const program p = start();
    cudaStream_t given_back;
    assert_ok(anydnn_cuda_stream_get(p.stream, &given_back));
    assert_ptr_equal(given_back, p.own_stream);
    dnnl_primitive_t add = new_adder(p.engine, 3);
    assert_ok(apply(add, p.stream, p.x, p.x));
    dnnl_primitive_destroy(add);
    finish(&p, 3);
}

static void primitives_are_made_and_run_during_a_capture(void **state)
{
    (void)state;
    const program p = start();
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    assert_cuda(cudaStreamBeginCapture(p.own_stream, cudaStreamCaptureModeGlobal));
    dnnl_memory_t y = vector_memory(p.engine, VECTOR_LENGTH, ALLOCATE);
    dnnl_primitive_t add = new_adder(p.engine, 5), copy = new_copier(p.engine, p.engine);
    assert_ok(apply(add, p.stream, p.x, y));
    assert_ok(apply(copy, p.stream, y, p.x));
    assert_cuda(cudaStreamEndCapture(p.own_stream, &graph));
    assert_cuda(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    for (int i = 0; i < 4; i++)
        assert_cuda(cudaGraphLaunch(runnable, p.own_stream));
    finish(&p, 20);
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
    dnnl_primitive_destroy(add);
    dnnl_primitive_destroy(copy);
    dnnl_memory_destroy(y);
}

/* Emptying the cache frees the idle stream's scratch memory, and must spare the graph's. */
static void the_cache_is_emptied_during_a_capture(void **state)
{
    (void)state;
    const program p = start();
    const blocked_softmax s = new_softmax(&(device){.engine = p.engine}, 8192);
    dnnl_memory_t y = vector_memory(p.engine, INT64_C(8192) * 16 * 8, ALLOCATE);
    dnnl_stream_t idle;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    assert_ok(dnnl_stream_create(&idle, p.engine, dnnl_stream_default_flags));
    assert_ok(apply(s.primitive, idle, s.x, y));
    assert_ok(dnnl_stream_wait(idle));
    assert_cuda(cudaStreamBeginCapture(p.own_stream, cudaStreamCaptureModeGlobal));
    assert_ok(apply(s.primitive, p.stream, s.x, s.x));
    assert_ok(dnnl_set_primitive_cache_capacity(0));
    assert_cuda(cudaStreamEndCapture(p.own_stream, &graph));
    assert_cuda(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    assert_cuda(cudaGraphLaunch(runnable, p.own_stream));
    assert_ok(dnnl_stream_wait(p.stream));
    float *values;
    assert_ok(dnnl_memory_map_data(s.x, (void **)&values));
    assert_float_equal(values[0], 1.0f / 16, 1e-6);
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
    dnnl_primitive_destroy(s.primitive);
    dnnl_memory_destroy(s.x);
    dnnl_memory_destroy(y);
    dnnl_stream_destroy(idle);
    finish(&p, 0);
}

/* A fill of a gigabyte is still running when the primitive is queued. */
static void fill_and_add(void)
{
    enum { FILLED = 1 << 30 };
    char *pointer;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    assert_cuda(cudaMalloc((void **)&pointer, FILLED));
    assert_ok(dnnl_engine_create(&engine, dnnl_gpu, 0));
    assert_ok(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    dnnl_memory_t x = vector_memory(engine, VECTOR_LENGTH, pointer + FILLED - BYTES);
    dnnl_primitive_t add = new_adder(engine, 3);
    assert_ok(apply(add, stream, x, x));
    assert_ok(dnnl_stream_wait(stream));
    assert_cuda(cudaMemset(pointer, 0, FILLED));
    assert_ok(apply(add, stream, x, x));
    float last;
    assert_cuda(
        cudaMemcpy(&last, pointer + FILLED - sizeof last, sizeof last, cudaMemcpyDeviceToHost));
    assert_float_equal(last, 3, 0);
    dnnl_primitive_destroy(add);
    dnnl_memory_destroy(x);
    dnnl_stream_destroy(stream);
    dnnl_engine_destroy(engine);
    assert_cuda(cudaFree(pointer));
}

static void our_streams_follow_the_default_one_also_after_a_reset(void **state)
{
    (void)state;
    const program p = start();
    finish(&p, 0);
    fill_and_add();
    assert_cuda(cudaDeviceReset());
    fill_and_add();
}

int main(void)
{
    setenv("ANYDNN_DEVICES", "cuda", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(primitives_run_in_the_programs_stream),
        cmocka_unit_test(primitives_are_made_and_run_during_a_capture),
        cmocka_unit_test(our_streams_follow_the_default_one_also_after_a_reset),
        cmocka_unit_test(the_cache_is_emptied_during_a_capture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void)
{
    print_message("The build found no CUDA runtime.\n");
    return EXIT_SUCCESS; /* a run that passes no test is reported as a skip */
}

#endif
