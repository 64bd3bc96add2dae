/* A tensor in a buffer, as lowering sees it: it can be cut and turned, whatever its blocks. */
#pragma once

#include "core/heap.h"
#include "core/tensor/tensor.h"
#include "ir/stages.h"

enum { MAX_OPERAND_RANK = DNNL_MAX_NDIMS, MAX_BLOCKS = DNNL_MAX_NDIMS };

/* One digit of an index along `axis`. */
typedef struct {
    int64_t axis, size, stride;
} block;

/* Unused entries are zero and the struct has no holes, so its bytes can be compared. */
typedef struct {
    int slot;
    dtype type;
    int rank, block_count;
    int64_t offset;                    /* in elements */
    int64_t dims[MAX_OPERAND_RANK];    /* an axis of length 1 is broadcast */
    int64_t origin[MAX_OPERAND_RANK];  /* is added to each index before it is cut into digits */
    int64_t strides[MAX_OPERAND_RANK]; /* of what the blocks leave of an index */
    block blocks[MAX_BLOCKS];          /* the least significant digit first */
} operand;

operand operand_of_tensor(int slot, const tensor *t);
/* A new temporary, row-major. */
operand operand_temporary(stage_list *l, dtype type, int rank, const int64_t *dims);
/* A new temporary with the model's dimensions and order of axes, and no blocks. */
operand operand_temporary_like(stage_list *l, dtype type, const operand *model);

/* A vector that holds `values`, which must outlast the plan. */
operand operand_constant(stage_list *l, const float *values, int64_t count);
/* In a loop over `axis`: the part that each iteration has, going backward if `is_reversed`. `o` is
 * plain, though it may lie within one block. */
operand operand_in_loop(stage_list *l, operand o, int axis, bool is_reversed);

/* The `length` elements from `start` along `axis`. */
operand operand_part(operand o, int axis, int64_t start, int64_t length);
/* Axis i becomes axis places[i] of `rank`. The other axes are new, and have length 1. */
operand operand_place(operand o, int rank, const int *places);
/* A vector, such as a bias, as axis `axis` of `rank`. */
operand operand_along(operand o, int rank, int axis);
/* A dense vector as a row-major tensor, with the lengths in `dims` on the axes in `mask`. */
operand operand_spread(operand o, int rank, const int64_t *dims, int mask);
/* Each element stands `times` times in a row along `axis`, as the scale of a group does. `o` has
 * no blocks on that axis, and is not a part. */
operand operand_repeat(operand o, int axis, int64_t times);

int64_t operand_elements(const operand *o);
/* What `index` along `axis` adds to the offset. The axes' shares add up. */
int64_t operand_axis_offset(const operand *o, int axis, int64_t index);
/* Whether strides alone describe it. */
bool operand_is_plain(const operand *o);
/* Its axes from the one with the longest first step in memory to the one with the shortest. */
void operand_order(const operand *o, int order[MAX_OPERAND_RANK]);

/* One axis of a step: `length` indices along an axis of the operands, from `first` and `spacing`
 * apart. Walks along the same axis add up, which splits it. */
typedef struct {
    int axis;
    int64_t length, spacing, first;
} walk;

/* How the axes of a step come from those of its operands. */
typedef struct {
    int rank;
    walk walks[MAX_RANK];
} arrangement;

/* Appends a walk from index 0, and returns it. */
walk *arrange(arrangement *a, int axis, int64_t length, int64_t spacing);
/* Appends the whole of each axis from `first` to before `end`. */
void arrange_whole(arrangement *a, const int64_t *dims, int first, int end);
/* Whether each walk takes equal steps through memory, in spite of any blocks. */
bool operand_fits(const operand *o, const arrangement *a);
/* `o` must be plain, or fit. */
view operand_view(const operand *o, const arrangement *a);
/* Over its own axes. */
view operand_as_view(operand o);
/* The same elements as an operand, with an axis for each walk. */
operand operand_arranged(const operand *o, const arrangement *a);
