#include "runtime/executable.h"

#include "core/brief_lock.h"
#include "core/cache.h"
#include "core/environment.h"
#include "core/integers.h"
#include "cpu/implementations.h"
#include "driver/fork.h"
#include "gpu/implementations.h"
#include "runtime/scratch.h"
#include "runtime/transfer.h"
#include "runtime/verbose.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_CAPACITY = 1024, SMALL_SCRATCH = 16 << 20 };

typedef struct kept_executable {
    struct kept_executable *next;
    executable *executable;
} kept_executable;

static cache cached = {.capacity = DEFAULT_CAPACITY};

static void read_capacity(void)
{
    const char *value = onednn_setting("PRIMITIVE_CACHE_CAPACITY");
    char *end = NULL;
    const long capacity = value ? strtol(value, &end, 10) : -1;
    if (end != value && capacity >= 0 && capacity <= INT32_MAX)
        cache_set_capacity(&cached, (int)capacity);
}

static cache *executables(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_capacity);
    return &cached;
}

static void clear_specialization(specialization *v)
{
    plan_free(&v->plan);
    program_list_free(&v->programs);
    v->is_planned = false;
}

/* Freeing waits for the device, so shapes that only pass through the cache leave a small arena. */
static void give_up_scratch(const executable *r)
{
    const int64_t size = max64(r->scratch_size, r->unaligned.plan.scratch_size);
    if (size == 0)
        return;
    if (size <= SMALL_SCRATCH && executable_cache_capacity() > 0)
        scratch_disown(r);
    scratch_forget(r);
}

static void destroy_executable(void *self)
{
    executable *r = self;
    give_up_scratch(r);
    while (r->kept) {
        kept_executable *kept = r->kept;
        r->kept = kept->next;
        release(kept->executable);
        free(kept);
    }
    clear_specialization(&r->aligned);
    clear_specialization(&r->unaligned);
    operation_free(&r->own);
    pthread_mutex_destroy(&r->lock);
    release(r->first);
    release(r->context);
    free(r);
}

static status plan_specialization(const executable *r, specialization *v, int choice)
{
    const plan_target target = {
        .implementations =
            r->context->driver == &host_driver ? cpu_implementations : gpu_implementations,
        .device = &r->context->device,
        .buffers_aligned = v == &r->aligned,
        .choice = choice,
        .on_decline = verbose_decline,
        .listener = r,
        .context = r->context,
        .must_repeat = r->op->attributes.modes.deterministic,
    };
    if (r->op->has_dynamic_shape)
        v->plan = (plan){.name = "run_time_dims"};
    else if (r->is_plain_copy)
        v->plan = (plan){.name = "copy:direct"};
    else
        TRY(operation_plan(r->op, &target, &v->plan));
    v->is_planned = true;
    return dnnl_success;
}

static status fill(executable *r)
{
    for (int i = 0; i < r->op->argument_count; i++)
        if (!(r->op->arguments[i]->flags & ARGUMENT_UNUSED))
            r->reaches[i] = tensor_reach(&r->op->arguments[i]->tensor);
    r->is_plain_copy = r->is_between_engines && !r->op->has_dynamic_shape && is_plain_copy(r->op);
    if ((r->is_plain_copy || r->op->has_dynamic_shape) && r->choice > 0)
        return decline("there are no steps to choose among");
    TRY(plan_specialization(r, &r->aligned, r->choice));
    memcpy(r->name, r->aligned.plan.name, sizeof r->name);
    r->scratch_size = r->aligned.plan.scratch_size;

    r->id = device_digest(&r->context->device);
    digest_add(&r->id, &r->request, sizeof r->request);
    digest_add(&r->id, &r->choice, sizeof r->choice);
    if (r->op->attributes.modes.scratchpad != dnnl_scratchpad_mode_user || r->scratch_size == 0)
        return dnnl_success;
    return tensor_from_tag(&r->scratchpad, 1, &(int64_t){r->scratch_size}, dnnl_u8, dnnl_a);
}

static digest key_of(const context *c, digest asked, int choice)
{
    digest_add(&asked, (const uintptr_t[]){(uintptr_t)c, choice}, sizeof(uintptr_t[2]));
    return asked;
}

