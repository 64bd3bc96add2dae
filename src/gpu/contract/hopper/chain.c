/* Two or three contract steps in one kernel on Hopper, where each takes the result of the one
 * before. kernels/hopper/hopper_chain.cu calls the results x, y and z. */
#include "gpu/implementations.h"

#include "core/integers.h"
#include "gpu/contract/hopper/cost.h"
#include "gpu/contract/mma.h"
#include "gpu/contract/repack.h"
#include "ir/types.h"
#include "kernel_sources.h"

#include <math.h>

enum { X, Y, Z, LINKS };
enum { TILE_M = 128, CHUNK = 64, WIDEST_HEAD = 128, WIDEST = 256 };
/* A thread holds a quarter of a row of x and half of a row of z, beside its work on y. */
enum { ROW_REGISTERS = 144 };
enum { PIECES_BYTES = 64 << 10, BARRIER_BYTES = 1024 };

typedef struct {
    const step *links[LINKS]; /* the first or the last may be null */
    bool stores_y;
    int operands[LINKS]; /* the view of each epilogue that TMA loads, or -1 */
} chain;

static int x_width(const chain *c)
{
    return (int)c->links[Y]->contract.k;
}

static int element_bytes(const chain *c)
{
    return dtype_size(c->links[Y]->contract.a.type);
}

static int z_width(const chain *c)
{
    return c->links[Z] ? (int)contract_shape(c->links[Z]).n : 0;
}

static const view *result_of(const step *s)
{
    return epilogue_output(&s->epilogue);
}

/* Whether it multiplies f16, bf16 or bytes that TMA can read, and stores one such result. */
static bool may_be_link(const planner *p, const step *s)
{
    const contract_step *c = &s->contract;
    if (s->kind != STEP_CONTRACT || c->batch_rank > 0 || step_has_f64(s) ||
        contract_shape(s).k > LONGEST_F32_SUM || !epilogue_has_one_store(&s->epilogue))
        return false;
    const dtype result = result_of(s)->type;
    return (dtype_is_byte(c->a.type)
                ? dtype_is_byte(c->b.type) && dtype_is_byte(result)
                : dtype_size(result) == 2 && c->a.type == result && c->b.type == result) &&
           contract_shape(s).n % 16 == 0 && hopper_can_map(p, s, result_of(s)) &&
           is_k_major(p, s, OPERAND_A) && is_k_major(p, s, OPERAND_B) &&
           hopper_check_geometry(s) == dnnl_success;
}

/* Whether `next` is a matrix product of just the rows that `s` stores. */
static bool feeds(const step *s, const step *next)
{
    const view *rows = result_of(s), *a = &next->contract.a;
    const product_shape from = contract_shape(s), to = contract_shape(next);
    return next->contract.spatial_rank == 0 && a->slot == rows->slot && a->offset == rows->offset &&
           a->strides[0] == hopper_row_stride(s, rows) && to.m == from.m && to.k == from.n;
}

/* Whether they run side by side, apart from what they pass on. */
static bool are_independent(const step *s, const step *later)
{
    for (int turn = 0; turn < 2; turn++) {
        const step *reader = turn ? s : later;
        const int written = result_of(turn ? later : s)->slot;
        view_use uses[MAX_VIEW_USES];
        for (int i = step_views(reader, uses) - 1; i >= 0; i--)
            if (uses[i].view->slot == written && (turn || uses[i].view != &later->contract.a))
                return false;
    }
    return true;
}

static int find_mapped_operand(const planner *p, const step *s)
{
    const epilogue *e = &s->epilogue;
    for (int v = 0; v < e->view_count; v++)
        if (ir_has(&e->program, IR_LOAD, v) &&
            dtype_size(e->views[v].type) == dtype_size(result_of(s)->type) &&
            hopper_can_map(p, s, &e->views[v]))
            return v;
    return -1;
}

