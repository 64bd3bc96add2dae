#include "runtime/executable.h"

#include "core/brief_lock.h"
#include "core/cache.h"
#include "core/environment.h"
#include "core/integers.h"
#include "cpu/implementations.h"
#include "driver/fork.h"
#include "gpu/implementations.h"
#include "graph/primitive.h"
#include "plan/fallback.h"
#include "runtime/scratch.h"
#include "runtime/transfer.h"
#include "runtime/verbose.h"

#include <stdlib.h>
#include <string.h>

/* The cache may hold so many bytes for each entry of its capacity, or of the default one. */
enum { DEFAULT_CAPACITY = 1024, BYTES_PER_ENTRY = 64 << 10, SMALL_SCRATCH = 16 << 20 };

typedef struct kept_executable {
    struct kept_executable *next;
    executable *executable;
} kept_executable;

static cache cached = {.capacity = DEFAULT_CAPACITY,
                       .byte_limit = (size_t)DEFAULT_CAPACITY * BYTES_PER_ENTRY};

static void set_capacity(cache *c, int capacity)
{
    cache_set_capacity(c, capacity, (size_t)max64(capacity, DEFAULT_CAPACITY) * BYTES_PER_ENTRY);
}

static void read_capacity(void)
{
    const char *value = onednn_setting("PRIMITIVE_CACHE_CAPACITY");
    char *end = NULL;
    const long capacity = value ? strtol(value, &end, 10) : -1;
    if (end != value && capacity >= 0 && capacity <= INT32_MAX)
        set_capacity(&cached, (int)capacity);
}

static cache *executables(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_capacity);
    return &cached;
}

const backend *backend_of(const context *c)
{
    return c->device.language == LANGUAGE_NONE ? &cpu_backend : &gpu_backend;
}

/* Freeing waits for the device, so shapes that only pass through the cache leave a small arena. */
static void give_up_scratch(const executable *exe)
{
    const int64_t size = max64(exe->aligned.plan.scratch_size, exe->unaligned.plan.scratch_size);
    if (size == 0)
        return;
    if (size <= SMALL_SCRATCH && executable_cache_capacity() > 0)
        scratch_disown(exe);
    scratch_forget(exe);
}

static void destroy_executable(void *self)
{
    executable *exe = self;
    give_up_scratch(exe);
    while (exe->kept) {
        kept_executable *kept = exe->kept;
        exe->kept = kept->next;
        release(kept->executable);
        free(kept);
    }
    plan_free(&exe->aligned.plan);
    plan_free(&exe->unaligned.plan);
    operation_free(&exe->own);
    pthread_mutex_destroy(&exe->lock);
    release(exe->first);
    release(exe->context);
    free(exe);
}

typedef struct {
    const executable *executable;
    bool is_aligned;
    int choice;
} plan_request;

static status make_plan(void *self, const exclusion_list *excluded, plan *out)
{
    const plan_request *wanted = self;
    const executable *exe = wanted->executable;
    __attribute__((cleanup(text_free))) text listing = {0};
    const plan_target target = {
        .implementations = backend_of(exe->context)->implementations,
        .device = &exe->context->device,
        .arguments_aligned = wanted->is_aligned,
        .choice = wanted->choice,
        .excluded = excluded,
        .on_decline = verbose_decline,
        .listener = exe,
        .context = exe->context,
        .must_repeat = exe->op->attributes.modes.deterministic,
        .listing = verbose_wants(LOG_PLAN, exe) ? &listing : NULL,
    };
    if (exe->op->has_dynamic_shape)
        *out = (plan){.name = "run_time_dims"};
    else if (exe->is_plain_copy)
        *out = (plan){.name = "copy:direct"};
    else
        TRY(plan_primitive(exe->op, target, out));
    if (target.listing)
        verbose_plan(exe, &listing);
    return dnnl_success;
}

static status plan_specialization(const executable *exe, specialization *v, int choice)
{
    TRY(make_plan(&(plan_request){exe, v == &exe->aligned, choice}, NULL, &v->plan));
    v->is_planned = true;
    return dnnl_success;
}

static status fill(executable *exe)
{
    for (int i = 0; i < exe->op->argument_count; i++)
        if (!(exe->op->arguments[i]->flags & ARGUMENT_UNUSED))
            exe->reaches[i] = tensor_reach(&exe->op->arguments[i]->tensor);
    exe->is_plain_copy =
        exe->is_between_engines && !exe->op->has_dynamic_shape && is_plain_copy(exe->op);
    if ((exe->is_plain_copy || exe->op->has_dynamic_shape) && exe->choice > 0)
        return decline("there are no steps to choose among");
    TRY(plan_specialization(exe, &exe->aligned, exe->choice));
    memcpy(exe->name, exe->aligned.plan.name, sizeof exe->name);
    exe->scratch_size = exe->aligned.plan.scratch_size;
    exe->has_constants = exe->aligned.plan.upload_count > 0;

    exe->id = device_digest(&exe->context->device);
    digest_add(&exe->id, &exe->request, sizeof exe->request);
    digest_add(&exe->id, &exe->choice, sizeof exe->choice);
    if (exe->op->attributes.modes.scratchpad != dnnl_scratchpad_mode_user || exe->scratch_size == 0)
        return dnnl_success;
    return tensor_from_tag(&exe->scratchpad, 1, &(int64_t){exe->scratch_size}, dnnl_u8, dnnl_a);
}

