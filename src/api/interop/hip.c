#include "anydnn/anydnn_hip.h"
#include "core/thread_state.h"
#include "driver/discovery.h"
#include "driver/hip/interop.h"
#include "runtime/stream.h"

static status check_hip(const engine *e)
{
    if (e->context->driver != &hip_driver)
        return invalid("the engine's driver is %s, not hip", driver_name_of(e->context));
    return dnnl_success;
}

dnnl_status_t anydnn_hip_engine_create(dnnl_engine_t *engine, int hip_device)
{
    IN_DEFAULT_THREAD_STATE;
    REQUIRE(engine);
    context *adopted;
    TRY(hip_adopt_device(hip_device, &adopted));
    return engine_adopt(engine, adopted);
}

dnnl_status_t anydnn_hip_engine_create_from_context(dnnl_engine_t *engine,
                                                    struct ihipCtx_t *hip_context)
{
    IN_DEFAULT_THREAD_STATE;
    REQUIRE(engine);
    REQUIRE(hip_context);
    context *adopted;
    TRY(hip_adopt_context(hip_context, &adopted));
    return engine_adopt(engine, adopted);
}

dnnl_status_t anydnn_hip_engine_get_device(dnnl_engine_t engine, int *hip_device)
{
    REQUIRE(engine);
    REQUIRE(hip_device);
    TRY(check_hip(engine));
    *hip_device = hip_device_number(engine->context);
    return dnnl_success;
}

dnnl_status_t anydnn_hip_engine_get_context(dnnl_engine_t engine, struct ihipCtx_t **hip_context)
{
    REQUIRE(engine);
    REQUIRE(hip_context);
    TRY(check_hip(engine));
    *hip_context = engine->context->handle;
    return dnnl_success;
}

dnnl_status_t anydnn_hip_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine,
                                       struct ihipStream_t *hip_stream)
{
    REQUIRE(stream);
    REQUIRE(engine);
    TRY(check_hip(engine));
    TRY(hip_check_stream(engine->context, hip_stream));
    return stream_from_queue(stream, engine, (queue){engine->context, hip_stream}, false);
}

dnnl_status_t anydnn_hip_stream_get(const_dnnl_stream_t stream, struct ihipStream_t **hip_stream)
{
    REQUIRE(stream);
    REQUIRE(hip_stream);
    TRY(check_hip(stream->engine));
    *hip_stream = stream->queue.handle;
    return dnnl_success;
}
