#include "gpu/contract/split_f32.h"

#include "core/integers.h"

#include <string.h>

/* With this factor, bf16 holds the parts of the smallest floats too, and no product of parts that
 * matters underflows. Floats from 2^112 on become infinite, and kernels redo what they reach. */
#define PART_SCALE 0x1p16

/* So many blocks from term `first` on, and of each `length` terms. With no source, it is zeros. */
static status plan_blocks(planner *p, const operand_lines *o, const view *source, view parts,
                          int block, int64_t first, int64_t blocks, int64_t length)
{
    if (blocks == 0 || length == 0)
        return dnnl_success;
    NEW(step, s);
    s->kind = STEP_MAP;
    epilogue *e = &s->epilogue;
    ir_program *program = &e->program;
    e->rank = o->rank + 1;
    memcpy(e->dims, o->dims, sizeof e->dims);
    e->dims[o->k_axis] = length;
    e->dims[o->rank] = blocks;
    parts.offset += first / block * F32_PARTS * block + first % block;
    parts.strides[o->rank] = F32_PARTS * block;

    ir_value rest = ir_scalar(program, source ? PART_SCALE : 0);
    if (source) {
        view from = *source;
        from.offset += first * from.strides[o->k_axis];
        from.strides[o->rank] = block * from.strides[o->k_axis];
        rest = ir_apply(program, IR_mul, ir_load(program, epilogue_add_view(e, &from)), rest);
    }
    for (int i = 0; i < F32_PARTS; i++, parts.offset += block) {
        ir_store(program, epilogue_add_view(e, &parts), rest);
        rest = ir_apply(program, IR_sub, rest,
                        ir_append(program, (ir_node){IR_CAST, dnnl_bf16, {rest}}));
    }
    return plan_step(p, s);
}

status plan_split_f32(planner *p, const operand_lines *o, int block, view *parts)
{
    const int64_t k = o->dims[o->k_axis], tail = k % block;
    *parts = reserve_lines(p, o, dnnl_bf16, F32_PARTS * round_up(k, block));
    TRY(plan_blocks(p, o, &o->elements, *parts, block, 0, k / block, block));
    TRY(plan_blocks(p, o, &o->elements, *parts, block, k - tail, 1, tail));
    return plan_blocks(p, o, NULL, *parts, block, k, 1, tail ? block - tail : 0);
}
