/* A launch with more work-items than one axis holds goes on along y, and may overshoot. */

#undef group_id
#ifdef __OPENCL_VERSION__
#define group_id() ((index_t)(get_group_id(1) * get_num_groups(0) + get_group_id(0)))
#else
#define group_id() ((index_t)((uint64)blockIdx.y * gridDim.x + blockIdx.x))
#endif
