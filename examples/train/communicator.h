/* The processes that train together: communicator_mpi.c, or communicator_alone.c in a build without
 * MPI. Every rank must make the same calls. */
#pragma once

#include "common/device.h"

typedef struct {
    int rank, size;
    int local_rank, local_size; /* on this machine */
    const char *transport;      /* of tensors, once connected; null without MPI */
} communicator;

communicator communicator_join(void);
/* Chooses how tensors on the device travel. */
bool communicator_connect(communicator *members, const device *on);
/* After a failure that the others may not share, this ends them all. */
void communicator_leave(bool has_failed);

/* Replaces each flat f32 tensor by its sum over the ranks, in the order of the device's stream. */
bool communicator_sum_tensors(const device *on, const dnnl_memory_t *tensors, int count);
double communicator_sum(double value);
/* Replaces the bytes by those of rank 0. */
void communicator_broadcast(void *bytes, int size);
