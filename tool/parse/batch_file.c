#include "parse/batch_file.h"

#include "error.h"

#include <ctype.h>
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

/* An included file is looked for beside those that include it first. */
static FILE *open_file(const char *name, const char *driver, batch_file *file)
{
    FILE *stream;
    for (const batch_file *above = file->parent; above && name[0] != '/'; above = above->parent) {
        const char *folder = above->path, *slash = strrchr(folder, '/');
        snprintf(file->path, sizeof file->path, "%.*s%s", slash ? (int)(slash + 1 - folder) : 0,
                 folder, name);
        if ((stream = fopen(file->path, "rb")) || errno != ENOENT)
            return stream;
    }
    snprintf(file->path, sizeof file->path, "%s", name);
    if ((stream = fopen(file->path, "rb")) || errno != ENOENT)
        return stream;
    snprintf(file->path, sizeof file->path, "inputs/%s/%s", driver, name);
    return fopen(file->path, "rb");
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

/* A # inside a quoted name starts no comment. */
static void cut_comment(char *line)
{
    for (bool is_quoted = false; *line && (is_quoted || *line != '#'); line++)
        is_quoted = *line == '"' ? !is_quoted : is_quoted && !isspace((unsigned char)*line);
    *line = 0;
}

static bool take_lines(char *text, const batch_file *file, word_taker *take, void *context)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *unfinished = NULL; /* a word that ended in a backslash, without that */
    int number = 0;
    bool ok = true;
    while (ok && *text) {
        char *line = text, *end = line + strcspn(line, "\r\n"), *rest;
        text = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        *end = 0;
        number++;
        cut_comment(line);
        if (!strncmp(line, byte_order_mark, strlen(byte_order_mark)))
            line += strlen(byte_order_mark);
        for (char *word; ok && (word = strtok_r(line, " \t\f\v", &rest)); line = NULL) {
            if (unfinished) {
                memmove(strchr(unfinished, 0), word, strlen(word) + 1);
                word = unfinished;
            }
            char *last = strchr(word, 0) - 1;
            unfinished = *last == '\\' && last > word ? word : NULL;
            if (*last == '\\')
                *last = 0;
            else
                ok = take(context, word, file);
        }
    }
    return (ok && (!unfinished || take(context, unfinished, file))) ||
           fail_with("%s:%d: %s", file->path, number, last_error());
}

bool batch_file_read(const char *name, const char *driver, const batch_file *parent,
                     word_taker *take, void *context)
{
    batch_file file = {parent};
    FILE *stream = open_file(name, driver, &file);
    if (!stream)
        return fail_with("cannot open %s: %s", name, strerror(errno));
    char *text;
    bool ok = read_text(stream, &file, &text);
    fclose(stream);
    ok = ok && check_ancestors(&file) && take_lines(text, &file, take, context);
    free(text);
    return ok;
}
