#include "cpu/reference/interpreter.h"
#include "cpu/reference/plain.h"

static void map_tile(const step *s, const bindings *buffers, int64_t piece)
{
    tile t;
    find_tile(&s->epilogue, 0, piece, &t);
    interpret(&s->epilogue, buffers, &t, NULL);
}

static status plan_map(planner *p, const step *s)
{
    return plan_pieces(p, s, map_tile, count_tiles(&s->epilogue, 0), TILE);
}

const implementation plain_map = {STEP_MAP, "plain_map", plan_map};
