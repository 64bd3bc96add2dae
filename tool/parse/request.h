/* What a command line and its batch files ask for. */
#pragma once

#include "problem.h"

typedef enum { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSON } format;

typedef struct {
    problem *problems;
    int problem_count;

    /* These hold for the whole run. */
    char engine[MAX_WORD];
    int64_t most_implementations;
    name_filter filter;   /* it overrides those of the problems */
    int64_t milliseconds; /* of timing, for each implementation */
    int format;
    int only_list;
    int without_shares;
} request;

/* Reads every word before anything runs, so that any mistake is reported at once. The
 * request must be freed even on failure. */
bool request_parse(int count, char *const *words, request *out);
void request_free(request *r);

/* Takes the problem over, even if there is no room for it. */
bool request_add(request *r, problem added);
