/* Turns a problem into a library's descriptors. */
#pragma once

#include "support/device.h"
#include "support/problem.h"

#define RETURN_UNLESS_OK(call)                \
    do {                                      \
        const dnnl_status_t status_ = (call); \
        if (status_ != dnnl_success)          \
            return status_;                   \
    } while (0)

/* A problem's objects in one library. */
typedef struct {
    const problem *problem;
    const device *device;
    const library *lib;
    dnnl_engine_t engine;
    dnnl_primitive_attr_t attr;
    dnnl_primitive_desc_t hint; /* of the family's forward problem, or null */
    dnnl_memory_desc_t descs[MAX_OPERANDS];
} request;

/* It points into the request. */
recipe request_recipe(const request *r);
dnnl_status_t request_create(const request *r, dnnl_primitive_desc_t *pd);

dnnl_engine_t operand_engine(const operand *o, const device *d);
dnnl_status_t operand_describe(const operand *o, const library *lib, dnnl_memory_desc_t *desc);
/* Makes the primitive descriptor, at its first implementation. */
dnnl_status_t problem_describe(const problem *p, const device *d, dnnl_primitive_desc_t *pd);
/* 0 if the problem is refused. */
int problem_implementations(const problem *p, const device *d);
