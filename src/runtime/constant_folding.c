/* Constant folding: the same path as for a model, on the CPU and at once. */
#include "runtime/constant_folding.h"

#include "cpu/implementations.h"
#include "driver/discovery.h"
#include "graph/fusion/lower_terms.h"
#include "graph/terms/evaluate.h"
#include "plan/planner.h"

#include <stdlib.h>

static status run_once(const plan *p, context *cpu, const term_source *sources, void *elements)
{
    NEW_ARRAY(buffer, given, p->slot_count);
    given[SCRATCH_ROOT] = (buffer){NULL, true};
    given[1] = (buffer){elements, true};
    for (const term_source *s = sources; s; s = s->next)
        given[s->slot] = (buffer){(void *)s->term->p.data, true};
    if (p->scratch_size)
        TRY(host_driver.allocate(cpu, p->scratch_size, &given[SCRATCH_ROOT]));
    const status result = plan_run(p, &(queue){cpu}, given);
    if (p->scratch_size)
        host_driver.free(cpu, given[SCRATCH_ROOT]);
    return result;
}

static status plan_and_run(stage_list *l, context *cpu, const term_source *sources, void *elements)
{
    plan_target target = {cpu_backend.implementations, &cpu->device, .context = cpu};
    plan p;
    TRY(plan_stages(l, &target, &p));
    status result = plan_prepare(&p, cpu);
    if (result == dnnl_success)
        result = run_once(&p, cpu, sources, elements);
    plan_free(&p);
    return result;
}

static void fetch_sources(void *sources)
{
    for (const term_source *s = sources; s; s = s->next)
        term_elements(s->term);
}

void fold_constant(term *t, void *elements)
{
    context *cpu;
    must(t->graph, open_cpu(&cpu));
    stage_list l;
    term_source *sources;
    status result =
        lower_terms(t->graph, &(term_request){1, &t, .computes_constants = true}, &l, &sources);
    if (result == dnnl_success)
        result = terms_try(t->graph, fetch_sources, sources);
    if (result == dnnl_success)
        result = plan_and_run(&l, cpu, sources, elements);
    stages_free(&l);
    release(cpu);
    must(t->graph, result);
}
