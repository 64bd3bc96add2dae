/* The life of attributes, and their modes. */
#include "core/attributes.h"

#include "core/environment.h"
#include "core/names.h"
#include "core/thread_state.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NOT_READ_YET = -1 };
static atomic_int process_fpmath = NOT_READ_YET;

static dnnl_fpmath_mode_t fpmath_from_environment(void)
{
    IN_DEFAULT_THREAD_STATE;
    const char *setting = onednn_setting("DEFAULT_FPMATH_MODE");
    for (dnnl_fpmath_mode_t mode = 0; setting && mode <= dnnl_fpmath_mode_tf32; mode++)
        if (strcasecmp(setting, fpmath_mode_name(mode)) == 0)
            return mode;
    return dnnl_fpmath_mode_strict;
}

dnnl_fpmath_mode_t default_fpmath(void)
{
    int expected = NOT_READ_YET;
    if (process_fpmath == NOT_READ_YET)
        atomic_compare_exchange_strong(&process_fpmath, &expected, fpmath_from_environment());
    return process_fpmath;
}

static status check_mode(const char *kind, unsigned mode, unsigned last)
{
    return mode <= last ? dnnl_success : invalid("%d is no %s mode", (int)mode, kind);
}

status default_fpmath_set(dnnl_fpmath_mode_t mode)
{
    TRY(check_mode("fpmath", mode, dnnl_fpmath_mode_tf32));
    process_fpmath = mode;
    return dnnl_success;
}

attributes attributes_default(void)
{
    return (attributes){.modes.fpmath = default_fpmath(), .rnn.data_scale = 1};
}

/* Clears `*ok` if memory runs out. */
static void *duplicate(const void *bytes, size_t size, bool *ok)
{
    void *copy = size ? malloc(size) : NULL;
    if (copy)
        memcpy(copy, bytes, size);
    *ok &= copy || !size;
    return copy;
}

static rnn_scales duplicate_scales(rnn_scales scales, bool *ok)
{
    scales.values = duplicate(scales.values, scales.count * sizeof(float), ok);
    return scales;
}

status attributes_copy(attributes *out, const attributes *in)
{
    attributes copy = *in;
    TRY(post_ops_copy(&copy.post_ops, &in->post_ops));
    bool ok = true;
    copy.quantizations =
        duplicate(in->quantizations, in->quantization_count * sizeof(quantization), &ok);
    copy.rnn.weights = duplicate_scales(in->rnn.weights, &ok);
    copy.rnn.projection = duplicate_scales(in->rnn.projection, &ok);
    if (!ok) {
        attributes_free(&copy);
        return out_of_memory();
    }
    *out = copy;
    return dnnl_success;
}

void attributes_free(attributes *attr)
{
    post_ops_free(&attr->post_ops);
    free(attr->quantizations);
    free(attr->rnn.weights.values);
    free(attr->rnn.projection.values);
    *attr = (attributes){0};
}

static void hash_scales(const rnn_scales *scales, digest *sum)
{
    digest_add(sum, &scales->mask, sizeof scales->mask);
    digest_add(sum, scales->values, scales->count * sizeof(float));
}

/* None of the structs that are hashed whole has holes. */
void attributes_hash(const attributes *attr, digest *sum)
{
    digest_add(sum, &attr->modes, sizeof attr->modes);
    digest_add(sum, attr->post_ops.entries, attr->post_ops.count * sizeof(post_op));
    digest_add(sum, attr->quantizations, attr->quantization_count * sizeof(quantization));
    digest_add(sum, &attr->dropout, sizeof attr->dropout);
    digest_add(sum, (float[]){attr->rnn.data_scale, attr->rnn.data_shift}, sizeof(float[2]));
    hash_scales(&attr->rnn.weights, sum);
    hash_scales(&attr->rnn.projection, sum);
}

status attributes_set_fpmath(attributes *attr, dnnl_fpmath_mode_t mode, bool applies_to_integers)
{
    TRY(check_mode("fpmath", mode, dnnl_fpmath_mode_tf32));
    attr->modes.fpmath = mode;
    attr->modes.fpmath_applies_to_integers = applies_to_integers;
    return dnnl_success;
}

