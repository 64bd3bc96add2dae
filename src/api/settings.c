/* The state of the process. */
#include "anydnn/anydnn.h"
#include "api/primitive/optional.h"
#include "core/isa.h"
#include "core/log.h"
#include "core/thread_state.h"
#include "gpu/cache/compile_pool.h"
#include "gpu/cache/disk_cache.h"
#include "gpu/cache/dump.h"
#include "oneapi/dnnl/dnnl.h"
#include "runtime/engine.h"
#include "runtime/executable.h"

const dnnl_version_t *dnnl_version(void)
{
    static const dnnl_version_t version = {DNNL_VERSION_MAJOR, DNNL_VERSION_MINOR,
                                           DNNL_VERSION_PATCH, "anydnn " ANYDNN_VERSION,
                                           DNNL_CPU_RUNTIME,   DNNL_GPU_RUNTIME};
    return &version;
}

const char *anydnn_last_error(void)
{
    return error_message();
}

dnnl_status_t dnnl_get_primitive_cache_capacity(int *capacity)
{
    REQUIRE(capacity);
    *capacity = executable_cache_capacity();
    return dnnl_success;
}

dnnl_status_t dnnl_set_primitive_cache_capacity(int capacity)
{
    if (capacity < 0)
        return invalid("the primitive cache cannot hold %d entries", capacity);
    executable_cache_set_capacity(capacity);
    if (capacity == 0)
        release_idle_gpus();
    return dnnl_success;
}

dnnl_status_t anydnn_disk_cache_describe(const char **folder, size_t *entries, size_t *bytes,
                                         size_t *limit)
{
    IN_DEFAULT_THREAD_STATE;
    disk_cache_usage usage;
    compile_pool_drain();
    TRY(disk_cache_measure(&usage));
    GIVE(folder, usage.folder);
    GIVE(entries, usage.entries);
    GIVE(bytes, usage.bytes);
    GIVE(limit, usage.limit);
    return dnnl_success;
}

dnnl_status_t anydnn_disk_cache_clear(void)
{
    IN_DEFAULT_THREAD_STATE;
    compile_pool_drain();
    return disk_cache_clear();
}

dnnl_status_t dnnl_set_jit_dump(int enable)
{
    dump_enable(enable);
    return dnnl_success;
}

dnnl_status_t dnnl_set_jit_profiling_flags(unsigned flags)
{
    const unsigned known = DNNL_JIT_PROFILE_VTUNE | DNNL_JIT_PROFILE_LINUX_PERF |
                           DNNL_JIT_PROFILE_LINUX_JITDUMP_USE_TSC;
    return flags & ~known ? invalid("0x%x has bits that name no profiler", flags) : dnnl_success;
}

dnnl_status_t dnnl_set_jit_profiling_jitdumpdir(const char *dir)
{
    (void)dir;
    return dnnl_success;
}

dnnl_status_t dnnl_set_max_cpu_isa(dnnl_cpu_isa_t isa)
{
    return cpu_isa_set_limit(isa);
}

dnnl_cpu_isa_t dnnl_get_effective_cpu_isa(void)
{
    return cpu_isa();
}

dnnl_status_t dnnl_set_cpu_isa_hints(dnnl_cpu_isa_hints_t isa_hints)
{
    return cpu_isa_set_hints(isa_hints);
}

dnnl_cpu_isa_hints_t dnnl_get_cpu_isa_hints(void)
{
    return cpu_isa_hints();
}

dnnl_status_t dnnl_set_verbose(int level)
{
    return log_set_level(level);
}

dnnl_status_t dnnl_verbose_profiling_enabled(int *enabled)
{
    REQUIRE(enabled);
    *enabled = log_is_on(LOG_EXECUTE);
    return dnnl_success;
}
