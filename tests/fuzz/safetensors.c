/* The examples' reader of weights. The input is a whole file, and then one without its length. */
#include "common/safetensors.h"
#include "fuzz/fuzz.h"

#include <endian.h>
#include <string.h>

static void read_tensors(const uint8_t *data, size_t size)
{
    static const shape shapes[] = {{0}, {1, {0}}, {1, {2}}, {2, {2, 3}}};
    safetensors *file = safetensors_open(as_file(data, size));
    for (size_t i = 0; file && i < sizeof shapes / sizeof *shapes; i++) {
        float values[6];
        EXPECT(!safetensors_read(file, "w", &shapes[i], values) || safetensors_has(file, "w"));
    }
    safetensors_close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_tensors(data, size);
    const uint8_t *last_brace = memrchr(data, '}', size);
    const uint64_t length = htole64(last_brace ? (size_t)(last_brace + 1 - data) : size);
    uint8_t *whole = malloc(sizeof length + size);
    EXPECT(whole);
    memcpy(mempcpy(whole, &length, sizeof length), data, size);
    read_tensors(whole, sizeof length + size);
    free(whole);
    return 0;
}
