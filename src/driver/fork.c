#include "driver/fork.h"

#include "driver/driver.h"

#include <pthread.h>

static atomic_bool has_loaded_driver;
static bool is_abandoned; /* set while the child has one thread */

void abandon_gpus_in_children(void)
{
    has_loaded_driver = true;
}

bool gpus_are_abandoned(void)
{
    return is_abandoned;
}

static status refuse(void)
{
    return fail(dnnl_runtime_error, "this process was forked from one that had loaded a GPU "
                                    "driver, so it can use no GPU; fork earlier, or call exec");
}

status check_gpus_usable(void)
{
    return is_abandoned ? refuse() : dnnl_success;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define REFUSING(name, ...)                  \
    static status refuse_##name(__VA_ARGS__) \
    {                                        \
        return refuse();                     \
    }
#define IGNORING(name, ...)                \
    static void ignore_##name(__VA_ARGS__) \
    {                                      \
    }

/* clang-format off */
REFUSING(allocate, context *c, size_t size, buffer *out)
REFUSING(hold, context *c, buffer *b, size_t size)
REFUSING(upload, const queue *q, buffer to, size_t offset, const void *from, size_t size)
REFUSING(download, const queue *q, void *to, buffer from, size_t offset, size_t size)
REFUSING(create_queue, context *c, queue *out)
REFUSING(queue, const queue *q)
REFUSING(launch, const queue *q, const kernel *k, const launch_shape *shape,
         const kernel_argument *arguments, int count)
REFUSING(aim_tensor, context *c, tensor_map *map, buffer b, size_t offset)
REFUSING(end_capture, const queue *q, void **graph)
REFUSING(launch_graph, const queue *q, void *graph)
IGNORING(free, context *c, buffer b)
IGNORING(destroy_queue, queue *q)
IGNORING(destroy_graph, context *c, void *graph)
/* clang-format on */

/* Finding, opening, compiling and loading happen under locks, whose callers check for a fork. */
static void abandon(driver *d)
{
    *d = (driver){
        .name = d->name,
        .allocate = refuse_allocate,
        .hold = refuse_hold,
        .free = ignore_free,
        .upload = refuse_upload,
        .download = refuse_download,
        .create_queue = refuse_create_queue,
        .destroy_queue = ignore_destroy_queue,
        .wait = refuse_queue,
        .launch = refuse_launch,
        .aim_tensor = refuse_aim_tensor,
        .create_capture_queue = refuse_create_queue,
        .begin_capture = refuse_queue,
        .end_capture = refuse_end_capture,
        .launch_graph = refuse_launch_graph,
        .destroy_graph = ignore_destroy_graph,
    };
}

static void enter_child(void)
{
    is_abandoned = has_loaded_driver;
    if (is_abandoned) {
        abandon(&cuda_driver);
        abandon(&hip_driver);
        abandon(&opencl_driver);
    }
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, enter_child);
}
