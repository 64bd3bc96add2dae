/* Turns a photograph upright, as its EXIF data says. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RGB = 3 };

/* A view of RGB pixels. Turning it moves none. */
typedef struct {
    const uint8_t *first; /* the top left pixel */
    int width, height;
    ptrdiff_t across, down; /* bytes to the next pixel in a row, and in a column */
} picture;

/* `stored` has the pixels of `file`, a JPEG or PNG. Without a valid orientation it stays as it is.
 */
picture turn_upright(picture stored, const uint8_t *file, size_t size);
