#include "fit_constants.h"

#include "gpu/contract/hopper/cost.h"

const cost_constant *anydnn_cost_constants(void)
{
#define X(name, value, meaning) {#name, meaning, &hopper_costs.name},
    static const cost_constant constants[] = {HOPPER_COSTS(X){0}};
#undef X
    return constants;
}
