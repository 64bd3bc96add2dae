/* Which instruction sets the CPU engine may use. */
#pragma once

#include "core/error.h"

/* The best that the processor has and the limit allows. From the first call, the limit is fixed. */
dnnl_cpu_isa_t cpu_isa(void);
status cpu_isa_set_limit(dnnl_cpu_isa_t limit);

/* Asks Linux, on x86-64. The permission makes signal frames larger, so only a product that needs it
 * asks. */
bool may_use_amx(void);

/* Likewise fixed once read. */
dnnl_cpu_isa_hints_t cpu_isa_hints(void);
status cpu_isa_set_hints(dnnl_cpu_isa_hints_t hints);

static inline bool isa_contains(dnnl_cpu_isa_t isa, dnnl_cpu_isa_t part)
{
    return (isa & part) == part;
}
