/* The tool's problems for bench/library.py, which runs them on its own tensors. Not installed. */

#include "measure/json.h"
#include "measure/timing.h"

#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

typedef struct {
    request request;
    measurement_list measurements;
    char *json;
} suite;

EXPORTED const char *bridge_last_error(void)
{
    return last_error();
}

EXPORTED void bridge_close(suite *s)
{
    measurements_free(&s->measurements);
    request_free(&s->request);
    free(s->json);
    free(s);
}

/* Takes the words of `anydnn bench` and creates the primitives. NULL if the words are bad. */
EXPORTED suite *bridge_open(dnnl_engine_t engine, int count, char *const *words)
{
    suite *s = allocated(calloc(1, sizeof *s));
    if (!request_parse(count, words, &s->request)) {
        bridge_close(s);
        return NULL;
    }
    s->measurements = measurements_create(&s->request, engine);
    wait_for_compiles();
    size_t size;
    FILE *out = allocated(open_memstream(&s->json, &size));
    json_write(out, &s->measurements, engine);
    fclose(out);
    return s;
}

/* What --format=json prints. The indices below count its measurements and their operands. */
EXPORTED const char *bridge_json(const suite *s)
{
    return s->json;
}

EXPORTED dnnl_primitive_t bridge_primitive(const suite *s, int index)
{
    return s->measurements.at[index].primitive;
}

EXPORTED const_dnnl_memory_desc_t bridge_layout(const suite *s, int index, int operand_index)
{
    const measurement *t = &s->measurements.at[index];
    return measurement_layout(t, &t->problem->operands[operand_index]);
}

/* Timed here, because a call from Python costs about as much as an execution. -1 on failure. */
EXPORTED double bridge_host_seconds(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                    int count, const dnnl_exec_arg_t *arguments)
{
    double seconds;
    return time_on_host(primitive, stream, count, arguments, &seconds) ? seconds : -1;
}