/* Of `count` steps, the first of which is link `first`. */
static bool form_chain(const planner *p, const step *const *steps, int first, int count, chain *c)
{
    *c = (chain){.operands = {-1, -1, -1}};
    for (int i = 0; i < count; i++) {
        if (!may_be_link(p, steps[i]) || (i > 0 && !feeds(steps[i - 1], steps[i])))
            return false;
        for (int earlier = 0; earlier < i; earlier++)
            if (!are_independent(steps[earlier], steps[i]))
                return false;
        c->links[first + i] = steps[i];
    }
    const step *head = c->links[X], *middle = c->links[Y];
    if (middle->contract.spatial_rank || middle->contract.k * element_bytes(c) % 32 ||
        middle->contract.k > WIDEST || contract_shape(middle).n % CHUNK ||
        (c->links[Z] && contract_shape(c->links[Z]).n > WIDEST) ||
        x_width(c) * element_bytes(c) / 8 + z_width(c) / 2 > ROW_REGISTERS)
        return false;
    if (head && (!head->contract.spatial_rank || x_width(c) > WIDEST_HEAD ||
                 !has_only_column_operands(&head->epilogue) ||
                 !is_private_to(p, result_of(head)->slot, 0, 1)))
        return false;
    c->stores_y = !c->links[Z] || !is_private_to(p, result_of(middle)->slot, Y - first, Z - first);
    c->operands[Y] = c->stores_y ? find_mapped_operand(p, middle) : -1;
    c->operands[Z] = c->links[Z] ? find_mapped_operand(p, c->links[Z]) : -1;
    return true;
}

/* Of all the weights, if they leave room for the ring and serve several tiles. Else 0. */
static int kept_bytes(const chain *c, const device_info *device)
{
    enum { LEAST_STAGES = 6 };
    const product_shape shape = contract_shape(c->links[Y]);
    const contract_step *head = c->links[X] ? &c->links[X]->contract : NULL;
    const int64_t of_head =
        head ? round_up(head->k, CHUNK) * count_taps(head->spatial, head->spatial_rank) * x_width(c)
             : 0;
    const int64_t bytes =
        element_bytes(c) * (of_head + shape.n * (round_up(x_width(c), CHUNK) + z_width(c)));
    const int64_t room = device->dynamic_local_memory - BARRIER_BYTES - PIECES_BYTES -
                         LEAST_STAGES * TILE_M * CHUNK * element_bytes(c);
    return bytes <= room && shape.m > (int64_t)TILE_M * device->compute_units ? (int)bytes : 0;
}

/* In cycles. The consumers take turns at the tensor cores and at their epilogues, and each group
 * streams all the weights for each of its tiles. A line of bytes takes TMA as long as any other. */
static double predict(const chain *c, const device_info *device)
{
    enum { CHUNK_LATENCY = 500, TILE_LATENCY = 1500, START = 3000 };
    const product_shape shape = contract_shape(c->links[Y]);
    const double size = element_bytes(c);
    double memory = 0, products = 0, formulas = 0, fetched = 0;
    for (int i = X; i < LINKS; i++) {
        const step *s = c->links[i];
        if (!s)
            continue;
        const double n = (double)contract_shape(s).n,
                     k = (double)round_up(s->contract.k, CHUNK) *
                         (double)count_taps(s->contract.spatial, s->contract.spatial_rank);
        memory += hopper_memory_cycles(s, NULL, device);
        products += TILE_M / 64.0 * k * size / 32 * n / 2;
        fetched += 2 * ((kept_bytes(c, device) ? 0 : k * n) +
                        TILE_M * (i == X || !c->links[i - 1] ? k : 0) +
                        TILE_M * n * (c->operands[i] >= 0));
        for (int node = 0; node < s->epilogue.program.node_count; node++)
            formulas += n * hopper_costs.formula * ir_cost(s->epilogue.program.nodes[node].op) / 2;
    }
    const double spared = size * (c->links[X] ? 2 * x_width(c) : 0) +
                          size * (double)shape.n * (c->links[Z] ? 2 - c->stores_y : 0);
    memory -=
        (double)shape.m * spared / (device->memory_bytes_per_cycle * hopper_costs.memory_share);
    const int64_t tiles = ceil_div(shape.m, TILE_M);
    const double rate =
        tiles < device->compute_units / 2 ? hopper_costs.first_bytes : hopper_costs.l2_bytes;
    const double tile =
        fmax(fetched / rate, products + formulas + CHUNK_LATENCY * (double)shape.n / CHUNK) +
        TILE_LATENCY;
    return START + fmax(memory, (double)ceil_div(tiles, device->compute_units) * tile);
}

static double predict_apart(const planner *p, const chain *c)
{
    double cycles = -LAUNCH_CYCLES;
    for (int i = X; i < LINKS; i++)
        cycles += c->links[i] ? LAUNCH_CYCLES + hopper_predict(p, c->links[i]) : 0;
    return cycles;
}

