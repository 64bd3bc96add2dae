/* The instructions that the f32 kernels lack: integers, casts, computed offsets, and the rarer
 * element types. They are plain loops over a row, compiled once for all instruction sets. */
#include "core/integers.h"
#include "cpu/vector/tile/tile_program.h"
#include "ir/host_scalars.h"

typedef float real;
#define rint rintf
#include "ir/conversions.h"
#include "ir/rng.h"

#include "ir/integer_formulas.h"

#define EACH _Pragma("omp simd") for (int i = 0; i < count; i++)

enum { CHUNK = 128 };

typedef union {
    float reals[CHUNK];
    int64 integers[CHUNK];
} chunk;

static void decode(dtype type, const void *from, int64_t stride, int count, ir_type as, void *out)
{
    if (as == IR_F32 && type == dnnl_f32 && stride == 1) {
        memcpy(out, from, count * sizeof(float));
        return;
    }
    if (as == IR_I64 && type == dnnl_s32 && stride == 1) {
        EACH ((int64 *)out)
            [i] = ((const int32_t *)from)[i];
        return;
    }
#define X(name)                                                                           \
    for (int i = 0; i < count && type == dnnl_##name; i++)                                \
        if (as == IR_I64)                                                                 \
            ((int64 *)out)[i] = decode_##name(((const stored_##name *)from)[i * stride]); \
        else                                                                              \
            ((float *)out)[i] = decode_##name(((const stored_##name *)from)[i * stride]);
    IR_TYPES(X)
#undef X
}

static void encode_reals(dtype type, void *to, int64_t stride, int count, const float *x)
{
#define X(name)                                            \
    for (int i = 0; i < count && type == dnnl_##name; i++) \
        ((stored_##name *)to)[i * stride] = encode_##name(x[i]);
    IR_TYPES(X)
#undef X
}

static void encode(dtype type, void *to, int64_t stride, int count, ir_type of, const void *values)
{
    const int64 *x = values;
    if (of == IR_F32) {
        encode_reals(type, to, stride, count, values);
    } else if (type == dnnl_s32) {
        for (int i = 0; i < count; i++)
            ((int32_t *)to)[i * stride] = __builtin_expect(x[i] == (int32_t)x[i], 1) ? (int32_t)x[i]
                                          : x[i] < 0                                 ? INT32_MIN
                                                                                     : INT32_MAX;
    } else if (type == dnnl_s64) {
        for (int i = 0; i < count; i++)
            ((int64 *)to)[i * stride] = x[i];
    } else {
        float near[CHUNK];
        for (int i = 0; i < count; i++)
            near[i] = type == dnnl_f32 ? (float)x[i] : odd_float_of_integer(x[i]);
        encode_reals(type, to, stride, count, near);
    }
}

// NOLINTBEGIN(bugprone-branch-clone): it does not see into OpenMP loops
static void convert(ir_type from, ir_type to, const void *x, int count, void *out)
{
    if (from == IR_I32)
        decode(dnnl_s32, x, 1, count, to, out);
    else if (from != IR_F32)
        EACH ((float *)out)
            [i] = (float)((const int64 *)x)[i];
    else if (to == IR_BOOL)
        EACH ((int64 *)out)
            [i] = ((const float *)x)[i] != 0;
    else
        encode_reals(dnnl_s64, out, 1, count, x);
}

/* A double rounds a quotient as the exact one is rounded, while the dividend has under 52 bits. */
static bool divide_as_doubles(const int64 *x, const int64 *y, int count, int64 *out)
{
    const double shifter = 0x1.8p52;
    uint64 bits = 0;
    for (int i = 0; i < count; i++)
        bits |= ((uint64)x[i] + (1ULL << 50)) | ((uint64)y[i] - 1);
    for (int i = 0; i < count && bits >> 51 == 0; i++)
        out[i] = (int64)((double)x[i] / (double)y[i] + shifter - shifter);
    return bits >> 51 == 0;
}

static void apply(ir_op op, bool saturates, const int64 *x, const int64 *y, const int64 *z,
                  int count, int64 *out)
{
    if (op == IR_div && divide_as_doubles(x, y, count, out))
        return;
    switch (op) {
#define X(name, operands)                                         \
    case IR_##name:                                               \
        if (saturates && IR_##name != IR_random_bits)             \
            for (int i = 0; i < count; i++)                       \
                out[i] = integer_##name(x[i], y[i], z[i], true);  \
        else                                                      \
            EACH                                                  \
                out[i] = integer_##name(x[i], y[i], z[i], false); \
        break;
        IR_INTEGER_FORMULAS(X)
#undef X
    default:
        __builtin_unreachable();
    }
}
// NOLINTEND(bugprone-branch-clone)

/* `count` elements of a row. An instruction with a view starts at `offset` in it. */
typedef struct {
    const void *operands[3];
    int64_t offset, stride;
    int count;
} row_part;

static char *element_at(const frame *f, const view *v, int64_t offset)
{
    return (char *)address_of(f->buffers, v->slot) + offset * dtype_size(v->type);
}

static inline void gather_elements(size_t size, const char *from, const row_part *p, char *out)
{
    static const int64 zero;
    const int64 *offsets = p->operands[0], *limits = p->operands[1];
    for (int i = 0; i < p->count; i++) {
        const bool is_inside = offsets[i] >= 0 && offsets[i] < limits[i];
        memcpy(out + i * size, is_inside ? from + offsets[i] * size : (const char *)&zero, size);
    }
}

/* The elements are collected as they are stored, and converted together. */
static void gather(const frame *f, const instruction *code, const row_part *p, void *out)
{
    const view *v = &code->view;
    const char *from = element_at(f, v, v->offset);
    const int size = dtype_size(v->type);
    chunk stored;
    if (size == 1)
        gather_elements(1, from, p, (char *)&stored);
    else if (size == 2)
        gather_elements(2, from, p, (char *)&stored);
    else if (size == 4)
        gather_elements(4, from, p, (char *)&stored);
    else
        gather_elements(8, from, p, (char *)&stored);
    decode(v->type, &stored, 1, p->count, code->type, out);
}

static void scatter(const frame *f, const instruction *code, const row_part *p, ir_type type)
{
    const view *v = &code->view;
    const int64 *offsets = p->operands[1], *limits = p->operands[2];
    char *to = element_at(f, v, v->offset);
    const int size = dtype_size(v->type);
    chunk stored;
    encode(v->type, &stored, 1, p->count, type, p->operands[0]);
    for (int i = 0; i < p->count; i++)
        if (offsets[i] >= 0 && offsets[i] < limits[i])
            memcpy(to + offsets[i] * size, (char *)&stored + i * size, size);
}

static void run_part(const frame *f, const instruction *code, const row_part *p, void *out)
{
    const void *const *x = p->operands;
    const view *v = &code->view;
    const ir_type given = f->program->code[code->operands[0]].type;
    const int count = p->count;
    chunk stored;
    switch (code->op) {
    case OP_CONVERT:
        convert(given, code->type, x[0], count, out);
        break;
    case IR_CAST:
        if (given == IR_F32 && code->type == IR_F32 && kernels_convert(code->index)) {
            const patch narrow = {&stored, code->index, 0, 1};
            f->program->kernels.store(&narrow, (extent){1, count}, &(tile_ref){x[0]});
            f->program->kernels.load(&narrow, (extent){1, count}, out, 0);
            break;
        }
        encode(code->index, &stored, 1, count, given, x[0]);
        decode(code->index, &stored, 1, count, code->type, out);
        break;
    case IR_INDEX:
        EACH ((int64 *)out)
            [i] = p->offset + i * p->stride;
        break;
    case IR_LOAD:
        decode(v->type, element_at(f, v, p->offset), p->stride, count, code->type, out);
        break;
    case IR_STORE:
        encode(v->type, element_at(f, v, p->offset), p->stride, count, given, x[0]);
        break;
    case IR_GATHER:
        gather(f, code, p, out);
        break;
    case IR_SCATTER:
        scatter(f, code, p, given);
        break;
    default:
        apply(code->op, code->saturates, x[0], x[1], x[2], count, out);
    }
}

static void repeat_first(ir_type type, const void *first, int count, void *out)
{
    int64 integer;
    float value;
    if (words_of(type) == 2) {
        memcpy(&integer, first, sizeof integer);
        EACH ((int64 *)out)
            [i] = integer;
    } else {
        memcpy(&value, first, sizeof value);
        EACH ((float *)out)
            [i] = value;
    }
}

/* A splat is spread out in `room`, where it stays for the next row if that is the same. */
static const void *operand_at(const frame *f, const instruction *code, int operand, int row,
                              int column, int count, chunk *room)
{
    if (operand >= code->operand_count)
        return room; /* unused */
    const int n = code->operands[operand];
    const tile_ref *x = &f->values[n];
    const ir_type type = f->program->code[n].type;
    if (!x->is_splat)
        return x->at + row * x->pitch + column * words_of(type);
    if (row == 0 || x->pitch)
        repeat_first(type, x->at + row * x->pitch, count, room);
    return room;
}

tile_ref run_typed(const frame *f, const instruction *code, float *home)
{
    const tile_program *r = f->program;
    const bool walks_view = code->op == IR_LOAD || code->op == IR_STORE || code->op == IR_INDEX;
    const int64_t start = walks_view ? view_offset_at(&code->view, f->tile->index, r->rank) : 0;
    const int64_t down = walks_view ? code->view.strides[r->row_axis] : 0;
    const int64_t across = walks_view ? code->view.strides[r->column_axis] : 0;
    extent size = distinct(f->tile->size, down, across);
    tile_ref result = walks_view ? (tile_ref){home, down ? pitch_of(size.columns) : 0, !across}
                                 : shape_result(f, code, home, &size);
    const int words = words_of(code->type);
    result.pitch *= words;
    chunk room[3];
    for (int column = 0; column < size.columns; column += CHUNK)
        for (int row = 0; row < size.rows; row++) {
            row_part p = {.offset = start + row * down + column * across,
                          across,
                          (int)min64(CHUNK, size.columns - column)};
            for (int j = 0; j < 3; j++)
                p.operands[j] = operand_at(f, code, j, row, column, p.count, &room[j]);
            float *out = home + row * result.pitch + column * words;
            run_part(f, code, &p, out);
            /* The f32 kernels read whole vectors. */
            if (code->type == IR_F32 && !ir_writes(code->op) && p.count % MAX_LANES)
                repeat_first(IR_F32, out, pitch_of(p.count) - p.count, out + p.count);
        }
    return result;
}
