/* The part of ONNX Runtime's C API that the plug-in calls, so that it builds without the headers.
 * tests/onnxruntime/prototypes.c holds it against them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* X(name, value) */
#define ORT_CONSTANTS(X)              \
    X(ORT_FAIL, 1)                    \
    X(ORT_INVALID_ARGUMENT, 2)        \
    X(ORT_NOT_IMPLEMENTED, 9)         \
    X(ORT_LOGGING_LEVEL_INFO, 1)      \
    X(ONNX_TYPE_TENSOR, 1)            \
    X(ORT_OP_ATTR_INT, 1)             \
    X(ORT_OP_ATTR_INTS, 2)            \
    X(ORT_OP_ATTR_FLOAT, 3)           \
    X(ORT_OP_ATTR_FLOATS, 4)          \
    X(ORT_OP_ATTR_STRING, 5)          \
    X(ORT_OP_ATTR_STRINGS, 6)         \
    X(ORT_OP_ATTR_TENSOR, 8)          \
    X(OrtDeviceAllocator, 0)          \
    X(OrtDeviceMemoryType_DEFAULT, 0) \
    X(OrtMemoryInfoDeviceType_CPU, 0) \
    X(OrtMemoryInfoDeviceType_GPU, 1) \
    X(OrtHardwareDeviceType_CPU, 0)   \
    X(OrtHardwareDeviceType_GPU, 1)

#ifndef ORT_API_VERSION
#define ORT_ENUMERATOR(name, value) name = (value),
enum { ORT_CONSTANTS(ORT_ENUMERATOR) };

typedef struct OrtAllocator OrtAllocator;
typedef struct OrtApi OrtApi;
typedef struct OrtApiBase OrtApiBase;
typedef struct OrtDataTransferImpl OrtDataTransferImpl;
typedef struct OrtEp OrtEp;
typedef struct OrtEpApi OrtEpApi;
typedef struct OrtEpDevice OrtEpDevice;
typedef struct OrtEpFactory OrtEpFactory;
typedef struct OrtEpGraphSupportInfo OrtEpGraphSupportInfo;
typedef struct OrtGraph OrtGraph;
typedef struct OrtHardwareDevice OrtHardwareDevice;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtKeyValuePairs OrtKeyValuePairs;
typedef struct OrtLogger OrtLogger;
typedef struct OrtMemoryDevice OrtMemoryDevice;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtNode OrtNode;
typedef struct OrtNodeComputeContext OrtNodeComputeContext;
typedef struct OrtNodeComputeInfo OrtNodeComputeInfo;
typedef struct OrtNodeFusionOptions OrtNodeFusionOptions;
typedef struct OrtOpAttr OrtOpAttr;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtSyncStream OrtSyncStream;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;
typedef struct OrtValueInfo OrtValueInfo;
#endif