status attributes_set_accumulation(attributes *attr, dnnl_accumulation_mode_t mode)
{
    TRY(check_mode("accumulation", mode, dnnl_accumulation_mode_f16));
    attr->modes.accumulation = mode;
    return dnnl_success;
}

status attributes_set_scratchpad(attributes *attr, dnnl_scratchpad_mode_t mode)
{
    TRY(check_mode("scratchpad", mode, dnnl_scratchpad_mode_user));
    attr->modes.scratchpad = mode;
    return dnnl_success;
}

status attributes_set_rounding(attributes *attr, int arg, dnnl_rounding_mode_t mode)
{
    TRY(check_mode("rounding", mode, dnnl_rounding_mode_stochastic));
    if (arg == DNNL_ARG_DST)
        attr->modes.dst_rounding = mode;
    else if (arg == DNNL_ARG_DIFF_SRC)
        attr->modes.diff_src_rounding = mode;
    else if (arg == DNNL_ARG_DIFF_WEIGHTS)
        attr->modes.diff_weights_rounding = mode;
    else if (mode != dnnl_rounding_mode_environment)
        return invalid("only dst, diff_src and diff_weights are rounded, not argument %d", arg);
    return dnnl_success;
}

dnnl_rounding_mode_t attributes_rounding(const attributes *attr, int arg)
{
    return arg == DNNL_ARG_DST            ? attr->modes.dst_rounding
           : arg == DNNL_ARG_DIFF_SRC     ? attr->modes.diff_src_rounding
           : arg == DNNL_ARG_DIFF_WEIGHTS ? attr->modes.diff_weights_rounding
                                          : dnnl_rounding_mode_environment;
}

status attributes_set_dropout(attributes *attr, const tensor *mask, dtype seed_type,
                              bool has_offset, bool on_host)
{
    if (mask->rank > 0 && mask->type != dnnl_u8)
        return invalid("a dropout mask is u8, not %s", dtype_name(mask->type));
    if (seed_type != dnnl_s32 && seed_type != dnnl_s64)
        return invalid("a dropout seed is s32 or s64, not %s", dtype_name(seed_type));
    attr->dropout.mask = *mask;
    attr->dropout.enabled = true;
    attr->dropout.seed_type = seed_type;
    attr->dropout.has_offset = has_offset;
    attr->dropout.on_host = on_host;
    return dnnl_success;
}

status attributes_set_post_ops(attributes *attr, const post_ops *chain)
{
    post_ops old = attr->post_ops; /* `chain` may be this very one */
    TRY(post_ops_copy(&attr->post_ops, chain));
    post_ops_free(&old);
    return dnnl_success;
}

status rnn_scales_set(rnn_scales *scales, int64_t count, int mask, const float *values)
{
    if (count < 1 || count > INT64_MAX / (int64_t)sizeof(float) || mask < 0)
        return invalid("RNN weights cannot have %" PRId64 " scales with mask %d", count, mask);
    bool ok = true;
    float *copy = duplicate(values, count * sizeof(float), &ok);
    if (!ok)
        return out_of_memory();
    free(scales->values);
    *scales = (rnn_scales){count, count == 1 ? 0 : mask, copy};
    return dnnl_success;
}

rnn_scales rnn_scales_or_default(const rnn_scales *scales)
{
    static float one = 1;
    return scales->count ? *scales : (rnn_scales){.count = 1, .values = &one};
}

static bool are_ones(const rnn_scales *scales)
{
    for (int64_t i = 0; i < scales->count; i++)
        if (scales->values[i] != 1)
            return false;
    return true;
}

bool has_rnn_data_quantization(const attributes *attr)
{
    return attr->rnn.data_scale != 1 || attr->rnn.data_shift != 0;
}

bool has_rnn_quantization(const attributes *attr)
{
    return has_rnn_data_quantization(attr) || !are_ones(&attr->rnn.weights) ||
           !are_ones(&attr->rnn.projection);
}

bool is_run_time_value(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits == DNNL_RUNTIME_F32_VAL_REP.u;
}
