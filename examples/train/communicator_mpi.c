/* MPI's own errors end the job, which is its default. */
#include "train/communicator.h"

#include "common/failure.h"
#include "common/pipeline.h"
#include "train/nccl.h"

#include <mpi.h>
#include <stdlib.h>

static bool uses_nccl;

communicator communicator_join(void)
{
    communicator members = {0};
    int threading;
    MPI_Comm machine;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &members.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &members.size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &members.local_rank);
    MPI_Comm_size(machine, &members.local_size);
    MPI_Comm_free(&machine);
    return members;
}

bool communicator_connect(communicator *members, const device *on)
{
    /* NCCL refuses ranks that share a card. */
    const bool can = members->local_size <= on->choices && nccl_load(on);
    uses_nccl = communicator_sum(!can) == 0;
    members->transport = uses_nccl ? "NCCL" : "MPI";
    return !uses_nccl || nccl_connect(members);
}

void communicator_leave(bool has_failed)
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (has_failed && size > 1)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    nccl_disconnect();
    MPI_Finalize();
}

static void sum_in_place(void *values, int count, MPI_Datatype type)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI's constant is an integer in a pointer.
    MPI_Allreduce(MPI_IN_PLACE, values, count, type, MPI_SUM, MPI_COMM_WORLD);
}

bool communicator_sum_tensors(const device *on, const dnnl_memory_t *tensors, int count)
{
    if (uses_nccl)
        return nccl_sum(tensors, count);
    TRY(OK(dnnl_stream_wait(on->stream)));
    for (int i = 0; i < count; i++) {
        void *values;
        TRY(OK(dnnl_memory_map_data(tensors[i], &values)));
        sum_in_place(values, (int)shape_of(tensors[i]).dims[0], MPI_FLOAT);
        TRY(OK(dnnl_memory_unmap_data(tensors[i], values)));
    }
    return true;
}

double communicator_sum(double value)
{
    sum_in_place(&value, 1, MPI_DOUBLE);
    return value;
}

void communicator_broadcast(void *bytes, int size)
{
    MPI_Bcast(bytes, size, MPI_BYTE, 0, MPI_COMM_WORLD);
}
