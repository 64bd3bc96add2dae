/* Sums over NVIDIA cards, queued on the library's own CUDA stream so that nothing waits. NCCL is
 * opened at run time, and its headers are not needed. */
#pragma once

#include "train/communicator.h"

/* False if the device is not CUDA's, or NCCL is not installed. */
bool nccl_load(const device *on);
bool nccl_connect(const communicator *members);
bool nccl_sum(const dnnl_memory_t *tensors, int count);
/* Does nothing if it never connected. */
void nccl_disconnect(void);
