/* Reduce steps, with one work-group or less to a row. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/print_epilogue.h"
#include "gpu/reduce.h"
#include "kernel_sources.h"

#include <math.h>

enum { GROUP_SIZE = 256, LARGEST_GROUP = 512, USUAL_PACKS = 4, MOST_HELD_VALUES = 64 };

typedef struct {
    epilogue_style style;
    bool is_across;
    int64_t rows, packs; /* one of the two counts groups of lanes */
    int group_size, team_size, held_packs;
} reduce_layout;

/* Marks as special the operands of reductions: those are worth keeping in registers. */
static int mark_folded_operands(const epilogue *e, bool is_special[MAX_VIEWS])
{
    int count = 0;
    for (int phase = 0; phase < ir_phase_count(&e->program); phase++) {
        bool needed[IR_MAX_NODES];
        ir_mark_phase(&e->program, phase, needed);
        for (int i = 0; i < e->program.node_count; i++) {
            const ir_node *node = &e->program.nodes[i];
            if (needed[i] && node->op == IR_LOAD && !is_special[node->index]) {
                is_special[node->index] = true;
                count += is_full_size(e, &e->views[node->index]);
            }
        }
    }
    return count;
}

bool reduces_across(const step *s)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    return kept > 0 && e->dims[kept - 1] > 1 && e->views[0].strides[kept - 1] != 0 &&
           imaxabs(e->views[0].strides[kept - 1]) < imaxabs(e->views[0].strides[e->rank - 1]);
}

static reduce_layout lay_out(const step *s, const device_info *device)
{
    const epilogue *e = &s->epilogue;
    const int kept = s->reduce.kept_rank;
    reduce_layout l = {.is_across = reduces_across(s), .style.kept_rank = kept};
    l.style.axis = l.is_across ? kept - 1 : e->rank - 1;
    const int64_t extent = e->dims[l.style.axis];
    l.style.width = (int)min64(min64(natural_width(e), 8), power_of_two_at_least(extent));
    const int64_t lane_packs = ceil_div(extent, l.style.width);
    l.rows = product(e->dims, kept);
    l.packs = product(e->dims + kept, e->rank - kept);
    if (l.is_across)
        l.rows = l.rows / extent * lane_packs;
    else
        l.packs = l.packs / extent * lane_packs;

    /* Across rows, enough teams share a group to read whole cache lines. */
    const int64_t largest_group = min64(l.is_across ? GROUP_SIZE : LARGEST_GROUP,
                                        power_of_two_at_least(device->max_group_size + 1) / 2);
    const int64_t fewest_teams = l.is_across ? min64(8, power_of_two_at_least(lane_packs)) : 1;
    l.team_size = (int)min64(power_of_two_at_least(ceil_div(l.packs, USUAL_PACKS)),
                             max64(1, largest_group / fewest_teams));
    l.group_size = (int)max64(l.team_size, min64(l.is_across ? GROUP_SIZE : 128, largest_group));

    const int64_t held = ceil_div(l.packs, l.team_size);
    const int64_t operands = max64(1, mark_folded_operands(e, l.style.is_special));
    if (held <= 8 && held * l.style.width * operands <= MOST_HELD_VALUES)
        l.held_packs = (int)held;
    return l;
}

static void print_folds(builder *b, const ir_program *program)
{
    text *code = &b->code;
    text_print(code, "FUNCTION float fold(int r, float x, float y) { return ");
    for (int r = 0; r < program->reduction_count; r++)
        text_print(code, "r == %d ? formula_%s(x, y) : ", r,
                   ir_formula_name(program->reductions[r].fold));
    text_print(code, "0; }\nFUNCTION float identity(int r) { return ");
    for (int r = 0; r < program->reduction_count; r++) {
        const float identity = ir_identity(program->reductions[r].fold);
        text_print(code, "r == %d ? %s%s : ", r, identity < 0 ? "-" : "",
                   isinf(identity) ? "INFINITY"
                   : identity == 0 ? "0"
                                   : "1");
    }
    text_print(code, "0; }\nFUNCTION int phase_of(int r) { return ");
    for (int r = 0; r < program->reduction_count; r++)
        text_print(code, "r == %d ? %d : ", r, program->reductions[r].phase);
    text_print(code, "0; }\n");
}

static bool stores_only_totals(const step *s)
{
    const epilogue *e = &s->epilogue;
    for (int v = 0; v < e->view_count; v++)
        if (ir_has(&e->program, IR_STORE, v) &&
            !is_constant_from(e, &e->views[v], s->reduce.kept_rank))
            return false;
    return true;
}

static status plan_teams(planner *p, const step *original)
{
    step s = *original;
    epilogue *e = &s.epilogue;
    if (s.reduce.kept_rank == e->rank)
        epilogue_insert_axis(e, e->rank);
    const reduce_layout l = lay_out(&s, p->target.device);
    if (!plan_offer(p, "%s_%s", l.is_across ? "across" : "rows",
                    l.held_packs ? "held" : "streamed"))
        return passed_over();

    builder b;
    builder_init(&b, p, &s);
    define(&b, "KEPT_RANK", s.reduce.kept_rank);
    define(&b, "ACROSS", l.is_across);
    define(&b, "TEAM_SIZE", l.team_size);
    define(&b, "HELD_PACKS", l.held_packs);
    define(&b, "REDUCTIONS", max64(1, e->program.reduction_count));
    define(&b, "PHASES", ir_phase_count(&e->program));
    define(&b, "STORES_ONLY_TOTALS", stores_only_totals(&s));
    pass_index(&b, "rows", l.rows);
    pass_index(&b, "packs", l.packs);
    print_epilogue(&b, e, &l.style);
    print_folds(&b, &e->program);
    include(&b, source_reduce_cl);
    return builder_finish(
        &b, "reduce",
        (launch_shape){{ceil_div(l.rows, l.group_size / l.team_size)}, {l.group_size}});
}

const implementation gpu_reduce = {STEP_REDUCE, "reduce", plan_teams};