/* X(slot, result, name, parameters...), for the tables OrtApi and OrtEpApi. Enums are integers. */
#define ORT_FUNCTIONS(X)                                                                           \
    X(0, OrtStatus *, CreateStatus, unsigned, const char *)                                        \
    X(2, const char *, GetErrorMessage, const OrtStatus *)                                         \
    X(55, OrtStatus *, CastTypeInfoToTensorInfo, const OrtTypeInfo *,                              \
      const OrtTensorTypeAndShapeInfo **)                                                          \
    X(56, OrtStatus *, GetOnnxTypeFromTypeInfo, const OrtTypeInfo *, unsigned *)                   \
    X(60, OrtStatus *, GetTensorElementType, const OrtTensorTypeAndShapeInfo *, unsigned *)        \
    X(61, OrtStatus *, GetDimensionsCount, const OrtTensorTypeAndShapeInfo *, size_t *)            \
    X(90, OrtStatus *, KernelContext_GetInput, const OrtKernelContext *, size_t,                   \
      const OrtValue **)                                                                           \
    X(91, OrtStatus *, KernelContext_GetOutput, OrtKernelContext *, size_t, const int64_t *,       \
      size_t, OrtValue **)                                                                         \
    X(93, void, ReleaseStatus, OrtStatus *)                                                        \
    X(94, void, ReleaseMemoryInfo, OrtMemoryInfo *)                                                \
    X(96, void, ReleaseValue, OrtValue *)                                                          \
    X(247, OrtStatus *, Logger_LogMessage, const OrtLogger *, unsigned, const char *,              \
      const char *, int, const char *)                                                             \
    X(272, OrtStatus *, ReadOpAttr, const OrtOpAttr *, unsigned, void *, size_t, size_t *)         \
    X(289, OrtStatus *, GetValueInfoName, const OrtValueInfo *, const char **)                     \
    X(290, OrtStatus *, GetValueInfoTypeInfo, const OrtValueInfo *, const OrtTypeInfo **)          \
    X(295, void, CreateKeyValuePairs, OrtKeyValuePairs **)                                         \
    X(296, void, AddKeyValuePair, OrtKeyValuePairs *, const char *, const char *)                  \
    X(297, const char *, GetKeyValue, const OrtKeyValuePairs *, const char *)                      \
    X(298, void, GetKeyValuePairs, const OrtKeyValuePairs *, const char *const **,                 \
      const char *const **, size_t *)                                                              \
    X(300, void, ReleaseKeyValuePairs, OrtKeyValuePairs *)                                         \
    X(307, unsigned, HardwareDevice_Type, const OrtHardwareDevice *)                               \
    X(317, const OrtEpApi *, GetEpApi, void)                                                       \
    X(318, OrtStatus *, GetTensorSizeInBytes, const OrtValue *, size_t *)                          \
    X(320, OrtStatus *, CreateMemoryInfo_V2, const char *, unsigned, uint32_t, int32_t, unsigned,  \
      size_t, int, OrtMemoryInfo **)                                                               \
    X(323, OrtStatus *, ValueInfo_GetValueProducer, const OrtValueInfo *, const OrtNode **,        \
      size_t *)                                                                                    \
    X(326, OrtStatus *, ValueInfo_GetInitializerValue, const OrtValueInfo *, const OrtValue **)    \
    X(331, OrtStatus *, ValueInfo_IsConstantInitializer, const OrtValueInfo *, bool *)             \
    X(336, OrtStatus *, Graph_GetNumOperatorSets, const OrtGraph *, size_t *)                      \
    X(337, OrtStatus *, Graph_GetOperatorSets, const OrtGraph *, const char **, int64_t *, size_t) \
    X(344, OrtStatus *, Graph_GetNumNodes, const OrtGraph *, size_t *)                             \
    X(345, OrtStatus *, Graph_GetNodes, const OrtGraph *, const OrtNode **, size_t)                \
    X(346, OrtStatus *, Graph_GetParentNode, const OrtGraph *, const OrtNode **)                   \
    X(348, OrtStatus *, Node_GetId, const OrtNode *, size_t *)                                     \
    X(349, OrtStatus *, Node_GetName, const OrtNode *, const char **)                              \
    X(350, OrtStatus *, Node_GetOperatorType, const OrtNode *, const char **)                      \
    X(351, OrtStatus *, Node_GetDomain, const OrtNode *, const char **)                            \
    X(352, OrtStatus *, Node_GetSinceVersion, const OrtNode *, int *)                              \
    X(353, OrtStatus *, Node_GetNumInputs, const OrtNode *, size_t *)                              \
    X(354, OrtStatus *, Node_GetInputs, const OrtNode *, const OrtValueInfo **, size_t)            \
    X(355, OrtStatus *, Node_GetNumOutputs, const OrtNode *, size_t *)                             \
    X(356, OrtStatus *, Node_GetOutputs, const OrtNode *, const OrtValueInfo **, size_t)           \
    X(357, OrtStatus *, Node_GetNumImplicitInputs, const OrtNode *, size_t *)                      \
    X(358, OrtStatus *, Node_GetImplicitInputs, const OrtNode *, const OrtValueInfo **, size_t)    \
    X(359, OrtStatus *, Node_GetNumAttributes, const OrtNode *, size_t *)                          \
    X(360, OrtStatus *, Node_GetAttributes, const OrtNode *, const OrtOpAttr **, size_t)           \
    X(362, OrtStatus *, OpAttr_GetTensorAttributeAsOrtValue, const OrtOpAttr *, OrtValue **)       \
    X(363, OrtStatus *, OpAttr_GetType, const OrtOpAttr *, unsigned *)                             \
    X(364, OrtStatus *, OpAttr_GetName, const OrtOpAttr *, const char **)                          \
    X(368, OrtStatus *, Node_GetEpName, const OrtNode *, const char **)                            \
    X(378, OrtStatus *, GetTensorData, const OrtValue *, const void **)                            \
    X(379, OrtStatus *, GetSessionOptionsConfigEntries, const OrtSessionOptions *,                 \
      OrtKeyValuePairs **)                                                                         \
    X(414, OrtStatus *, GetTensorElementTypeAndShapeDataReference, const OrtValue *, unsigned *,   \
      const int64_t **, size_t *)

#define ORT_EP_FUNCTIONS(X)                                                              \
    X(0, OrtStatus *, CreateEpDevice, OrtEpFactory *, const OrtHardwareDevice *,         \
      const OrtKeyValuePairs *, const OrtKeyValuePairs *, OrtEpDevice **)                \
    X(2, OrtStatus *, EpGraphSupportInfo_AddNodesToFuse, OrtEpGraphSupportInfo *,        \
      const OrtNode *const *, size_t, const OrtNodeFusionOptions *)                      \
    X(5, OrtStatus *, EpDevice_AddAllocatorInfo, OrtEpDevice *, const OrtMemoryInfo *)   \
    X(6, const OrtMemoryDevice *, MemoryInfo_GetMemoryDevice, const OrtMemoryInfo *)     \
    X(7, const OrtMemoryDevice *, Value_GetMemoryDevice, const OrtValue *)               \
    X(8, bool, MemoryDevice_AreEqual, const OrtMemoryDevice *, const OrtMemoryDevice *)  \
    X(9, unsigned, MemoryDevice_GetDeviceType, const OrtMemoryDevice *)                  \
    X(16, OrtStatus *, CreateHardwareDevice, unsigned, uint32_t, uint32_t, const char *, \
      const OrtKeyValuePairs *, OrtHardwareDevice **)                                    \
    X(17, void, ReleaseHardwareDevice, OrtHardwareDevice *)

#define ORT_MEMBER(slot, result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
    ORT_FUNCTIONS(ORT_MEMBER)
    ORT_EP_FUNCTIONS(ORT_MEMBER)
} ort_functions;

/* The oldest release that has all of the above: 1.24. */
enum { OLDEST_API = 24 };

extern ort_functions ort;

/* Before release 1.24.4, partitions of different graphs in one model get the same name, which fails
 * the session. */
extern bool partition_names_clash;

/* Fills those two. */
OrtStatus *load_api(const OrtApiBase *base);
