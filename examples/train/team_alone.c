#include "train/team.h"

team team_join(void)
{
    return (team){.size = 1, .local_size = 1};
}

bool team_connect(team *members, const device *on)
{
    (void)members, (void)on;
    return true;
}

void team_leave(bool has_failed)
{
    (void)has_failed;
}

bool team_sum_tensors(const device *on, const dnnl_memory_t *tensors, int count)
{
    (void)on, (void)tensors, (void)count;
    return true;
}

double team_sum(double value)
{
    return value;
}

void team_broadcast(void *bytes, int size)
{
    (void)bytes, (void)size;
}
