/* Writes a kernel's source and its arguments together, so that the two cannot disagree.
 *
 * A kernel file defines the type `shared_memory` and run(const arguments *, LOCAL shared_memory *).
 * The builder prints `arguments`, and an entry point that fills it from the launch's parameters or
 * from constants. Once run() is inlined, a constant costs nothing and specialises the kernel. */
#pragma once

#include "core/text.h"
#include "gpu/codegen/kernel_task.h"

typedef struct {
    planner *planner;
    bool has_wide_index; /* index_t has 64 bits */
    bool has_f64;        /* `real` is double */
    bool has_wide_sums;  /* of integers, which 32 bits may not hold */
    /* With PDL, the next kernel starts once the one before this has ended. If this one is small and
     * no product, or if it lets it, the next starts at once, and can fetch its constants. */
    bool multiplies, lets_next_start;
    bool leaves_room; /* in shared memory for the next; so does one that lets it start */
    bool overlaps;    /* it does not wait for the kernel before, until its own end */
    bool has_order, is_reversed;
    text defines, types, fields, unpacking, code, prologue;
    kernel_call call;
} builder;

/* Starts a kernel whose indices reach everything that `s` touches. */
void builder_init(builder *b, planner *p, const step *s);
/* Whether 32 bits do not. */
bool needs_wide_index(const step *s);
/* Adds the kernel to the plan, and frees the builder. */
status builder_finish(builder *b, const char *entry, launch_shape shape);

/* Under CUDA: all that was added so far moves into `namespace prologue`, with arguments of its own,
 * which are `args->first`. The kernel's own code follows, and may become a prologue in turn. */
void builder_end_prologue(builder *b);

/* What every kernel starts with, a user's too. WIDE_INDEX must be defined before it. */
void print_dialect(text *source, const device_info *device, bool has_dynamic_shared);

void define(builder *b, const char *name, int64_t value);
/* Twice the registers for half of the threads, where device_info has that. */
void ask_for_large_registers(builder *b);
/* Appends one of the strings of kernel_sources.h. */
void include(builder *b, const char *source);

/* Each of these adds a member to `arguments`. */
void pass_index(builder *b, const char *name, int64_t value);
void pass_indices(builder *b, const char *name, const int64_t *values, int count);
void pass_constants(builder *b, const char *name, const int64_t *values, int count);
void pass_divisor(builder *b, const char *name, int64_t value);
void pass_divisors(builder *b, const char *name, const int64_t *values, int count);
void pass_integers(builder *b, const char *name, const int64_t *values, int count);
void pass_reals(builder *b, const char *name, const double *values, int count);
/* Adds the pointer `name`, and defines NAME_type, NAME_lanes of `width` elements, and decode_NAME.
 * For a parameter, it adds the bits in place of a pointer. */
void pass_pointer(builder *b, const char *name, const view *v, int width);
/* The same, with NAME_strides. Strides of 0 and 1 are structure, and become constants. */
void pass_view(builder *b, const char *name, const view *v, int rank, int width);
/* Adds the strides of several views as a table. */
void pass_stride_table(builder *b, const char *name, const view *views, int count, int rank);
/* For a kernel that goes through its tensors by in_order(). It goes the other way than the last
 * large kernel, and so starts with what that has left in the cache. */
void pass_order(builder *b);
/* For a kernel that could run beside the one before, if their steps are independent. */
void ask_to_overlap(builder *b);
/* Adds a pointer to a tensor map that starts where `v` does. */
void pass_tensor_map(builder *b, const char *name, const view *v, const tensor_map_request *shape);

/* NVIDIA's drivers keep this much of each group's local memory for themselves. */
enum { RESERVED_LOCAL_BYTES = 1024 };
/* The most local memory that one group can have, declared or asked for at launch. */
int64_t local_memory_room(const device_info *device);
/* Whether it is one of NVIDIA's cards for data centres, from the A100 on. */
bool has_large_units(const device_info *device);
/* What the groups on one of NVIDIA's multiprocessors share. */
int unit_local_memory(const device_info *device);

/* Whether `width` elements along `axis` can move as one aligned vector, anywhere in the box. */
bool moves_as_vector(const planner *p, const view *v, const int64_t *dims, int rank, int axis,
                     int width);
