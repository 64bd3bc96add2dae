#include "callbacks.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

ort_functions ort;
bool partition_names_clash;

typedef void (*const slot)(void);

#define LOAD(index, result, name, ...) ort.name = (result(*)(__VA_ARGS__))table[index];

static void load_tables(const OrtApi *api)
{
    slot *table = (slot *)api;
    ORT_FUNCTIONS(LOAD)
    table = (slot *)ort.GetEpApi();
    ORT_EP_FUNCTIONS(LOAD)
}

OrtStatus *load_api(const OrtApiBase *base)
{
    const api_base *runtime = (const api_base *)base;
    const OrtApi *api = runtime->GetApi(OLDEST_API);
    if (!api) {
        char message[128];
        snprintf(message, sizeof message, "anydnn needs ONNX Runtime 1.%d or later, and this is %s",
                 OLDEST_API, runtime->GetVersionString());
        slot *first_table = (slot *)runtime->GetApi(1);
        return ((__typeof__(ort.CreateStatus))first_table[0])(ORT_FAIL, message);
    }
    /* Sessions of an earlier registration may be running. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const OrtApi *loaded;
    pthread_mutex_lock(&lock);
    if (loaded != api) {
        load_tables(api);
        partition_names_clash = strverscmp(runtime->GetVersionString(), "1.24.4") < 0;
    }
    loaded = api;
    pthread_mutex_unlock(&lock);
    return NULL;
}
