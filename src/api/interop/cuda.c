#include "anydnn/anydnn_cuda.h"
#include "core/thread_state.h"
#include "driver/cuda/interop.h"
#include "driver/discovery.h"
#include "runtime/stream.h"

static status check_cuda(const engine *e)
{
    if (e->context->driver != &cuda_driver)
        return invalid("the engine's driver is %s, not cuda", driver_name_of(e->context));
    return dnnl_success;
}

dnnl_status_t anydnn_cuda_engine_create(dnnl_engine_t *engine, struct CUctx_st *cuda_context)
{
    IN_DEFAULT_THREAD_STATE;
    REQUIRE(engine);
    REQUIRE(cuda_context);
    context *adopted;
    TRY(cuda_adopt_context(cuda_context, &adopted));
    return engine_adopt(engine, adopted);
}

dnnl_status_t anydnn_cuda_engine_get_context(dnnl_engine_t engine, struct CUctx_st **cuda_context)
{
    REQUIRE(engine);
    REQUIRE(cuda_context);
    TRY(check_cuda(engine));
    *cuda_context = engine->context->handle;
    return dnnl_success;
}

dnnl_status_t anydnn_cuda_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine,
                                        struct CUstream_st *cuda_stream)
{
    REQUIRE(stream);
    REQUIRE(engine);
    TRY(check_cuda(engine));
    TRY(cuda_check_stream(engine->context, cuda_stream));
    return stream_from_queue(stream, engine, (queue){engine->context, cuda_stream}, false);
}

dnnl_status_t anydnn_cuda_stream_get(const_dnnl_stream_t stream, struct CUstream_st **cuda_stream)
{
    REQUIRE(stream);
    REQUIRE(cuda_stream);
    TRY(check_cuda(stream->engine));
    *cuda_stream = stream->queue.handle;
    return dnnl_success;
}
