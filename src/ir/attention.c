#include "ir/attention.h"

void attention_dims(const attention_step *a, attention_view which, int64_t dims[ATTENTION_RANK])
{
    const bool of_keys = which == ATTENTION_KEYS || which == ATTENTION_KEY_GRADIENT;
    const bool of_values = which == ATTENTION_VALUES || which == ATTENTION_VALUE_GRADIENT;
    dims[0] = a->batches;
    dims[1] = of_keys || of_values ? a->key_heads : a->heads;
    dims[2] = of_keys || of_values ? a->keys : a->queries;
    dims[3] = of_values || which == ATTENTION_RESULT               ? a->value_size
              : which == ATTENTION_MASK || which == ATTENTION_KEPT ? a->keys
              : which == ATTENTION_WORKSPACE                       ? WORKSPACE_PER_QUERY
              : which == ATTENTION_STATISTICS                      ? 2
                                                                   : a->key_size;
}

bool attention_writes(const attention_step *a, attention_view which)
{
    return a->is_backward ? which >= ATTENTION_QUERY_GRADIENT && which <= ATTENTION_VALUE_GRADIENT
                          : which == ATTENTION_RESULT || which == ATTENTION_WORKSPACE;
}
