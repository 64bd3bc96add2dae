/* Scales, zero points and precomputed reductions. */
#include "core/attributes.h"

#include <stdlib.h>
#include <string.h>

static bool is_weights(int arg)
{
    return arg >= DNNL_ARG_WEIGHTS_0 && arg <= DNNL_ARG_WEIGHTS_2;
}

static bool is_main_argument(int arg)
{
    return arg == DNNL_ARG_SRC || arg == DNNL_ARG_WEIGHTS || arg == DNNL_ARG_DST;
}

static bool takes_scales(int arg)
{
    return (arg >= DNNL_ARG_SRC_0 && arg <= DNNL_ARG_SRC_2) || is_weights(arg) ||
           is_main_argument(arg & ~DNNL_ARG_ATTR_POST_OP_DW) ||
           (arg >= DNNL_ARG_MULTIPLE_SRC && arg < DNNL_ARG_MULTIPLE_DST);
}

static status check_scales(int arg, const quantization *q)
{
    if (!takes_scales(arg))
        return invalid("argument %d takes none", arg);
    if (q->mode < dnnl_quantization_mode_static_sazp || q->mode > dnnl_quantization_mode_dynamic_fp)
        return invalid("%d is no quantization mode", (int)q->mode);
    const bool is_wide = q->type == dnnl_f32 || q->type == dnnl_f16 || q->type == dnnl_bf16;
    const bool is_narrow = q->type == dnnl_e8m0 || q->type == dnnl_f8_e4m3;
    if (!is_wide && !(is_narrow && q->mask))
        return invalid("they cannot be %s with mask %d", dtype_name(q->type), q->mask);
    return dnnl_success;
}

static status check_zero_points(int arg, const quantization *q)
{
    if (arg == DNNL_ARG_SRC || is_weights(arg)) {
        if (!dtype_is_integer(q->type) || q->type == dnnl_s64 ||
            (dtype_bits(q->type) == 4 && !q->mask))
            return invalid("they cannot be %s with mask %d", dtype_name(q->type), q->mask);
    } else if (arg != DNNL_ARG_DST && arg != DNNL_ARG_SRC_2) {
        return invalid("argument %d takes none", arg);
    } else if (q->type != dnnl_s32 || q->group_rank) {
        return invalid("argument %d takes s32 without groups, not %s with groups on %d axes", arg,
                       dtype_name(q->type), q->group_rank);
    }
    return dnnl_success;
}

static status check_reductions(int arg, const quantization *q)
{
    if (arg != DNNL_ARG_SRC || q->type != dnnl_s32)
        return invalid("they are s32 and of the source, not %s and of argument %d",
                       dtype_name(q->type), arg);
    return dnnl_success;
}

static status take_groups(quantization *q, const int64_t *groups)
{
    if (q->mask < 0)
        return invalid("the mask %d is negative", q->mask);
    if (q->on_host && q->mask)
        return invalid("a host scalar has mask 0, not %d", q->mask);
    if (q->group_rank == 0)
        return dnnl_success;
    if (q->group_rank != 2)
        return invalid("groups have 0 or 2 dimensions, not %d", q->group_rank);
    if (!groups)
        return invalid("the groups are a null pointer");
    if (!q->mask || groups[0] < 1 || groups[1] < 1)
        return invalid("there can be no groups of %" PRId64 "x%" PRId64 " with mask %d", groups[0],
                       groups[1], q->mask);
    memcpy(q->groups, groups, q->group_rank * sizeof *groups);
    return dnnl_success;
}

/* Where `key` is, or would go. */
static int place_of(const attributes *attr, int key)
{
    int place = 0;
    while (place < attr->quantization_count && attr->quantizations[place].key < key)
        place++;
    return place;
}

const quantization *attributes_quantization(const attributes *attr, int key)
{
    const int place = place_of(attr, key);
    const bool found = place < attr->quantization_count && attr->quantizations[place].key == key;
    return found ? &attr->quantizations[place] : NULL;
}

static status store(attributes *attr, const quantization *entry)
{
    const int place = place_of(attr, entry->key), count = attr->quantization_count;
    if (!attributes_quantization(attr, entry->key)) {
        quantization *grown = realloc(attr->quantizations, (count + 1) * sizeof *grown);
        if (!grown)
            return out_of_memory();
        memmove(grown + place + 1, grown + place, (count - place) * sizeof *grown);
        attr->quantizations = grown;
        attr->quantization_count++;
    }
    attr->quantizations[place] = *entry;
    return dnnl_success;
}

status attributes_set_quantization(attributes *attr, int kind, int arg, quantization entry,
                                   const int64_t *groups)
{
    static const struct rules {
        const char *subject;
        status (*check)(int arg, const quantization *q);
    } scales = {"scales", check_scales}, zero_points = {"zero points", check_zero_points},
      reductions = {"precomputed reductions", check_reductions};
    const struct rules *rules = kind == DNNL_ARG_ATTR_SCALES        ? &scales
                                : kind == DNNL_ARG_ATTR_ZERO_POINTS ? &zero_points
                                                                    : &reductions;
    TRY(error_about(rules->subject, take_groups(&entry, groups)));
    TRY(error_about(rules->subject, rules->check(arg, &entry)));
    entry.key = kind | arg;
    return store(attr, &entry);
}
