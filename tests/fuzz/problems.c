/* A batch file of options and problem descriptors. */
#include "fuzz/requests.h"

#include <string.h>

/* Such an input would make the tool open whatever file it names. */
static bool names_a_file(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    EXPECT(text);
    const bool names = strcasestr(text, "batch=") || strcasestr(text, "log=");
    free(text);
    return names;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!names_a_file(data, size))
        parse_as("batch", data, size);
    return 0;
}
