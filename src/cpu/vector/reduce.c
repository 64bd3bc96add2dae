/* Reduce steps. One thread takes all tiles of a few totals: a pass for each phase of reductions,
 * then those that store. If one tile holds all that they reduce, one pass does it all. A tile is
 * reduced in f32, and the tiles' results in double; integers that f32 would round, in 64 bits. If
 * one of the rows fails the range check, the thread starts them again with the fallback. */
#include "cpu/vector/reduce.h"

#include "core/integers.h"
#include "cpu/reference/plain.h"
#include "ir/range_check.h"
#include "ir/types.h"
#include "plan/split_reduce.h"

/* The passes after those of the phases. Only ELEMENT_STORE_PASS takes more than one tile. */
enum { CHECK_PASS, ELEMENT_STORE_PASS, ROW_STORE_PASS, LAST_PASSES };

/* The passes of a program. Both schedules of a task have the same tiles along the kept axes. */
typedef struct {
    int first_program, reduction_count;
    int phases;
    bool is_one_pass;  /* then there are no phases, and the first pass does everything */
    bool stores_early; /* its elements, in the last phase */
    extent tile;
    int64_t counts[MAX_RANK];
} schedule;

typedef struct {
    vector_task base;
    enum { ONE_TOTAL, TOTAL_PER_ROW = ALONG_ROWS, TOTAL_PER_COLUMN = ALONG_COLUMNS } totals;
    int kept_rank;
    bool has_integers, saturates; /* then it has one reduction */
    struct {
        ir_op op;
        int phase;
    } reductions[IR_MAX_REDUCTIONS];
    schedule common, fallback;
} reduce_task;

typedef struct {
    const reduce_task *task;
    const schedule *schedule;
    vector_tile tile;
    double totals[IR_MAX_REDUCTIONS][WIDE_KEPT_COLUMNS];
    float known[IR_MAX_REDUCTIONS][WIDE_KEPT_COLUMNS];
    int64_t integers[WIDE_KEPT_COLUMNS];
} reduction;

static int count_totals(const reduce_task *t)
{
    const extent tile = t->common.tile;
    return t->totals == ONE_TOTAL ? 1 : t->totals == TOTAL_PER_ROW ? tile.rows : tile.columns;
}

static int count_passes(const schedule *s)
{
    return s->is_one_pass ? 1 : s->phases + LAST_PASSES;
}

static void publish(reduction *x, int index)
{
    const reduce_task *t = x->task;
    float *known = t->has_integers ? (float *)x->integers : x->known[index];
    const int count = t->has_integers ? 0 : count_totals(t);
#pragma omp simd
    for (int i = 0; i < count; i++)
        known[i] = (float)x->totals[index][i];
    x->tile.reductions[index] = (tile_ref){
        known, t->totals == TOTAL_PER_ROW ? 1 + t->has_integers : 0, t->totals != TOTAL_PER_COLUMN};
}

static void accumulate(void *state, int index, const tile_ref *values, extent size)
{
    reduction *x = state;
    const reduce_task *t = x->task;
    const kernel_set *k = &t->base.programs[0]->kernels;
    if (t->has_integers)
        reduce_integers(t->reductions[index].op, t->saturates, values, size, t->totals,
                        x->integers);
    else if (t->totals == TOTAL_PER_COLUMN)
        k->reduce_columns(t->reductions[index].op, values, size, x->totals[index]);
    else
        k->reduce_rows(t->reductions[index].op, values, size, x->totals[index],
                       t->totals == ONE_TOTAL);
    if (x->schedule->is_one_pass)
        publish(x, index);
}

/* Returns false, having stored nothing, if the range check fails. */
static bool run_passes(const reduce_task *t, const schedule *s, const bindings *buffers,
                       int64_t piece)
{
    const int kept = t->kept_rank, reduced = t->base.programs[0]->rank - kept;
    const int count = count_totals(t);
    PIECE_STATE(reduction, x);
    x->task = t;
    x->schedule = s;
    x->tile.accumulate = accumulate;
    x->tile.state = x;
    for (int index = 0; index < s->reduction_count; index++) {
        const double identity = ir_identity(t->reductions[index].op);
        x->tile.reductions[index] = (tile_ref){0};
#pragma omp simd
        for (int i = 0; i < count; i++)
            x->totals[index][i] = identity;
    }

    for (int i = 0; i < count && t->has_integers; i++)
        x->integers[i] = integer_identity(t->reductions[0].op);

    int64_t which[MAX_RANK];
    unravel(piece, s->counts, kept, which);
    for (int pass = 0; pass < count_passes(s); pass++) {
        const tile_program *r = t->base.programs[s->first_program + pass];
        const bool covers_row = pass < s->phases || pass == s->phases + ELEMENT_STORE_PASS;
        const int64_t tiles = covers_row ? product(s->counts + kept, reduced) : 1;
        for (int64_t i = 0; i < tiles && r->scheduled; i++) {
            unravel(i, s->counts + kept, reduced, which + kept);
            place_tile(r, s->tile, which, &x->tile);
            if (!tile_program_run(r, buffers, &x->tile))
                return false;
        }
        for (int index = 0; index < s->reduction_count; index++)
            if (pass < s->phases && t->reductions[index].phase == pass)
                publish(x, index);
    }
    return true;
}

