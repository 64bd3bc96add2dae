#include "support/small_thread.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>

enum { UNTOUCHED = 0xa5, GUARD_SIZE = 1 << 20 };

static struct {
    unsigned char *stack;
    sem_t is_asked, is_done;
    dnnl_status_t (*function)(void *), result;
    void *argument;
    const char *last_error;
} small;

static void wait_for(sem_t *event)
{
    while (sem_wait(event) != 0)
        continue;
}

static void *serve(void *unused)
{
    for (;;) {
        wait_for(&small.is_asked);
        small.result = small.function(small.argument);
        small.last_error = anydnn_last_error();
        sem_post(&small.is_done);
    }
    return unused;
}

bool small_thread_start(void)
{
    unsigned char *guard =
        mmap(NULL, GUARD_SIZE + SMALL_STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (guard == MAP_FAILED ||
        mprotect(guard + GUARD_SIZE, SMALL_STACK_SIZE, PROT_READ | PROT_WRITE))
        return false;
    small.stack = memset(guard + GUARD_SIZE, UNTOUCHED, SMALL_STACK_SIZE);
    sem_init(&small.is_asked, 0, 0);
    sem_init(&small.is_done, 0, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    const bool has_started = !pthread_attr_setstack(&attributes, small.stack, SMALL_STACK_SIZE) &&
                             !pthread_create(&thread, &attributes, serve, NULL);
    pthread_attr_destroy(&attributes);
    return has_started;
}

dnnl_status_t small_thread_call(dnnl_status_t (*function)(void *), void *argument)
{
    small.function = function;
    small.argument = argument;
    sem_post(&small.is_asked);
    wait_for(&small.is_done);
    return small.result;
}

size_t small_thread_peak(void)
{
    size_t untouched = 0;
    while (untouched < SMALL_STACK_SIZE && small.stack[untouched] == UNTOUCHED)
        untouched++;
    return SMALL_STACK_SIZE - untouched;
}

/* Defines moved_NAME(), which has the thread evaluate `function`. `members` hold the arguments. */
#define MOVE(name, function, parameters, members, ...)                     \
    typedef struct {                                                       \
        members;                                                           \
    } name##_call;                                                         \
    static dnnl_status_t run_##name(void *argument)                        \
    {                                                                      \
        const name##_call *c = argument;                                   \
        return function;                                                   \
    }                                                                      \
    static dnnl_status_t moved_##name parameters                           \
    {                                                                      \
        return small_thread_call(run_##name, &(name##_call){__VA_ARGS__}); \
    }
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define MOVE_1(name, A) MOVE(name, dnnl_##name(c->w), (A w), A w, w)
#define MOVE_2(name, A, B) MOVE(name, dnnl_##name(c->w, c->x), (A w, B x), A w; B x, w, x)
#define MOVE_3(name, A, B, C) \
    MOVE(name, dnnl_##name(c->w, c->x, c->y), (A w, B x, C y), A w; B x; C y, w, x, y)
#define MOVE_4(name, A, B, C, D)                                                         \
    MOVE(name, dnnl_##name(c->w, c->x, c->y, c->z), (A w, B x, C y, D z), A w; B x; C y; \
         D z, w, x, y, z)
// NOLINTEND(bugprone-macro-parentheses)

/* clang-format off */
#define MOVED_FUNCTIONS(X)                                                                         \
    X(3, engine_create, dnnl_engine_t *, dnnl_engine_kind_t, size_t)                               \
    X(1, engine_destroy, dnnl_engine_t)                                                            \
    X(3, stream_create, dnnl_stream_t *, dnnl_engine_t, unsigned)                                  \
    X(1, stream_wait, dnnl_stream_t)                                                               \
    X(1, stream_destroy, dnnl_stream_t)                                                            \
    X(4, memory_create, dnnl_memory_t *, const_dnnl_memory_desc_t, dnnl_engine_t, void *)          \
    X(2, memory_map_data, const_dnnl_memory_t, void **)                                            \
    X(2, memory_unmap_data, const_dnnl_memory_t, void *)                                           \
    X(1, memory_destroy, dnnl_memory_t)                                                            \
    X(1, primitive_desc_next_impl, dnnl_primitive_desc_t)                                          \
    X(1, primitive_desc_destroy, dnnl_primitive_desc_t)                                            \
    X(2, primitive_create, dnnl_primitive_t *, const_dnnl_primitive_desc_t)                        \
    X(4, primitive_execute, const_dnnl_primitive_t, dnnl_stream_t, int, const dnnl_exec_arg_t *)   \
    X(1, primitive_destroy, dnnl_primitive_t)
/* clang-format on */

#define DEFINE(count, name, ...) MOVE_##count(name, __VA_ARGS__)
MOVED_FUNCTIONS(DEFINE)

static const char *moved_last_error(void)
{
    return small.last_error;
}

const library *library_on_small_thread(void)
{
    static library moved;
    moved = *library_anydnn();
#define REPLACE(count, name, ...) moved.name = moved_##name;
    MOVED_FUNCTIONS(REPLACE)
    moved.last_error = moved_last_error;
    return &moved;
}

static const family *original;

MOVE(create, request_create(c->r, c->pd), (const request *r, dnnl_primitive_desc_t *pd),
     const request *r;
     dnnl_primitive_desc_t * pd, r, pd)

/* Families that share code tell themselves apart by the problem's. */
static problem with_original_family(const problem *p)
{
    problem restored = *p;
    restored.family = original;
    return restored;
}

static dnnl_status_t create(const request *r, dnnl_primitive_desc_t *pd)
{
    const problem p = with_original_family(r->problem);
    request restored = *r;
    restored.problem = &p;
    return moved_create(&restored, pd);
}

static problem forward(const problem *p)
{
    const problem restored = with_original_family(p);
    return original->forward(&restored);
}

const family *family_on_small_thread(const family *f)
{
    static family moved;
    moved = *(original = f);
    moved.create = create;
    moved.forward = f->forward ? forward : NULL;
    return &moved;
}
