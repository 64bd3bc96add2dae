#include "runtime/ukernel/brgemm.h"

#include "core/integers.h"
#include "runtime/execution.h"

#include <string.h>

extern const operation_type matmul_operation, binary_operation;

enum { SCRATCHPAD_ALIGNMENT = 64 };

dtype brgemm_sum_type(dtype a, dtype b)
{
    if (dtype_is_byte(a) && dtype_is_byte(b))
        return dnnl_s32;
    const bool is_real = a == dnnl_f32 || a == dnnl_bf16 || a == dnnl_f16;
    const bool are_f8 =
        (a == dnnl_f8_e4m3 || a == dnnl_f8_e5m2) && (b == dnnl_f8_e4m3 || b == dnnl_f8_e5m2);
    return (is_real && a == b) || are_f8 ? dnnl_f32 : dnnl_data_type_undef;
}

static status plan_product(brgemm_kernel *k, bool adds)
{
    const requested_argument arguments[] = {{DNNL_ARG_SRC, ARGUMENT_INPUT, &k->a},
                                            {DNNL_ARG_WEIGHTS, ARGUMENT_INPUT, &k->b},
                                            {DNNL_ARG_DST, ARGUMENT_OUTPUT, &k->c}};
    const request r = {&matmul_operation, .arguments = arguments, COUNT(arguments)};
    attributes attr = attributes_default();
    attr.post_ops = (post_ops){adds, &(post_op){dnnl_sum, .scale = 1}};
    return executable_find(k->stream->engine->context, &r, &attr, false, &k->products[adds]);
}

static status append_scale(post_ops *chain, dnnl_alg_kind_t algorithm)
{
    post_op entry = {dnnl_binary, algorithm};
    TRY(tensor_from_strides(&entry.operand, 2, (const int64_t[]){1, 1}, dnnl_f32, NULL));
    return post_ops_append(chain, &entry);
}

/* C times the scales of B, and then a chain: the scale of A, the post-ops, and that of D. */
static status plan_finish(brgemm_kernel *k)
{
    __attribute__((cleanup(attributes_free))) attributes attr = attributes_default();
    if (k->scale_masks[SCALES_A] >= 0)
        TRY(append_scale(&attr.post_ops, dnnl_binary_mul));
    for (const post_op *p = k->post_ops.entries; p && p < k->post_ops.entries + k->post_ops.count;
         p++) {
        if (p->kind == dnnl_prelu || p->kind == dnnl_convolution ||
            p->algorithm == dnnl_binary_select)
            return decline("its post-ops are eltwise, sum and binary with two operands");
        TRY(post_ops_append(&attr.post_ops, p));
    }
    if (k->scale_masks[SCALES_D] >= 0)
        TRY(append_scale(&attr.post_ops, dnnl_binary_div));
    tensor scales;
    const int64_t dims[] = {1, k->scale_masks[SCALES_B] > 0 ? k->c.dims[1] : 1};
    TRY(tensor_from_strides(&scales, 2, dims, dnnl_f32, NULL));
    const requested_argument arguments[] = {{DNNL_ARG_SRC_0, ARGUMENT_INPUT, &k->c},
                                            {DNNL_ARG_SRC_1, ARGUMENT_INPUT, &scales},
                                            {DNNL_ARG_DST, ARGUMENT_OUTPUT, &k->d}};
    const request r = {
        &binary_operation, {.algorithm = dnnl_binary_mul}, arguments, COUNT(arguments)};
    return executable_find(k->stream->engine->context, &r, &attr, false, &k->finish);
}

static status plan_all(brgemm_kernel *k)
{
    if (brgemm_sum_type(k->a.type, k->b.type) != k->c.type)
        return decline("%s times %s does not give %s", dtype_name(k->a.type), dtype_name(k->b.type),
                       dtype_name(k->c.type));
    engine *cpu;
    TRY(engine_open(&cpu, dnnl_cpu, 0));
    const status opened = stream_create(&k->stream, cpu);
    release(cpu);
    TRY(opened);
    TRY(plan_product(k, false));
    TRY(plan_product(k, true));
    TRY(plan_finish(k));
    k->sums_size = round_up((int64_t)tensor_reach(&k->c), SCRATCHPAD_ALIGNMENT);
    k->arena_size = max64(max64(k->products[0]->scratch_size, k->products[1]->scratch_size),
                          k->finish->scratch_size);
    return dnnl_success;
}

