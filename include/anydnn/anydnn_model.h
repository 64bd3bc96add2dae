/// @file
/// Whole models: graphs of operators that have ONNX's names and meaning.
///
/// A model is built from inputs, constants and nodes, in an order in which they can run. Values are
/// known by their names. No shapes are declared: each run brings those of the inputs, and the first
/// run with new ones fuses, plans and compiles the graph for them.

#ifndef ANYDNN_ANYDNN_MODEL_H
#define ANYDNN_ANYDNN_MODEL_H

#include "oneapi/dnnl/dnnl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Element types, with ONNX's numbers. Its other numbers are refused with #dnnl_unimplemented.
typedef enum {
    anydnn_f32 = 1,
    anydnn_u8 = 2,
    anydnn_s8 = 3,
    anydnn_u16 = 4,
    anydnn_s16 = 5,
    anydnn_s32 = 6,
    anydnn_s64 = 7,
    anydnn_bool = 9, ///< a byte that is 0 or 1
    anydnn_f16 = 10,
    anydnn_f64 = 11,
    anydnn_u32 = 12,
    anydnn_bf16 = 16,
    anydnn_f8_e4m3 = 17,
    anydnn_f8_e5m2 = 19,
    anydnn_u4 = 21, ///< two to a byte, the first in the low bits
    anydnn_s4 = 22,
    anydnn_type_max = 0x7fff,
} anydnn_type_t;

/// The use of one operator.
typedef struct anydnn_node *anydnn_node_t;

/// Creates a node of the operator @p op_type, as version @p opset of @p domain defines it. ONNX's
/// own domain is "". @p name is for messages, and may be "". Returns #dnnl_unimplemented for an
/// operator that anydnn lacks.
DNNL_API dnnl_status_t anydnn_node_create(anydnn_node_t *node, const char *name, const char *domain,
                                          const char *op_type, int opset);

/// These two add the next input or output. The name "" leaves out an optional one, whose @p type
/// does not matter.
DNNL_API dnnl_status_t anydnn_node_add_input(anydnn_node_t node, const char *name,
                                             anydnn_type_t type);
DNNL_API dnnl_status_t anydnn_node_add_output(anydnn_node_t node, const char *name,
                                              anydnn_type_t type);

/// Sets an attribute to a copy of a row-major tensor. A number has rank 0, and a list rank 1. Text
/// is a list of #anydnn_u8, and a list of texts is those joined by commas.
DNNL_API dnnl_status_t anydnn_node_set_attribute(anydnn_node_t node, const char *name,
                                                 anydnn_type_t type, int rank, const int64_t *dims,
                                                 const void *elements);

/// Returns #dnnl_unimplemented if anydnn cannot run the node as it now stands, and
/// #dnnl_invalid_arguments if nothing could. Shapes are checked when a model runs.
DNNL_API dnnl_status_t anydnn_node_check(anydnn_node_t node);

/// Frees @p node, which may be NULL. The models that have it keep it.
DNNL_API dnnl_status_t anydnn_node_destroy(anydnn_node_t node);

/// How a model's f32 tensors are treated. Its other types, inputs and outputs are never changed.
typedef enum {
    anydnn_precision_model = 0, ///< as f32
    anydnn_precision_tf32 = 1,  ///< products may round their operands to tf32
    anydnn_precision_f16 = 2,   ///< weights and activations are stored as f16; arithmetic is f32
    anydnn_precision_bf16 = 3,  ///< the same with bf16
    anydnn_precision_max = 0x7fff,
} anydnn_precision_t;

typedef struct anydnn_model *anydnn_model_t;

DNNL_API dnnl_status_t anydnn_model_create(anydnn_model_t *model, dnnl_engine_t engine,
                                           anydnn_precision_t precision);

/// These four build a model, until it first runs. Inputs and outputs are numbered in the order in
/// which they are added. A constant's row-major @p elements are copied. A node is checked, and
/// cannot be changed afterwards.
DNNL_API dnnl_status_t anydnn_model_add_input(anydnn_model_t model, const char *name,
                                              anydnn_type_t type);
DNNL_API dnnl_status_t anydnn_model_add_constant(anydnn_model_t model, const char *name,
                                                 anydnn_type_t type, int rank, const int64_t *dims,
                                                 const void *elements);
DNNL_API dnnl_status_t anydnn_model_add_node(anydnn_model_t model, anydnn_node_t node);
DNNL_API dnnl_status_t anydnn_model_add_output(anydnn_model_t model, const char *name);

/// A row-major tensor of up to 12 axes. Its elements start at the first one of @p memory, whose own
/// type and shape do not matter. That is on the model's engine or on the CPU's, and may be NULL for
/// an empty tensor.
typedef struct {
    int rank;
    const int64_t *dims;
    dnnl_memory_t memory;
} anydnn_tensor_t;

/// As anydnn_model_add_constant(), but runs may read the elements where they lie. Those must be
/// written by now, and stay as they are for as long as the model or a recording of it is used. The
/// memory object need not last.
DNNL_API dnnl_status_t anydnn_model_share_constant(anydnn_model_t model, const char *name,
                                                   anydnn_type_t type,
                                                   const anydnn_tensor_t *tensor);

/// Is told the shape of output number @p index, and sets the tensor's memory, which must last until
/// the run returns. It may be that of an input. A failure ends the run with that status. The
/// callback must not run the same model.
typedef dnnl_status_t (*anydnn_output_callback_t)(void *user_data, int index,
                                                  anydnn_tensor_t *output);

/// Sets @p memory to at least @p size bytes on the model's engine, aligned to 16, for a run's
/// intermediate tensors. @p user_data is the run's. The memory object must last until the run
/// returns, and its buffer until the stream has done the work. A failure ends the run with that
/// status.
typedef dnnl_status_t (*anydnn_scratch_callback_t)(void *user_data, size_t size,
                                                   dnnl_memory_t *memory);

/// Lets each run take its scratch memory from @p get_scratch, which it calls once at most. With
/// NULL, as at first, the stream has it. Work that only finds a shape always uses the stream's.
DNNL_API dnnl_status_t anydnn_model_set_scratch_callback(anydnn_model_t model,
                                                         anydnn_scratch_callback_t get_scratch);

/// Starts to compile, in the background, the kernels for runs on @p count @p inputs of these
/// shapes, whose memory is ignored. Several models can thus compile at once. It does nothing if a
/// shape in the model depends on data.
DNNL_API dnnl_status_t anydnn_model_precompile(anydnn_model_t model, int count,
                                               const anydnn_tensor_t *inputs);

/// Runs @p model on @p count @p inputs. Threads may share a model, and then take turns.
///
/// On a GPU it returns once the work is queued on @p stream, unless it must wait: for tensors in
/// the CPU's memory, for shapes that depend on data, or to report a bad index.
DNNL_API dnnl_status_t anydnn_model_run(anydnn_model_t model, dnnl_stream_t stream, int count,
                                        const anydnn_tensor_t *inputs,
                                        anydnn_output_callback_t get_output, void *user_data);

/// Frees @p model, which may be NULL.
DNNL_API dnnl_status_t anydnn_model_destroy(anydnn_model_t model);

/// Describes the operator number @p index, and the opsets from @p first_opset to @p last_opset at
/// which anydnn has it. The strings last as long as the library. Returns #dnnl_invalid_arguments
/// past the last operator.
DNNL_API dnnl_status_t anydnn_operator_describe(size_t index, const char **domain,
                                                const char **op_type, int *first_opset,
                                                int *last_opset);

#ifdef __cplusplus
}
#endif

#endif
