/* One execution, as oneDNN's log has it. */
#pragma once

#include "problem.h"

typedef enum { FROM_PRIMITIVE, FROM_GRAPH, FROM_MICROKERNEL, FROM_OTHER_LIBRARY } execution_source;

typedef struct {
    execution_source source;
    char *fields; /* after "exec", and without the time unless that is missing */
    bool has_time;
    double seconds;
} execution;

/* Starts each record of the log, after "onednn" or "onednn_graph". */
#define RECORD_MARK "_verbose,"

/* `text` follows the mark, and is cut up. Returns false for any other kind of record. */
bool execution_find(char *text, bool is_graph, execution *out);

/* Cuts the fields up. If the tool cannot state the problem, the result has a refusal, which begins
 * with `place`. */
problem execution_problem(const execution *e, const char *place);
