/* A stand-in for libOpenCL.so.1 with one GPU. It compiles nothing and runs no kernel, but counts
 * its objects, and fails when it is told to.
 *
 *     LD_LIBRARY_PATH=build/tests/mock/opencl PROGRAM
 */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include "oneapi/dnnl/dnnl_ocl.h"

#include <stdatomic.h>

typedef struct {
    atomic_long references;        /* to all its objects but the device */
    atomic_long calls_until_fault; /* the call that brings it to 0 gives `fault` */
    cl_int fault;
    cl_int device_error; /* of a kernel; each later wait and copy gives it */
    cl_uint compute_units;
    atomic_size_t free_bytes;
} opencl_mock;

extern opencl_mock mock_opencl;
