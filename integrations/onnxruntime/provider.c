#include "provider.h"

#include "capability.h"
#include "errors.h"
#include "partition.h"

#include "anydnn/anydnn.h"
#include "oneapi/dnnl/dnnl.h"

#include <stdlib.h>

static const char *get_name(const OrtEp *self)
{
    (void)self;
    return PROVIDER_NAME;
}

static OrtStatus *get_capability(OrtEp *self, const OrtGraph *graph, OrtEpGraphSupportInfo *claims)
{
    const provider *p = (provider *)self;
    return claim_partitions(graph, p->logger, p->keeps_initializers, claims);
}

static void release_partitions(OrtEp *self, OrtNodeComputeInfo **partitions, size_t count)
{
    (void)self;
    for (size_t i = 0; i < count; i++) {
        partition_destroy(partitions[i]);
        partitions[i] = NULL;
    }
}

static OrtStatus *compile(OrtEp *self, const OrtGraph **graphs, const OrtNode **fused, size_t count,
                          OrtNodeComputeInfo **partitions, OrtNode **context_nodes)
{
    (void)context_nodes;
    for (size_t i = 0; i < count; i++) {
        OrtStatus *status = partition_create(&partitions[i], (provider *)self, graphs[i], fused[i]);
        if (status) {
            release_partitions(self, partitions, i);
            return status;
        }
    }
    return NULL;
}

static OrtStatus *get_memory_device(const OrtEp *self, const OrtMemoryDevice **device)
{
    *device = ort.MemoryInfo_GetMemoryDevice(((const provider *)self)->tensor_memory);
    return NULL;
}

static OrtStatus *open_provider(provider *p, const char *chosen, const OrtSessionOptions *session)
{
    int chosen_gpu;
    TRY(parse_device(chosen, &chosen_gpu));
    p->options.gpu = chosen_gpu;
    TRY(read_options(session, &p->options));
    const int index = p->options.gpu;
    TRY(checked(index == ON_CPU ? dnnl_engine_create(&p->engine, dnnl_cpu, 0)
                                : dnnl_engine_create(&p->engine, dnnl_gpu, index)));
    TRY(checked(dnnl_stream_create(&p->stream, p->engine, dnnl_stream_in_order)));

    /* The session has an allocator only for the device that it was given. */
    const bool has_device_tensors = index != ON_CPU && index == chosen_gpu;
    p->tensor_memory = has_device_tensors ? p->devices->gpus[index].info : p->devices->host_info;

    p->keeps_initializers = index == ON_CPU && chosen_gpu == ON_CPU;

    const char *name;
    TRY(checked(anydnn_engine_query(p->engine, anydnn_query_name_str, (void *)&name)));
    log_info(p->logger, "anydnn runs on %s", name);
    return NULL;
}

OrtStatus *provider_create(provider **out, devices *all, const char *chosen,
                           const OrtSessionOptions *session, const OrtLogger *logger)
{
    provider *p = malloc(sizeof *p);
    if (!p)
        return out_of_memory();
    *p = (provider){{PROVIDER_API, get_name, get_capability, compile, release_partitions,
                     .GetDefaultMemoryDevice = get_memory_device},
                    devices_retain(all),
                    logger,
                    .turn = PTHREAD_MUTEX_INITIALIZER};
    OrtStatus *status = open_provider(p, chosen, session);
    if (status)
        provider_destroy(p);
    else
        *out = p;
    return status;
}

void provider_destroy(provider *p)
{
    dnnl_stream_destroy(p->stream);
    dnnl_engine_destroy(p->engine);
    pthread_mutex_destroy(&p->turn);
    devices_release(p->devices);
    free(p);
}
