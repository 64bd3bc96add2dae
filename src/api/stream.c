#include "anydnn/anydnn.h"
#include "oneapi/dnnl/dnnl.h"
#include "runtime/recording.h"

dnnl_status_t dnnl_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine, unsigned flags)
{
    REQUIRE(stream);
    REQUIRE(engine);
    /* Running in order keeps the promises of both kinds. */
    if (flags &
        ~(unsigned)(dnnl_stream_in_order | dnnl_stream_out_of_order | dnnl_stream_profiling))
        return invalid("0x%x has bits that are no flags of a stream", flags);
    TRY(stream_create(stream, engine));
    (*stream)->is_out_of_order = flags & dnnl_stream_out_of_order;
    (*stream)->is_profiling = flags & dnnl_stream_profiling;
    return dnnl_success;
}

dnnl_status_t dnnl_stream_get_engine(const_dnnl_stream_t stream, dnnl_engine_t *engine)
{
    REQUIRE(stream);
    REQUIRE(engine);
    *engine = stream->engine;
    return dnnl_success;
}

dnnl_status_t dnnl_stream_wait(dnnl_stream_t stream)
{
    REQUIRE(stream);
    return stream_wait(stream);
}

dnnl_status_t dnnl_stream_destroy(dnnl_stream_t stream)
{
    if (stream)
        stream_destroy(stream);
    return dnnl_success;
}

static status check_profiling(const stream *stream)
{
    REQUIRE(stream);
    return stream->is_profiling ? dnnl_success
                                : invalid("the stream was made without dnnl_stream_profiling");
}

dnnl_status_t dnnl_reset_profiling(dnnl_stream_t stream)
{
    TRY(check_profiling(stream));
    pthread_mutex_lock(&stream->lock);
    stream->timing_count = 0;
    pthread_mutex_unlock(&stream->lock);
    return dnnl_success;
}

dnnl_status_t dnnl_query_profiling_data(dnnl_stream_t stream, dnnl_profiling_data_kind_t data_kind,
                                        int *num_entries, uint64_t *data)
{
    TRY(check_profiling(stream));
    REQUIRE(num_entries);
    if (data && data_kind != dnnl_profiling_data_kind_time)
        return invalid("%d is no kind of profiling data", (int)data_kind);
    pthread_mutex_lock(&stream->lock);
    *num_entries = stream->timing_count;
    for (int i = 0; data && i < stream->timing_count; i++)
        data[i] = stream->timings[i];
    pthread_mutex_unlock(&stream->lock);
    return dnnl_success;
}

dnnl_status_t anydnn_stream_begin_recording(dnnl_stream_t stream)
{
    REQUIRE(stream);
    return recording_begin(stream);
}

dnnl_status_t anydnn_stream_end_recording(dnnl_stream_t stream, anydnn_recording_t *recording)
{
    REQUIRE(stream);
    REQUIRE(recording);
    return recording_end(stream, recording);
}

dnnl_status_t anydnn_stream_replay(dnnl_stream_t stream, anydnn_recording_t recording)
{
    REQUIRE(stream);
    REQUIRE(recording);
    return recording_replay(stream, recording);
}

dnnl_status_t anydnn_recording_destroy(anydnn_recording_t recording)
{
    if (recording)
        recording_destroy(recording);
    return dnnl_success;
}
