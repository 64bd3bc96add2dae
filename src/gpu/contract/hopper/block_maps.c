/* Products of many rows, and the block maps (plan/block_maps.h) that finish their tiles on the
 * chip. Sibling products come before all their maps, so this takes several. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/hopper/hopper.h"
#include "kernel_sources.h"
#include "plan/block_maps.h"
#include "plan/tails.h"

enum { MOST_WRITES = 6, LANES = 8, MAP_LAUNCH_CYCLES = 2000 };

/* A product with its maps. */
typedef struct {
    const step *product;
    block_map writes[MOST_WRITES];
    int count, views;
    double map_cycles; /* if they were steps of their own */
} finished_product;

static int result_slot(const step *product)
{
    return epilogue_output(&product->epilogue)->slot;
}

static bool reads(const step *s, int slot)
{
    for (int v = 0; v < s->epilogue.view_count; v++)
        if (s->epilogue.views[v].slot == slot)
            return true;
    return false;
}

static status check_product(const planner *p, const step *s)
{
    const view *result = epilogue_output(&s->epilogue);
    TRY(hopper_check_plain(p, s));
    if (!epilogue_has_one_store(&s->epilogue) || dtype_size(result->type) != 2 || result->offset ||
        result->strides[1] != 1 || result->strides[0] != s->epilogue.dims[1] || needs_wide_index(s))
        return decline("the product's result is not dense rows of 16 bits");
    return dnnl_success;
}

static int count_lanes(const block_map *m)
{
    return (int)gcd64(m->step.epilogue.dims[m->step.epilogue.rank - 1], LANES);
}

static bool add_map(const planner *p, finished_product *f, const step *map)
{
    const epilogue *e = &map->epilogue;
    int count = f->count;
    bool moves = false;
    for (int n = 0; n < e->program.node_count; n++) {
        if (!ir_writes(e->program.nodes[n].op))
            continue;
        if (count == MOST_WRITES || !find_block_map(f->product, map, n, &f->writes[count]))
            return false;
        moves |= moves_elements(&f->writes[count++]);
    }
    if (!moves || needs_wide_index(map) || f->views + e->view_count > MAX_VIEWS)
        return false;
    /* A pack takes as long as reading and writing 16 bytes, however short it is. */
    const double packs =
        (double)product(e->dims, e->rank) * (count - f->count) / count_lanes(&f->writes[f->count]);
    f->map_cycles += MAP_LAUNCH_CYCLES + 2 * 16 * packs / p->target.device->memory_bytes_per_cycle;
    f->views += e->view_count;
    f->count = count;
    return true;
}

static void print_block_loads(builder *b, const block_map *m, int lanes)
{
    const epilogue *e = &m->step.epilogue;
    int64_t offsets[MAX_VIEWS] = {0};
    text_append(&b->defines, "#define READ_BLOCK ");
    for (int v = 0; v < e->view_count; v++) {
        if (!m->is_in_block[v])
            continue;
        offsets[v] = e->views[v].offset;
        text_print(&b->defines, "READ(%d, %d); ", v,
                   moves_as_vector(b->planner, &e->views[v], e->dims, e->rank, e->rank - 1, lanes));
    }
    text_append(&b->defines, "\n");
    pass_constants(b, "block_offsets", offsets, e->view_count);
}

/* All before it becomes its prologue. */
static void add_write(builder *b, const block_map *m)
{
    const epilogue *e = &m->step.epilogue;
    epilogue_style style = {e->rank - 1, count_lanes(m)};
    for (int v = 0; v < e->view_count; v++)
        style.is_special[v] = m->is_in_block[v];
    builder_end_prologue(b);
    define(b, "BLOCK_WIDTH", m->width);
    define(b, "BLOCK_PACKS",
           product(e->dims + m->outer_rank, e->rank - m->outer_rank) / style.width);
    define(b, "OUTER_RANK", m->outer_rank);
    pass_index(b, "first_block", m->start);
    pass_index(b, "first_column", m->first_column);
    pass_index(b, "end_column", m->end_column);
    pass_divisors(b, "spacings", m->spacings, m->outer_rank);
    pass_constants(b, "inner_extents", e->dims + m->outer_rank, e->rank - m->outer_rank);
    print_block_loads(b, m, style.width);
    print_epilogue(b, e, &style);
    include(b, source_hopper_block_map_cu);
}

