#include "runtime/model/model.h"
#include "core/thread_state.h"

dnnl_status_t anydnn_node_create(anydnn_node_t *node, const char *name, const char *domain,
                                 const char *op_type, int opset)
{
    REQUIRE(node);
    REQUIRE(name);
    REQUIRE(domain);
    REQUIRE(op_type);
    return node_create(node, name, domain, op_type, opset);
}

dnnl_status_t anydnn_node_add_input(anydnn_node_t node, const char *name, anydnn_type_t type)
{
    REQUIRE(node);
    REQUIRE(name);
    return node_add_port(node, false, name, type);
}

dnnl_status_t anydnn_node_add_output(anydnn_node_t node, const char *name, anydnn_type_t type)
{
    REQUIRE(node);
    REQUIRE(name);
    return node_add_port(node, true, name, type);
}

dnnl_status_t anydnn_node_set_attribute(anydnn_node_t node, const char *name, anydnn_type_t type,
                                        int rank, const int64_t *dims, const void *elements)
{
    REQUIRE(node);
    REQUIRE(name);
    return node_set_attribute(node, name, type, rank, dims, elements);
}

dnnl_status_t anydnn_node_check(anydnn_node_t node)
{
    REQUIRE(node);
    IN_DEFAULT_THREAD_STATE;
    return node_check(node);
}

dnnl_status_t anydnn_node_destroy(anydnn_node_t node)
{
    release(node);
    return dnnl_success;
}

dnnl_status_t anydnn_model_create(anydnn_model_t *model, dnnl_engine_t engine,
                                  anydnn_precision_t precision)
{
    REQUIRE(model);
    REQUIRE(engine);
    return model_create(model, engine, precision);
}

static status check_open(anydnn_model_t model)
{
    REQUIRE(model);
    return model->has_run ? invalid("the model has run, and cannot be changed") : dnnl_success;
}

dnnl_status_t anydnn_model_add_input(anydnn_model_t model, const char *name, anydnn_type_t type)
{
    TRY(check_open(model));
    REQUIRE(name);
    return model_add_input(&model->graph, name, type);
}

dnnl_status_t anydnn_model_add_constant(anydnn_model_t model, const char *name, anydnn_type_t type,
                                        int rank, const int64_t *dims, const void *elements)
{
    TRY(check_open(model));
    REQUIRE(name);
    return model_copy_constant(model, name, type, rank, dims, elements);
}

dnnl_status_t anydnn_model_share_constant(anydnn_model_t model, const char *name,
                                          anydnn_type_t type, const anydnn_tensor_t *tensor)
{
    TRY(check_open(model));
    REQUIRE(name);
    REQUIRE(tensor);
    IN_DEFAULT_THREAD_STATE;
    return error_about("a constant", model_share_constant(model, name, type, tensor));
}

dnnl_status_t anydnn_model_add_node(anydnn_model_t model, anydnn_node_t node)
{
    TRY(check_open(model));
    REQUIRE(node);
    IN_DEFAULT_THREAD_STATE;
    return model_add_node(&model->graph, node);
}

dnnl_status_t anydnn_model_add_output(anydnn_model_t model, const char *name)
{
    TRY(check_open(model));
    REQUIRE(name);
    return model_add_output(&model->graph, name);
}

dnnl_status_t anydnn_model_set_scratch_callback(anydnn_model_t model,
                                                anydnn_scratch_callback_t get_scratch)
{
    REQUIRE(model);
    pthread_mutex_lock(&model->lock);
    model->get_scratch = get_scratch;
    pthread_mutex_unlock(&model->lock);
    return dnnl_success;
}

dnnl_status_t anydnn_model_precompile(anydnn_model_t model, int count,
                                      const anydnn_tensor_t *inputs)
{
    REQUIRE(model);
    REQUIRE(inputs || count == 0);
    IN_DEFAULT_THREAD_STATE;
    return model_precompile(model, count, inputs);
}

dnnl_status_t anydnn_model_run(anydnn_model_t model, dnnl_stream_t stream, int count,
                               const anydnn_tensor_t *inputs, anydnn_output_callback_t get_output,
                               void *user_data)
{
    REQUIRE(model);
    REQUIRE(stream);
    REQUIRE(inputs || count == 0);
    REQUIRE(get_output);
    IN_DEFAULT_THREAD_STATE;
    return model_run(model, stream, count, inputs, get_output, user_data);
}

dnnl_status_t anydnn_model_destroy(anydnn_model_t model)
{
    IN_DEFAULT_THREAD_STATE;
    if (model)
        model_destroy(model);
    return dnnl_success;
}

dnnl_status_t anydnn_operator_describe(size_t index, const char **domain, const char **op_type,
                                       int *first_opset, int *last_opset)
{
    REQUIRE(domain);
    REQUIRE(op_type);
    REQUIRE(first_opset);
    REQUIRE(last_opset);
    const operator_family *family;
    const onnx_operator *op = operator_at(index, &family);
    if (!op)
        return invalid("there is no operator number %zu", index);
    *domain = family->domain;
    *op_type = op->name;
    *first_opset = op->first_opset;
    *last_opset = family->last_opset;
    return dnnl_success;
}
