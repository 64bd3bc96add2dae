/* Times the creation of ResNet-50's descriptors and primitives, on one thread, in f16 at batch 64.
 * The linker sends the example's calls through the wrappers here. Run it twice on one empty
 * ANYDNN_CACHE_DIR to see a first start and a second. */
#include "classify/resnet50.h"

#include "anydnn/anydnn.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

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

static bool build(dnnl_engine_t engine, const char *title)
{
    seconds = primitives = 0;
    resnet50 *network = resnet50_create(engine, 64, dnnl_f16, NULL, 1);
    if (!network) {
        fprintf(stderr, "%s\n", resnet50_last_error());
        return false;
    }
    printf("%s: %d primitives in %.4f s, %.1f us each\n", title, primitives, seconds,
           1e6 * seconds / primitives);
    resnet50_destroy(network);
    return true;
}

int main(void)
{
    dnnl_engine_t engine;
    if (dnnl_engine_create(&engine, dnnl_gpu, 0) != dnnl_success) {
        fprintf(stderr, "%s\n", anydnn_last_error());
        return EXIT_FAILURE;
    }
    const bool built = build(engine, "First in this process") && build(engine, "From memory");
    const bool has_nvrtc = dlopen("libnvrtc.so.13", RTLD_LAZY | RTLD_NOLOAD) ||
                           dlopen("libnvrtc.so.12", RTLD_LAZY | RTLD_NOLOAD);
    printf("NVRTC was %s\n", has_nvrtc ? "loaded" : "not loaded");
    dnnl_engine_destroy(engine);
    return built ? EXIT_SUCCESS : EXIT_FAILURE;
}