static executable *new_executable(context *c, digest asked, bool is_between_engines,
                                  int argument_count)
{
    executable *r = calloc(1, sizeof *r + argument_count * sizeof *r->reaches);
    if (!r)
        return NULL;
    shared_init(&r->counted, destroy_executable);
    pthread_mutex_init(&r->lock, NULL);
    r->context = retain(c);
    r->request = asked;
    r->is_between_engines = is_between_engines;
    return r;
}

/* Consumes `fresh`. */
static status finish(executable *fresh, executable **out)
{
    const status result = fill(fresh);
    if (result == dnnl_success)
        *out =
            cache_add(executables(), key_of(fresh->context, fresh->request, fresh->choice), fresh);
    release(fresh);
    return result;
}

status executable_find(context *c, const request *r, const attributes *attr,
                       bool is_between_engines, executable **out)
{
    digest asked = request_digest(r, attr);
    asked.high += is_between_engines;
    *out = cache_find(executables(), key_of(c, asked, 0));
    if (*out)
        return dnnl_success;

    operation op;
    TRY(operation_create(&op, r, attr, c->driver == &host_driver ? cpu_weight_panel() : 0));
    executable *fresh = new_executable(c, asked, is_between_engines, op.argument_count);
    if (!fresh) {
        operation_free(&op);
        return out_of_memory();
    }
    fresh->own = op;
    fresh->op = &fresh->own;
    return finish(fresh, out);
}

status executable_next(executable *current, executable **out)
{
    *out =
        cache_find(executables(), key_of(current->context, current->request, current->choice + 1));
    if (*out)
        return dnnl_success;
    executable *fresh = new_executable(current->context, current->request,
                                       current->is_between_engines, current->op->argument_count);
    if (!fresh)
        return out_of_memory();
    fresh->first = retain(current->first ? current->first : current);
    fresh->op = current->op;
    fresh->choice = current->choice + 1;
    return finish(fresh, out);
}

status executable_keep(executable *r, executable *other)
{
    brief_lock();
    kept_executable *kept = r->kept;
    while (kept && kept->executable != other)
        kept = kept->next;
    if (!kept && (kept = malloc(sizeof *kept))) {
        *kept = (kept_executable){r->kept, retain(other)};
        r->kept = kept;
    }
    brief_unlock();
    return kept ? dnnl_success : out_of_memory();
}

static status compile(executable *r, specialization *v)
{
    /* Fewer ways serve unaligned buffers, so there the choice may not exist. */
    const status planned = v->is_planned ? dnnl_success : plan_specialization(r, v, r->choice);
    TRY(planned == dnnl_unimplemented ? plan_specialization(r, v, 0) : planned);
    program_list_collect(&v->programs);
    const status result = plan_prepare(&v->plan, r->context);
    program_list_collect(NULL);
    if (result != dnnl_success)
        clear_specialization(v);
    v->is_ready = result == dnnl_success;
    return result;
}

status executable_ready(executable *r, bool buffers_aligned, const plan **out)
{
    specialization *v = buffers_aligned ? &r->aligned : &r->unaligned;
    *out = &v->plan;
    const bool is_on_host = r->context->driver == &host_driver;
    if (!is_on_host)
        TRY(check_gpus_usable());
    if (v->is_ready)
        return dnnl_success;
    /* The CPU compiles nothing, and must go on working after a fork. */
    is_on_host ? brief_lock() : (void)pthread_mutex_lock(&r->lock);
    const status result = v->is_ready ? dnnl_success : compile(r, v);
    is_on_host ? brief_unlock() : (void)pthread_mutex_unlock(&r->lock);
    return result;
}

int executable_cache_capacity(void)
{
    return cache_capacity(executables());
}

void executable_cache_set_capacity(int capacity)
{
    cache_set_capacity(executables(), capacity);
    /* A descriptor keeps its executable, but needs no scratch memory. */
    if (capacity == 0)
        scratch_trim();
}

static bool is_on(const void *r, const void *c)
{
    return ((const executable *)r)->context == c;
}

void executable_cache_forget(const context *c)
{
    cache_drop(executables(), is_on, c);
}
