#include "plan/constants.h"

#include <stdlib.h>

typedef struct {
    int writers;
    bool is_constant;
} slot_facts;

/* It must read constants, and nothing else, and be the only writer of temporaries. */
static bool makes_constants(const stage_list *l, const slot_facts *facts, const view_use *uses,
                            int count)
{
    bool reads = false;
    for (const view_use *use = uses; use < uses + count; use++) {
        const int slot = use->view->slot;
        if (use->is_read && !facts[slot].is_constant)
            return false;
        if (use->is_written &&
            (l->buffers[slot].kind != BUFFER_TEMPORARY || facts[slot].writers > 1))
            return false;
        reads |= use->is_read;
    }
    return reads;
}

static void count_writers(const stage_list *l, slot_facts *facts)
{
    for (int i = 0; i < l->stage_count; i++) {
        view_use uses[MAX_VIEW_USES];
        for (int n = step_views(l->stages[i].step, uses) - 1; n >= 0; n--)
            facts[whole_slot(l, uses[n].view->slot)].writers += uses[n].is_written;
    }
}

status find_constant_stages(const stage_list *l, bool **runs_once)
{
    *runs_once = calloc(l->stage_count + 1, sizeof **runs_once);
    slot_facts *facts = *runs_once ? calloc(l->buffer_count, sizeof *facts) : NULL;
    if (!facts)
        return out_of_memory();
    for (int slot = 0; slot < l->buffer_count; slot++)
        facts[slot].is_constant = l->buffers[slot].kind == BUFFER_CONSTANT;
    count_writers(l, facts);
    for (int i = 0; i < l->stage_count; i++) {
        if (l->stages[i].repeats) {
            i += l->stages[i].loop_length - 1;
            continue;
        }
        view_use uses[MAX_VIEW_USES];
        const int count = step_views(l->stages[i].step, uses);
        (*runs_once)[i] = makes_constants(l, facts, uses, count);
        for (int n = 0; n < count && (*runs_once)[i]; n++)
            facts[uses[n].view->slot].is_constant = true;
    }
    free(facts);
    return dnnl_success;
}
