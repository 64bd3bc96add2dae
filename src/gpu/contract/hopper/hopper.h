/* Types and functions shared by the files of Hopper's contract planner. */
#pragma once

#include "gpu/contract/tiling.h"

/* For each column of tiles, a line of the rows' means, and one of their squared deviations. */
typedef struct {
    view values;
    int width; /* of a tile */
} tile_moments;

/* A product whose columns are queries, keys and values. A tile then holds those three of one head,
 * for one sequence, and stays in shared memory. */
typedef struct {
    int64_t length;            /* of a sequence, in rows */
    int size;                  /* of a head */
    int64_t starts[3], stride; /* in columns: of the first head, and to the next */
} head_columns;

/* How TMA reads the operands and writes the output. It does not depend on the tile. */
typedef struct {
    int line_bytes; /* along K, in one stage */
    bool a_is_transposed, b_is_transposed;
    /* If not null, b is an im2col view of this convolution's source: K counts the output pixels,
     * and the columns count the taps and then the channels. */
    const step *windows;
    /* If not null, the operands are the parts (split_f32.h) of this step's. A K-block then takes a
     * stage for each part. */
    const step *unsplit;
    /* If not null, the second half of each tile of b comes from here, and gives input 1. */
    const view *second_b;
    /* A few rows by constant weights. The deeper the ring, the more of those it loads early. */
    bool streams_constants;
    tile_moments *moments; /* if not null, the kernel notes them, and this says where */
    /* All of a tile is staged, for the rest of the kernel to read. It may then not be stored. */
    bool holds_tiles, skips_stores;
    const head_columns *heads; /* may be null */
    int64_t block_width;       /* unless 0, block maps follow, and this divides a tile's columns */
    int block_lanes;           /* the fewest that one of those moves at once */
    bool has_group_axis;
    int output;     /* the first view that is stored */
    bool is_staged; /* it is the only output, and goes through shared memory */
    bool is_mapped; /* TMA stores it from shared memory */
    int prefetched; /* a view that TMA loads into the staging buffer, or -1 */
} hopper_access;

typedef struct {
    tiling tile;
    int warpgroups, consumers; /* warpgroups per consumer; two consumers ping-pong */
    int cluster_m, cluster_n;  /* tiles to a cluster; at most two in all */
    int a_lines;               /* rows of a in a stage: fewer than tile.m if M is small */
    int depth; /* K-blocks that share their barriers, and so are one stage to the kernel */
    int stages, piece_n, staged_pieces, shared_bytes;
    int kept_steps; /* unless 0, all of a group's tiles use these K-blocks of b, loaded only once */
    int consumer_registers; /* after setmaxnreg; 0 if the kernel does not use it */
    double cycles;
    int64_t cluster_tiles, rounds; /* in all, and of the busiest cluster */
} hopper_config;

enum { HOPPER_CHOICES = 32, LAUNCH_CYCLES = 2500 };

/* `moments` may be null, for both. */
status hopper_plan(planner *p, const step *s, tile_moments *moments);
void hopper_pass_moments(builder *b, const step *s, tile_moments *moments, int tile_n);
/* Declines all but one product of f16 or bf16, whose operands TMA reads along K as they lie. */
status hopper_check_plain(const planner *p, const step *s);
/* For a step without groups whose operands lie along K. */
hopper_access hopper_plain_access(const planner *p, const step *s);
void hopper_hold_tiles(hopper_access *access, bool skips_stores);
/* Adds the whole kernel, and says how to launch it. */
launch_shape hopper_add_kernel(builder *b, const step *s, const hopper_access *access,
                               const hopper_config *config);

/* Writes up to `wanted` configurations, best first, and returns how many. Few are found faster. */
int hopper_rank(const step *s, const hopper_access *access, const device_info *device, int wanted,
                hopper_config *best);
/* The cycles of the best, with plain access. */
double hopper_predict(const planner *p, const step *s);
/* Those of attention on one tile of heads. */
double hopper_attending_cycles(const head_columns *heads);
/* Of K, in K-blocks. */
int64_t hopper_count_steps(const step *s, const hopper_access *access);
int hopper_count_parts(const hopper_access *access);
/* Whether the sums of each K-block are added outside the tensor cores, which truncate. */
bool hopper_promotes(const step *s, const hopper_access *access);

/* Groups usually lie side by side along a map's channels. If a K-block could reach into the next
 * group, whose NaN would spread, they take the place of the images, and those become a spatial
 * axis. */
bool hopper_has_group_axis(const contract_step *c);
/* Declines what no tensor map can describe, even after repacking. */
status hopper_check_geometry(const step *s);
/* Whether a map can describe a view of the epilogue as rows and columns. */
bool hopper_can_map(const planner *p, const step *s, const view *v);
/* Between the rows of such a view; -1 if they are not evenly spaced. */
int64_t hopper_row_stride(const step *s, const view *v);
/* Recognises the gradient of a convolution's weights, where both tensors are channels-last.
 * Rewrites it as a matrix `product`, whose b is the im2col view of the forward convolution
 * `windows`. */
bool hopper_sums_over_pixels(const planner *p, const step *s, step *product, step *windows);
void hopper_pass_maps(builder *b, const step *s, const hopper_access *access,
                      const hopper_config *config);
/* The map of a matrix, whose `lines` lie `stride` elements apart. */
void hopper_pass_lines(builder *b, const char *name, view v, int64_t length, int64_t lines,
                       int64_t stride, int box_length, int box_lines);
