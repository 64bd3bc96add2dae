#include "plan/arena.h"

#include "core/heap.h"
#include "core/integers.h"

#include <stdlib.h>

enum { UNPLACED = -1, NO_EDGE = -1 };

/* For each block, a list of the others that are alive with it. */
typedef struct {
    int *heads;
    struct edge {
        int other, next;
    } * edges;
    int edge_count;
} interference;

#define COMPARE(x, y) (((x) > (y)) - ((x) < (y)))

/* qsort() is not stable, so ties are broken here: a plan must be the same in every process. */
static int by_birth(const void *x, const void *y)
{
    const arena_block *a = x, *b = y;
    return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->owner, b->owner);
}

static int by_falling_size(const void *x, const void *y)
{
    const arena_block *a = *(arena_block *const *)x, *b = *(arena_block *const *)y;
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a, b);
}

static int by_offset(const void *x, const void *y)
{
    return COMPARE((*(arena_block *const *)x)->offset, (*(arena_block *const *)y)->offset);
}

static status add_edge(interference *graph, int from, int to)
{
    struct edge *added = APPEND(graph->edges, graph->edge_count);
    if (!added)
        return out_of_memory();
    *added = (struct edge){to, graph->heads[from]};
    graph->heads[from] = graph->edge_count - 1;
    return dnnl_success;
}

/* The blocks are in order of birth. */
static status find_interference(const arena_block *blocks, int count, interference *graph)
{
    for (int i = 0; i < count; i++)
        graph->heads[i] = NO_EDGE;
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count && blocks[j].first <= blocks[i].last; j++) {
            TRY(add_edge(graph, i, j));
            TRY(add_edge(graph, j, i));
        }
    return dnnl_success;
}

/* Lists in `placed` those that are alive with a block, from the lowest up, and counts them. */
static int list_neighbours(arena_block *blocks, int index, const interference *graph,
                           arena_block **placed)
{
    int count = 0;
    for (int e = graph->heads[index]; graph->edges && e != NO_EDGE; e = graph->edges[e].next)
        if (blocks[graph->edges[e].other].offset != UNPLACED)
            placed[count++] = &blocks[graph->edges[e].other];
    qsort((void *)placed, count, sizeof(arena_block *), by_offset);
    return count;
}

/* The lowest gap, or the highest one under `ceiling` if that is nearer to its end. */
static int64_t find_gap(arena_block *const *placed, int count, int64_t size, int64_t ceiling)
{
    int64_t lowest = UNPLACED, highest = UNPLACED, start = 0;
    for (int i = 0; i <= count; i++) {
        const int64_t end = i < count ? placed[i]->offset : INT64_MAX;
        if (lowest == UNPLACED && start + size <= end)
            lowest = start;
        if (start + size <= min64(end, ceiling))
            highest = min64(end, ceiling) - size;
        if (i < count)
            start = max64(start, placed[i]->offset + placed[i]->size);
    }
    return highest != UNPLACED && ceiling - size - highest < lowest ? highest : lowest;
}

/* Without a ceiling, the largest block comes first. With one, they come by birth and take turns at
 * the arena's two ends, which is best for a chain. `order` is room for two pointers to each. */
static int64_t place_all(arena_block *blocks, int count, const interference *graph, int64_t ceiling,
                         arena_block **order)
{
    for (int i = 0; i < count; i++) {
        blocks[i].offset = UNPLACED;
        order[i] = &blocks[i];
    }
    if (!ceiling)
        qsort((void *)order, count, sizeof(arena_block *), by_falling_size);
    int64_t size = 0;
    for (int i = 0; i < count; i++) {
        const int placed = list_neighbours(blocks, (int)(order[i] - blocks), graph, order + count);
        order[i]->offset = find_gap(order + count, placed, order[i]->size, ceiling);
        size = max64(size, order[i]->offset + order[i]->size);
    }
    return size;
}

/* The most bytes that are alive at once. The blocks are in order of birth. */
static int64_t live_peak(const arena_block *blocks, int count, const interference *graph)
{
    int64_t peak = 0;
    for (int i = 0; i < count; i++) {
        int64_t alive = blocks[i].size;
        for (int e = graph->heads[i]; graph->edges && e != NO_EDGE; e = graph->edges[e].next)
            alive += graph->edges[e].other < i ? blocks[graph->edges[e].other].size : 0;
        peak = max64(peak, alive);
    }
    return peak;
}

static int64_t place_in_the_better_way(arena_block *blocks, int count, const interference *graph,
                                       arena_block **order)
{
    const int64_t peak = live_peak(blocks, count, graph);
    const int64_t by_size = place_all(blocks, count, graph, 0, order);
    if (by_size == peak)
        return by_size;
    const int64_t by_turns = place_all(blocks, count, graph, peak, order);
    return by_turns < by_size ? by_turns : place_all(blocks, count, graph, 0, order);
}

status pack_arena(arena_block *blocks, int count, size_t *size)
{
    *size = 0;
    if (count == 0)
        return dnnl_success;
    qsort(blocks, count, sizeof *blocks, by_birth);
    for (int i = 0; i < count; i++)
        blocks[i].size = round_up(blocks[i].size, ARENA_ALIGNMENT);
    interference graph = {malloc(count * sizeof *graph.heads)};
    arena_block **order = graph.heads ? malloc(2 * sizeof(arena_block *) * count) : NULL;
    const status result = order ? find_interference(blocks, count, &graph) : out_of_memory();
    if (result == dnnl_success)
        *size = place_in_the_better_way(blocks, count, &graph, order);
    free((void *)order);
    free(graph.heads);
    free(graph.edges);
    return result;
}
