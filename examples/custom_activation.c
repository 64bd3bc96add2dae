/* y = snake(x W) W, where snake(v) = v + sin(a v)^2 / a is an activation that oneDNN lacks. */
#include "anydnn/anydnn_kernel.h"
#include "oneapi/dnnl/dnnl.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 48, ELEMENTS = SIDE * SIDE };
static const float frequency = 1.5f;

static const char snake_source[] =
    "ENTRY snake(dispatch_range range, GLOBAL T *values, float a)\n"
    "{\n"
    "    FOR_EACH_ELEMENT(i, range) {\n"
    "        GLOBAL T *element = values + element_offset(range, i);\n"
    "        const float v = decode_T(*element), wave = sin(a * v);\n"
    "        *element = encode_T(v + wave * wave / a);\n"
    "    }\n"
    "}\n";

static void check(dnnl_status_t status)
{
    if (status != dnnl_success) {
        fprintf(stderr, "%s\n", anydnn_last_error());
        exit(EXIT_FAILURE);
    }
}

static anydnn_kernel_t make_snake(dnnl_engine_t engine, dnnl_data_type_t type)
{
    anydnn_source_t source;
    anydnn_kernel_t kernel;
    check(anydnn_source_create(&source, anydnn_language_portable, snake_source));
    check(anydnn_source_define_type(source, "T", type));
    check(anydnn_kernel_create(&kernel, engine, source, "snake"));
    anydnn_source_destroy(source);
    return kernel;
}

static float input(int i)
{
    return (float)(i * 7 % 13 - 6) / 8;
}

static float weight(int i)
{
    return (float)(i * 5 % 11 - 5) / 16;
}

static dnnl_memory_t make_matrix(dnnl_engine_t engine, const_dnnl_memory_desc_t desc,
                                 float (*element)(int))
{
    dnnl_memory_t memory;
    void *mapped;
    check(dnnl_memory_create(&memory, desc, engine,
                             DNNL_MEMORY_ALLOCATE)); // NOLINT(performance-no-int-to-ptr)
    check(dnnl_memory_map_data(memory, &mapped));
    for (int i = 0; i < ELEMENTS; i++)
        ((float *)mapped)[i] = element(i);
    check(dnnl_memory_unmap_data(memory, mapped));
    return memory;
}

static double expected(int row, int column)
{
    double sum = 0;
    for (int k = 0; k < SIDE; k++) {
        double v = 0;
        for (int j = 0; j < SIDE; j++)
            v += input(row * SIDE + j) * weight(j * SIDE + k);
        sum += (v + pow(sin(frequency * v), 2) / frequency) * weight(k * SIDE + column);
    }
    return sum;
}

static int count_wrong(dnnl_memory_t y)
{
    void *mapped;
    int wrong = 0;
    check(dnnl_memory_map_data(y, &mapped));
    for (int i = 0; i < ELEMENTS; i++)
        wrong += !(fabs(((float *)mapped)[i] - expected(i / SIDE, i % SIDE)) < 1e-4);
    check(dnnl_memory_unmap_data(y, mapped));
    return wrong;
}

static int run_on(dnnl_engine_t engine)
{
    dnnl_stream_t stream;
    dnnl_memory_desc_t square;
    dnnl_primitive_desc_t description;
    dnnl_primitive_t product;
    check(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    check(
        dnnl_memory_desc_create_with_tag(&square, 2, (dnnl_dims_t){SIDE, SIDE}, dnnl_f32, dnnl_ab));
    check(dnnl_matmul_primitive_desc_create(&description, engine, square, square, NULL, square,
                                            NULL));
    check(dnnl_primitive_create(&product, description));
    anydnn_kernel_t snake = make_snake(engine, dnnl_f32);
    dnnl_memory_t x = make_matrix(engine, square, input), w = make_matrix(engine, square, weight);
    dnnl_memory_t hidden = make_matrix(engine, square, input);

    const dnnl_exec_arg_t first[] = {
        {DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DST, hidden}};
    const anydnn_kernel_arg_t activation[] = {{hidden}, {.value = &frequency, sizeof frequency}};
    const dnnl_exec_arg_t second[] = {
        {DNNL_ARG_SRC, hidden}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DST, x}};
    check(dnnl_primitive_execute(product, stream, 3, first));
    check(anydnn_kernel_dispatch(snake, stream, square, 2, activation));
    check(dnnl_primitive_execute(product, stream, 3, second));
    check(dnnl_stream_wait(stream));
    const int wrong = count_wrong(x);

    dnnl_memory_destroy(hidden);
    dnnl_memory_destroy(w);
    dnnl_memory_destroy(x);
    anydnn_kernel_destroy(snake);
    dnnl_primitive_destroy(product);
    dnnl_primitive_desc_destroy(description);
    dnnl_memory_desc_destroy(square);
    dnnl_stream_destroy(stream);
    return wrong;
}

int main(void)
{
    const size_t gpus = dnnl_engine_get_count(dnnl_gpu);
    if (gpus == 0)
        puts("There is no GPU engine. ANYDNN_DEVICES=opencl-cpu lets a processor serve as one.");
    int failures = gpus == 0;
    for (size_t i = 0; i < gpus; i++) {
        dnnl_engine_t engine;
        const char *name, *driver;
        check(dnnl_engine_create(&engine, dnnl_gpu, i));
        check(anydnn_engine_query(engine, anydnn_query_name_str, &name));
        check(anydnn_engine_query(engine, anydnn_query_driver_str, &driver));
        const int wrong = run_on(engine);
        printf("%s through %s: %d of %d values are right\n", name, driver, ELEMENTS - wrong,
               ELEMENTS);
        failures += wrong > 0;
        dnnl_engine_destroy(engine);
    }
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
