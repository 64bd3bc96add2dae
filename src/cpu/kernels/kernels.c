#include "cpu/kernels/kernels.h"

#include "core/isa.h"
#include "cpu/jit/machine_code.h"

#ifdef __x86_64__
static kernel_set choose_x86_kernels(bool is_narrow)
{
    const dnnl_cpu_isa_t isa = cpu_isa();
    if (!isa_contains(isa, dnnl_cpu_isa_avx2) || !may_generate_code())
        return portable_kernels;
    const bool is_wide = isa_contains(isa, dnnl_cpu_isa_avx512_core) && !is_narrow;
    kernel_set set = is_wide ? avx512_kernels : avx2_kernels;
    set.has_vnni =
        isa_contains(isa, is_wide ? dnnl_cpu_isa_avx512_core_vnni : dnnl_cpu_isa_avx2_vnni);
    set.has_bf16 = is_wide && isa_contains(isa, dnnl_cpu_isa_avx512_core_bf16);
    set.converts_to_bf16 = set.has_bf16;
    set.has_fast_prefetcher = __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f");
    return set;
}
#endif

kernel_set choose_kernels_for(int64_t run)
{
#ifdef __x86_64__
    return choose_x86_kernels(run % MAX_LANES == avx2_kernels.lanes && run < WIDEST_PANEL);
#else
    (void)run;
    return portable_kernels;
#endif
}

kernel_set choose_kernels(void)
{
    return choose_kernels_for(0);
}

const amx_kernel_set *choose_amx_kernels(void)
{
#ifdef __x86_64__
    if (isa_contains(cpu_isa(), dnnl_cpu_isa_avx10_1_512_amx) && may_use_amx())
        return &amx_kernels;
#endif
    return NULL;
}
