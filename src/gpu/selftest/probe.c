#include "gpu/selftest/probe.h"

#include "core/integers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef double real;
#include "ir/host_scalars.h"

#include "ir/conversions.h"

typedef struct {
    dtype type;
    size_t size; /* 0 if the slot is unused */
    bool is_output;
    uint8_t *first, *expected, *found; /* on the host, in one allocation */
} tensor_copies;

typedef struct {
    queue queue;
    float tolerance;
    tensor_copies tensors[PROBLEM_SLOTS];
    buffer buffers[PROBLEM_SLOTS];
} bench;

/* Floats have either sign, and lie between 0.5 and 2. */
static void fill(tensor_copies *t, uint64_t state)
{
    const int size = dtype_size(t->type);
    for (size_t at = 0; at < t->size; at += size) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const uint32_t random = state >> 32;
        const uint32_t bits = t->type == dnnl_f32       ? 0x3f000000 | (random & 0x80ffffff)
                              : t->type == dnnl_f16     ? 0x3800 | (random & 0x87ff)
                              : t->type == dnnl_bf16    ? 0x3f00 | (random & 0x80ff)
                              : t->type == dnnl_f8_e4m3 ? 0x30 | (random & 0x8f)
                              : t->type == dnnl_f8_e5m2 ? 0x38 | (random & 0x87)
                                                        : random;
        memcpy(t->first + at, &bits, size);
    }
}

static status add_tensor(bench *b, const view *v, const int64_t *dims, int rank, bool is_output)
{
    const size_t size = (view_reach(v, dims, rank) + 1) * dtype_size(v->type);
    uint8_t *bytes = calloc(3, size);
    if (!bytes)
        return out_of_memory();
    b->tensors[v->slot] =
        (tensor_copies){v->type, size, is_output, bytes, bytes + size, bytes + 2 * size};
    fill(&b->tensors[v->slot], v->slot);
    return b->queue.context->driver->allocate(b->queue.context, size, &b->buffers[v->slot]);
}

static status add_tensors(bench *b, const step *s)
{
    const epilogue *e = &s->epilogue;
    const contract_step *c = &s->contract;
    int64_t dims[MAX_RANK], b_dims[MAX_RANK];
    if (s->kind == STEP_ATTENTION) {
        for (attention_view v = ATTENTION_QUERIES; v <= ATTENTION_RESULT; v++) {
            attention_dims(&s->attention, v, dims);
            TRY(add_tensor(b, &e->views[v], dims, ATTENTION_RANK, v == ATTENTION_RESULT));
        }
        return dnnl_success;
    }
    for (int v = 0; v < e->view_count; v++)
        TRY(add_tensor(b, &e->views[v], e->dims, e->rank, ir_has(&e->program, IR_STORE, v)));
    if (s->kind == STEP_REDUCE)
        return dnnl_success;
    contract_operand_dims(s, dims, b_dims);
    if (c->scales.k)
        TRY(add_tensor(b, &c->scales.values, (int64_t[]){c->k / c->scales.k, b_dims[1]}, 2, false));
    TRY(add_tensor(b, &c->a, dims, e->rank, false));
    return add_tensor(b, &c->b, b_dims, e->rank, false);
}

static void free_slot(bench *b, int slot)
{
    if (b->buffers[slot].handle)
        b->queue.context->driver->free(b->queue.context, b->buffers[slot]);
    free(b->tensors[slot].first);
    b->buffers[slot] = (buffer){0};
    b->tensors[slot] = (tensor_copies){0};
}

static status set_up(bench *b, const plan *p)
{
    context *c = b->queue.context;
    free_slot(b, SCRATCH_ROOT);
    if (p->scratch_size)
        TRY(c->driver->allocate(c, p->scratch_size, &b->buffers[SCRATCH_ROOT]));
    for (int slot = 0; slot < PROBLEM_SLOTS; slot++)
        if (b->tensors[slot].size)
            TRY(c->driver->upload(&b->queue, b->buffers[slot], 0, b->tensors[slot].first,
                                  b->tensors[slot].size));
    return dnnl_success;
}

