/* The x86 assembler against the compiler's own, above all for instructions that few processors
 * have. */
#include "cpu/jit/assembler.h"
#include "support/unit.h"

#include <stdlib.h>

#ifdef __x86_64__
/* Compares what `calls` assemble with the bytes of `text`, which start with their count. */
#define EXPECT(lanes, text, calls)                                                     \
    do {                                                                               \
        const uint8_t *bytes;                                                          \
        __asm__(".pushsection .rodata; 1: .byte 3f - 2f; 2: " text "; 3: .popsection;" \
                "lea 1b(%%rip), %0"                                                    \
                : "=r"(bytes));                                                        \
        assembler code = {lanes}, *a = &code;                                          \
        calls;                                                                         \
        assert_int_equal(code.size, bytes[0]);                                         \
        assert_memory_equal(code.bytes, bytes + 1, code.size);                         \
        free(code.bytes);                                                              \
    } while (0)

static void dot_products_are_encoded(void **state)
{
    (void)state;
    EXPECT(16, "vdpbf16ps %%zmm24, %%zmm28, %%zmm3",
           X86_VECTOR(a, VDPBF16PS, 3, 28, in_register(24)));
    EXPECT(16, "vpdpbusd %%zmm9, %%zmm16, %%zmm23",
           X86_VECTOR(a, VPDPBUSD, 23, 16, in_register(9)));
    EXPECT(16, "vpdpwssd %%zmm31, %%zmm8, %%zmm15",
           X86_VECTOR(a, VPDPWSSD, 15, 8, in_register(31)));
    EXPECT(8, "%{vex%} vpdpbusd %%ymm12, %%ymm14, %%ymm0",
           X86_VECTOR(a, VPDPBUSD, 0, 14, in_register(12)));
    EXPECT(8, "%{vex%} vpdpwssd %%ymm13, %%ymm2, %%ymm11",
           X86_VECTOR(a, VPDPWSSD, 11, 2, in_register(13)));
}

static void the_conversion_to_bf16_is_encoded(void **state)
{
    (void)state;
    EXPECT(16, "vcvtneps2bf16 %%zmm25, %%ymm17",
           X86_VECTOR(a, VCVTNEPS2BF16, 17, 0, in_register(25)));
    EXPECT(16, "vfpclassps $0xa1, %%zmm20, %%k2",
           X86_VECTOR(a, VFPCLASSPS, 2, 0, in_register(20), 0xa1));
    EXPECT(16, "vmovdqu16 %%ymm19, 96(%%rdx)%{%%k1%}",
           X86_VECTOR(a, VMOVDQU16_HALF, 19, 0, {IN_MEMORY, RDX, 96, .size = 32}, .mask = 1));
}

static void addresses_are_encoded(void **state)
{
    (void)state;
    EXPECT(
        16, "vmovups 8128(%%r13,%%r14,4), %%zmm17%{%%k1%}%{z%}",
        X86_VECTOR(a, VMOVUPS, 17, 0, {IN_MEMORY, R13, 8128, R14, 4}, .mask = 1, .zeroes = true));
    EXPECT(16, "vmovups 8192(%%r12), %%zmm1", X86_VECTOR(a, VMOVUPS, 1, 0, in_memory(R12, 8192)));
    EXPECT(16, "vmovups -4(%%rbp), %%zmm1", X86_VECTOR(a, VMOVUPS, 1, 0, in_memory(RBP, -4)));
    EXPECT(16, "vmulps 12(%%rsi)%{1to16%}, %%zmm2, %%zmm1",
           X86_VECTOR(a, VMULPS, 1, 2, {IN_MEMORY, RSI, 12, .size = 4, .broadcasts = true}));
    EXPECT(16, "vpmovusdb %%zmm20, 48(%%rdx)",
           X86_VECTOR(a, VPMOVUSDB, 20, 0, {IN_MEMORY, RDX, 48, .size = 16}));
    EXPECT(8, "vpmovsxbd (%%r13), %%ymm9", X86_VECTOR(a, VPMOVSXBD, 9, 0, in_memory(R13, 0)));
    EXPECT(8, "imulq 128(%%rdi), %%r15", x86_scalar(a, IMUL, R15, in_memory(RDI, 128)));
    EXPECT(8, "subq $128, -128(%%r12)",
           x86_with_constant(a, SUB_CONSTANT, in_memory(R12, -128), 128));
}
#else
static void dot_products_are_encoded(void **state)
{
    (void)state;
    skip();
}
#define the_conversion_to_bf16_is_encoded dot_products_are_encoded
#define addresses_are_encoded dot_products_are_encoded
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(dot_products_are_encoded),
                                       cmocka_unit_test(the_conversion_to_bf16_is_encoded),
                                       cmocka_unit_test(addresses_are_encoded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
