/* Labelled pictures in the IDX format of MNIST, compressed or not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SIDE = 28, PIXELS = SIDE * SIDE, CLASSES = 10, MOST_IMAGES = 1 << 20 };

typedef struct {
    int count;
    uint8_t *pixels, *labels;
} dataset;

/* Reads at most `limit` images of the `part` "train" or "t10k". Free it even after a failure. */
bool dataset_read(dataset *out, const char *folder, const char *part, int limit);
void dataset_free(dataset *data);