void brgemm_drop_plans(brgemm_kernel *k)
{
    release(k->products[0]);
    release(k->products[1]);
    release(k->finish);
    release(k->stream);
    k->products[0] = k->products[1] = k->finish = NULL;
    k->stream = NULL;
}

status brgemm_finalize(brgemm_kernel *k)
{
    brgemm_drop_plans(k);
    const status result = plan_all(k);
    if (result != dnnl_success)
        brgemm_drop_plans(k);
    return error_about("brgemm", result);
}

status brgemm_generate(const brgemm_kernel *k)
{
    const plan *ready;
    TRY(executable_ready(k->products[0], true, &ready));
    TRY(executable_ready(k->products[1], true, &ready));
    return executable_ready(k->finish, true, &ready);
}

size_t brgemm_scratchpad_size(const brgemm_kernel *k)
{
    return SCRATCHPAD_ALIGNMENT + k->sums_size + k->arena_size;
}

static char *sums_in(char *scratchpad)
{
    return scratchpad + -(uintptr_t)scratchpad % SCRATCHPAD_ALIGNMENT;
}

static buffer arena_in(const brgemm_kernel *k, char *scratchpad)
{
    return (buffer){scratchpad ? sums_in(scratchpad) + k->sums_size : NULL, true};
}

status brgemm_sum(const brgemm_kernel *k, brgemm_batch batch, void *c)
{
    for (int64_t i = 0; i < k->batch_size; i++) {
        buffer buffers[] = {arena_in(k, batch.scratchpad),
                            {(char *)batch.a + batch.offsets[2 * i], true},
                            {(char *)batch.b + batch.offsets[2 * i + 1], true},
                            {c, true}};
        TRY(run_executable(k->products[i > 0 || k->adds_to_c], k->stream, buffers));
    }
    return dnnl_success;
}

/* The operand of each binary entry in the chain that plan_finish() made. */
static status bind_chain(const brgemm_kernel *k, const ukernel_operands *given, buffer *buffers)
{
    const post_ops *chain = &k->finish->op->attributes.post_ops;
    for (int i = 0, next = 0; i < chain->count; i++) {
        const argument *a =
            operation_argument(k->finish->op, DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | DNNL_ARG_SRC_1);
        if (!a)
            continue;
        const void *address = i == 0 && k->scale_masks[SCALES_A] >= 0 ? given->scales[SCALES_A]
                              : i == chain->count - 1 && k->scale_masks[SCALES_D] >= 0
                                  ? given->scales[SCALES_D]
                              : given->operands ? given->operands[next++]
                                                : NULL;
        if (!address)
            return invalid("brgemm: a scale or the operand of a post-op is not given");
        buffers[a->slot] = (buffer){(void *)address, true};
    }
    return dnnl_success;
}

status brgemm_finish(const brgemm_kernel *k, brgemm_batch batch, const void *c, void *d,
                     const ukernel_operands *given)
{
    static const _Alignas(BUFFER_ALIGNMENT) float one = 1;
    const void *scales = k->scale_masks[SCALES_B] >= 0 ? given->scales[SCALES_B] : &one;
    if (!scales)
        return invalid("brgemm: the scales of B are not given");
    char *sums = sums_in(batch.scratchpad);
    buffer buffers[4 + MAX_POST_OPS] = {
        arena_in(k, batch.scratchpad), {sums, true}, {(void *)scales, true}, {d, true}};
    TRY(bind_chain(k, given, buffers));
    const int64_t size = dtype_size(k->c.type), pitch = k->c.strides[0] * size;
    for (int64_t row = 0; row < k->c.dims[0] && k->adds_to_c; row++)
        memcpy(sums + row * pitch, (const char *)c + row * pitch, k->c.dims[1] * size);
    TRY(brgemm_sum(k, batch, sums));
    return run_executable(k->finish, k->stream, buffers);
}
