#include "support/runner.h"

#include "support/family.h"
#include "support/guarded.h"

/* The operands keep their numbers, and the arguments that only the primitive knows follow. */
static const int opaque_keys[] = {DNNL_ARG_WORKSPACE, DNNL_ARG_SCRATCHPAD};
enum { WORKSPACE = MAX_OPERANDS, MAX_TENSORS = MAX_OPERANDS + LENGTH(opaque_keys) };

typedef struct {
    const problem *problem;
    const device *device;
    const library *lib;
    const char *stage;
    dnnl_primitive_desc_t pd;
    dnnl_primitive_t primitive;
    guarded tensors[MAX_TENSORS];
    dnnl_memory_t far_apart[MAX_TENSORS]; /* copies, which the primitive gets instead */
} run;

static dnnl_status_t place_operand(run *r, int index, const contents *inputs)
{
    const problem *p = r->problem;
    const operand *o = &p->operands[index];
    const double *values = inputs->of[index];
    for (int i = 0; i < p->operand_count; i++)
        if (o == problem_result(p) && p->operands[i].in_place)
            values = inputs->of[i];

    guarded *g = &r->tensors[index];
    if (o->layout.tag == dnnl_format_tag_any)
        return guarded_create(
            g, r->device, o, r->lib->primitive_desc_query_md(r->pd, dnnl_query_exec_arg_md, o->key),
            values);
    operand guardable = *o;
    if (o->layout.is_far_apart)
        guardable.layout = (layout){0};
    dnnl_memory_desc_t desc;
    RETURN_UNLESS_OK(operand_describe(&guardable, r->lib, &desc));
    const dnnl_status_t status = guarded_create(g, r->device, o, desc, values);
    r->lib->memory_desc_destroy(desc);
    return status;
}

static dnnl_status_t place_tensors(run *r, const contents *inputs)
{
    for (int i = 0; i < r->problem->operand_count; i++)
        if (!r->problem->operands[i].in_place && !r->tensors[i].memory)
            RETURN_UNLESS_OK(place_operand(r, i, inputs));
    for (int i = 0; i < LENGTH(opaque_keys); i++) {
        const operand opaque = {.key = opaque_keys[i], .is_output = true};
        const_dnnl_memory_desc_t desc =
            r->lib->primitive_desc_query_md(r->pd, dnnl_query_exec_arg_md, opaque.key);
        int rank = 0;
        if (desc)
            RETURN_UNLESS_OK(r->lib->memory_desc_query(desc, dnnl_query_ndims_s32, &rank));
        if (rank > 0 && !r->tensors[MAX_OPERANDS + i].memory)
            RETURN_UNLESS_OK(
                guarded_create(&r->tensors[MAX_OPERANDS + i], r->device, &opaque, desc, NULL));
    }
    return dnnl_success;
}

static dnnl_status_t spread_out(run *r, int index)
{
    const operand *o = &r->problem->operands[index];
    dnnl_memory_desc_t desc;
    RETURN_UNLESS_OK(operand_describe(o, r->lib, &desc));
    const dnnl_status_t status =
        r->lib->memory_create(&r->far_apart[index], desc, operand_engine(o, r->device),
                              DNNL_MEMORY_ALLOCATE); // NOLINT(performance-no-int-to-ptr)
    r->lib->memory_desc_destroy(desc);
    RETURN_UNLESS_OK(status);
    return device_copy(r->device, r->far_apart[index], r->tensors[index].memory);
}

static dnnl_status_t execute(run *r)
{
    const problem *p = r->problem;
    for (int i = 0; i < p->operand_count; i++)
        if (p->operands[i].layout.is_far_apart)
            RETURN_UNLESS_OK(spread_out(r, i));
    dnnl_exec_arg_t args[MAX_TENSORS];
    int count = 0;
    for (int i = 0; i < MAX_TENSORS; i++)
        if (r->tensors[i].memory)
            args[count++] = (dnnl_exec_arg_t){
                r->tensors[i].key, r->far_apart[i] ? r->far_apart[i] : r->tensors[i].memory};
        else if (i < p->operand_count) {
            const guarded *dst = &r->tensors[problem_result(p) - p->operands];
            args[count++] = (dnnl_exec_arg_t){p->operands[i].key, dst->memory};
        }
    RETURN_UNLESS_OK(r->lib->primitive_execute(r->primitive, r->device->stream, count, args));
    for (int i = 0; i < p->operand_count; i++)
        if (r->far_apart[i] && p->operands[i].is_output)
            RETURN_UNLESS_OK(device_copy(r->device, r->tensors[i].memory, r->far_apart[i]));
    return r->lib->stream_wait(r->device->stream);
}

