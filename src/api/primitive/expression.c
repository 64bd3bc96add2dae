#include "anydnn/anydnn_kernel.h"
#include "core/names.h"
#include "ops/elementwise/custom.h"
#include "runtime/primitive_desc.h"

#include <stdlib.h>

/* A value is the number of its term. */
struct anydnn_expression {
    int term_count, load_count, store_count;
    term terms[MAX_TERMS];
    tensor tensors[2 * MAX_TERM_TENSORS];
    requested_argument arguments[2 * MAX_TERM_TENSORS];
};

static status append(anydnn_expression_t e, anydnn_value_t *result, term t, int operand_count)
{
    if (!e || !result)
        return invalid("expression: %s is null", e ? "the result" : "the handle");
    for (const int *x = t.operands; x < t.operands + operand_count; x++)
        if (*x < 0 || *x >= e->term_count || e->terms[*x].kind == TERM_STORE)
            return invalid("expression: %d is none of its values", *x);
    if (t.kind != TERM_STORE && e->term_count - e->store_count == MAX_TERM_VALUES)
        return invalid("expression: it has at most %d values", MAX_TERM_VALUES);
    *result = e->term_count;
    e->terms[e->term_count++] = t;
    return dnnl_success;
}

static status append_access(anydnn_expression_t e, anydnn_value_t *result, term t,
                            const tensor *desc)
{
    const bool stores = t.kind == TERM_STORE;
    int *count = stores ? &e->store_count : &e->load_count;
    if (*count == MAX_TERM_TENSORS)
        return invalid("expression: it has at most %d %s", MAX_TERM_TENSORS,
                       stores ? "stores" : "loads");
    t.key = (stores ? DNNL_ARG_MULTIPLE_DST : DNNL_ARG_MULTIPLE_SRC) + *count;
    TRY(append(e, result, t, stores));
    const int at = e->load_count + e->store_count;
    e->tensors[at] = *desc;
    e->arguments[at] =
        (requested_argument){t.key, stores ? ARGUMENT_OUTPUT : ARGUMENT_INPUT, &e->tensors[at]};
    ++*count;
    return dnnl_success;
}

dnnl_status_t anydnn_expression_create(anydnn_expression_t *expression)
{
    REQUIRE(expression);
    *expression = calloc(1, sizeof **expression);
    return *expression ? dnnl_success : out_of_memory();
}

dnnl_status_t anydnn_expression_load(anydnn_expression_t expression, anydnn_value_t *result,
                                     const_dnnl_memory_desc_t memory_desc)
{
    REQUIRE(expression);
    REQUIRE(memory_desc);
    return append_access(expression, result, (term){TERM_LOAD}, memory_desc);
}

dnnl_status_t anydnn_expression_store(anydnn_expression_t expression,
                                      const_dnnl_memory_desc_t memory_desc, anydnn_value_t value)
{
    REQUIRE(expression);
    REQUIRE(memory_desc);
    return append_access(expression, &value, (term){TERM_STORE, .operands = {value}}, memory_desc);
}

dnnl_status_t anydnn_expression_constant(anydnn_expression_t expression, anydnn_value_t *result,
                                         float constant)
{
    return append(expression, result, (term){TERM_CONSTANT, .alpha = constant}, 0);
}

dnnl_status_t anydnn_expression_eltwise(anydnn_expression_t expression, anydnn_value_t *result,
                                        dnnl_alg_kind_t algorithm, anydnn_value_t x, float alpha,
                                        float beta)
{
    TRY(error_about("expression", eltwise_check(algorithm, alpha, beta)));
    return append(expression, result, (term){TERM_ELTWISE, 0, algorithm, {x}, alpha, beta}, 1);
}

dnnl_status_t anydnn_expression_binary(anydnn_expression_t expression, anydnn_value_t *result,
                                       dnnl_alg_kind_t algorithm, anydnn_value_t x,
                                       anydnn_value_t y)
{
    if (algorithm < dnnl_binary_add || algorithm >= dnnl_binary_select)
        return invalid("expression: algorithm %#x (%s) is no function of two values",
                       (unsigned)algorithm, algorithm_name(algorithm));
    return append(expression, result, (term){TERM_BINARY, 0, algorithm, {x, y}}, 2);
}

dnnl_status_t anydnn_expression_select(anydnn_expression_t expression, anydnn_value_t *result,
                                       anydnn_value_t condition, anydnn_value_t x, anydnn_value_t y)
{
    return append(expression, result, (term){TERM_BINARY, 0, dnnl_binary_select, {x, y, condition}},
                  3);
}

dnnl_status_t anydnn_expression_primitive_desc_create(dnnl_primitive_desc_t *primitive_desc,
                                                      dnnl_engine_t engine,
                                                      const_anydnn_expression_t expression,
                                                      const_dnnl_primitive_attr_t attr)
{
    REQUIRE(expression);
    const request r = {
        &custom_operation,
        .arguments = expression->arguments,
        .argument_count = expression->load_count + expression->store_count,
        .details = expression->terms,
        .details_size = expression->term_count * sizeof(term),
    };
    return primitive_desc_create(primitive_desc, engine, &r, attr);
}

dnnl_status_t anydnn_expression_destroy(anydnn_expression_t expression)
{
    free(expression);
    return dnnl_success;
}
