#include "partition.h"

#include "errors.h"
#include "model.h"
#include "run.h"

#include <stdlib.h>

typedef struct {
    compute_callbacks callbacks;
    partition_model model;
} partition;

static OrtStatus *create_state(OrtNodeComputeInfo *self, OrtNodeComputeContext *context,
                               void **state)
{
    (void)context;
    *state = self;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *self, void *state)
{
    (void)self, (void)state;
}

static OrtStatus *compute(OrtNodeComputeInfo *self, void *state, OrtKernelContext *context)
{
    (void)state;
    return run_model(&((partition *)self)->model, context);
}

OrtStatus *partition_create(OrtNodeComputeInfo **out, provider *owner, const OrtGraph *graph,
                            const OrtNode *fused)
{
    partition *p = malloc(sizeof *p);
    if (!p)
        return out_of_memory();
    *p = (partition){{OLDEST_API, create_state, compute, release_state}};
    OrtStatus *status = partition_model_create(&p->model, owner, graph, fused);
    if (status)
        partition_destroy((OrtNodeComputeInfo *)p);
    else
        *out = (OrtNodeComputeInfo *)p;
    return status;
}

void partition_destroy(OrtNodeComputeInfo *self)
{
    partition *p = (partition *)self;
    if (p)
        partition_model_release(&p->model);
    free(p);
}
