#include "graph/onnx/node.h"

enum { LAST_OPSET = 28 };

#define ONNX_FAMILIES(X) \
    X(arithmetic)        \
    X(activation)        \
    X(shape)             \
    X(movement)          \
    X(indexing)          \
    X(scan)              \
    X(reduction)         \
    X(norm)              \
    X(loss)              \
    X(product)           \
    X(convolution)       \
    X(pooling)           \
    X(resize)            \
    X(roi)               \
    X(fourier)           \
    X(quantization)      \
    X(attention)         \
    X(recurrent)         \
    X(random)
#define MICROSOFT_FAMILIES(X) \
    X(activation) X(norm) X(product) X(quantization) X(quantized_layer) X(attention)

#define X(name) extern const onnx_operator name##_operators[];
ONNX_FAMILIES(X)
#undef X
#define X(name) extern const onnx_operator microsoft_##name##_operators[];
MICROSOFT_FAMILIES(X)
#undef X
extern const onnx_operator unchecked_operators[], gradient_operators[];

#define OF_ONNX(name) {"", LAST_OPSET, name##_operators},
#define OF_MICROSOFT(name) {"com.microsoft", 1, microsoft_##name##_operators},
#define OF_ANYDNN(name) {"anydnn", 1, name##_operators},
static const operator_family families[] = {ONNX_FAMILIES(OF_ONNX) MICROSOFT_FAMILIES(OF_MICROSOFT)
                                               OF_ANYDNN(unchecked) OF_ANYDNN(gradient)};

const onnx_operator *operator_at(size_t index, const operator_family **family)
{
    for (*family = families; *family < families + COUNT(families); ++*family)
        for (const onnx_operator *op = (*family)->operators; op->name; op++)
            if (index-- == 0)
                return op;
    return NULL;
}
