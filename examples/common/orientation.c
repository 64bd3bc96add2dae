#include "common/orientation.h"

#include <libexif/exif-data.h>
#include <limits.h>
#include <string.h>

enum { UPRIGHT = 1, LAST_ORIENTATION = 8 };

/* `bytes` are a JPEG file, or EXIF data with its header. */
static int read_orientation(const uint8_t *bytes, size_t size)
{
    ExifData *data = exif_data_new_from_data(bytes, size < UINT_MAX ? size : UINT_MAX);
    if (!data)
        return UPRIGHT;
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    const bool is_short = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2;
    const int value =
        is_short ? exif_get_short(entry->data, exif_data_get_byte_order(data)) : UPRIGHT;
    exif_data_unref(data);
    return value >= UPRIGHT && value <= LAST_ORIENTATION ? value : UPRIGHT;
}

/* libexif knows no PNG, whose chunk eXIf holds the data without its header. */
static int read_png_orientation(const uint8_t *chunks, size_t size)
{
    enum { NAME_AT = 4, DATA_AT = 8, FRAME = 12, HEADER = 6 };
    while (size >= FRAME) {
        const size_t length = exif_get_long(chunks, EXIF_BYTE_ORDER_MOTOROLA);
        if (length > size - FRAME)
            break;
        if (memcmp(chunks + NAME_AT, "eXIf", 4) == 0) {
            uint8_t data[UINT16_MAX] = "Exif"; /* libexif reads no more */
            const size_t used = length < sizeof data - HEADER ? length : sizeof data - HEADER;
            memcpy(data + HEADER, chunks + DATA_AT, used);
            return read_orientation(data, HEADER + used);
        }
        chunks += FRAME + length;
        size -= FRAME + length;
    }
    return UPRIGHT;
}

picture turn_upright(picture stored, const uint8_t *file, size_t size)
{
    static const uint8_t png[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
    /* Done in this order. */
    static const struct {
        bool transposes, mirrors, flips;
    } turns[] = {
        [2] = {.mirrors = true},
        [3] = {.mirrors = true, .flips = true},
        [4] = {.flips = true},
        [5] = {.transposes = true},
        [6] = {.transposes = true, .mirrors = true},
        [7] = {.transposes = true, .mirrors = true, .flips = true},
        [8] = {.transposes = true, .flips = true},
    };
    const int orientation = size >= sizeof png && memcmp(file, png, sizeof png) == 0
                                ? read_png_orientation(file + sizeof png, size - sizeof png)
                                : read_orientation(file, size);
    picture p = stored;
    if (turns[orientation].transposes)
        p = (picture){stored.first, stored.height, stored.width, stored.down, stored.across};
    if (turns[orientation].mirrors) {
        p.first += (p.width - 1) * p.across;
        p.across = -p.across;
    }
    if (turns[orientation].flips) {
        p.first += (p.height - 1) * p.down;
        p.down = -p.down;
    }
    return p;
}
