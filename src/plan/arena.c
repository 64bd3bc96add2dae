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

/* `placed` is room for a pointer to each block. */
static int64_t find_gap(arena_block *blocks, int index, const interference *graph,
                        arena_block **placed)
{
    int count = 0;
    for (int e = graph->heads[index]; graph->edges && e != NO_EDGE; e = graph->edges[e].next)
        if (blocks[graph->edges[e].other].offset != UNPLACED)
            placed[count++] = &blocks[graph->edges[e].other];
    qsort((void *)placed, count, sizeof(arena_block *), by_offset);
    int64_t offset = 0;
    for (int i = 0; i < count && placed[i]->offset < offset + blocks[index].size; i++)
        offset = max64(offset, placed[i]->offset + placed[i]->size);
    return offset;
}

status pack_arena(arena_block *blocks, int count, size_t *size)
{
    *size = 0;
    if (count == 0)
        return dnnl_success;
    qsort(blocks, count, sizeof *blocks, by_birth);
    interference graph = {malloc(count * sizeof *graph.heads)};
    arena_block **order = graph.heads ? malloc(2 * sizeof(arena_block *) * count) : NULL;
    const status result = order ? find_interference(blocks, count, &graph) : out_of_memory();
    if (result == dnnl_success) {
        for (int i = 0; i < count; i++) {
            blocks[i].size = round_up(blocks[i].size, ARENA_ALIGNMENT);
            blocks[i].offset = UNPLACED;
            order[i] = &blocks[i];
        }
        qsort((void *)order, count, sizeof(arena_block *), by_falling_size);
        for (int i = 0; i < count; i++) {
            order[i]->offset = find_gap(blocks, (int)(order[i] - blocks), &graph, order + count);
            *size = max64((int64_t)*size, order[i]->offset + order[i]->size);
        }
    }
    free((void *)order);
    free(graph.heads);
    free(graph.edges);
    return result;
}
