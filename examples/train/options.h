/* The command line of train. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool help;
    const char *device, *data;
    uint64_t epochs, batch, images, seed;
} options;

extern const char options_usage[];

bool options_parse(options *out, int count, char **words, int ranks);
