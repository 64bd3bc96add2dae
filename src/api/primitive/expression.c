#include "lower/expression.h"
#include "anydnn/anydnn_kernel.h"
#include "core/names.h"
#include "ops/elementwise/custom.h"
#include "runtime/primitive_desc.h"

#include <stdlib.h>

struct anydnn_expression {
    ir_program program;
    int value_count, load_count, store_count;
    ir_value nodes[MAX_EXPRESSION_VALUES]; /* of each value */
    tensor tensors[2 * MAX_EXPRESSION_TENSORS];
    requested_argument arguments[2 * MAX_EXPRESSION_TENSORS];
};

static status find_node(const_anydnn_expression_t e, anydnn_value_t value, ir_value *node)
{
    if (value < 0 || value >= e->value_count)
        return invalid("expression: %d is none of its values", value);
    *node = e->nodes[value];
    return dnnl_success;
}

/* Checks a call that makes a value, and finds its operands. */
static status begin_value(const_anydnn_expression_t e, const anydnn_value_t *result,
                          const anydnn_value_t *operands, int count, ir_value nodes[3])
{
    if (!e || !result)
        return invalid("expression: %s is null", e ? "the result" : "the handle");
    for (int i = 0; i < count && i < 3; i++)
        TRY(find_node(e, operands[i], &nodes[i]));
    if (e->value_count == MAX_EXPRESSION_VALUES)
        return invalid("expression: it has at most %d values", MAX_EXPRESSION_VALUES);
    return dnnl_success;
}

static status end_value(anydnn_expression_t e, anydnn_value_t *result, ir_value node)
{
    e->nodes[ *result = e->value_count++] = node;
    return dnnl_success;
}

static status add_formula(anydnn_expression_t e, anydnn_value_t *result, ir_op op,
                          const anydnn_value_t *operands)
{
    ir_value nodes[3] = {0};
    TRY(begin_value(e, result, operands, ir_operand_count(op), nodes));
    return end_value(e, result, ir_formula(&e->program, op, nodes));
}

static status add_argument(anydnn_expression_t e, bool is_stored, const tensor *desc, int *index)
{
    int *count = is_stored ? &e->store_count : &e->load_count;
    if (*count == MAX_EXPRESSION_TENSORS)
        return invalid("expression: it has at most %d %s", MAX_EXPRESSION_TENSORS,
                       is_stored ? "stores" : "loads");
    *index = e->load_count + e->store_count;
    e->tensors[*index] = *desc;
    e->arguments[*index] = (requested_argument){
        (is_stored ? DNNL_ARG_MULTIPLE_DST : DNNL_ARG_MULTIPLE_SRC) + (*count)++,
        is_stored ? ARGUMENT_OUTPUT : ARGUMENT_INPUT, &e->tensors[*index]};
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
    int index;
    TRY(begin_value(expression, result, NULL, 0, NULL));
    TRY(add_argument(expression, false, memory_desc, &index));
    return end_value(expression, result, ir_load(&expression->program, index));
}

dnnl_status_t anydnn_expression_store(anydnn_expression_t expression,
                                      const_dnnl_memory_desc_t memory_desc, anydnn_value_t value)
{
    REQUIRE(expression);
    REQUIRE(memory_desc);
    int index;
    ir_value node;
    TRY(find_node(expression, value, &node));
    TRY(add_argument(expression, true, memory_desc, &index));
    ir_store(&expression->program, index, node);
    return dnnl_success;
}

dnnl_status_t anydnn_expression_constant(anydnn_expression_t expression, anydnn_value_t *result,
                                         float constant)
{
    TRY(begin_value(expression, result, NULL, 0, NULL));
    return end_value(expression, result, ir_scalar(&expression->program, constant));
}

dnnl_status_t anydnn_expression_eltwise(anydnn_expression_t expression, anydnn_value_t *result,
                                        dnnl_alg_kind_t algorithm, anydnn_value_t x, float alpha,
                                        float beta)
{
    TRY(error_about("expression", eltwise_check(algorithm, alpha, beta)));
    ir_value nodes[3];
    TRY(begin_value(expression, result, &x, 1, nodes));
    return end_value(expression, result,
                     ir_eltwise(&expression->program, algorithm, *nodes, alpha, beta));
}

dnnl_status_t anydnn_expression_binary(anydnn_expression_t expression, anydnn_value_t *result,
                                       dnnl_alg_kind_t algorithm, anydnn_value_t x,
                                       anydnn_value_t y)
{
    if (algorithm < dnnl_binary_add || algorithm >= dnnl_binary_select)
        return invalid("expression: algorithm %#x (%s) is no function of two values",
                       (unsigned)algorithm, algorithm_name(algorithm));
    return add_formula(expression, result, binary_formula(algorithm), (anydnn_value_t[3]){x, y});
}

dnnl_status_t anydnn_expression_select(anydnn_expression_t expression, anydnn_value_t *result,
                                       anydnn_value_t condition, anydnn_value_t x, anydnn_value_t y)
{
    return add_formula(expression, result, IR_select, (anydnn_value_t[]){x, y, condition});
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
        .details = &expression->program,
        .details_size = sizeof expression->program,
    };
    return primitive_desc_create(primitive_desc, engine, &r, attr);
}

dnnl_status_t anydnn_expression_destroy(anydnn_expression_t expression)
{
    free(expression);
    return dnnl_success;
}
