/* The steps that prepare scratch memory for others: deposit, noise and sparse. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/builder.h"
#include "kernel_sources.h"

enum { GROUP_SIZE = 128 };

static status finish(builder *b, const char *entry, const char *source, int64_t items)
{
    const int group_size = (int)min64(GROUP_SIZE, b->planner->target.device->max_group_size);
    pass_index(b, "items", items);
    include(b, source);
    return builder_finish(b, entry, (launch_shape){{ceil_div(items, group_size)}, {group_size}});
}

static status plan_deposit(planner *p, const step *s)
{
    builder b;
    builder_init(&b, p, s);
    define(&b, "COUNT", s->deposit.count);
    pass_host_scalars(&b, "scalars", s->deposit.slots, s->deposit.count);
    pass_pointer(&b, "words", &s->deposit.words, 1);
    return finish(&b, "deposit", source_deposit_cl, 1);
}

static status plan_rng(planner *p, const step *s)
{
    const rng_step *n = &s->rng;
    builder b;
    builder_init(&b, p, s);
    pass_index(&b, "sequence", n->sequence);
    pass_index(&b, "seed_words", n->seed_words);
    pass_index(&b, "position_words", n->position_words);
    pass_pointer(&b, "seed", &n->seed, 1);
    pass_pointer(&b, "position", n->position_words ? &n->position : &n->seed, 1);
    pass_pointer(&b, "numbers", &n->numbers, 1);
    include(&b, source_rng_h);
    return finish(&b, "draw_noise", source_rng_cl, n->count);
}

static status plan_sparse(planner *p, const step *s)
{
    const sparse_step *m = &s->sparse;
    if (!plan_offer(p, m->is_transposed ? "scattering" : "gathering"))
        return passed_over();
    builder b;
    builder_init(&b, p, s);
    define(&b, "COMPRESSED", m->is_compressed);
    define(&b, "TRANSPOSED", m->is_transposed);
    pass_index(&b, "rows", m->rows);
    pass_index(&b, "columns", m->columns);
    pass_index(&b, "entries", m->entries);
    pass_divisor(&b, "lanes", m->lanes);
    pass_pointer(&b, "values", &m->values, 1);
    pass_pointer(&b, "row_indices", &m->row_indices, 1);
    pass_pointer(&b, "column_indices", &m->column_indices, 1);
    pass_view(&b, "dense", &m->dense, 2, 1);
    pass_view(&b, "sums", &m->sums, 2, 1);
    if (m->excesses.type)
        pass_view(&b, "excesses", &m->excesses, 2, 1);
    define(&b, "COMPENSATES",
           m->is_transposed ? m->excesses.type != dnnl_data_type_undef
                            : min64(m->columns, m->entries) > LONGEST_F32_SUM);
    include(&b, source_compensated_cl);
    return finish(&b, "sparse", source_sparse_cl, m->lanes * (m->is_transposed ? 1 : m->rows));
}

const implementation gpu_deposit = {STEP_DEPOSIT, "deposit", plan_deposit};
const implementation gpu_rng = {STEP_RNG, "noise", plan_rng};
const implementation gpu_sparse = {STEP_SPARSE, "sparse", plan_sparse};
