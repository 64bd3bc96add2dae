/* The few macros that make one source valid as OpenCL C 1.2, as CUDA and as HIP. */

#ifdef __OPENCL_VERSION__
typedef long int64;
typedef ulong uint64;
#define FUNCTION static inline __attribute__((always_inline))
#define ENTRY __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define GLOBAL __global
#define LOCAL __local
#define DECLARE_SHARED(name) __local shared_memory name[1]
#define item_id() ((int)get_local_id(0))
#define group_id() ((index_t)get_group_id(0))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define bits_of_float(x) as_uint((float)(x))
#define float_of_bits(x) as_float((unsigned)(x))
#define multiply_high mul_hi
#define shared_address(pointer) ((unsigned)(size_t)(pointer))
#else
typedef long long int64;
typedef unsigned long long uint64;
#ifndef RESIDENT_GROUPS
#define RESIDENT_GROUPS 1
#endif
#ifdef __HIP__
/* HIP's second bound would count waves, not groups. */
#define ENTRY extern "C" __global__ void __launch_bounds__(GROUP_SIZE)
/* In ROCm 5 these are classes, and a union that holds one cannot be assigned. */
#define uint2 plain_uint2
#define uint4 plain_uint4
typedef unsigned uint2 __attribute__((ext_vector_type(2)));
typedef unsigned uint4 __attribute__((ext_vector_type(4)));
#else
#pragma nv_diag_suppress 177, 550 /* printed code has values that a kernel does not use */
#define ENTRY extern "C" __global__ void __launch_bounds__(GROUP_SIZE, RESIDENT_GROUPS)
#endif
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#if DYNAMIC_SHARED
#define DECLARE_SHARED(name) extern __shared__ __align__(1024) shared_memory name[]
#else
#define DECLARE_SHARED(name) __shared__ shared_memory name[1]
#endif
#define item_id() ((int)(threadIdx.x & 1023)) /* the mask shows that it is not negative */
#define group_id() ((index_t)blockIdx.x)
#define group_barrier() __syncthreads()
#define bits_of_float __float_as_uint
#define float_of_bits __uint_as_float
#define multiply_high __umulhi
#define shared_address(pointer) ((unsigned)__cvta_generic_to_shared(pointer))
#define INFINITY float_of_bits(0x7f800000)
struct __align__(64) tensor_map
{
    int64 opaque[16];
};
#endif

/* A GPU keeps arrays in registers only if their loops are unrolled. On a processor, that mostly
 * slows the compiler, except that loops with barriers in them are slower still. */
#define ALWAYS_UNROLL _Pragma("unroll")
#if IS_PROCESSOR
#define UNROLL
#else
#define UNROLL ALWAYS_UNROLL
#endif
#define NO_UNROLL _Pragma("unroll 1")
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#if HAS_F64
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef double real;
#define REAL(literal) literal
#ifdef __OPENCL_VERSION__
#define real_of_bits as_double
#else
#define real_of_bits __longlong_as_double
#endif
#else
typedef float real;
#define REAL(literal) literal##f
#define real_of_bits float_of_bits
#endif

#if PTX_ARCHITECTURE >= 90 && !defined __OPENCL_VERSION__
#define HAS_PDL 1

FUNCTION void let_next_kernel_start(void)
{
    asm volatile("griddepcontrol.launch_dependents;");
}

/* A kernel that OVERLAPS ends with this, so that the next one waits for both. */
FUNCTION void end_overlap(void)
{
    asm volatile("griddepcontrol.wait;" ::: "memory");
}

/* A stream that is read once leaves the L2 cache first. Else it would push out what the next
 * kernels need, their instructions too. */
FUNCTION uint64 evict_first(void)
{
    uint64 policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    return policy;
}

/* Into the L2 cache, by all of the kernel's threads. */
FUNCTION void prefetch_lines(const char *from, unsigned size)
{
    const unsigned first = blockIdx.x * blockDim.x + threadIdx.x;
    NO_UNROLL
    for (unsigned line = first; line < (size + 127) / 128; line += gridDim.x * blockDim.x)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(from + 128 * line));
}
#endif

/* Every kernel calls this before it touches global memory other than constants. Until then it may
 * overlap those before it, and from then on the next one may be launched. */
FUNCTION void wait_for_previous_kernel(void)
{
#if HAS_PDL && OVERLAPS
    let_next_kernel_start();
#elif HAS_PDL
    asm volatile("griddepcontrol.wait;\n griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

#if WIDE_INDEX
typedef int64 index_t;
typedef uint64 unsigned_index;
#else
typedef int index_t;
typedef unsigned unsigned_index;
#endif

/* The place in the tensors of a kernel's piece `number` of `count`; see pass_order(). */
#define in_order(args, number, count) ((args)->is_reversed ? (count)-1 - (number) : (number))
#define group_in_order(args) in_order(args, group_id(), (args)->group_count)

FUNCTION int64 join_words(unsigned low, unsigned high)
{
    return (int64)(int)high * 0x100000000 + low;
}

typedef struct {
    index_t value;
    unsigned multiplier, shift;
} divisor;

FUNCTION index_t quotient(index_t n, divisor d)
{
#if WIDE_INDEX
    return n / d.value;
#else
    return (multiply_high((unsigned)n, d.multiplier) + n) >> d.shift;
#endif
}

/* Takes the last digit off `number`, in base `d`. */
FUNCTION index_t take_digit(index_t *number, divisor d)
{
    const index_t whole = *number;
    *number = quotient(whole, d);
    return whole - *number * d.value;
}

/* Neighbouring elements, which move in chunks of up to 16 aligned bytes. Small elements then stay
 * packed in words until they are used. */
#define LANES(type, width, word, chunk)                     \
    union {                                                 \
        type lane[width];                                   \
        word words[sizeof(type) * width / sizeof(word)];    \
        chunk chunks[sizeof(type) * width / sizeof(chunk)]; \
    }
/* The same for elements that are made one by one. Compilers pack those badly into a union. */
#define NEW_LANES(type, width)                      \
    struct ALIGNED(MIN(sizeof(type) * width, 16)) { \
        type lane[width];                           \
    }
#define LENGTH(array) ((int)(sizeof(array) / sizeof(array)[0]))

/* Lanes from `count` on read as zero, and are not written. */
#define LOAD_LANES(type, to, from, stride, count, is_vector)                 \
    do {                                                                     \
        if ((is_vector) && (count) == LENGTH((to).lane)) {                   \
            UNROLL                                                           \
            for (int i_ = 0; i_ < LENGTH((to).chunks); i_++)                 \
                (to).chunks[i_] = ((GLOBAL const type *)(from))->chunks[i_]; \
        } else {                                                             \
            UNROLL                                                           \
            for (int i_ = 0; i_ < LENGTH((to).lane); i_++)                   \
                (to).lane[i_] = i_ < (count) ? (from)[i_ * (stride)] : 0;    \
        }                                                                    \
    } while (0)

#define STORE_LANES(type, from, to, stride, count, is_vector) \
    do {                                                      \
        if ((is_vector) && (count) == LENGTH((from).lane))    \
            *(GLOBAL type *)(to) = (from);                    \
        else                                                  \
            UNROLL                                            \
        for (int i_ = 0; i_ < LENGTH((from).lane); i_++)      \
            if (i_ < (count))                                 \
                (to)[i_ * (stride)] = (from).lane[i_];        \
    } while (0)
