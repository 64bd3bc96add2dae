/* A photograph as a network's input, prepared as Hugging Face's image processors do it. */
#pragma once

#include <stdbool.h>

typedef struct {
    int shorter_side;            /* after resizing, which keeps the aspect ratio */
    int crop_side;               /* of the central square that is kept; at most shorter_side */
    float mean[3], deviation[3]; /* of red, green and blue, on a scale of 0 to 1 */
} image_preprocessing;

/* Decodes a JPEG or PNG file, turned upright, into 3 x crop_side x crop_side normalised values. */
bool image_load(const char *path, const image_preprocessing *preprocessing, float *planes);
