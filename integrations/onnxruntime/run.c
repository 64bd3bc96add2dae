#include "run.h"

#include "errors.h"
#include "graph.h"
#include "region.h"

#include "oneapi/dnnl/dnnl.h"

#include <stdlib.h>

typedef struct {
    region given;
    region staged; /* a copy on the host, where the model cannot reach `given`; or else empty */
} argument;

typedef struct {
    provider *provider;
    partition_model *model;
    OrtKernelContext *context;
    size_t input_count, count;
    argument *arguments; /* inputs, then outputs */
    anydnn_tensor_t *inputs;
    OrtStatus *output_failure;
} run;

/* Before release 1.27, tensors lie on the session's device even if the options name another. */
static bool is_out_of_reach(const run *r, const region *given)
{
    return given->gpu && given->gpu->index != r->provider->options.gpu;
}

static OrtStatus *bind(const run *r, const OrtValue *value, argument *a, dnnl_memory_t *memory)
{
    devices *all = r->provider->devices;
    TRY(region_of_tensor(&a->given, all, value));
    if (a->given.memory && is_out_of_reach(r, &a->given))
        TRY(region_on_host(&a->staged, all, a->given.size));
    *memory = a->staged.memory ? a->staged.memory : a->given.memory;
    return NULL;
}

static OrtStatus *bind_input(run *r, size_t index)
{
    const OrtValue *value;
    tensor_data t;
    TRY(ort.KernelContext_GetInput(r->context, r->model->ports[index], &value));
    TRY(read_tensor(value, &t));
    argument *a = &r->arguments[index];
    r->inputs[index] = (anydnn_tensor_t){t.rank, t.dims};
    TRY(bind(r, value, a, &r->inputs[index].memory));
    return a->staged.memory ? region_copy(&a->staged, &a->given) : NULL;
}

static OrtStatus *bind_output(run *r, int index, anydnn_tensor_t *output)
{
    OrtValue *value;
    TRY(ort.KernelContext_GetOutput(r->context, index, output->dims, output->rank, &value));
    return bind(r, value, &r->arguments[r->input_count + index], &output->memory);
}

static dnnl_status_t get_output(void *user_data, int index, anydnn_tensor_t *output)
{
    run *r = user_data;
    r->output_failure = bind_output(r, index, output);
    return r->output_failure ? dnnl_runtime_error : dnnl_success;
}

static OrtStatus *run_and_wait(run *r)
{
    provider *p = r->provider;
    TRY(follow_initializers(r->model, r->context));
    const dnnl_status_t result =
        anydnn_model_run(r->model->model, p->stream, (int)r->input_count, r->inputs, get_output, r);
    OrtStatus *status = r->output_failure ? r->output_failure : checked(result);
    /* After a failure too, since ONNX Runtime is about to free the tensors. */
    const dnnl_status_t waited = dnnl_stream_wait(p->stream);
    return status ? status : checked(waited);
}

static OrtStatus *bind_and_run(run *r)
{
    for (size_t i = 0; i < r->input_count; i++)
        TRY(bind_input(r, i));
    pthread_mutex_lock(&r->provider->turn);
    OrtStatus *status = run_and_wait(r);
    pthread_mutex_unlock(&r->provider->turn);
    TRY(status);
    for (size_t i = r->input_count; i < r->count; i++)
        if (r->arguments[i].staged.memory)
            TRY(region_copy(&r->arguments[i].given, &r->arguments[i].staged));
    return NULL;
}

OrtStatus *run_model(partition_model *model, OrtKernelContext *context)
{
    run r = {model->owner, model, context, model->input_count,
             model->input_count + model->output_count};
    r.arguments = calloc(r.count + 1, sizeof *r.arguments);
    r.inputs = calloc(r.input_count + 1, sizeof *r.inputs);
    OrtStatus *status = r.arguments && r.inputs ? bind_and_run(&r) : out_of_memory();
    for (size_t i = 0; r.arguments && i < r.count; i++) {
        region_release(&r.arguments[i].given);
        region_release(&r.arguments[i].staged);
    }
    free(r.arguments);
    free(r.inputs);
    return status;
}
