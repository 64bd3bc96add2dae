#include "core/isa.h"

#include "core/environment.h"
#include "core/thread_state.h"

#include <stdatomic.h>
#include <strings.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

enum { UNSET = -1 };
static atomic_int effective = UNSET, preference = UNSET;

/* As ONEDNN_MAX_CPU_ISA spells them, from the least. */
static const struct {
    dnnl_cpu_isa_t isa;
    const char *name;
} levels[] = {
#define LEVEL(name)                \
    {                              \
        dnnl_cpu_isa_##name, #name \
    }
    /* clang-format off */
    LEVEL(default), LEVEL(sse41), LEVEL(avx), LEVEL(avx2), LEVEL(avx2_vnni), LEVEL(avx2_vnni_2),
    LEVEL(avx512_core), LEVEL(avx512_core_vnni), LEVEL(avx512_core_bf16), LEVEL(avx10_1_512),
    LEVEL(avx512_core_fp16), LEVEL(avx10_1_512_amx), LEVEL(avx512_core_amx),
    LEVEL(avx10_1_512_amx_fp16), LEVEL(avx512_core_amx_fp16), LEVEL(avx10_2), LEVEL(avx10_2_512),
    LEVEL(avx10_2_amx_2), LEVEL(avx10_2_512_amx_2),
    /* clang-format on */
};

#ifdef __x86_64__
enum { ARCH_GET_XCOMP_SUPP = 0x1021, ARCH_REQ_XCOMP_PERM = 0x1023, TILE_DATA = 18 };

static bool system_has_amx(void)
{
    uint64_t states = 0;
    return syscall(SYS_arch_prctl, ARCH_GET_XCOMP_SUPP, &states) == 0 && states >> TILE_DATA & 1;
}

bool may_use_amx(void)
{
    static atomic_int permitted = UNSET;
    if (permitted == UNSET)
        permitted = syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, TILE_DATA) == 0;
    return permitted;
}
#endif

/* The bits of all sets that the processor has. */
static unsigned detect(void)
{
    unsigned sets = 0;
#ifdef __x86_64__
    enum {
        HAS_AVX_VNNI = 1 << 4,
        HAS_BF16 = 1 << 5,
        HAS_FP16 = 1 << 23,
        HAS_AMX = 1 << 22 | 3 << 24
    };
    unsigned ignored, more_eax = 0, edx = 0;
    __get_cpuid_count(7, 0, &ignored, &ignored, &ignored, &edx);
    __get_cpuid_count(7, 1, &more_eax, &ignored, &ignored, &ignored);
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool core = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
    const bool vnni = core && __builtin_cpu_supports("avx512vnni");
    const bool bf16 = vnni && more_eax & HAS_BF16;
    sets |= __builtin_cpu_supports("sse4.1") ? dnnl_cpu_isa_sse41 : 0;
    sets |= __builtin_cpu_supports("avx") ? dnnl_cpu_isa_avx : 0;
    sets |= avx2 ? dnnl_cpu_isa_avx2 : 0;
    sets |= avx2 && more_eax & HAS_AVX_VNNI ? dnnl_cpu_isa_avx2_vnni : 0;
    sets |= core ? dnnl_cpu_isa_avx512_core : 0;
    sets |= vnni ? dnnl_cpu_isa_avx512_core_vnni : 0;
    sets |= bf16 ? dnnl_cpu_isa_avx512_core_bf16 : 0;
    sets |= bf16 && more_eax & HAS_AVX_VNNI && edx & HAS_FP16 ? dnnl_cpu_isa_avx10_1_512 : 0;
    if (isa_contains(sets, dnnl_cpu_isa_avx10_1_512) && (edx & HAS_AMX) == HAS_AMX &&
        system_has_amx())
        sets |= dnnl_cpu_isa_avx10_1_512_amx;
#endif
    return sets;
}

static int best_within(dnnl_cpu_isa_t limit)
{
    const unsigned allowed = detect() & (limit ? (unsigned)limit : ~0U);
    int level = COUNT(levels) - 1;
    while (!isa_contains(allowed, levels[level].isa))
        level--;
    return levels[level].isa;
}

static bool set_once(atomic_int *setting, int value)
{
    return atomic_compare_exchange_strong(setting, &(int){UNSET}, value);
}

dnnl_cpu_isa_t cpu_isa(void)
{
    if (effective != UNSET)
        return effective;
    IN_DEFAULT_THREAD_STATE;
    const char *name = onednn_setting("MAX_CPU_ISA");
    int level = name ? COUNT(levels) - 1 : 0;
    while (level > 0 && strcasecmp(name, levels[level].name) != 0)
        level--;
    set_once(&effective, best_within(levels[level].isa));
    return effective;
}

status cpu_isa_set_limit(dnnl_cpu_isa_t limit)
{
    bool is_known = false;
    for (int i = 0; i < COUNT(levels); i++)
        is_known |= levels[i].isa == limit;
    if (!is_known)
        return invalid("0x%x is no instruction set", (unsigned)limit);
    if (!set_once(&effective, best_within(limit)))
        return invalid("the instruction set can be limited only once, before it is first used");
    return dnnl_success;
}

dnnl_cpu_isa_hints_t cpu_isa_hints(void)
{
    const char *name = onednn_setting("CPU_ISA_HINTS");
    const bool prefers_ymm = name && strcasecmp(name, "prefer_ymm") == 0;
    set_once(&preference, prefers_ymm ? dnnl_cpu_isa_prefer_ymm : dnnl_cpu_isa_no_hints);
    return preference;
}

status cpu_isa_set_hints(dnnl_cpu_isa_hints_t hints)
{
    if (hints != dnnl_cpu_isa_no_hints && hints != dnnl_cpu_isa_prefer_ymm)
        return invalid("0x%x is no hint", (unsigned)hints);
    if (!set_once(&preference, hints))
        return fail(dnnl_runtime_error, "hints can be given only once, before they are first used");
    return dnnl_success;
}
