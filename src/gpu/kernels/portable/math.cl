/* Quicker ways to compute the functions that ir/formulas.h and ir/conversions.h let a device
 * replace. */
#if !HAS_F64

#if PTX_ARCHITECTURE
#define RECIPROCAL native_reciprocal

FUNCTION float power_of_two(float x)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

FUNCTION float native_reciprocal(float x)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* Rounding the product costs up to seven bits, which results of 16 bits do not have. */
#if STORES_ARE_NARROW
#define EXPONENTIAL(x) power_of_two((x)*1.44269504f)
#endif
#else
#define power_of_two exp2
#endif

#if STORES_ARE_NARROW
/* A shorter fit than normal_tail_exponent(), with which GELU and its slope are within 7e-7. */
FUNCTION float narrow_normal_tail(float t)
{
    float p = -0.000502870763f;
    p = p * t + 0.00730067951f;
    p = p * t - 0.0523880646f;
    p = p * t - 0.459368185f;
    p = p * t - 1.15107016f;
    return power_of_two(p * t - 1);
}
#define NORMAL_TAIL narrow_normal_tail
#else
#define NORMAL_TAIL(t) power_of_two(normal_tail_exponent(t))
#endif

#if PTX_ARCHITECTURE
#define NATIVE_DECODE_F16 native_decode_f16
#define NATIVE_ENCODE_F16 native_encode_f16

FUNCTION float native_decode_f16(unsigned short x)
{
    float y;
    asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
    return y;
}

FUNCTION unsigned short native_encode_f16(float x)
{
    unsigned short y;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
    return y;
}

#if PTX_ARCHITECTURE >= 75
#define NATIVE_ENCODE_PAIR(type, low, high) native_encode_##type(low, high)
#define NATIVE_ROUND_TO(type, x) native_extend(native_encode_##type(x, x), #type[0] == 's')
#define PACK_BYTES(type)                                                        \
    "{ .reg .s32 low, high; cvt.rni.s32.f32 low, %1; cvt.rni.s32.f32 high, %2;" \
    " cvt.pack.sat." type ".s32.b32 %0, high, low, 0; }"

/* From Ada on, each of these is one instruction, and a far quicker one than any other conversion.
 */
FUNCTION unsigned native_encode_s8(float low, float high)
{
    unsigned pair;
    asm(PACK_BYTES("s8") : "=r"(pair) : "f"(low), "f"(high));
    return pair;
}

/* Adding 0 keeps the assembler from folding a ReLU into it, which Hopper refuses as illegal. */
FUNCTION unsigned native_encode_u8(float low, float high)
{
    unsigned pair;
    asm("add.rn.f32 %0, %0, 0f00000000; add.rn.f32 %1, %1, 0f00000000;" : "+f"(low), "+f"(high));
    asm(PACK_BYTES("u8") : "=r"(pair) : "f"(low), "f"(high));
    return pair;
}

/* If the compiler knew it for a byte, it would convert that on the slow unit. */
FUNCTION int native_extend(unsigned bytes, bool is_signed)
{
    asm("prmt.b32 %0, %0, 0, %1;" : "+r"(bytes) : "r"(is_signed ? 0x8880 : 0x4440));
    return bytes;
}
#endif

#if PTX_ARCHITECTURE >= 80
#define NATIVE_ENCODE_BF16 native_encode_bf16
#define MAX_KEEPING_NAN native_max

FUNCTION unsigned short native_encode_bf16(float x)
{
    unsigned short y;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(y) : "f"(x));
    return y;
}

FUNCTION float native_max(float x, float y)
{
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
}
#endif
#elif defined __HIP__
#define NATIVE_DECODE_F16(x) ((float)__builtin_bit_cast(_Float16, x))
#define NATIVE_ENCODE_F16(x) __builtin_bit_cast(unsigned short, (_Float16)(x))
#elif defined __OPENCL_VERSION__ && !IS_PROCESSOR
#define NATIVE_DECODE_F16 native_decode_f16
#define NATIVE_ENCODE_F16 native_encode_f16

/* Unlike a cast, these need no extension, and keep subnormal numbers on every device. */
FUNCTION float native_decode_f16(unsigned short x)
{
    return vload_half(0, (const half *)&x);
}

FUNCTION unsigned short native_encode_f16(float x)
{
    unsigned short y;
    vstore_half_rte(x, 0, (half *)&y);
    return y;
}
#endif

#endif
