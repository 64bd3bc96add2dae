#include "parse/batch_file.h"

#include "error.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 16, MAX_BYTES = 16 << 20 };

struct batch_file {
    const batch_file *parent;
    char path[PATH_MAX];
    struct stat identity;
};

/* An included file is looked for beside its parent first. */
static FILE *open_file(const char *name, batch_file *file)
{
    const char *slash = file->parent ? strrchr(file->parent->path, '/') : NULL;
    if (slash && name[0] != '/') {
        const char *folder = file->parent->path;
        snprintf(file->path, sizeof file->path, "%.*s/%s", (int)(slash - folder), folder, name);
        FILE *beside = fopen(file->path, "rb");
        if (beside || errno != ENOENT)
            return beside;
    }
    snprintf(file->path, sizeof file->path, "%s", name);
    return fopen(name, "rb");
}

static bool check_ancestors(const batch_file *file)
{
    int depth = 1;
    for (const batch_file *above = file->parent; above; above = above->parent, depth++)
        if (above->identity.st_dev == file->identity.st_dev &&
            above->identity.st_ino == file->identity.st_ino)
            return fail_with("%s includes itself", file->path);
    return depth <= MAX_DEPTH || fail_with("batch files nest deeper than %d", MAX_DEPTH);
}

/* Free the text even on failure. */
static bool read_text(FILE *stream, batch_file *file, char **out)
{
    size_t size = 0, room = 2048;
    char *text = NULL;
    do {
        room *= 2;
        *out = text = allocated(realloc(text, room + 1));
        size += fread(text + size, 1, room - size, stream);
    } while (size == room && size <= MAX_BYTES);
    if (ferror(stream) || fstat(fileno(stream), &file->identity))
        return fail_with("cannot read %s: %s", file->path, strerror(errno));
    if (memchr(text, 0, size))
        return fail_with("%s holds zero bytes, as UTF-16 does: save it as UTF-8", file->path);
    if (size > MAX_BYTES)
        return fail_with("%s is larger than %d MiB", file->path, MAX_BYTES >> 20);
    text[size] = 0;
    return true;
}

static bool take_lines(char *text, const batch_file *file, word_taker *take, void *context)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    for (int number = 1; *text; number++) {
        char *line = text, *end = line + strcspn(line, "\r\n"), *rest;
        text = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        *end = 0;
        *strchrnul(line, '#') = 0;
        if (!strncmp(line, byte_order_mark, strlen(byte_order_mark)))
            line += strlen(byte_order_mark);
        for (char *word; (word = strtok_r(line, " \t\f\v", &rest)); line = NULL)
            if (strcmp(word, "\\") != 0 && !take(context, word, file))
                return fail_with("%s:%d: %s", file->path, number, last_error());
    }
    return true;
}

bool batch_file_read(const char *name, const batch_file *parent, word_taker *take, void *context)
{
    batch_file file = {parent};
    FILE *stream = open_file(name, &file);
    if (!stream)
        return fail_with("cannot open %s: %s", name, strerror(errno));
    char *text;
    bool ok = read_text(stream, &file, &text);
    fclose(stream);
    ok = ok && check_ancestors(&file) && take_lines(text, &file, take, context);
    free(text);
    return ok;
}
