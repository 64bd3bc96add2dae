#include "gpu/selftest/selftest.h"

#include "core/cache.h"
#include "core/log.h"
#include "driver/fork.h"
#include "gpu/cache/disk_cache.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    shared counted;
    probe_verdict verdict;
} kept_verdict;

static cache kept = {.capacity = MAX_DEVICES * FAMILY_COUNT};

typedef enum { POLICY_CHECK, POLICY_OFF, POLICY_TRUST } policy;

static status read_policy(policy *out)
{
    static const char *const words[] = {"check", "off", "trust"};
    const char *value = getenv("ANYDNN_VENDOR_KERNELS");
    for (*out = POLICY_CHECK; (int)*out < COUNT(words); ++*out)
        if (!value || !*value || strcasecmp(value, words[*out]) == 0)
            return dnnl_success;
    return invalid("ANYDNN_VENDOR_KERNELS is \"%s\", not check, off or trust", value);
}

static digest key_of(const device_info *device, kernel_family family)
{
    digest key = device_digest(device);
    digest_add_text(&key, "verdict 1");
    digest_add_family(&key, family);
    return key;
}

static bool recall(digest key, probe_verdict *out)
{
    kept_verdict *found = cache_find(&kept, key);
    if (found)
        *out = found->verdict;
    release(found);
    return found;
}

static void remember(digest key, const probe_verdict *verdict)
{
    kept_verdict *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return;
    shared_init(&fresh->counted, free);
    fresh->verdict = *verdict;
    release(cache_add(&kept, key, fresh, 0));
    release(fresh);
}

static bool read_from_disk(digest key, probe_verdict *out)
{
    binary entry = {0};
    const bool is_there = disk_cache_read(key, &entry) && entry.size == sizeof *out;
    if (is_there)
        memcpy(out, entry.bytes, sizeof *out);
    out->fault[sizeof out->fault - 1] = '\0';
    free(entry.bytes);
    return is_there;
}

/* Runs once in a process, unless it reaches no verdict. */
static status establish(context *c, kernel_family family, digest key, probe_verdict *out)
{
    if (!read_from_disk(key, out)) {
        TRY(probe_family(c, family, out));
        disk_cache_write(key, (binary){out, sizeof *out});
    }
    remember(key, out);
    if (out->fault[0] && log_is_on(LOG_ERROR))
        log_line("common,warn,the kernels \"%s\" are not used on %s: %s", family_name(family),
                 c->device.name, out->fault);
    return dnnl_success;
}

static status find_verdict(context *c, kernel_family family, probe_verdict *out)
{
    static pthread_mutex_t trying = PTHREAD_MUTEX_INITIALIZER;
    const digest key = key_of(&c->device, family);
    if (recall(key, out))
        return dnnl_success;
    TRY(check_gpus_usable());
    pthread_mutex_lock(&trying);
    const status result = recall(key, out) ? dnnl_success : establish(c, family, key, out);
    pthread_mutex_unlock(&trying);
    return result;
}

status selftest_admit(const planner *p, kernel_family family)
{
    /* Without a context, the plan is the probe's own. */
    if (!p->target.context || family_is_proven(family, p->target.device))
        return dnnl_success;
    policy wanted;
    TRY(read_policy(&wanted));
    if (wanted != POLICY_CHECK)
        return wanted == POLICY_TRUST ? dnnl_success : decline("ANYDNN_VENDOR_KERNELS is off");
    probe_verdict verdict;
    if (find_verdict(p->target.context, family, &verdict) != dnnl_success)
        return decline("the kernels \"%s\" could not be checked: %s", family_name(family),
                       error_message());
    if (verdict.fault[0])
        return decline("the kernels \"%s\" failed their check: %s", family_name(family),
                       verdict.fault);
    return dnnl_success;
}

static const char *format_verdict(const device_info *device, kernel_family family)
{
    static _Thread_local char formatted[sizeof(probe_verdict) + sizeof "failed: "];
    const digest key = key_of(device, family);
    probe_verdict verdict;
    policy wanted;
    if (read_policy(&wanted) != dnnl_success)
        snprintf(verdict.fault, sizeof verdict.fault, "%s", error_message());
    else if (wanted != POLICY_CHECK)
        return wanted == POLICY_OFF ? "off" : "trusted";
    else if (!recall(key, &verdict) && !read_from_disk(key, &verdict))
        return "untried";
    snprintf(formatted, sizeof formatted, "failed: %s", verdict.fault);
    return verdict.fault[0] ? formatted : "passed";
}

status selftest_describe(const device_info *device, size_t index, const char **name,
                         const char **verdict)
{
    size_t count = 0;
    for (kernel_family family = 0; family < FAMILY_COUNT; family++)
        if (family_applies(family, device) && count++ == index) {
            *name = family_name(family);
            *verdict = format_verdict(device, family);
            return dnnl_success;
        }
    return invalid("%s has %zu families of self-tested kernels, so none has the index %zu",
                   device->name, count, index);
}
