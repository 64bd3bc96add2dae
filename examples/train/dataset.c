#include "train/dataset.h"

#include "common/failure.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { UNSIGNED_BYTES = 0x800 }; /* plus the rank, the first word of a file */

typedef struct {
    int rank;
    uint32_t count; /* of items in the file */
    uint8_t *items; /* the first `limit` of them */
} idx_array;

static bool read_array(idx_array *array, gzFile file, const char *path, int limit)
{
    uint32_t header[4] = {0, 0, htonl(SIDE), htonl(SIDE)};
    const size_t words = 1 + array->rank;
    if (gzfread(header, sizeof *header, words, file) != words ||
        ntohl(header[0]) != (uint32_t)(UNSIGNED_BYTES + array->rank))
        return FAIL("%s is not an IDX file of bytes with %d axes", path, array->rank);
    if (ntohl(header[2]) != SIDE || ntohl(header[3]) != SIDE)
        return FAIL("%s has images of %u x %u, not %d x %d", path, ntohl(header[2]),
                    ntohl(header[3]), SIDE, SIDE);
    array->count = ntohl(header[1]);
    if (array->count == 0 || array->count > MOST_IMAGES)
        return FAIL("%s has %u items, not from 1 to %d", path, array->count, MOST_IMAGES);

    const size_t wanted = array->count < (uint32_t)limit ? array->count : (uint32_t)limit;
    const size_t item_size = array->rank == 1 ? 1 : PIXELS;
    TRY(array->items = allocate(wanted, item_size));
    return gzfread(array->items, item_size, wanted, file) == wanted ||
           FAIL("%s is damaged, or ends before its %u items do", path, array->count);
}

static bool open_array(idx_array *array, const char *folder, const char *part, int limit)
{
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s-%s-idx%d-ubyte.gz", folder, part,
                                array->rank == 1 ? "labels" : "images", array->rank);
    if (length >= PATH_MAX)
        return FAIL("the data's path is longer than %d bytes", PATH_MAX - 1);
    if (access(path, F_OK) != 0)
        path[length - strlen(".gz")] = '\0';
    gzFile file = gzopen(path, "rb");
    if (!file)
        return FAIL("cannot open %s[.gz]: %s\nInstall Debian's dataset-fashion-mnist, or name a "
                    "folder with --data",
                    path, strerror(errno));
    const bool done = read_array(array, file, path, limit);
    gzclose(file);
    return done;
}

bool dataset_read(dataset *out, const char *folder, const char *part, int limit)
{
    idx_array images = {.rank = 3}, labels = {.rank = 1};
    const bool done =
        open_array(&images, folder, part, limit) && open_array(&labels, folder, part, limit);
    *out = (dataset){(int)images.count < limit ? (int)images.count : limit, images.items,
                     labels.items};
    TRY(done);
    if (images.count != labels.count)
        return FAIL("%s has %u images and %u labels for \"%s\"", folder, images.count, labels.count,
                    part);
    for (int i = 0; i < out->count; i++)
        if (out->labels[i] >= CLASSES)
            return FAIL("in %s, label %d of \"%s\" is %d, not below %d", folder, i, part,
                        out->labels[i], CLASSES);
    return true;
}

void dataset_free(dataset *data)
{
    free(data->pixels);
    free(data->labels);
}
