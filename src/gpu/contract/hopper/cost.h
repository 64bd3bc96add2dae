/* The cost model of Hopper's contract kernel. It predicts the time of a configuration, in cycles of
 * one multiprocessor. Nothing is measured at run time. */
#pragma once

#include "gpu/contract/hopper/hopper.h"

/* What does not follow from the device's facts. bench/fit_costs.c fits these to measured times,
 * and prints this list. Those that are not shares or factors are in cycles. */
/* clang-format off */
#define HOPPER_COSTS(X) \
    X(memory_share, 1, "of the memory's peak rate, with the help of the L2 cache") \
    X(l2_bytes, 33.7, "per cycle and multiprocessor") \
    X(multicast_share, 0.49, "of a multicast operand's loads that reach the L2 cache") \
    X(merging, 0.31, "how fast that share falls with the groups that read one line") \
    X(wgmma_line, 0.294, "for each line that a wgmma reads from shared memory") \
    X(step, 49, "for the barriers of a K-block") \
    X(step_latency, 380, "of a load, which the stages share") \
    X(whole_line, 0.75, "for TMA to load 128 bytes") \
    X(short_line, 1.73, "or fewer") \
    X(ragged_line, 6, "or to fill a line up with zeros") \
    X(window_column, 3, "for each column of an im2col b") \
    X(kept_line, 0.5, "to load a line of a b that is kept") \
    X(kept_ragged_line, 2, "or one that all groups fill up with zeros at once") \
    X(shared_promotion, 1.26, "factor of promoting f8 sums, where warpgroups overlap") \
    X(lone_promotion, 1.9, "or where they do not") \
    X(sum, 0.2, "for a thread to finish one sum") \
    X(formula, 7, "and for each cheap formula on it") \
    X(copied_sum, 10, "and to copy it out where TMA cannot") \
    X(scattered_sum, 20, "or to store it from its register") \
    X(lone_epilogue, 1, "factor of an epilogue in one warpgroup") \
    X(piece, 209, "for each piece of a tile's epilogue") \
    X(stored_bytes, 14.6, "per cycle and multiprocessor") \
    X(cut_lines, 0.105, "more of the memory's time, where two clusters write parts of one cache line") \
    X(first_bytes, 57, "per cycle, of the first stage") \
    X(cluster, 196, "to start a cluster") \
    X(second_consumer, 100, "to start a second consumer") \
    X(busy_slowdown, 0.205, "more time for a cycle when all multiprocessors are busy")
/* clang-format on */

/* Only the fit changes them. */
extern struct hopper_costs {
#define X(name, value, meaning) double name;
    HOPPER_COSTS(X)
#undef X
} hopper_costs;

typedef struct {
    const step *s;
    const hopper_access *access;
    const device_info *device;
    product_shape shape;
    int64_t steps;
    double memory_cycles;
    int min_slices;
    int operand_count, formula_count; /* of the epilogue, without a prefetched operand */
} hopper_problem;

/* The columns that a tile stores. */
int hopper_stored_columns(const hopper_access *access, const hopper_config *c);
int hopper_output_size(const hopper_problem *p, const hopper_config *c);
/* The pieces of a tile for which one warp runs the epilogue. */
int hopper_count_pieces(const hopper_problem *p, const hopper_config *c);

double hopper_cycles(const hopper_problem *p, const hopper_config *c);

/* Parts of that, which bound it from below: moving each tensor once, the products of one K-block,
 * and the share of the time that is left at a higher clock. */
double hopper_memory_cycles(const step *s, const step *windows, const device_info *device);
double hopper_wgmma_cycles(const hopper_problem *p, const hopper_config *c);
double hopper_clock_factor(const hopper_problem *p, const hopper_config *c);
