/* A tile program: an epilogue's program, compiled to run over tiles of two of its axes. Cheap
 * instructions are fused into generated loops, and each other one is a call of a kernel. A value
 * that is constant along an axis of the tile is computed once for that axis. */
#pragma once

#include "cpu/jit/loop_body.h"
#include "cpu/jit/machine_code.h"
#include "driver/driver.h"
#include "plan/planner.h"

enum {
    TILE_SIZE = 2048,
    MAX_TILE_ROWS = 4 * TILE_SIZE / MAX_LANES,
    LONGEST_WHOLE_ROW = 2 * TILE_SIZE,
    LONG_TILE = 4 * TILE_SIZE
};

/* An instruction is a node of the IR, a conversion, or a range check that is a goal. */
enum { OP_CONVERT = UINT8_MAX - 1, OP_CHECK };

typedef struct {
    uint8_t op, index;
    /* Of its result. Integers are computed as IR_I64, and only a product's sums are IR_I32. */
    uint8_t type;
    bool is_typed, saturates; /* run_typed() runs it, and not the f32 kernels */
    uint8_t operand_count, operands[3];
    uint8_t varies;
    bool fuses;   /* a loop that needs it can do it */
    uint8_t loop; /* unless 0, the loop that gives its result; they count from 1 */
    /* Unless 0, it belongs to a chain of formulas with one value for each row at most. That loop
     * takes the rows as its lanes, if its operands lie so. */
    uint8_t chain;
    uint8_t home;   /* the register that holds the result */
    bool must_copy; /* a load that a store could overwrite before it is used */
    /* It prefetches part `part` of `parts` of the next tile of instruction `stream`'s view. */
    struct {
        uint8_t stream, part, parts;
    } ahead;
    union {
        view view;
        float real; /* of a scalar */
        int64_t integer;
        ir_op reduce_op;
    };
} instruction;

/* What of an instruction a loop's pointer leads to. The last three have room for whole vectors. */
typedef enum { TO_NOTHING, TO_VIEW, TO_NEXT_TILE, TO_VALUE, TO_RESULT, TO_TOTALS } pointer_kind;

typedef struct {
    uint8_t kind, instruction;
} pointer_source;

typedef struct {
    machine_code *code;
    int length; /* of a chain, in the schedule */
    int pointer_count;
    pointer_source pointers[MAX_POINTERS];
} fused_loop;

typedef struct {
    kernel_set kernels;
    int rank, row_axis, column_axis;
    int64_t dims[MAX_RANK];
    int length, scheduled, loop_count, chain_count, register_count;
    int words;           /* of the widest value */
    int longest_tile;    /* in elements, with which its registers still stay in the cache */
    bool ends_in_place;  /* the last formula may write straight to the only store's memory */
    bool ends_in_kernel; /* its one loop has no code, and is left to a microkernel */
    bool streams;        /* its results would leave the cache before anything read them */
    /* The instructions that have a result or an effect. Those of one loop are neighbours. */
    uint8_t schedule[IR_MAX_NODES];
    fused_loop *loops; /* the chains come last */
    instruction code[];
} tile_program;

/* Its rows, each rounded up to MAX_LANES, have at most TILE_SIZE elements together, unless it is
 * one row of up to LONGEST_WHOLE_ROW, or is lengthened or joined as below. */
typedef struct {
    int64_t index[MAX_RANK]; /* of its first element */
    extent size;
    tile_ref inputs[IR_MAX_INPUTS], reductions[IR_MAX_REDUCTIONS];
    /* Called with what remains to be reduced, for each reduction among the goals. If the program
     * goes on to use the result, this must put it in `reductions`. */
    void (*accumulate)(void *state, int reduction, const tile_ref *values, extent size);
    void *state;
} vector_tile;

/* Declines f64. */
status check_vector_types(const epilogue *e);

typedef struct {
    int row_axis, column_axis;
    /* The stores, reductions and range check to carry out; null means all stores. Other reductions
     * are read from the tile. */
    const bool *goals;
    /* Unless 0, the bytes of cache. A program that touches more streams its results. */
    size_t cache_size;
    /* Input 0 holds the bits of 32-bit integers. Its node is an integer, or else its one user
     * takes the bits as they are: a store, or IR_less_product. */
    bool has_integer_input;
    bool has_wide_input;       /* it holds integers of 64 bits, and its node is an integer */
    const kernel_set *kernels; /* null leaves the choice to the tile's shape */
    /* Along which axes an input is the same, and along which the reductions' results are not. */
    uint8_t input_repeats[IR_MAX_INPUTS], totals_vary;
    bool has_whole_rows; /* no tile has only some of the columns */
    /* AS_CALLS suits a program that seldom runs. It also takes inputs of any shape. */
    enum { IN_LOOPS, IN_KERNEL_IF_IT_FITS, AS_CALLS } form;
} tile_request;

status tile_program_create(const epilogue *e, tile_request request, tile_program **out);
/* `r` may be null. */
void tile_program_free(tile_program *r);
size_t tile_program_size(const tile_program *r);