static status run(bench *b, plan *p, problem_side side)
{
    const driver *d = b->queue.context->driver;
    TRY(plan_prepare(p, b->queue.context));
    TRY(plan_run(p, &b->queue, b->buffers));
    for (int slot = 0; slot < PROBLEM_SLOTS; slot++) {
        const tensor_copies *t = &b->tensors[slot];
        if (t->is_output)
            TRY(d->download(&b->queue, side == WITH_FAMILY ? t->found : t->expected,
                            b->buffers[slot], 0, t->size));
    }
    return dnnl_success;
}

/* Results are of f32, f16 or u8. */
static float element_at(dtype type, const void *elements, size_t i)
{
    return type == dnnl_f32   ? ((const float *)elements)[i]
           : type == dnnl_f16 ? decode_f16(((const stored_f16 *)elements)[i])
                              : ((const uint8_t *)elements)[i];
}

/* The gaps between lines count too. */
static size_t count_differences(const tensor_copies *t, float tolerance)
{
    const size_t count = t->size / dtype_size(t->type);
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(element_at(t->type, t->expected, i)));
    size_t differences = 0;
    for (size_t i = 0; i < count; i++)
        differences += !(fabsf(element_at(t->type, t->found, i) -
                               element_at(t->type, t->expected, i)) <= tolerance * largest);
    return differences;
}

static status compare(const bench *b)
{
    for (const tensor_copies *t = b->tensors; t < b->tensors + PROBLEM_SLOTS; t++) {
        const size_t differences = t->is_output ? count_differences(t, b->tolerance) : 0;
        if (differences)
            return fail(dnnl_runtime_error, "%zu of %zu results differ from the portable kernel's",
                        differences, t->size / dtype_size(t->type));
    }
    return dnnl_success;
}

static status run_portable_kernel(bench *b, plan *p)
{
    TRY(set_up(b, p));
    TRY(run(b, p, WITH_PORTABLE_KERNEL));
    for (const tensor_copies *t = b->tensors; t < b->tensors + PROBLEM_SLOTS; t++)
        if (t->is_output && memcmp(t->expected, t->first, t->size) == 0)
            return fail(dnnl_runtime_error, "the portable kernel wrote nothing");
    return dnnl_success;
}

static status try_way(bench *b, plan *p, probe_verdict *out)
{
    TRY(set_up(b, p));
    const status ran = run(b, p, WITH_FAMILY), result = ran == dnnl_success ? compare(b) : ran;
    if (result == dnnl_success || result == dnnl_out_of_memory)
        return result;
    snprintf(out->fault, sizeof out->fault, "%s: %.170s", p->name, error_message());
    for (char *at = out->fault; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    return dnnl_success;
}

static status try_problem(bench *b, kernel_family family, const step *s, probe_verdict *out)
{
    const device_info *device = &b->queue.context->device;
    TRY(add_tensors(b, s));
    plan p;
    status result = plan_problem(family, WITH_PORTABLE_KERNEL, 0, device, s, &p);
    if (result == dnnl_success)
        result = run_portable_kernel(b, &p);
    plan_free(&p);
    for (int way = 0; result == dnnl_success && !out->fault[0]; way++) {
        result = plan_problem(family, WITH_FAMILY, way, device, s, &p);
        if (result == dnnl_success)
            result = try_way(b, &p, out);
        plan_free(&p);
        if (result == dnnl_unimplemented && way > 0)
            return dnnl_success;
    }
    return result;
}

status probe_family(context *c, kernel_family family, probe_verdict *out)
{
    *out = (probe_verdict){""};
    NEW(step, s);
    bench b = {.tolerance = family_tolerance(family)};
    TRY(c->driver->create_queue(c, &b.queue));
    status result = dnnl_success;
    for (int i = 0; result == dnnl_success && !out->fault[0] && pose_problem(family, i, s); i++) {
        result = try_problem(&b, family, s, out);
        for (int slot = 0; slot < PROBLEM_SLOTS; slot++)
            free_slot(&b, slot);
    }
    c->driver->destroy_queue(&b.queue);
    return result;
}