/* One program over rows and columns, with the stores of all three. Gives each link's first view. */
static status join_epilogues(const chain *c, step *joined, int first_views[LINKS])
{
    epilogue *e = &joined->epilogue;
    step_copy(joined, c->links[Y]);
    e->program = (ir_program){0};
    e->view_count = 0;
    const ir_value sum = ir_input(&e->program, 0);
    for (int i = X; i < LINKS; i++) {
        const epilogue *own = c->links[i] ? &c->links[i]->epilogue : NULL;
        if (!own)
            continue;
        if (e->view_count + own->view_count > MAX_VIEWS)
            return decline("the epilogues touch too many tensors");
        first_views[i] = e->view_count;
        for (const view *v = own->views; v < own->views + own->view_count; v++)
            epilogue_add_view(
                e, &(view){v->slot,
                           v->type,
                           v->offset,
                           {hopper_row_stride(c->links[i], v), v->strides[own->rank - 1]}});
        ir_inline(&e->program, &own->program, first_views[i], &sum);
        e->dims[1] = max64(e->dims[1], own->dims[own->rank - 1]);
    }
    if (e->program.too_long)
        return decline("the epilogues are too long");
    /* The longest sum bounds them all. */
    for (int i = X; i < LINKS; i++)
        if (c->links[i] && largest_integer_sum(c->links[i]) > largest_integer_sum(joined))
            joined->contract = (contract_step){.k = contract_shape(c->links[i]).k,
                                               .a.type = c->links[i]->contract.a.type,
                                               .b.type = c->links[i]->contract.b.type};
    infer_types(joined);
    return dnnl_success;
}

static void pass_pieces(builder *b, const char *name, const step *s, const view *v)
{
    const product_shape shape = contract_shape(s);
    hopper_pass_lines(b, name, *v, shape.n, shape.m, v->strides[0], CHUNK, 16);
}

static void pass_weights(builder *b, const char *name, const step *s, int lines)
{
    const view *w = &s->contract.b;
    hopper_pass_lines(b, name, *w, s->contract.k, contract_shape(s).n, w->strides[1], CHUNK, lines);
}

static void pass_head(builder *b, const chain *c)
{
    const step *head = c->links[X];
    define(b, "HAS_HEAD", head != NULL);
    if (!head) {
        const view *x = &c->links[Y]->contract.a;
        define(b, "WINDOW_RANK", 0);
        define(b, "HAS_GROUP_AXIS", false);
        hopper_pass_lines(b, "x_map", *x, x_width(c), contract_shape(c->links[Y]).m, x->strides[0],
                          CHUNK, TILE_M);
        return;
    }
    const hopper_access access = {CHUNK * element_bytes(c), .prefetched = -1};
    const hopper_config config = {{TILE_M, x_width(c), CHUNK, 1}, .cluster_m = 1, 1, TILE_M};
    hopper_pass_maps(b, head, &access, &config);
    pass_window(b, &head->contract);
    pass_index(b, "steps", hopper_count_steps(head, &access));
    pass_divisor(b, "steps_per_tap", ceil_div(head->contract.k, CHUNK));
}

static void pass_links(builder *b, const chain *c, const int *first_views, epilogue_style *style)
{
    static const char *const results[] = {"x_result", "y_result", "z_result"};
    static const struct {
        const char *view, *map, *flag, *map_macro;
    } operands[] = {[Y] = {"y_operand", "y_operand_map", "LOADS_Y_OPERAND", "Y_OPERAND_MAP"},
                    [Z] = {"z_operand", "z_operand_map", "LOADS_Z_OPERAND", "Z_OPERAND_MAP"}};
    for (int i = X; i < LINKS; i++) {
        const step *s = c->links[i];
        const int operand = c->operands[i];
        if (s)
            name_view(b, results[i], first_views[i] + (int)(result_of(s) - s->epilogue.views));
        if (i == X)
            continue;
        define(b, operands[i].flag, operand >= 0);
        text_print(&b->defines, "#define %s %s%s\n", operands[i].map_macro,
                   operand >= 0 ? "args->" : "", operand >= 0 ? operands[i].map : "nullptr");
        if (!s || operand < 0)
            continue;
        name_view(b, operands[i].view, first_views[i] + operand);
        style->is_special[first_views[i] + operand] = true;
        pass_pieces(b, operands[i].map, s, &s->epilogue.views[operand]);
    }
    pass_weights(b, "expanding_map", c->links[Y], CHUNK);
    if (c->stores_y)
        pass_pieces(b, "y_map", c->links[Y], result_of(c->links[Y]));
    if (c->links[Z]) {
        pass_weights(b, "reducing_map", c->links[Z], z_width(c));
        pass_pieces(b, "z_map", c->links[Z], result_of(c->links[Z]));
    }
}

