/* The processes that train together: team_mpi.c, or team_alone.c in a build without MPI. Every rank
 * must make the same calls. */
#pragma once

#include "common/device.h"

typedef struct {
    int rank, size;
    int local_rank, local_size; /* on this machine */
    const char *transport;      /* of tensors, once connected; null without MPI */
} team;

team team_join(void);
/* Chooses how tensors on the device travel. */
bool team_connect(team *members, const device *on);
/* After a failure that the others may not share, this ends them all. */
void team_leave(bool has_failed);

/* Replaces each flat f32 tensor by its sum over the ranks, in the order of the device's stream. */
bool team_sum_tensors(const device *on, const dnnl_memory_t *tensors, int count);
double team_sum(double value);
/* Replaces the bytes by those of rank 0. */
void team_broadcast(void *bytes, int size);
