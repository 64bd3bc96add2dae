#include "driver/library_file.h"

#include "core/hash.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first page has the sizes of the segments and any build ID. Unlike a date, they survive
 * installing the same library again. */
static bool choose_file(const char *path, library_file *out)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    char page[4096];
    const ssize_t length = read(file, page, sizeof page);
    const long long size = lseek(file, 0, SEEK_END);
    close(file);
    digest sum = {0};
    digest_add(&sum, page, length > 0 ? length : 0);
    snprintf(out->path, sizeof out->path, "%s", path);
    snprintf(out->stamp, sizeof out->stamp, "%lld bytes, hash %016" PRIx64, size, sum.low);
    return true;
}

static bool look_under(const char *prefix, const char *folder, const char *name, library_file *out)
{
    char path[PATH_MAX];
    return prefix && *prefix &&
           snprintf(path, sizeof path, "%s%s/%s", prefix, folder, name) < PATH_MAX &&
           choose_file(path, out);
}

static bool ask_loader(const char *name, int flags, library_file *out)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL | flags);
    struct link_map *loaded;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0 &&
           choose_file(loaded->l_name, out);
}

/* LD_LIBRARY_PATH, the program's run path and the system's folders. */
static bool look_in_search_path(const char *name, library_file *out)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo needed;
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &needed) != 0)
        return false;
    Dl_serinfo *path = malloc(needed.dls_size);
    bool found = false;
    if (path && dlinfo(program, RTLD_DI_SERINFOSIZE, path) == 0 &&
        dlinfo(program, RTLD_DI_SERINFO, path) == 0) {
        const Dl_serpath *folders = path->dls_serpath;
        for (unsigned i = 0; i < path->dls_cnt && !found; i++)
            found = look_under(folders[i].dls_name, "", name, out);
    }
    free(path);
    return found;
}

bool find_loaded_library(const char *name, library_file *out)
{
    return ask_loader(name, RTLD_NOLOAD, out);
}

bool find_library_beside(const library_file *neighbour, const char *name, library_file *out)
{
    char path[PATH_MAX];
    const char *slash = strrchr(neighbour->path, '/');
    const int folder = slash ? (int)(slash + 1 - neighbour->path) : 0;
    return snprintf(path, sizeof path, "%.*s%s", folder, neighbour->path, name) < PATH_MAX &&
           choose_file(path, out);
}

bool find_library(const char *name, const toolkit *kit, library_file *out)
{
    return find_loaded_library(name, out) || look_in_search_path(name, out) ||
           look_under(secure_getenv(kit->variable), kit->folder, name, out) ||
           look_under(kit->prefix, kit->folder, name, out) || ask_loader(name, 0, out);
}
