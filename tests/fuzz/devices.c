/* The value of ANYDNN_DEVICES. A process reads it only once, so this calls the parser itself. */
#include "driver/discovery.c" // NOLINT(bugprone-suspicious-include)
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *value = strndup((const char *)data, size);
    EXPECT(value);
    selection wanted;
    for (const char *cursor = value, *before;
         *(before = cursor) && read_selection(&cursor, &wanted);) {
        EXPECT(cursor > before && wanted.index >= EVERY_INDEX);
        EXPECT(!wanted.source || strcasestr(before, wanted.source->name));
    }
    free(value);
    return 0;
}
