/* The vector implementations. They compute in f32 and in integers, and leave to the plain ones what
 * needs more. The order of every sum follows from the step alone, so threads do not change a
 * result. */
#pragma once

#include "cpu/team.h"
#include "cpu/vector/tile/tile_program.h"
#include "cpu/workspace.h"

extern const implementation vector_move, vector_folded_map, vector_map, vector_split_reduce,
    vector_reduce, vector_window_lines, vector_window, vector_resize_copy, vector_resize,
    vector_interpolation, vector_contract, vector_widened_contract, vector_quantized,
    vector_attention, vector_wide_window, vector_digits, vector_sparse;

/* A pass for each phase of reductions, one for the range check, and two that store. A reduce step
 * has them without its fallback, and again with it. */
enum { MAX_PASSES = IR_MAX_REDUCTIONS + 3, MAX_PROGRAMS = 2 * MAX_PASSES };
enum { MAX_MICROKERNELS = 5 };

/* The first member of every vector implementation's task. */
typedef struct {
    cpu_task cpu;
    double cost; /* of all pieces, in about the time that adding two elements takes */
    tile_program *programs[MAX_PROGRAMS];
    machine_code *code[MAX_MICROKERNELS]; /* that it keeps alive */
} vector_task;

static inline bool is_exact_in_f32(const view *v)
{
    return dtype_bits(v->type) < 32 || v->type == dnnl_f32;
}

/* Declines a window step whose sums one f32 accumulator would get wrong. */
status check_short_sums(const step *s);

/* A fast test: if their sum is finite, so are all the values. */
bool has_finite_sum(const float *values, int count);

/* Whether it writes nothing that it reads. Arguments may overlap. */
bool can_run_twice(const planner *p, const epilogue *e);

size_t cache_size_of(const planner *p);

/* Offers the implementation under the name of its kernels. */
status offer_vectors(planner *p);
/* Adds a copy of the `size` bytes of a task, unless `so_far` is a failure, which it returns. It
 * takes ownership of the tile programs and the code either way. */
status add_vector_task(planner *p, vector_task *t, size_t size, status so_far);

/* Frees the tile programs and the code, and leaves the task with none. */
void free_task_code(vector_task *t);

/* An operand that the kernels cannot read as it lies is copied to scratch memory. `dims` loses the
 * axes along which it repeats, the last excepted. */
void drop_repeats(const view *v, int64_t *dims, int rank);
view reserve_copy(planner *p, dtype type, const view *v, const int64_t *dims, int rank);
/* Replaces `v` by a row-major copy. */
status plan_copy_as(planner *p, dtype type, view *v, const int64_t *dims, int rank);
/* The same, unless its last axis is contiguous and its type will do. */
status plan_contiguous(planner *p, view *v, int64_t *dims, int rank, bool needs_f32);

status plan_zeros(planner *p, const view *v, const int64_t *dims, int rank);
/* Replaces `v`, whose rows have `length` elements, by a copy in f32 whose rows are as long as
 * `dims` says. They start with `before` zeros, and end with the rest. The last two axes are dense.
 */
status plan_padded_copy(planner *p, view *v, int64_t *dims, int rank, int64_t before,
                        int64_t length);

/* If a program only moves s32, with one sum and ReLU at most, or corrects its integer sums once for
 * a zero point and goes on in reals, this makes those nodes and views f32, which then carry the
 * integers' bits. Their indices name the formulas for that. Without `input_has_bits`, input 0 is
 * floats. */
bool work_on_bits(step *s, bool input_has_bits);

/* Whether the program takes input 0 as the bits of s32, as it is or after work_on_bits(). */
bool keeps_input_bits(step *s);

/* Has the tasks from `first` on run only if the s32 `value` is small, for each channel if it has a
 * stride, and else the step by `other`.
 */
status plan_unless_small(planner *p, task *first, const view *value, const step *s,
                         const implementation *other);
/* The kernels take a source's zero point of up to SMALL_ZERO_POINT. Where it may be larger, this
 * plans the step for a small one, and by `other` for the rest. */
status plan_by_zero_point(planner *p, const step *s, const implementation *other);
/* 0 if there is none. */
int32_t read_zero_point(const source_zero_point *z, const bindings *buffers);
/* Small ones, which exist, for so many channels from `channel` on. `out` has room for whole
 * vectors. */
void load_zero_points(const kernel_set *k, const source_zero_point *z, const bindings *buffers,
                      int64_t channel, int count, float *out);
