#include "runtime/model/program.h"

#include "graph/terms/views.h"
#include "plan/fallback.h"
#include "runtime/executable.h"
#include "runtime/verbose.h"

#include <stdlib.h>
#include <string.h>

static void destroy_program(void *self)
{
    program *p = self;
    for (const replay *r = p->replays; r < p->replays + MOST_REPLAYS; r++)
        if (r->graph)
            p->context->driver->destroy_graph(p->context, r->graph);
    scratch_forget(p);
    plan_free(&p->plan);
    for (int i = 0; i < p->source_count; i++)
        release(p->sources[i].holder);
    for (int i = 0; i < p->check_count; i++)
        free(p->check_messages[i]);
    free((void *)p->check_messages);
    free(p->sources);
    free(p->result_sizes);
    free(p->output_shapes);
    release(p->context);
    free(p);
}

program *program_create(term_graph *g, context *c)
{
    program *p = calloc(1, sizeof *p);
    if (!p)
        terms_fail(g, out_of_memory());
    shared_init(&p->counted, destroy_program);
    p->context = retain(c);
    p->probed_argument = -1;
    return p;
}

term *program_take_checks(program *p, term_graph *g)
{
    int count = 0;
    for (const term_check *check = g->checks; check; check = check->next)
        count++;
    if (count == 0)
        return NULL;
    term **flags = ALLOCATE(g, term *, count);
    if (!(p->check_messages = calloc(count, sizeof *p->check_messages)))
        terms_fail(g, out_of_memory());
    p->check_count = count;
    for (const term_check *check = g->checks; check; check = check->next) {
        flags[--count] = check->failed;
        if (!(p->check_messages[count] = strdup(check->message)))
            terms_fail(g, out_of_memory());
    }
    return term_concat(flags, p->check_count, 0);
}

typedef struct {
    const program *program;
    term_graph *graph;
    term_request wanted;
    bool is_aligned;
    term_source *sources; /* the same for every plan of one request */
} compilation;

static status lower_and_plan(void *self, const exclusion_list *excluded, plan *out)
{
    compilation *job = self;
    const program *p = job->program;
    __attribute__((cleanup(text_free))) text listing = {0};
    plan_target target = {
        .implementations = backend_of(p->context)->implementations,
        .fusers = backend_of(p->context)->fusers,
        .device = &p->context->device,
        .arguments_aligned = job->is_aligned,
        .excluded = excluded,
        .context = p->context,
        .listing = log_is_on(LOG_PLAN) && log_admits("model") ? &listing : NULL,
        .arguments_have_offsets = p->context->device.language == LANGUAGE_OPENCL,
    };
    stage_list l;
    status result = lower_terms(job->graph, &job->wanted, &l, &job->sources);
    if (result == dnnl_success)
        result = plan_stages(&l, &target, out);
    stages_free(&l);
    if (result == dnnl_success && target.listing)
        verbose_listing(p->context, "model", p->is_probe ? "probe" : "outputs", &listing);
    return result;
}

static void plan_and_start(program *p, const model *m, compilation *job)
{
    const backend *b = backend_of(p->context);
    term_request *wanted = &job->wanted;
    wanted->narrow_type = m->precision == anydnn_precision_f16    ? dnnl_f16
                          : m->precision == anydnn_precision_bf16 ? dnnl_bf16
                                                                  : dnnl_data_type_undef;
    wanted->allows_tf32 = m->precision != anydnn_precision_model;
    wanted->layouts = b->preferred_layouts ? b->preferred_layouts() : (layout_preferences){0};
    wanted->folds_norms = p->context->device.has_tensor_maps;
    wanted->packs_weights = true;
    status result = lower_and_plan(job, NULL, &p->plan);
    if (result == dnnl_unimplemented) {
        wanted->packs_weights = false;
        result = lower_and_plan(job, NULL, &p->plan);
    }
    must(job->graph, result);
    must(job->graph, plan_start(&p->plan, p->context));
}

void program_start(program *p, const model *m, term_graph *g, term_request wanted)
{
    plan_and_start(p, m, &(compilation){p, g, wanted, .is_aligned = true});
}