static status plan_finished(planner *p, const finished_product *f, int last)
{
    const int slot = result_slot(f->product);
    hopper_access access = hopper_plain_access(p, f->product);
    hopper_hold_tiles(&access, is_private_to(p, slot, 0, last));
    access.block_width = 1;
    access.block_lanes = LANES;
    for (const block_map *m = f->writes; m < f->writes + f->count; m++) {
        for (const int64_t others = access.block_width; access.block_width % m->width;)
            access.block_width += others;
        access.block_lanes = (int)min64(access.block_lanes, count_lanes(m));
    }
    hopper_config config;
    if (!hopper_rank(f->product, &access, p->target.device, 1, &config) ||
        config.cycles > hopper_predict(p, f->product) + f->map_cycles)
        return decline("the steps are faster apart");
    builder b;
    builder_init(&b, p, f->product);
    const launch_shape shape = hopper_add_kernel(&b, f->product, &access, &config);
    for (const block_map *m = f->writes; m < f->writes + f->count; m++)
        add_write(&b, m);
    return builder_finish(&b, "hopper_block_maps", shape);
}

/* The product whose maps the step can join, or null. */
static finished_product *find_owner(const planner *p, finished_product *products, int count,
                                    const step *const *maps, int index)
{
    finished_product *owner = products;
    while (owner < products + count && !reads(maps[index], result_slot(owner->product)))
        owner++;
    if (owner == products + count || !may_join_product(p, owner->product, maps, index))
        return NULL;
    for (const finished_product *f = products; f < products + count; f++)
        if (f != owner && !are_independent(p, f->product, maps[index]))
            return NULL;
    return check_product(p, owner->product) == dnnl_success ? owner : NULL;
}

static status plan_all(planner *p, const step *const *steps, int count, int *taken)
{
    if (!p->target.device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    int siblings = 0;
    while (siblings < count && steps[siblings]->kind == STEP_CONTRACT)
        siblings++;
    if (siblings == count || steps[siblings]->kind != STEP_MAP)
        return decline("no map follows");
    NEW(finished_product[MOST_FUSED_STEPS - 1], room);
    finished_product *products = *room;
    for (int i = 0; i < siblings; i++) {
        for (int k = 0; k < i; k++)
            if (!are_independent(p, steps[k], steps[i]))
                return decline("the products are no siblings");
        products[i].product = steps[i];
        products[i].views = steps[i]->epilogue.view_count;
    }
    int end = siblings;
    for (; end < count; end++) {
        finished_product *owner =
            find_owner(p, products, siblings, steps + siblings, end - siblings);
        if (!owner || !add_map(p, owner, steps[end]))
            break;
    }
    if (products->count == 0)
        return decline("no map of blocks reads the product");
    bool are_all_fused = true; /* so far; another product might have scratch memory */
    for (const finished_product *f = products; f < products + siblings; f++) {
        if (f > products && are_all_fused)
            plan_offer_overlap(p);
        TRY(f->count ? plan_finished(p, f, end - 1) : plan_step(p, f->product));
        are_all_fused &= f->count > 0;
    }
    for (const finished_product *f = products; f < products + siblings; f++)
        if (f->count && is_private_to(p, result_slot(f->product), 0, end - 1))
            plan_spare_buffer(p, result_slot(f->product));
    *taken = end;
    return dnnl_success;
}

const fuser gpu_hopper_block_maps = {
    {1 << STEP_CONTRACT, 1 << STEP_CONTRACT | 1 << STEP_MAP}, "hopper_block_maps", plan_all};
