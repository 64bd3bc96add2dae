/* Gives a processor with AVX2 or AVX-512 the dot products of VNNI and bf16. Linked into the
 * library, it answers the questions about the processor, and assembles older instructions in the
 * place of those three and of the conversion to bf16. */
#include "core/isa.h"
#include "cpu/jit/assembler.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
dnnl_cpu_isa_t __real_cpu_isa(void), __wrap_cpu_isa(void);
void __real_x86_vector(assembler *a, const vector_instruction *i);
void __wrap_x86_vector(assembler *a, const vector_instruction *i);
// NOLINTEND(bugprone-reserved-identifier)

#define EMIT(a, ...) __real_x86_vector(a, &(vector_instruction){__VA_ARGS__})

enum { VECTOR_BYTES = 64, SKIPPED = 77, ALWAYS_TRUE = 0x0f };
enum { SHIFT_WORDS = IB | P66 | M0F | 0x71, SHIFT_DOUBLE_WORDS };

static atomic_int replaced;

dnnl_cpu_isa_t __wrap_cpu_isa(void)
{
    const dnnl_cpu_isa_t own = __real_cpu_isa();
    return isa_contains(own, dnnl_cpu_isa_avx512_core) ? dnnl_cpu_isa_avx512_core_bf16
           : isa_contains(own, dnnl_cpu_isa_avx2)      ? dnnl_cpu_isa_avx2_vnni
                                                       : own;
}

static void shift(assembler *a, int op, vector_shift way, int to, int from, int bits)
{
    EMIT(a, (vector_op)op, way, to, in_register(from), bits);
}

/* The low or the high byte of each word, as a word. */
static void widen_bytes(assembler *a, int to, int from, bool is_high, bool is_signed)
{
    shift(a, SHIFT_WORDS, VPSLLD, to, from, is_high ? 0 : 8);
    shift(a, SHIFT_WORDS, is_signed ? VPSRAD : VPSRLD, to, to, 8);
}

static void widen_bf16(assembler *a, int to, int from, bool is_high)
{
    shift(a, SHIFT_DOUBLE_WORDS, VPSRLD, to, from, is_high ? 16 : 0);
    shift(a, SHIFT_DOUBLE_WORDS, VPSLLD, to, to, 16);
}

static void add_pairs(assembler *a, int sums, int x, int y, int spare)
{
    EMIT(a, VPMADDWD, spare, x, in_register(y));
    EMIT(a, VPADDD, sums, sums, in_register(spare));
}

static void multiply(assembler *a, const vector_instruction *i, const int spare[2])
{
    if (i->op == VPDPWSSD)
        add_pairs(a, i->reg, i->with, i->place.number, spare[0]);
    for (int is_high = 1; is_high >= 0 && i->op == VPDPBUSD; is_high--) {
        widen_bytes(a, spare[0], i->with, is_high, false);
        widen_bytes(a, spare[1], i->place.number, is_high, true);
        add_pairs(a, i->reg, spare[0], spare[1], spare[0]);
    }
    for (int is_high = 1; is_high >= 0 && i->op == VDPBF16PS; is_high--) {
        widen_bf16(a, spare[0], i->with, is_high);
        widen_bf16(a, spare[1], i->place.number, is_high);
        EMIT(a, VFMADD231PS, i->reg, spare[0], in_register(spare[1]));
    }
}

/* Two other registers lie in the stack's red zone meanwhile. */
void __wrap_x86_vector(assembler *a, const vector_instruction *i)
{
    /* Every vector seems to have a subnormal, and so is rounded to bf16 as an integer. */
    if (i->op == VFPCLASSPS)
        EMIT(a, VCMPPS, i->reg, i->place.number, i->place, ALWAYS_TRUE);
    if (i->op == VFPCLASSPS || i->op == VCVTNEPS2BF16)
        return;
    if ((i->op != VPDPBUSD && i->op != VPDPWSSD && i->op != VDPBF16PS) ||
        i->place.kind != IN_REGISTER) {
        __real_x86_vector(a, i);
        return;
    }
    replaced++;
    int spare[2];
    for (int k = 0, next = 0; k < 2; k++) {
        while (next == i->reg || next == i->with || next == i->place.number)
            next++;
        spare[k] = next++;
        EMIT(a, VMOVUPS_TO_PLACE, spare[k], 0, in_memory(RSP, (int64_t)(k - 2) * VECTOR_BYTES));
    }
    multiply(a, i, spare);
    for (int k = 0; k < 2; k++)
        EMIT(a, VMOVUPS, spare[k], 0, in_memory(RSP, (int64_t)(k - 2) * VECTOR_BYTES));
}

__attribute__((destructor)) static void skip_if_unused(void)
{
    if (replaced)
        return;
    fputs("No dot product was generated.\n", stderr);
    _exit(isa_contains(__real_cpu_isa(), dnnl_cpu_isa_avx2) ? 1 : SKIPPED);
}