static status plan_kernel_of(planner *p, const chain *c)
{
    NEW(step, joined);
    int first_views[LINKS] = {0};
    TRY(join_epilogues(c, joined, first_views));
    const device_info *device = p->target.device;
    const product_shape shape = contract_shape(c->links[Y]);
    const int64_t tiles = ceil_div(shape.m, TILE_M);
    const int kept = kept_bytes(c, device), others = kept + PIECES_BYTES + BARRIER_BYTES;
    const int64_t weight_lines = kept ? 0 : max64(round_up(x_width(c), CHUNK), z_width(c));
    const int slot_bytes = CHUNK * element_bytes(c) * (int)max64(TILE_M, weight_lines);
    const int stages = (device->dynamic_local_memory - others) / slot_bytes;
    const int shared_bytes = stages * slot_bytes + others;

    builder b;
    builder_init(&b, p, joined);
    define(&b, "X_WIDTH", x_width(c));
    define(&b, "Z_WIDTH", z_width(c));
    define(&b, "STORES_Y", c->stores_y);
    define(&b, "STAGES", stages);
    define(&b, "KEPT_BYTES", kept);
    define(&b, "SLOT_BYTES", slot_bytes);
    define(&b, "ELEMENT_BYTES", element_bytes(c));
    define(&b, "BUFFERS", PIECES_BYTES / (TILE_M * CHUNK * element_bytes(c)));
    define(&b, "SHARED_BYTES", shared_bytes);
    pass_index(&b, "m", shape.m);
    pass_index(&b, "tiles", tiles);
    pass_index(&b, "chunks", shape.n / CHUNK);
    pass_order(&b);
    pass_head(&b, c);
    epilogue_style style = {1, 2, element_bytes(c) == 1};
    pass_links(&b, c, first_views, &style);
    print_epilogue(&b, &joined->epilogue, &style);
    include(&b, source_hopper_cu);
    include(&b, source_hopper_windows_cu);
    for (int i = X; i < LINKS; i++)
        if (c->links[i])
            print_wgmma(&b, (wgmma_form){(int[]){x_width(c), CHUNK, z_width(c)}[i],
                                         c->links[i]->contract.a.type, c->links[i]->contract.b.type,
                                         .a_is_in_registers = i > X,
                                         (const char *[]){"_of_x", "_of_y", "_of_z"}[i]});
    include(&b, source_hopper_chain_cu);
    return builder_finish(
        &b, "hopper_chain",
        (launch_shape){{min64(tiles, device->compute_units)}, {3 * 128}, shared_bytes});
}

static status plan_chain(planner *p, const step *const *steps, int count, int *taken)
{
    static const struct {
        int first, count;
    } forms[] = {{X, 3}, {X, 2}, {Y, 2}};
    if (!p->target.device->has_tensor_maps)
        return decline("the device is not a Hopper under CUDA");
    chain best = {0}, c;
    double most_gained = 0;
    for (int i = 0; i < COUNT(forms); i++) {
        if (forms[i].count > count || !form_chain(p, steps, forms[i].first, forms[i].count, &c))
            continue;
        const double gained = predict_apart(p, &c) - predict(&c, p->target.device);
        if (gained > most_gained) {
            most_gained = gained;
            best = c;
            *taken = forms[i].count;
        }
    }
    if (!best.links[Y])
        return decline("no chain starts here that is faster than its steps");
    TRY(plan_kernel_of(p, &best));
    if (best.links[X])
        plan_spare_buffer(p, result_of(best.links[X])->slot);
    if (!best.stores_y)
        plan_spare_buffer(p, result_of(best.links[Y])->slot);
    return dnnl_success;
}

const fuser gpu_hopper_chain = {
    {1 << STEP_CONTRACT, 1 << STEP_CONTRACT}, "hopper_chain", plan_chain};
