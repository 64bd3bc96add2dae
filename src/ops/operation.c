/* The life of an operation: from a request to stages. */
#include "ops/operation.h"

#include "core/integers.h"
#include "ops/attributes/post_ops.h"
#include "ops/attributes/temporaries.h"
#include "ops/checks.h"

#include <stdlib.h>
#include <string.h>

static bool is_given(const requested_argument *a)
{
    return a->tensor && a->tensor->rank > 0;
}

digest request_digest(const request *r, const attributes *attr)
{
    digest sum = {0};
    digest_add_text(&sum, r->type->name);
    digest_add(&sum, &r->settings, sizeof r->settings);
    for (const requested_argument *a = r->arguments; a < r->arguments + r->argument_count; a++) {
        digest_add(&sum, (const int[]){a->key, (int)a->flags}, sizeof(int[2]));
        digest_add(&sum, is_given(a) ? a->tensor : &no_tensor, sizeof(tensor));
        digest_add(&sum, &a->weight, sizeof a->weight);
    }
    if (r->details_size)
        digest_add(&sum, r->details, r->details_size);
    attributes_hash(attr, &sum);
    return sum;
}

status operation_add(operation *op, int key, unsigned flags, const tensor *t)
{
    argument **grown = realloc(op->arguments, (op->argument_count + 1) * sizeof(argument *));
    if (!grown)
        return out_of_memory();
    op->arguments = grown;
    argument *added = malloc(sizeof *added);
    if (!added)
        return out_of_memory();
    grown[op->argument_count++] = added;
    flags |= t->format == dnnl_format_kind_any ? ARGUMENT_WAS_ANY : 0;
    *added = (argument){key, flags, op->argument_count, *t};
    return dnnl_success;
}

argument *operation_argument(const operation *op, int key)
{
    for (int i = 0; i < op->argument_count; i++)
        if (op->arguments[i]->key == key)
            return op->arguments[i];
    return NULL;
}

const tensor *operation_tensor(const operation *op, int key)
{
    const argument *found = operation_argument(op, key);
    return found ? &found->tensor : &no_tensor;
}

static status take_arguments(operation *op, const request *r)
{
    for (const requested_argument *a = r->arguments; a < r->arguments + r->argument_count; a++)
        if (is_given(a)) {
            TRY(operation_add(op, a->key, a->flags & ~ARGUMENT_OPTIONAL, a->tensor));
            op->arguments[op->argument_count - 1]->weight = a->weight;
        } else if (!(a->flags & ARGUMENT_OPTIONAL)) {
            return invalid("%s has no descriptor", role_of(a->key).text);
        }
    return dnnl_success;
}

static status check_kind(const operation *op, const argument *a)
{
    const unsigned serves = op->type->serves;
    const bool is_factor = a->key == DNNL_ARG_SRC || a->key == DNNL_ARG_WEIGHTS;
    if (tensor_has_runtime_values(&a->tensor) && !(serves & SERVES_RUN_TIME_DIMS))
        return decline("%s has run-time dimensions or strides", role_of(a->key).text);
    if (a->tensor.format == dnnl_format_kind_sparse && !(serves & SERVES_SPARSE && is_factor))
        return decline("%s is sparse", role_of(a->key).text);
    if (a->tensor.format == dnnl_format_kind_host_scalar && a->flags & ARGUMENT_OUTPUT)
        return invalid("%s is written, and cannot be a host scalar", role_of(a->key).text);
    return dnnl_success;
}

