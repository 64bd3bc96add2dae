/* What the parts of Hopper's contract planner tell one another. */
#pragma once

#include "gpu/contract/tiling.h"

/* How a step meets the copy engine, whatever the tile. */
typedef struct {
    int line_bytes; /* along the depth, in one stage */
    bool a_is_transposed, b_is_transposed;
    /* If not null, b is no matrix: its depth counts this convolution's output pixels, and its
     * columns the taps and then the channels. */
    const step *windows;
    int output;     /* the first view that is stored */
    bool is_staged; /* it is the only one, and leaves through shared memory */
    bool is_mapped; /* and from there by the copy engine */
    int prefetched; /* a view that arrives there beforehand, or -1 */
} hopper_access;

typedef struct {
    double cycles;
    tiling tile;
    int team_groups, teams;   /* warpgroups to a team, and teams that take turns */
    int cluster_m, cluster_n; /* tiles to a cluster; at most two in all */
    int a_lines;              /* fewer than the tile has, if the product has */
    int stages, piece_n, staged_pieces, shared_bytes;
    bool keeps_b;           /* a group stays with one tile of b, which stays in its ring */
    int consumer_registers; /* 0 if the consumers need none of the producer's */
} hopper_config;

enum { HOPPER_CHOICES = 32 };

/* Writes the best configurations, best first, and returns how many there are. */
int hopper_rank(const step *s, const hopper_access *access, const device_info *device,
                hopper_config best[HOPPER_CHOICES]);
int64_t hopper_count_steps(const step *s, int line_bytes);

/* Declines what no tensor map can describe, even after repacking. */
status hopper_check_geometry(const step *s);
/* Whether a map can describe a view of the epilogue as rows and columns. */
bool hopper_can_map(const planner *p, const step *s, const view *v);
/* Recognises the gradient of a convolution's weights, where both tensors have their channels last.
 * It is then a matrix `product`, whose b is made of the `windows` of the forward convolution. */
bool hopper_sums_over_pixels(const planner *p, const step *s, step *product, step *windows);
void hopper_pass_maps(builder *b, const step *s, const hopper_access *access,
                      const hopper_config *config);
