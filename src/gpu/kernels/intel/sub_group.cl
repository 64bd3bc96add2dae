/* Makes the kernel run in sub-groups of SUB_GROUP_SIZE, on a device with Intel's extensions. */

#undef ENTRY
#define ENTRY                                                        \
    __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) \
    __attribute__((intel_reqd_sub_group_size(SUB_GROUP_SIZE))) void

#define sub_group_id() ((int)get_sub_group_id())
#define lane_id() ((int)get_sub_group_local_id())