static digest key_of(const context *c, digest asked, int choice)
{
    digest_add(&asked, (const uintptr_t[]){(uintptr_t)c, choice}, sizeof(uintptr_t[2]));
    return asked;
}

static executable *new_executable(context *c, digest asked, bool is_between_engines,
                                  int argument_count)
{
    executable *exe = calloc(1, sizeof *exe + argument_count * sizeof *exe->reaches);
    if (!exe)
        return NULL;
    shared_init(&exe->counted, destroy_executable);
    pthread_mutex_init(&exe->lock, NULL);
    exe->context = retain(c);
    exe->request = asked;
    exe->is_between_engines = is_between_engines;
    return exe;
}

static size_t footprint_of(const executable *exe)
{
    return sizeof *exe + exe->op->argument_count * sizeof(argument) +
           plan_footprint(&exe->aligned.plan);
}

/* Consumes `fresh`. */
static status finish(executable *fresh, executable **out)
{
    const status result = fill(fresh);
    if (result == dnnl_success)
        *out = cache_add(executables(), key_of(fresh->context, fresh->request, fresh->choice),
                         fresh, footprint_of(fresh));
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
    const backend *b = backend_of(c);
    TRY(operation_create(&op, r, attr,
                         b->preferred_layouts ? b->preferred_layouts() : (layout_preferences){0}));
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

status executable_keep(executable *exe, executable *other)
{
    brief_lock();
    kept_executable *kept = exe->kept;
    while (kept && kept->executable != other)
        kept = kept->next;
    if (!kept && (kept = malloc(sizeof *kept))) {
        *kept = (kept_executable){exe->kept, retain(other)};
        exe->kept = kept;
    }
    brief_unlock();
    return kept ? dnnl_success : out_of_memory();
}

static status compile(executable *exe, specialization *v)
{
    /* Fewer ways serve unaligned buffers, so there the choice may not exist. */
    const status planned = v->is_planned ? dnnl_success : plan_specialization(exe, v, exe->choice);
    TRY(planned == dnnl_unimplemented ? plan_specialization(exe, v, 0) : planned);
    TRY(plan_prepare_or_replace(&v->plan, exe->context, make_plan,
                                &(plan_request){exe, v == &exe->aligned}));
    v->is_started = v->is_ready = true;
    return dnnl_success;
}

status executable_ready(executable *exe, bool buffers_aligned, const plan **out)
{
    specialization *v = buffers_aligned ? &exe->aligned : &exe->unaligned;
    *out = &v->plan;
    const bool compiles = backend_of(exe->context)->compiles;
    if (compiles)
        TRY(check_gpus_usable());
    if (v->is_ready)
        return dnnl_success;
    /* The CPU must go on working after a fork. */
    compiles ? (void)pthread_mutex_lock(&exe->lock) : brief_lock();
    const status result = v->is_ready ? dnnl_success : compile(exe, v);
    compiles ? (void)pthread_mutex_unlock(&exe->lock) : brief_unlock();
    return result;
}

status executable_start(executable *exe)
{
    specialization *v = &exe->aligned;
    /* Constants take device memory and a wait, which a first execution may not be able to afford.
     */
    if (!backend_of(exe->context)->compiles || exe->has_constants)
        return executable_ready(exe, true, &(const plan *){NULL});
    TRY(check_gpus_usable());
    if (v->is_started)
        return dnnl_success;
    pthread_mutex_lock(&exe->lock);
    const status result = v->is_started ? dnnl_success : plan_start(&v->plan, exe->context);
    v->is_started = result == dnnl_success;
    pthread_mutex_unlock(&exe->lock);
    return result;
}

int executable_cache_capacity(void)
{
    return cache_capacity(executables());
}

void executable_cache_set_capacity(int capacity)
{
    set_capacity(executables(), capacity);
    /* A descriptor keeps its executable, but needs no scratch memory. */
    if (capacity == 0)
        scratch_trim();
}

static bool is_on(const void *exe, const void *c)
{
    return ((const executable *)exe)->context == c;
}

void executable_cache_forget(const context *c)
{
    cache_drop(executables(), is_on, c);
}
