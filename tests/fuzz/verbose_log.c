/* What a program printed under ONEDNN_VERBOSE. */
#include "fuzz/requests.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse_as("log", data, size);
    return 0;
}