void program_compile(program *p, model *m, term_graph *g, term_request wanted, bool is_aligned)
{
    compilation job = {p, g, wanted, is_aligned};
    plan_and_start(p, m, &job);
    /* The kernels compile while the constants are made. */
    model_reserve_constants(m, job.sources);
    for (const term_source *s = job.sources; s; s = s->next) {
        program_source *added = APPEND(p->sources, p->source_count);
        if (!added)
            terms_fail(g, out_of_memory());
        *added = (program_source){s->slot, (int)s->term->p.argument};
        if (s->term->is_constant)
            added->constant = model_constant(m, s->term, &added->holder);
    }
    must(g, plan_prepare_or_replace(&p->plan, p->context, lower_and_plan, &job));
}

/* What one run binds. The plan's placements follow the buffers if any has an offset. */
typedef struct {
    queue *capture_queue; /* null unless the run may be replayed */
    bool has_offsets;
    buffer given[];
} run_bindings;

static status capture(const program *p, const run_bindings *b, void **graph)
{
    const driver *d = p->context->driver;
    queue *q = b->capture_queue;
    if (!q->context) {
        queue fresh;
        TRY(d->create_capture_queue(p->context, &fresh));
        *q = fresh;
    }
    TRY(d->begin_capture(q));
    const status ran = plan_run(&p->plan, q, b->given), ended = d->end_capture(q, graph);
    if (ran != dnnl_success && ended == dnnl_success)
        d->destroy_graph(p->context, *graph);
    if (ran != dnnl_success || ended != dnnl_success)
        *graph = NULL;
    return ran != dnnl_success ? ran : ended;
}

/* Buffers that come a second time are likely to come again, so their launches become one. */
static status run_or_replay(program *p, const queue *q, const run_bindings *b)
{
    const driver *d = p->context->driver;
    digest key = {0};
    digest_add(&key, b->given, p->plan.slot_count * sizeof *b->given);
    for (replay *r = p->replays; r < p->replays + MOST_REPLAYS; r++)
        if (digest_equal(r->buffers, key)) {
            if (!r->graph)
                TRY(capture(p, b, &r->graph));
            return d->launch_graph(q, r->graph);
        }
    replay *oldest = &p->replays[p->next_replay];
    p->next_replay = (p->next_replay + 1) % MOST_REPLAYS;
    if (oldest->graph)
        d->destroy_graph(p->context, oldest->graph);
    *oldest = (replay){key};
    return plan_run(&p->plan, q, b->given);
}

static void bind(run_bindings *b, int slot, buffer to)
{
    /* Member by member, since the bytes between them are hashed. */
    b->given[slot].handle = to.handle;
    b->given[slot].is_address = to.is_address;
}

static status run_work(const work *self, const queue *q, buffer arena)
{
    program *p = (program *)self->owner;
    run_bindings *b = self->data;
    if (self->scratch_size)
        bind(b, SCRATCH_ROOT, arena);
    if (b->capture_queue)
        return run_or_replay(p, q, b);
    plan placed = p->plan;
    if (b->has_offsets)
        placed.placements = (placement *)(b->given + placed.slot_count);
    return plan_run(&placed, q, b->given);
}

status program_submit(program *p, model *m, stream *s, const tensor_place *arguments,
                      const tensor_place *results, const buffer *arena)
{
    const int slots = p->plan.slot_count;
    const bool has_offsets = p->context->device.language == LANGUAGE_OPENCL;
    const size_t size =
        sizeof(run_bindings) + slots * (sizeof(buffer) + has_offsets * sizeof(placement));
    __attribute__((cleanup(heap_release))) run_bindings *const b = heap_allocate(size);
    if (!b)
        return out_of_memory();
    b->has_offsets = has_offsets;
    placement *placements = (placement *)(b->given + slots);
    if (has_offsets)
        memcpy(placements, p->plan.placements, slots * sizeof *placements);
    for (int i = 0; i < p->result_count + p->source_count; i++) {
        const program_source *source =
            i < p->result_count ? NULL : &p->sources[i - p->result_count];
        const int slot = source ? source->slot : 1 + i;
        const tensor_place at = !source                   ? results[i]
                                : source->constant.handle ? (tensor_place){source->constant}
                                                          : arguments[source->argument];
        bind(b, slot, at.buffer);
        if (has_offsets)
            placements[slot].offset = at.offset;
    }
    if (arena)
        bind(b, SCRATCH_ROOT, *arena);
    const bool has_many_tasks = p->plan.tasks && p->plan.tasks->next;
    if (p->context->driver->begin_capture && has_many_tasks && stream_is_running(s))
        b->capture_queue = &m->capture_queue;
    return stream_submit(s, &(work){run_work, p, NULL, b, size, arena ? 0 : p->plan.scratch_size});
}