/* The later steps of tile_program_create(). */
void schedule_instructions(tile_program *r, bool has_loops);
void assign_registers(tile_program *r);
void plan_memory(tile_program *r, const epilogue *e, size_t cache_size);
status generate_loops(tile_program *r, bool has_whole_rows);
status generate_chains(tile_program *r);

enum { OUTSIDE_LOOP, READ_BY_LOOP, IN_LOOP };
void find_roles(const tile_program *r, int loop, uint8_t roles[IR_MAX_NODES]);
/* Goes on with a body. Those of `inputs` that are not 0 stand for the program's. */
void build_loop_body(tile_program *r, int loop, const uop inputs[IR_MAX_INPUTS], loop_body *body);

/* Returns false, having stored nothing, if its range check fails anywhere in the tile. */
bool tile_program_run(const tile_program *r, const bindings *buffers, const vector_tile *t);

/* Whether one generated loop does all of it. */
bool is_one_loop(const tile_program *r);
/* Runs such a program on `count` tiles, which follow one another along a third axis. */
void tile_program_repeat(const tile_program *r, const bindings *buffers, const vector_tile *t,
                         int axis, int64_t count);

/* The memory that the program's last store writes. */
patch tile_program_output(const tile_program *r, const bindings *buffers, const vector_tile *t);

/* For a program that `ends_in_kernel`: runs what precedes its loop, and gives the loop's pointers.
 */
void tile_program_prepare(const tile_program *r, const bindings *buffers, const vector_tile *t,
                          loop_pointer *pointers);
/* Whether it stores input 0 as it is, in whole vectors of floats, so that a kernel may do that. */
bool only_stores_input(const tile_program *r);

/* The largest tile of at most `widest` columns, evened out over the extents that it must cover. */
extent fit_tile(int64_t rows, int64_t columns, int widest);
/* As many as the program's registers allow. */
int64_t most_tile_rows(const tile_program *r, int columns);
/* Adds rows to spread the fixed costs. */
extent lengthen_tile(const tile_program *r, extent tile);
/* The same for rows of over TILE_SIZE, of which it takes a part of one. */
extent widen_tile(const tile_program *r);
/* Drops the last rows, if they fill no vector of their own values and another tile follows. */
extent in_whole_blocks(const tile_program *r, extent tile);
/* If a tile holds a whole line along the row axis, and every view goes on to the next line without
 * a gap, its rows may run on. This is how many lines it can then hold. */
int count_joined_lines(const tile_program *r, const epilogue *e, extent tile);
/* How many tiles of size `full` lie along each axis. */
void count_vector_tiles(const tile_program *r, extent full, int64_t counts[MAX_RANK]);
/* Sets the index and size of the tile that is number which[axis] along each axis. */
void place_tile(const tile_program *r, extent full, const int64_t *which, vector_tile *t);

patch patch_of(const view *v, const bindings *buffers, int64_t offset, int64_t down,
               int64_t across);
/* The elements as floats: in place if they are f32 in whole vectors, and else converted into
 * `spare`. */
tile_ref fetch(const kernel_set *k, const patch *from, extent size, float *spare);

/* One run of a tile program. */
typedef struct {
    const tile_program *program;
    const bindings *buffers;
    const vector_tile *tile;
    tile_ref *values; /* of each instruction */
    float *registers;
    int register_size;
} frame;

/* The register for what an instruction computes from its operands, and how much of it to fill. */
tile_ref shape_result(const frame *f, const instruction *i, const float *home, extent *size);
tile_ref run_typed(const frame *f, const instruction *code, float *home);

/* For `accumulate`, with integers of 64 bits. The totals differ along the axis `varies`, or none.
 */
int64_t integer_identity(ir_op op);
void reduce_integers(ir_op op, bool saturates, const tile_ref *values, extent size, int varies,
                     int64_t *totals);

/* The part of a tile to compute, given whether its rows and its columns differ. */
static inline extent distinct(extent size, bool rows_differ, bool columns_differ)
{
    return (extent){rows_differ ? size.rows : 1, columns_differ ? size.columns : 1};
}

/* How many floats' room a value takes. */
static inline int words_of(ir_type type)
{
    return type == IR_I64 || type == IR_BOOL ? 2 : 1;
}

/* Whether it loads or stores a whole tile, in contiguous rows. */
static inline bool is_stream(const tile_program *r, const instruction *i)
{
    return (i->op == IR_LOAD || i->op == IR_STORE) && i->view.strides[r->column_axis] == 1 &&
           (i->view.strides[r->row_axis] != 0 || r->dims[r->row_axis] == 1);
}

static inline bool is_full(const tile_program *r, const instruction *i)
{
    return i->varies == ALONG_BOTH || (i->varies == ALONG_COLUMNS && r->dims[r->row_axis] == 1);
}

static inline bool fills_vectors(const kernel_set *k, const patch *p, extent size)
{
    return p->across == 1 && (size.columns & (k->lanes - 1)) == 0;
}

static inline bool is_in_vectors(const kernel_set *k, const patch *p, extent size)
{
    return p->type == dnnl_f32 && fills_vectors(k, p, size);
}

static inline int pitch_of(int columns)
{
    return (columns + MAX_LANES - 1) / MAX_LANES * MAX_LANES;
}
