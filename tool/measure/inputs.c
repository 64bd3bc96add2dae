#include "measure/inputs.h"

#include "measure/random_data.h"

static bool input_create(const measurement *t, const operand *o, dnnl_engine_t engine, int seed,
                         dnnl_memory_t *out)
{
    const_dnnl_memory_desc_t layout = measurement_layout(t, o);
    if (layout_is_host_scalar(layout))
        return host_scalar_create(o, out);
    void *fresh = DNNL_MEMORY_ALLOCATE; // NOLINT(*-int-to-ptr)
    void *handles[SPARSE_BUFFERS] = {fresh, fresh, fresh};
    return succeeded(dnnl_memory_create_v2(out, layout, operand_engine(o, engine),
                                           layout_is_sparse(layout) ? SPARSE_BUFFERS : 1,
                                           handles)) &&
           fill_memory(*out, o, layout, seed);
}

static bool is_shared(int argument)
{
    return argument == DNNL_ARG_DST || argument == DNNL_ARG_DIFF_SRC ||
           argument == DNNL_ARG_DIFF_WEIGHTS || argument == DNNL_ARG_SCRATCHPAD;
}

static bool share_in_place(const measurement *t, dnnl_exec_arg_t *set)
{
    const problem *p = t->problem;
    for (int i = 0; i < p->operand_count; i++) {
        const operand *output = &p->operands[i], *input = problem_operand(p, output->overwrites);
        if (!input)
            continue;
        if (!dnnl_memory_desc_equal(measurement_layout(t, input), measurement_layout(t, output)))
            return fail_with("in place, %s and %s must have one layout", input->role, output->role);
        set[i].memory = set[input - p->operands].memory;
    }
    return true;
}

bool inputs_add_set(inputs *in, const measurement *t, dnnl_engine_t engine)
{
    const int set = in->set_count++;
    in->count = t->problem->operand_count;
    for (int i = 0; i < in->count; i++) {
        const operand *o = &t->problem->operands[i];
        dnnl_exec_arg_t *given = &in->set[set][i];
        given->arg = o->argument;
        if (o->overwrites)
            continue;
        in->is_owned[set][i] = !set || !is_shared(o->argument);
        if (!in->is_owned[set][i])
            given->memory = in->set[0][i].memory;
        else if (!input_create(t, o, engine, i * INPUT_SETS + set, &given->memory))
            return false;
    }
    return share_in_place(t, in->set[set]);
}

static bool fits(const inputs *in, const measurement *t)
{
    if (in->problem != t->problem)
        return false;
    for (int i = 0; i < in->count; i++) {
        const_dnnl_memory_desc_t held;
        if (dnnl_memory_get_memory_desc(in->set[0][i].memory, &held) != dnnl_success ||
            !dnnl_memory_desc_equal(held, measurement_layout(t, &t->problem->operands[i])))
            return false;
    }
    return true;
}

bool inputs_prepare(inputs *in, const measurement *t, dnnl_engine_t engine)
{
    if (fits(in, t))
        return true;
    inputs_free(in);
    while (in->set_count < INPUT_SETS)
        if (!inputs_add_set(in, t, engine))
            return false;
    in->problem = t->problem;
    return true;
}

void inputs_free(inputs *in)
{
    for (int set = 0; set < INPUT_SETS; set++)
        for (int i = 0; i < in->count; i++)
            if (in->is_owned[set][i])
                dnnl_memory_destroy(in->set[set][i].memory);
    *in = (inputs){0};
}