static void finish(run *r)
{
    for (int i = 0; i < MAX_TENSORS; i++) {
        guarded_destroy(&r->tensors[i]);
        if (r->far_apart[i])
            r->lib->memory_destroy(r->far_apart[i]);
    }
    if (r->primitive)
        r->lib->primitive_destroy(r->primitive);
    if (r->pd)
        r->lib->primitive_desc_destroy(r->pd);
}

static dnnl_status_t run_forward(run *r, const contents *inputs)
{
    RETURN_UNLESS_OK(problem_describe(r->problem, r->device, &r->pd));
    RETURN_UNLESS_OK(r->lib->primitive_create(&r->primitive, r->pd));
    RETURN_UNLESS_OK(place_tensors(r, inputs));
    return execute(r);
}

static dnnl_status_t take_result(run *r, const operand *read, guarded *result)
{
    const int index = read - r->problem->operands;
    contents values = {0};
    findings unused = {""}; /* the forward family has tests of its own */
    dnnl_status_t status = guarded_inspect(result, &values.of[index], &unused);
    if (status == dnnl_success)
        status = place_operand(r, index, &values);
    contents_free(&values);
    return status;
}

/* Runs the forward problem, if this one reads a workspace, and takes that over. So it does with
 * the results that this one reads, which must agree with the workspace. */
static dnnl_status_t take_workspace(run *r, const contents *inputs)
{
    const problem *p = r->problem;
    if (!p->family->forward || !r->lib->memory_desc_get_size(r->lib->primitive_desc_query_md(
                                   r->pd, dnnl_query_workspace_md, 0)))
        return dnnl_success;
    const problem forward = p->family->forward(p);
    contents borrowed = {0};
    for (int i = 0; i < forward.operand_count; i++)
        if (!forward.operands[i].is_output)
            borrowed.of[i] = inputs->of[problem_operand(p, forward.operands[i].key) - p->operands];
    run first = {&forward, r->device, r->lib};
    dnnl_status_t status = run_forward(&first, &borrowed);
    r->tensors[WORKSPACE] = first.tensors[WORKSPACE];
    first.tensors[WORKSPACE] = (guarded){0};
    for (int i = 0; i < forward.operand_count && status == dnnl_success; i++) {
        const operand *read = problem_operand(p, forward.operands[i].key);
        if (read && forward.operands[i].is_output)
            status = take_result(r, read, &first.tensors[i]);
    }
    finish(&first);
    return status;
}

static dnnl_status_t run_stages(run *r, const contents *inputs, int implementation, outcome *out)
{
    r->stage = "making the primitive descriptor";
    RETURN_UNLESS_OK(problem_describe(r->problem, r->device, &r->pd));
    for (int i = 0; i < implementation; i++)
        RETURN_UNLESS_OK(r->lib->primitive_desc_next_impl(r->pd));
    const char *name;
    RETURN_UNLESS_OK(r->lib->primitive_desc_query(r->pd, dnnl_query_impl_info_str, 0, &name));
    snprintf(out->implementation, sizeof out->implementation, "%s", name);

    r->stage = "making the primitive";
    RETURN_UNLESS_OK(r->lib->primitive_create(&r->primitive, r->pd));
    r->stage = "running the forward pass";
    RETURN_UNLESS_OK(take_workspace(r, inputs));
    r->stage = "filling memory";
    RETURN_UNLESS_OK(place_tensors(r, inputs));
    r->stage = "executing";
    RETURN_UNLESS_OK(execute(r));
    r->stage = "reading memory";
    for (int i = 0; i < MAX_TENSORS; i++)
        if (r->tensors[i].memory)
            RETURN_UNLESS_OK(guarded_inspect(
                &r->tensors[i], i < MAX_OPERANDS ? &out->outputs.of[i] : NULL, &out->found));
    return dnnl_success;
}

void run_problem(const problem *p, const contents *inputs, const device *d, int implementation,
                 outcome *out)
{
    run r = {p, d, d->lib};
    *out = (outcome){.implementation = "none"};
    out->status = run_stages(&r, inputs, implementation, out);
    if (out->status != dnnl_success)
        findings_add(&out->found, "    %s gave %s: %s\n", r.stage, dnnl_status2str(out->status),
                     d->lib->last_error());
    finish(&r);
}
