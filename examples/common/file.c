#include "common/file.h"

#include "common/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot(const char *verb, const char *path)
{
    return FAIL("cannot %s %s: %s", verb, path, strerror(errno));
}

static bool map_descriptor(mapped_file *file, int descriptor, const char *path)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return cannot("read", path);
    if (!S_ISREG(facts.st_mode))
        return FAIL("%s is not a regular file", path);
    if (facts.st_size == 0)
        return FAIL("%s is empty", path);
    const void *bytes = mmap(NULL, facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return cannot("read", path);
    *file = (mapped_file){bytes, facts.st_size};
    return true;
}

bool file_map(mapped_file *file, const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return cannot("open", path);
    const bool mapped = map_descriptor(file, descriptor, path);
    close(descriptor);
    return mapped;
}

void file_unmap(mapped_file *file)
{
    if (file->bytes)
        munmap((void *)file->bytes, file->size);
    *file = (mapped_file){0};
}

bool file_write(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        return cannot("create", path);
    const bool written = fwrite(bytes, 1, size, file) == size;
    return (fclose(file) == 0 && written) || cannot("write", path);
}

bool file_join(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ||
           FAIL("a path is longer than %d bytes", PATH_MAX - 1);
}
