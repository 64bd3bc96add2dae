/* What does the arithmetic behind the fakes of rocBLAS and MIOpen: a model on the host, which
 * follows AMD's manuals, or cuBLAS and cuDNN. Each keeps what it needs for a handle in `state`. */
#pragma once

#include "driver/hip/vendor_api.h"
#include "fake.h"

#include <pthread.h>

/* What a handle of either library knows. */
typedef struct {
    int device;
    pthread_t thread;
    hip_stream stream;
    void *state;
} session;

static inline session begin_session(void)
{
    fake_objects++;
    fake_handles++;
    return (session){fake_device(), pthread_self()};
}

static inline void end_session(void)
{
    fake_objects--;
    fake_handles--;
}

static inline bool is_at_home(const session *s)
{
    return s->device == fake_device() && pthread_equal(s->thread, pthread_self());
}

typedef struct {
    const void *elements;
    hip_enum type;
    int32_t leading;
    int64_t stride;
    bool is_transposed;
} gemm_operand;

typedef struct {
    int32_t m, n, k, batches;
    const void *alpha, *beta; /* of the compute type */
    gemm_operand a, b, c;
    hip_enum compute_type;
    void *workspace;
    size_t workspace_size;
} gemm_call;

bool gemm_run(session *s, const gemm_call *call);
void gemm_release(session *s);

enum { MOST_AXES = 5 };

struct miopenTensorDescriptor {
    hip_enum type;
    int rank, dims[MOST_AXES], strides[MOST_AXES];
};

struct miopenConvolutionDescriptor {
    int spatial_rank, groups, paddings[3], strides[3], dilations[3];
};

typedef struct {
    miopen_tensor x, w, y;
    miopen_filtering filtering;
    bool has_channels_last;
} convolution_problem;

/* False if there is no solution. */
bool convolution_choose(session *s, const convolution_problem *p, miopen_solution *out);
bool convolution_run(session *s, const convolution_problem *p, const miopen_solution *solution,
                     const void *x, const void *w, void *y, void *workspace);
void convolution_release(session *s);
