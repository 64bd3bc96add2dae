/* What embed and generate share: the command line, the device, and token ids on standard input. */
#pragma once

#include "common/device.h"

#include <stdint.h>

typedef struct {
    device device;
    dnnl_data_type_t type;
    const char *folder;
    uint64_t seed, new_tokens;
    bool time;

    int lines, longest; /* blank lines do not count */
    int32_t *lengths;   /* of each line */
    int32_t *tokens;    /* lines x longest */
} request;

typedef struct {
    const char *name, *usage;
    uint64_t new_tokens; /* the default of --tokens, or 0 if the program has --time instead */
    bool (*serve)(const request *asked);
} text_program;

/* Returns the process's exit status. */
int request_main(const text_program *program, int count, char **words);
