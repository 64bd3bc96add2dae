#include "train/nccl.h"

#include "anydnn/anydnn_cuda.h"
#include "common/failure.h"
#include "common/pipeline.h"

#include <dlfcn.h>

enum { NCCL_SUM = 0, NCCL_FLOAT32 = 7 };

typedef struct {
    char bytes[128];
} unique_id;

static struct {
    int (*cuCtxSetCurrent)(struct CUctx_st *context);
    const char *(*ncclGetErrorString)(int result);
    int (*ncclGetUniqueId)(unique_id *id);
    int (*ncclCommInitRank)(void **comm, int size, unique_id id, int rank);
    int (*ncclCommDestroy)(void *comm);
    int (*ncclGroupStart)(void);
    int (*ncclGroupEnd)(void);
    int (*ncclAllReduce)(const void *from, void *to, size_t count, int type, int op, void *comm,
                         struct CUstream_st *stream);
} api;

static struct CUctx_st *context;
static struct CUstream_st *stream;
static void *comm;

#define FIND(library, name) (*(void **)&api.name = dlsym(library, #name))

static bool succeeded(int result)
{
    return result == 0 || FAIL("NCCL: %s", api.ncclGetErrorString(result));
}

bool nccl_load(const device *on)
{
    TRY(anydnn_cuda_engine_get_context(on->engine, &context) == dnnl_success &&
        anydnn_cuda_stream_get(on->stream, &stream) == dnnl_success);
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *nccl = dlopen("libnccl.so.2", RTLD_NOW);
    return cuda && nccl && FIND(cuda, cuCtxSetCurrent) && FIND(nccl, ncclGetErrorString) &&
           FIND(nccl, ncclGetUniqueId) && FIND(nccl, ncclCommInitRank) &&
           FIND(nccl, ncclCommDestroy) && FIND(nccl, ncclGroupStart) && FIND(nccl, ncclGroupEnd) &&
           FIND(nccl, ncclAllReduce);
}

bool nccl_connect(const communicator *members)
{
    /* NCCL takes its card from the thread's context, which the library leaves alone. */
    const int result = api.cuCtxSetCurrent(context);
    if (result != 0)
        return FAIL("cuCtxSetCurrent gave error %d", result);
    unique_id id = {0};
    TRY(members->rank > 0 || succeeded(api.ncclGetUniqueId(&id)));
    communicator_broadcast(&id, sizeof id);
    return succeeded(api.ncclCommInitRank(&comm, members->size, id, members->rank));
}

bool nccl_sum(const dnnl_memory_t *tensors, int count)
{
    TRY(succeeded(api.ncclGroupStart()));
    for (int i = 0; i < count; i++) {
        void *values;
        TRY(OK(dnnl_memory_get_data_handle(tensors[i], &values)) &&
            succeeded(api.ncclAllReduce(values, values, shape_of(tensors[i]).dims[0], NCCL_FLOAT32,
                                        NCCL_SUM, comm, stream)));
    }
    return succeeded(api.ncclGroupEnd());
}

void nccl_disconnect(void)
{
    if (comm)
        api.ncclCommDestroy(comm);
    comm = NULL;
}
