#include "train/communicator.h"

communicator communicator_join(void)
{
    return (communicator){.size = 1, .local_size = 1};
}

bool communicator_connect(communicator *members, const device *on)
{
    (void)members, (void)on;
    return true;
}

void communicator_leave(bool has_failed)
{
    (void)has_failed;
}

bool communicator_sum_tensors(const device *on, const dnnl_memory_t *tensors, int count)
{
    (void)on, (void)tensors, (void)count;
    return true;
}

double communicator_sum(double value)
{
    return value;
}

void communicator_broadcast(void *bytes, int size)
{
    (void)bytes, (void)size;
}