static void reduce_piece(const void *self, const bindings *buffers, int64_t piece)
{
    const reduce_task *t = self;
    if (!run_passes(t, &t->common, buffers, piece))
        run_passes(t, &t->fallback, buffers, piece);
}

bool keeps_columns(const epilogue *e, int kept_rank)
{
    const int64_t *strides = e->views[0].strides;
    const int last = e->rank - 1, last_kept = kept_rank - 1;
    return kept_rank > 0 && e->dims[last_kept] > 1 && strides[last_kept] == 1 &&
           (strides[last] != 1 || e->dims[last] < e->dims[last_kept]);
}

/* Columns follow the source's contiguous axis, whether it is kept or reduced. If only the fallback
 * reads the source, they follow the results. */
static tile_request choose_tile(reduce_task *t, const epilogue *e)
{
    const int last = e->rank - 1, last_kept = t->kept_rank - 1;
    const bool is_across = keeps_columns(e, t->kept_rank) ||
                           (ir_reduces_only_in_fallback(&e->program) && e->dims[last_kept] > 1);
    const int rows = is_across ? last : last - 1, columns = is_across ? last_kept : last;
    const bool is_shallow = e->dims[last] <= TILE_SIZE / NARROW_KEPT_COLUMNS;
    schedule *s = &t->common;
    t->totals = is_across ? TOTAL_PER_COLUMN : rows == last_kept ? TOTAL_PER_ROW : ONE_TOTAL;
    s->tile = fit_tile(e->dims[rows], e->dims[columns],
                       !is_across   ? TILE_SIZE
                       : is_shallow ? NARROW_KEPT_COLUMNS
                                    : WIDE_KEPT_COLUMNS);
    if (t->totals == TOTAL_PER_ROW && e->dims[last] > TILE_SIZE &&
        e->dims[last] <= LONGEST_WHOLE_ROW)
        s->tile = (extent){1, pitch_of((int)e->dims[last])};
    s->is_one_pass =
        t->kept_rank == last && e->dims[last] <= (is_across ? s->tile.rows : s->tile.columns);
    return (tile_request){rows, columns, .totals_vary = t->totals,
                          .has_whole_rows = s->tile.columns >= e->dims[columns]};
}

/* The pass that has node `n` as a goal, or -1. */
static int pass_of(const reduce_task *t, const schedule *s, const epilogue *e, int n)
{
    const ir_node *node = &e->program.nodes[n];
    const bool checks = s == &t->common && n && n == e->program.range_check;
    if (node->op != IR_STORE && node->op != IR_REDUCE && !checks)
        return -1;
    if (s->is_one_pass)
        return 0;
    if (node->op == IR_REDUCE)
        return t->reductions[node->index].phase;
    if (checks)
        return s->phases + CHECK_PASS;
    const bool is_row_store = is_constant_from(e, &e->views[node->index], t->kept_rank);
    if (!is_row_store && s->stores_early)
        return s->phases - 1;
    return s->phases + (is_row_store ? ROW_STORE_PASS : ELEMENT_STORE_PASS);
}

/* An exponential that the last phase reduces, as in softmax, can be saved in the output for the
 * pass that stores, if that overwrites nothing still needed. Returns its node, or -1. */
static int find_saved_exp(const reduce_task *t, const schedule *s, const epilogue *e)
{
    const ir_program *program = &e->program;
    const view *output = &e->views[1];
    if (s->phases == 0 || program->range_check || e->view_count != 2 ||
        output != epilogue_output(e) || output->type != dnnl_f32)
        return -1;
    for (int axis = 0; axis < e->rank; axis++)
        if (e->dims[axis] > 1 && output->strides[axis] == 0)
            return -1;
    int saved = -1;
    bool reads_source[IR_MAX_NODES] = {0};
    for (int n = 0; n < program->node_count; n++) {
        const ir_node *node = &program->nodes[n];
        if (pass_of(t, s, e, n) == s->phases - 1 && program->nodes[node->operands[0]].op == IR_exp)
            reads_source[saved = node->operands[0]] = false;
        reads_source[n] = node->op == IR_LOAD || node->op == IR_GATHER;
        for (int i = 0; node->op != IR_REDUCE && i < ir_operand_count(node->op); i++)
            reads_source[n] |= reads_source[node->operands[i]];
        if (node->op == IR_STORE && reads_source[n])
            return -1;
    }
    return program->node_count < IR_MAX_NODES ? saved : -1;
}

