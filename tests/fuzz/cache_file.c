/* An entry of the disk cache, with the input laid over its bytes. Only an unchanged one is read. */
#include "core/blob.h"
#include "fuzz/fuzz.h"
#include "gpu/cache/disk_cache.h"

#include <fcntl.h>
#include <string.h>

static char folder[] = "/tmp/anydnn-fuzz-XXXXXX";

static void remove_folder(void)
{
    disk_cache_clear();
    rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char path[128];
    if (!*path) {
        EXPECT(mkdtemp(folder) && !setenv("ANYDNN_CACHE_DIR", folder, 1) && !atexit(remove_folder));
        snprintf(path, sizeof path, "%s/%032d.anydnn", folder, 0);
    }
    static char code[] = "a program";
    uint8_t sound[BLOB_HEADER_SIZE + sizeof code], *damaged = malloc(size + 1);
    memcpy(sound + BLOB_HEADER_SIZE, code, sizeof code);
    blob_seal(sound, sizeof sound, BLOB_PROGRAM, (digest){0});
    EXPECT(damaged);
    for (size_t i = 0; i < size; i++)
        damaged[i] = data[i] ^ (i < sizeof sound ? sound[i] : 0);
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    EXPECT(write(file, damaged, size) == (ssize_t)size && close(file) == 0);

    binary found = {0};
    const bool is_sound = size == sizeof sound && !memcmp(damaged, sound, size);
    EXPECT(disk_cache_read((digest){0}, &found) == is_sound);
    EXPECT(!is_sound || (found.size == sizeof code && !memcmp(found.bytes, code, sizeof code)));
    free(found.bytes);
    free(damaged);

    disk_cache_write((digest){0}, (binary){code, sizeof code});
    EXPECT(disk_cache_read((digest){0}, &found));
    free(found.bytes);
    return 0;
}
