/* The execution provider of one session. */
#pragma once

#include "callbacks.h"
#include "devices.h"
#include "options.h"

#include <pthread.h>

typedef struct {
    provider_callbacks callbacks;
    devices *devices;
    const OrtLogger *logger;
    options options;
    const OrtMemoryInfo *tensor_memory; /* where ONNX Runtime should put our inputs and outputs */
    bool keeps_initializers; /* ONNX Runtime does, since they lie where our runs can read them */
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    pthread_mutex_t turn; /* for the stream, which all partitions share with its scratch memory */
} provider;

/* `chosen` is the device that the session was given, as the option `device` spells it. */
OrtStatus *provider_create(provider **out, devices *all, const char *chosen,
                           const OrtSessionOptions *session, const OrtLogger *logger);

void provider_destroy(provider *p);
