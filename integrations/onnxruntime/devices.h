/* anydnn's engines, as ONNX Runtime knows them. */
#pragma once

#include "api.h"
#include "pool.h"

#include <stdatomic.h>

/* No PCI vendor's. It marks the plug-in itself, and memory that only the plug-in can read. */
enum { ANYDNN_VENDOR_ID = 0x616e };

typedef struct {
    int index;
    OrtHardwareDevice *hardware;
    OrtMemoryInfo *info;
    pthread_mutex_t opening;
    dnnl_engine_t engine; /* null until gpu_open(), like the rest */
    dnnl_stream_t stream; /* for copies */
    pool pool;
} gpu;

/* Shared by the factory and all that it made, which ONNX Runtime releases in any order. */
typedef struct {
    atomic_int references;
    dnnl_engine_t host;
    OrtMemoryInfo *host_info;
    size_t gpu_count;
    gpu gpus[];
} devices;

OrtStatus *devices_create(devices **out);
devices *devices_retain(devices *all);
void devices_release(devices *all);

bool is_host(const OrtMemoryDevice *device);

/* Null if it is none of ours. */
gpu *find_gpu(devices *all, const OrtMemoryDevice *device);

/* A context takes time and memory, so a GPU is opened only once it has a tensor. */
OrtStatus *gpu_open(gpu *g);
