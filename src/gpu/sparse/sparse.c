/* Sparse steps. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/codegen/builder.h"
#include "kernel_sources.h"

enum { GROUP_SIZE = 128 };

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
    const int64_t items = m->lanes * (m->is_transposed ? 1 : m->rows);
    const int group_size = (int)min64(GROUP_SIZE, p->target.device->max_group_size);
    pass_index(&b, "items", items);
    include(&b, source_sparse_cl);
    return builder_finish(&b, "sparse",
                          (launch_shape){{ceil_div(items, group_size)}, {group_size}});
}

const implementation gpu_sparse = {STEP_SPARSE, "sparse", plan_sparse};
