#include "runtime/engine.h"

#include "anydnn/anydnn.h"
#include "api/primitive/optional.h"
#include "core/thread_state.h"
#include "driver/discovery.h"
#include "gpu/selftest/selftest.h"
#include "oneapi/dnnl/dnnl.h"

size_t dnnl_engine_get_count(dnnl_engine_kind_t kind)
{
    return kind == dnnl_gpu ? gpu_count() : kind == dnnl_cpu;
}

dnnl_status_t dnnl_engine_create(dnnl_engine_t *engine, dnnl_engine_kind_t kind, size_t index)
{
    REQUIRE(engine);
    return engine_open(engine, kind, index);
}

dnnl_status_t dnnl_engine_get_kind(dnnl_engine_t engine, dnnl_engine_kind_t *kind)
{
    REQUIRE(engine);
    REQUIRE(kind);
    *kind = engine->kind;
    return dnnl_success;
}

dnnl_status_t dnnl_engine_destroy(dnnl_engine_t engine)
{
    release(engine);
    return dnnl_success;
}

#define TEXT(fact, value)           \
    case anydnn_query_##fact##_str: \
        return *(const char **)result = (value), dnnl_success
#define NUMBER(fact, value)         \
    case anydnn_query_##fact##_s64: \
        return *(int64_t *)result = (value), dnnl_success

dnnl_status_t anydnn_engine_query(dnnl_engine_t engine, anydnn_query_t what, void *result)
{
    REQUIRE(engine);
    REQUIRE(result);
    const device_info *d = &engine->context->device;
    switch (what) {
        TEXT(name, d->name);
        TEXT(driver, driver_name_of(engine->context));
        TEXT(driver_version, d->driver_version);
        TEXT(architecture, d->architecture);
        TEXT(architecture_name, d->family);
        TEXT(vendor, d->vendor);
        TEXT(extensions, d->extensions);
        NUMBER(index, engine->kind == dnnl_cpu ? 0 : gpu_index(engine->context));
        NUMBER(largest_allocation, d->largest_allocation);
        NUMBER(cache, d->last_level_cache);
        NUMBER(local_memory, d->local_memory);
        NUMBER(max_group_size, d->max_group_size);
        NUMBER(sub_group_sizes, d->sub_group_sizes);
        NUMBER(block_reads, d->block_read_sizes != 0);
        NUMBER(large_registers, d->has_large_registers);
        NUMBER(non_uniform_groups, d->has_non_uniform_groups);
        NUMBER(system_memory, d->reaches_system_memory);
        NUMBER(f16_accumulation, d->accumulates_in_f16);
        NUMBER(compute_units, d->compute_units);
        NUMBER(memory, d->memory);
        NUMBER(matrix_units, d->has_matrix_units);
    default:
        return invalid("%d is no fact about a device", (int)what);
    }
}

dnnl_status_t anydnn_engine_describe_kernels(dnnl_engine_t engine, size_t index,
                                             const char **family, const char **verdict)
{
    IN_DEFAULT_THREAD_STATE;
    REQUIRE(engine);
    const char *its_family, *its_verdict;
    TRY(selftest_describe(&engine->context->device, index, &its_family, &its_verdict));
    GIVE(family, its_family);
    GIVE(verdict, its_verdict);
    return dnnl_success;
}

dnnl_status_t anydnn_driver_describe(size_t index, const char **name, const char **absence)
{
    const char *its_name, *its_absence;
    TRY(describe_driver(index, &its_name, &its_absence));
    GIVE(name, its_name);
    GIVE(absence, its_absence);
    return dnnl_success;
}