static status create_passes(reduce_task *t, schedule *s, epilogue *e, tile_request request)
{
    ir_program *program = &e->program;
    s->reduction_count = program->reduction_count;
    s->phases = s->is_one_pass ? 0 : ir_phase_count(program);
    s->stores_early = s->phases && stores_beside_reductions(e, t->kept_rank);
    const int saved = s->stores_early ? -1 : find_saved_exp(t, s, e);
    for (int pass = 0; pass < count_passes(s); pass++) {
        bool goals[IR_MAX_NODES];
        for (int n = 0; n < program->node_count; n++)
            goals[n] = pass_of(t, s, e, n) == pass;
        const bool saves = saved >= 0 && pass == s->phases - 1;
        if (saves) {
            goals[program->node_count] = true;
            ir_store(program, 1, saved);
            request.cache_size = 0;
        }
        request.goals = goals;
        TRY(tile_program_create(e, request, &t->base.programs[s->first_program + pass]));
        if (saves) {
            program->node_count--;
            program->nodes[saved] = (ir_node){IR_LOAD, 1};
        }
    }
    return dnnl_success;
}

static void cut_pieces(reduce_task *t)
{
    schedule *s = &t->common;
    /* The fallback has the same totals, in a tile that is not lengthened. */
    int rows = t->totals == TOTAL_PER_ROW ? TILE_SIZE / MAX_LANES : MAX_TILE_ROWS;
    for (int pass = 0; pass < count_passes(s); pass++)
        rows = (int)min64(rows, lengthen_tile(t->base.programs[pass], s->tile).rows);
    if (s->is_one_pass || t->totals != TOTAL_PER_ROW)
        s->tile.rows = rows;
    s->tile = in_whole_blocks(t->base.programs[0], s->tile);
    count_vector_tiles(t->base.programs[0], s->tile, s->counts);
    t->base.cpu.piece_count = product(s->counts, t->kept_rank);
}

/* The fallback needs more registers, so its tiles are shorter along a reduced axis. */
static status create_fallback(reduce_task *t, epilogue *e, tile_request request)
{
    schedule *s = &t->fallback;
    *s = (schedule){.first_program = MAX_PASSES, .tile = t->common.tile};
    if (t->totals == TOTAL_PER_ROW)
        s->tile.columns =
            (int)min64(s->tile.columns, TILE_SIZE / s->tile.rows / MAX_LANES * MAX_LANES);
    else
        s->tile.rows = (int)min64(s->tile.rows, TILE_SIZE / s->tile.columns);
    count_vector_tiles(t->base.programs[0], s->tile, s->counts);
    request.form = AS_CALLS;
    return create_passes(t, s, e, request);
}

static int count_useful_nodes(ir_program program)
{
    ir_prune(&program);
    int count = 0;
    for (int n = 0; n < program.node_count; n++)
        count += program.nodes[n].op != IR_SCALAR;
    return count;
}

static status create_schedules(reduce_task *t, epilogue *e, size_t cache_size)
{
    tile_request request = choose_tile(t, e);
    const ir_program whole = e->program;
    const int read_rank = ir_reduces_only_in_fallback(&whole) ? t->kept_rank : e->rank;
    request.cache_size = read_rank == e->rank ? cache_size : 0;
    ir_drop_fallback(&e->program);
    t->base.cost = (double)product(e->dims, read_rank) * count_useful_nodes(e->program);
    TRY(create_passes(t, &t->common, e, request));
    cut_pieces(t);
    e->program = whole;
    return whole.range_check ? create_fallback(t, e, request) : dnnl_success;
}

static status plan_reduce(planner *p, const step *s)
{
    NEW(epilogue, e);
    epilogue_copy(e, &s->epilogue);
    TRY(check_vector_types(e));
    if (e->rank == MAX_RANK)
        return decline("the step has %d axes", e->rank);
    reduce_task t = {{.cpu.run_piece = reduce_piece}, .kept_rank = s->reduce.kept_rank};
    const ir_node *of_integers = find_integer_reduction(&e->program);
    t.has_integers = of_integers;
    t.saturates = of_integers && of_integers->saturates;
    if (t.kept_rank == 0)
        epilogue_insert_axis(e, t.kept_rank++);
    if (t.kept_rank == e->rank)
        epilogue_insert_axis(e, e->rank);
    for (int i = 0; i < e->program.reduction_count; i++) {
        t.reductions[i].op = e->program.reductions[i].op;
        t.reductions[i].phase = e->program.reductions[i].phase;
    }
    const status created = create_schedules(&t, e, cache_size_of(p));
    return add_vector_task(p, &t.base, sizeof t, created ? created : offer_vectors(p));
}

const implementation vector_reduce = {STEP_REDUCE, "vector_reduce", plan_reduce};
