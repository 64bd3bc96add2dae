#include "partition.h"

#include "errors.h"
#include "model.h"
#include "run.h"

#include <stdlib.h>

typedef struct {
    compute_callbacks callbacks;
    provider *owner;
    anydnn_model_t model;
    size_t input_count, output_count;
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
    const partition *p = (const partition *)self;
    return run_model(p->owner, p->model, context, p->input_count, p->output_count);
}

static OrtStatus *build(partition *p, const OrtGraph *graph, const OrtNode *fused)
{
    TRY(ort.Node_GetNumInputs(fused, &p->input_count));
    TRY(ort.Node_GetNumOutputs(fused, &p->output_count));
    TRY(checked(anydnn_model_create(&p->model, p->owner->engine, p->owner->options.precision)));
    return build_model(p->model, graph, fused);
}

OrtStatus *partition_create(OrtNodeComputeInfo **out, provider *owner, const OrtGraph *graph,
                            const OrtNode *fused)
{
    partition *p = malloc(sizeof *p);
    if (!p)
        return out_of_memory();
    *p = (partition){{OLDEST_API, create_state, compute, release_state}, owner};
    OrtStatus *status = build(p, graph, fused);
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
        anydnn_model_destroy(p->model);
    free(p);
}
