/* A program, the box of indices that it runs over, and the memory that it sees from there. */
#pragma once

#include "ir/rewrites.h"

/* Blocked layouts add axes to a tensor's twelve. */
enum { MAX_RANK = 24, MAX_VIEWS = 72 };

/* Slots number the virtual buffers of ir/stages.h. Plans may count on buffers that start on a
 * multiple of BUFFER_ALIGNMENT bytes. */
enum { NO_SLOT = 0, BUFFER_ALIGNMENT = 16 };

/* Strided elements of the buffer in `slot`. Nothing below the ops layer knows of blocks. */
typedef struct {
    int slot;
    dtype type;
    int64_t offset;            /* in elements */
    int64_t strides[MAX_RANK]; /* in elements; 0 broadcasts */
} view;

typedef struct {
    int rank;
    int64_t dims[MAX_RANK];
    ir_program program;
    int view_count;
    view views[MAX_VIEWS];
} epilogue;

/* Copies no more than the views that are in use. */
void epilogue_copy(epilogue *to, const epilogue *from);
/* Adds a view and returns its index. */
int epilogue_add_view(epilogue *e, const view *v);
/* Replaces the program and its views by one that stores input 0 as it is. */
void epilogue_store_input(epilogue *e, const view *to);
/* Appends the views and the program of `from`, which has one store and this input. Gives what a
 * load of the result would. */
ir_value epilogue_inline(epilogue *e, const epilogue *from, ir_value input, bool keeps_store);
/* The view that the program's first store or scatter writes. */
const view *epilogue_output(const epilogue *e);
/* Whether that is a store, and its only write. */
bool epilogue_has_one_store(const epilogue *e);
/* Whether the view has one element for all of the axes from `first` on. */
bool is_constant_from(const epilogue *e, const view *v, int first);
/* Whether all but its output vary only along the last axis, as a bias does. */
bool has_only_column_operands(const epilogue *e);

/* Axis order[i] becomes axis i. */
void epilogue_permute(epilogue *e, const int *order);
/* Adds an axis of extent 1 before `axis`. */
void epilogue_insert_axis(epilogue *e, int axis);
/* Whether every view walks `axis` and the next as it would one axis. */
bool epilogue_can_merge(const epilogue *e, int axis);
void epilogue_merge(epilogue *e, int axis);
/* Merges what can be merged among the axes from `first` to before `end`. Returns the new end. */
int epilogue_merge_range(epilogue *e, int first, int end);
/* Orders the axes from `first` to before `end` as `guide` lies in memory, outermost first. */
void epilogue_sort_range(epilogue *e, int first, int end, const view *guide);

/* The same questions for a view outside the epilogue, with the extents of `axis` and the next. */
bool view_can_merge(const view *v, int axis, int64_t outer, int64_t inner);
void view_merge(view *v, int axis, int64_t inner);
bool views_are_equal(const view *a, const view *b, int rank);
int64_t view_offset_at(const view *v, const int64_t *index, int rank);
/* The largest distance, in elements, from the buffer's start to an element of the box. */
int64_t view_reach(const view *v, const int64_t *dims, int rank);
/* Row-major strides over `dims`. */
void view_lay_out(view *v, const int64_t *dims, int rank);