/* This leaves planners room to multiply a size by tiles, parts and bytes within 64 bits. */
static status check_size(const argument *a)
{
    enum { ELEMENT_BITS = 40, BYTE_BITS = 48 };
    const tensor *t = &a->tensor;
    int64_t elements = 1;
    for (int axis = 0; axis < t->rank && t->format != dnnl_format_kind_sparse; axis++)
        elements *= max64(t->padded_dims[axis], 1);
    const bool is_known = !tensor_has_runtime_values(t);
    if (elements > INT64_C(1) << ELEMENT_BITS ||
        (is_known && tensor_reach(t) > UINT64_C(1) << BYTE_BITS))
        return invalid("%s, of %s, is past the limit of 2^%d elements within 2^%d bytes",
                       role_of(a->key).text, tensor_shape(t).text, ELEMENT_BITS, BYTE_BITS);
    return dnnl_success;
}

/* Holds each tensor to what steps can address. */
static status check_tensors(operation *op, bool resolved)
{
    for (int i = 0; i < op->argument_count; i++) {
        const argument *a = op->arguments[i];
        const bool is_seed = a->tensor.type == dnnl_s64 && a->flags & ARGUMENT_FLAT;
        TRY(check_kind(op, a));
        TRY(check_size(a));
        op->has_dynamic_shape |= tensor_has_runtime_values(&a->tensor);
        if (resolved && !ir_supports(a->tensor.type) && !is_seed)
            return decline("%s has the unsupported type %s", role_of(a->key).text,
                           dtype_name(a->tensor.type));
        if (resolved)
            TRY(check_layout(op, a->key));
    }
    return dnnl_success;
}

static status take_details(operation *op, const request *r)
{
    if (r->details_size == 0)
        return dnnl_success;
    op->details = malloc(r->details_size);
    if (!op->details)
        return out_of_memory();
    op->details_size = r->details_size;
    memcpy(op->details, r->details, r->details_size);
    return dnnl_success;
}

static status resolve(operation *op, const request *r, const attributes *attr)
{
    TRY(attributes_copy(&op->attributes, attr));
    TRY(take_arguments(op, r));
    TRY(take_details(op, r));
    op->requested_count = op->argument_count;
    TRY(check_values(op));
    TRY(check_tensors(op, false));
    TRY(op->type->resolve(op));
    if (!(op->type->serves & SERVES_OWN_ATTRIBUTES))
        TRY(resolve_attributes(op));
    return check_tensors(op, true);
}

status operation_create(operation *out, const request *r, const attributes *attr,
                        layout_preferences layouts)
{
    *out = (operation){r->type, r->settings, .layouts = layouts};
    const status result = resolve(out, r, attr);
    if (result != dnnl_success)
        operation_free(out);
    return error_about(r->type->name, result);
}

void operation_free(operation *op)
{
    free_arguments(op);
    free(op->details);
    attributes_free(&op->attributes);
    *op = (operation){0};
}

bool is_written(const argument *a)
{
    return a->flags & ARGUMENT_OUTPUT && tensor_elements(&a->tensor) > 0;
}

bool may_pack_weights(const operation *op)
{
    return op->type->takes_packed_weights && op->type->takes_packed_weights(op);
}

status operation_lower(operation *op, bool packs_weights, stage_list *l)
{
    packs_weights = packs_weights && may_pack_weights(op);
    bool writes = false;
    for (int i = 0; i < op->argument_count; i++) {
        argument *a = op->arguments[i];
        writes |= is_written(a);
        if (packs_weights && (a->key & ~DNNL_ARG_ATTR_ZERO_POINTS) == DNNL_ARG_WEIGHTS)
            a->flags |= ARGUMENT_PACKED;
    }
    return writes ? lower_with_temporaries(op, l) : dnnl_success;
}

status copy_arguments(operation *copy, const operation *op)
{
    *copy = *op;
    copy->argument_count = 0;
    copy->arguments = NULL;
    for (int i = 0; i < op->argument_count; i++) {
        TRY(operation_add(copy, DNNL_ARG_UNDEF, 0, &no_tensor));
        *copy->arguments[i] = *op->arguments[i];
    }
    return dnnl_success;
}

void free_arguments(operation *op)
{
    for (int i = 0; i < op->argument_count; i++)
        free(op->arguments[i]);
    free((void *)op->arguments);
}
