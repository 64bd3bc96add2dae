/* Times start-up on the first GPU, once its driver has started: ResNet-50 in f16 at batch 64, from
 * its description to its first result, and the planning of one matmul. The linker sends the
 * example's creations through the wrappers here, so that they are also timed apart.
 *
 * Run it twice on one empty ANYDNN_CACHE_DIR to see a first start and a second. CUDA has a cache of
 * its own, which CUDA_CACHE_DISABLE=1 turns off. */
#include "classify/resnet50.h"

#include "anydnn/anydnn.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCH = 64, PLANS = 101 };

static double seconds;
static int primitives;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names
#define TIMED(name, parameters, arguments)                    \
    __typeof__(name) __real_##name, __wrap_##name;            \
    dnnl_status_t __wrap_##name parameters                    \
    {                                                         \
        const double start = now();                           \
        const dnnl_status_t status = __real_##name arguments; \
        seconds += now() - start;                             \
        return status;                                        \
    }

typedef const_dnnl_memory_desc_t desc;
typedef const dnnl_dim_t *dims;
#define HEAD dnnl_primitive_desc_t *pd, dnnl_engine_t e, dnnl_prop_kind_t p
#define ATTR const_dnnl_primitive_attr_t attr

/* clang-format off */
TIMED(dnnl_primitive_create, (dnnl_primitive_t *made, const_dnnl_primitive_desc_t pd),
      ((primitives++, made), pd))
TIMED(dnnl_reorder_primitive_desc_create,
      (dnnl_primitive_desc_t *pd, desc x, dnnl_engine_t from, desc y, dnnl_engine_t to, ATTR),
      (pd, x, from, y, to, attr))
TIMED(dnnl_convolution_forward_primitive_desc_create,
      (HEAD, dnnl_alg_kind_t a, desc x, desc w, desc b, desc y, dims s, dims d, dims l, dims r, ATTR),
      (pd, e, p, a, x, w, b, y, s, d, l, r, attr))
TIMED(dnnl_pooling_forward_primitive_desc_create,
      (HEAD, dnnl_alg_kind_t a, desc x, desc y, dims s, dims k, dims d, dims l, dims r, ATTR),
      (pd, e, p, a, x, y, s, k, d, l, r, attr))
TIMED(dnnl_inner_product_forward_primitive_desc_create,
      (HEAD, desc x, desc w, desc b, desc y, ATTR), (pd, e, p, x, w, b, y, attr))
TIMED(dnnl_softmax_forward_primitive_desc_create,
      (HEAD, dnnl_alg_kind_t a, desc x, desc y, int axis, ATTR), (pd, e, p, a, x, y, axis, attr))
/* clang-format on */
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

static bool time_network(dnnl_engine_t engine, dnnl_stream_t stream, const char *title)
{
    static float images[BATCH * RESNET50_IMAGE_VALUES], probabilities[BATCH * RESNET50_CLASSES];
    seconds = primitives = 0;
    const double start = now();
    resnet50 *network = resnet50_create(engine, BATCH, dnnl_f16, NULL, 1);
    const double built = now();
    const bool ran = network && resnet50_set_input(network, stream, images) &&
                     resnet50_run(network, stream) &&
                     resnet50_read_probabilities(network, stream, probabilities);
    const double end = now();
    if (ran)
        printf("%s: %.3f s to the first result\n"
               "  %.3f s to build the network, and to draw and upload its weights\n"
               "  %.4f s to create %d primitives, %.1f us each\n",
               title, end - start, built - start, seconds, primitives, 1e6 * seconds / primitives);
    else
        fprintf(stderr, "%s\n", resnet50_last_error());
    resnet50_destroy(network);
    return ran;
}

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* A descriptor holds its plan, so with the primitive cache off each one is planned anew. */
static bool time_planning(dnnl_engine_t engine)
{
    const dnnl_dims_t shapes[] = {{4096, 768}, {768, 3072}, {4096, 3072}};
    dnnl_memory_desc_t descs[3] = {0};
    bool ok = dnnl_set_primitive_cache_capacity(0) == dnnl_success;
    for (int i = 0; i < 3 && ok; i++)
        ok = dnnl_memory_desc_create_with_tag(&descs[i], 2, shapes[i], dnnl_f16,
                                              i == 1 ? dnnl_ba : dnnl_ab) == dnnl_success;
    double times[PLANS];
    char implementation[128] = "";
    for (int i = 0; i < PLANS && ok; i++) {
        dnnl_primitive_desc_t pd = NULL;
        const char *name = "";
        const double start = now();
        ok = dnnl_matmul_primitive_desc_create(&pd, engine, descs[0], descs[1], NULL, descs[2],
                                               NULL) == dnnl_success &&
             dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, &name) == dnnl_success;
        times[i] = now() - start;
        snprintf(implementation, sizeof implementation, "%s", name);
        dnnl_primitive_desc_destroy(pd);
    }
    if (ok) {
        qsort(times, PLANS, sizeof *times, ascending);
        printf("Planning an f16 matmul of 4096x768:768x3072: %.3f ms, the median of %d, for %s\n",
               1e3 * times[PLANS / 2], PLANS, implementation);
    } else {
        fprintf(stderr, "%s\n", anydnn_last_error());
    }
    for (int i = 0; i < 3; i++)
        dnnl_memory_desc_destroy(descs[i]);
    return ok;
}

int main(void)
{
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    size_t entries = 0;
    const double start = now();
    if (dnnl_engine_create(&engine, dnnl_gpu, 0) != dnnl_success ||
        dnnl_stream_create(&stream, engine, dnnl_stream_default_flags) != dnnl_success) {
        fprintf(stderr, "%s\n", anydnn_last_error());
        return EXIT_FAILURE;
    }
    printf("The driver, an engine and a stream: %.3f s\n", now() - start);
    anydnn_disk_cache_describe(NULL, &entries, NULL, NULL);
    const char *first = entries ? "With kernels on disk" : "From empty caches";
    bool ok = time_network(engine, stream, first) && time_network(engine, stream, "From memory");
    const bool has_nvrtc = dlopen("libnvrtc.so.13", RTLD_LAZY | RTLD_NOLOAD) ||
                           dlopen("libnvrtc.so.12", RTLD_LAZY | RTLD_NOLOAD);
    printf("NVRTC was %s\n", has_nvrtc ? "loaded" : "not loaded");
    ok = ok && time_planning(engine);
    dnnl_stream_destroy(stream);
    dnnl_engine_destroy(engine);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
