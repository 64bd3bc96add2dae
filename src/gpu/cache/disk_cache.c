/* Processes share the folder without locks: an entry appears by rename(), whole or not at all, and
 * a reader keeps what it has opened even if another process removes it. */
#include "gpu/cache/disk_cache.h"

#include "core/blob.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".anydnn"
#define TEMPORARY_SUFFIX ".XXXXXX"
enum { KEY_DIGITS = 32, NAME_SIZE = 64, DEFAULT_MEGABYTES = 512 };

typedef struct {
    char folder[PATH_MAX - NAME_SIZE];
    size_t limit;
} settings;

static status read_limit(size_t *limit)
{
    const char *value = getenv("ANYDNN_CACHE_SIZE");
    char *end = "";
    const double megabytes = value && *value ? strtod(value, &end) : DEFAULT_MEGABYTES;
    while (isspace((unsigned char)*end))
        end++;
    if (*end || !(megabytes >= 0 && megabytes <= INT32_MAX))
        return invalid("ANYDNN_CACHE_SIZE is \"%s\", not a number of MiB", value);
    *limit = (size_t)(megabytes * (1 << 20));
    return dnnl_success;
}

/* Entries are code that will run, so only those count that no one but the user or root could have
 * written. Root may have filled the cache of an image. */
static bool is_private(const struct stat *file)
{
    return (file->st_uid == geteuid() || file->st_uid == 0) &&
           !(file->st_mode & (S_IWGRP | S_IWOTH));
}

static status check_folder(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || is_private(&facts))
        return dnnl_success;
    return invalid("%s is not used as a cache, since others can write to it: it has mode %03o, "
                   "and belongs to user %u",
                   path, facts.st_mode & ALLPERMS, facts.st_uid);
}

static status read_settings(settings *s)
{
    const char *root = secure_getenv("ANYDNN_CACHE_DIR"), *rest = "";
    const char *xdg = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (!root && xdg && xdg[0] == '/') {
        root = xdg;
        rest = "/anydnn";
    } else if (!root && home && home[0]) {
        root = home;
        rest = "/.cache/anydnn";
    }
    const size_t length = snprintf(s->folder, sizeof s->folder, "%s%s", root ? root : "", rest);
    if (length >= sizeof s->folder)
        return invalid("the cache folder's name is too long, with %zu bytes", length);
    TRY(check_folder(s->folder));
    return read_limit(&s->limit);
}

static bool locate(digest key, settings *s, char path[PATH_MAX])
{
    if (read_settings(s) != dnnl_success || !s->folder[0])
        return false;
    snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX, s->folder, key.high, key.low);
    return true;
}

static bool read_entry(int file, digest key, size_t limit, binary *out)
{
    struct stat facts;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) || !is_private(&facts) ||
        (size_t)facts.st_size > limit)
        return false;
    const size_t size = facts.st_size;
    uint8_t *blob = malloc(size + 1);
    if (!blob || read(file, blob, size) != (ssize_t)size ||
        blob_check(blob, size, BLOB_PROGRAM, key) != dnnl_success) {
        free(blob);
        return false;
    }
    *out = (binary){blob, size - BLOB_HEADER_SIZE};
    memmove(blob, blob + BLOB_HEADER_SIZE, out->size);
    futimens(file, NULL); /* its age counts from its last use */
    return true;
}

bool disk_cache_read(digest key, binary *out)
{
    settings s;
    char path[PATH_MAX];
    const int file =
        locate(key, &s, path) ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (file < 0)
        return false;
    const bool is_sound = read_entry(file, key, s.limit, out);
    close(file);
    return is_sound;
}

typedef struct {
    char name[NAME_SIZE];
    size_t size;
    struct timespec used;
} entry;

/* What a killed writer left behind counts too, and so goes in its turn. */
static bool names_an_entry(const char *name)
{
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && strlen(name) < NAME_SIZE &&
           strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

static status list_entries(DIR *folder, entry **entries, disk_cache_usage *usage)
{
    size_t capacity = 0;
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat facts;
        if (!names_an_entry(file->d_name) ||
            fstatat(dirfd(folder), file->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0 ||
            facts.st_uid != geteuid())
            continue;
        if (usage->entries == capacity) {
            capacity = 2 * capacity + 64;
            entry *grown = realloc(*entries, capacity * sizeof *grown);
            if (!grown)
                return out_of_memory();
            *entries = grown;
        }
        entry *e = &(*entries)[usage->entries++];
        *e = (entry){.size = facts.st_size, .used = facts.st_mtim};
        memcpy(e->name, file->d_name, strlen(file->d_name));
        usage->bytes += e->size;
    }
    return dnnl_success;
}

static int oldest_first(const void *a, const void *b)
{
    const struct timespec x = ((const entry *)a)->used, y = ((const entry *)b)->used;
    const int64_t order = x.tv_sec != y.tv_sec ? x.tv_sec - y.tv_sec : x.tv_nsec - y.tv_nsec;
    return (order > 0) - (order < 0);
}

/* Removes entries until the rest fit in `room` bytes, and counts those. */
static status trim(const char *path, size_t room, disk_cache_usage *left)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? dnnl_success : fail(dnnl_runtime_error, "%s: %m", path);
    entry *entries = NULL;
    status result = list_entries(folder, &entries, left);
    const size_t count = result == dnnl_success ? left->entries : 0;
    if (count > 1)
        qsort(entries, count, sizeof *entries, oldest_first);
    for (size_t i = 0; entries && i < count && (left->bytes > room || room == 0); i++) {
        if (unlinkat(dirfd(folder), entries[i].name, 0) != 0 && errno != ENOENT) {
            result = fail(dnnl_runtime_error, "%s/%s: %m", path, entries[i].name);
            continue;
        }
        left->bytes -= entries[i].size;
        left->entries--;
    }
    free(entries);
    closedir(folder);
    return result;
}

static void make_folders_above(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static bool write_whole(const char *path, const uint8_t *bytes, size_t size)
{
    char temporary[PATH_MAX + sizeof TEMPORARY_SUFFIX];
    snprintf(temporary, sizeof temporary, "%s" TEMPORARY_SUFFIX, path);
    make_folders_above(temporary);
    const int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return false;
    const bool is_whole = write(file, bytes, size) == (ssize_t)size;
    if (close(file) == 0 && is_whole && rename(temporary, path) == 0)
        return true;
    unlink(temporary);
    return false;
}

/* A write past `ulimit -f` would end the process with a signal. */
static bool may_write(size_t size)
{
    struct rlimit largest;
    return getrlimit(RLIMIT_FSIZE, &largest) != 0 || size <= largest.rlim_cur;
}

void disk_cache_write(digest key, binary code)
{
    settings s;
    char path[PATH_MAX];
    const size_t size = BLOB_HEADER_SIZE + code.size;
    uint8_t *blob =
        locate(key, &s, path) && size <= s.limit && may_write(size) ? malloc(size) : NULL;
    if (!blob)
        return;
    memcpy(blob + BLOB_HEADER_SIZE, code.bytes, code.size);
    blob_seal(blob, size, BLOB_PROGRAM, key);
    if (write_whole(path, blob, size))
        trim(s.folder, s.limit, &(disk_cache_usage){0});
    free(blob);
}

status disk_cache_measure(disk_cache_usage *out)
{
    static _Thread_local settings s;
    TRY(read_settings(&s));
    *out = (disk_cache_usage){s.folder, .limit = s.limit};
    return trim(s.folder, SIZE_MAX, out);
}

status disk_cache_clear(void)
{
    settings s;
    TRY(read_settings(&s));
    return trim(s.folder, 0, &(disk_cache_usage){0});
}
