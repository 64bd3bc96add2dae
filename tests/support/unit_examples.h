/* Problems written out by hand, with their right results. */
#pragma once

#include "support/compare.h"
#include "support/family.h"
#include "support/unit_devices.h"

/* A problem with its inputs and its answer. */
typedef struct {
    problem problem;
    solution solution;
} example;

typedef struct {
    int count;
    double at[12];
} list;

#define LIST(...) ((list){LENGTH(((double[]){__VA_ARGS__})), {__VA_ARGS__}})

static const accuracy ROUNDED = {.absolute = 1e-30, .relative = 1e-6};

static inline example example_of(const family *f, dnnl_alg_kind_t algorithm)
{
    return (example){{f, .propagation = dnnl_forward_inference, .algorithm = algorithm}};
}

static inline double *repeated(const operand *o, list values)
{
    const int64_t count = operand_elements(o);
    double *all = allocate(count, sizeof *all);
    for (int64_t i = 0; i < count; i++)
        all[i] = values.at[i % values.count];
    return all;
}

/* `values` repeat to fill the tensor. For the destination, they are the right answer. */
static inline operand *add(example *e, int key, dnnl_data_type_t type, list shape, list values)
{
    dnnl_dims_t dims;
    for (int axis = 0; axis < shape.count; axis++)
        dims[axis] = (int64_t)shape.at[axis];
    const int index = e->problem.operand_count;
    operand *o = problem_add(&e->problem, key, type, shape.count, dims);
    (o->is_output ? &e->solution.outputs : &e->solution.inputs)->of[index] = repeated(o, values);
    return o;
}

static inline void add_post_op(example *e, post_op entry)
{
    e->problem.post_ops[e->problem.post_op_count++] = entry;
}

static inline void add_sum(example *e, float scale, double old)
{
    const operand *dst = problem_operand(&e->problem, DNNL_ARG_DST);
    e->solution.inputs.of[dst - e->problem.operands] = repeated(dst, LIST(old));
    add_post_op(e, (post_op){dnnl_sum, .alpha = scale});
}

static inline void set_square_window(example *e, int64_t kernel)
{
    e->problem.window = (sliding_window){2, {kernel, kernel}, {1, 1}};
}

/* An OpenCL device may lack f64. */
static inline bool has_f64(const device *d)
{
    problem copy = example_of(&reorder_family, 0).problem;
    problem_add(&copy, DNNL_ARG_SRC, dnnl_f64, 1, (dnnl_dims_t){1});
    problem_add(&copy, DNNL_ARG_DST, dnnl_f32, 1, (dnnl_dims_t){1});
    return problem_implementations(&copy, d) > 0;
}

/* Frees the example, and returns whether the implementations got it right. */
static inline bool holds(void **state, example *e)
{
    findings found = {""};
    check_implementations(&e->problem, &e->solution, *state, !is_slow(*state), &found);
    solution_free(&e->solution);
    if (found.text[0]) {
        problem_print(&e->problem, stdout);
        puts(found.text);
    }
    return !found.text[0];
}
