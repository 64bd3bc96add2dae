/* The vector implementations. They compute in f32 and in integers, and leave to the plain ones what
 * needs more. The order of every sum follows from the step alone, so threads do not change a
 * result. */
#pragma once

#include "cpu/team.h"
#include "cpu/vector/tile_program.h"
#include "cpu/workspace.h"

extern const implementation vector_map, vector_split_reduce, vector_reduce, vector_window,
    vector_interpolation, vector_contract, vector_widened_contract, vector_quantized,
    vector_attention;

/* A pass for each phase of reductions, one for the range check, and two that store. A reduce step
 * has them without its fallback, and again with it. */
enum { MAX_PASSES = IR_MAX_REDUCTIONS + 3, MAX_PROGRAMS = 2 * MAX_PASSES };

/* The first member of every vector implementation's task. */
typedef struct {
    cpu_task cpu;
    double cost; /* of all pieces, in about the time that adding two elements takes */
    tile_program *programs[MAX_PROGRAMS];
} vector_task;

static inline bool is_byte(dtype type)
{
    return type == dnnl_s8 || type == dnnl_u8;
}

static inline bool is_exact_in_f32(const view *v)
{
    return kernels_convert(v->type) && v->type != dnnl_s32;
}

/* Declines a window step whose sums one f32 accumulator would get wrong. */
status check_short_sums(const step *s);

/* A fast test: if their sum is finite, so are all the values. */
bool has_finite_sum(const float *values, int count);

size_t cache_size_of(const planner *p);

/* Offers the implementation under the name of its kernels. */
status offer_vectors(planner *p);
/* Adds a copy of the `size` bytes of a task, unless `so_far` is a failure, which it returns. It
 * takes ownership of the tile programs either way. */
status add_vector_task(planner *p, vector_task *t, size_t size, status so_far);

/* An operand that the kernels cannot read as it lies is copied to scratch memory. `dims` loses the
 * axes along which it repeats, the last excepted. */
status check_copy_size(const view *v, int64_t *dims, int rank);
view reserve_copy(planner *p, dtype type, const view *v, const int64_t *dims, int rank);
/* Replaces `v` by a row-major copy. */
status plan_copy_as(planner *p, dtype type, view *v, const int64_t *dims, int rank);
/* The same, unless its last axis is contiguous and its type will do. */
status plan_contiguous(planner *p, view *v, int64_t *dims, int rank, bool needs_f32);

/* If the epilogue only stores its integer sums, or corrects them once for a zero point and goes on
 * in reals, this makes those nodes and views f32, which then carry the integers' bits. The
 * correction's index names the formula for that. Without `input_has_bits`, the sums are floats. */
bool work_on_bits(step *s, bool input_has_bits);
