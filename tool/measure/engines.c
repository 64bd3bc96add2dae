#include "measure/engines.h"

#include "parse/words.h"

#include "oneapi/dnnl/dnnl.h"

int engine_open(const char *name, dnnl_engine_t *out)
{
    static const choice kinds[] = {{"cpu", dnnl_cpu}, {"gpu", dnnl_gpu}, {0}};
    fields parts;
    int kind;
    int64_t index = 0;
    if (!*name && dnnl_engine_get_count(dnnl_gpu))
        name = "gpu";
    if (!split(name, ':', 2, &parts) || !parse_choice(parts.at[0], "engine", kinds, &kind) ||
        !parse_integer(parts.at[1], 0, INT32_MAX, &index))
        return EXIT_BAD_INPUT;
    const size_t count = dnnl_engine_get_count(kind);
    if ((size_t)index >= count) {
        error_set("there is no engine %s, of %zu of that kind; see anydnn info", name, count);
        return EXIT_NO_DEVICE;
    }
    return succeeded(dnnl_engine_create(out, kind, index)) ? 0 : EXIT_NO_DEVICE;
}

const char *engine_text(dnnl_engine_t engine, anydnn_query_t what)
{
    const char *text = "";
    anydnn_engine_query(engine, what, &text);
    return text;
}

int64_t engine_number(dnnl_engine_t engine, anydnn_query_t what)
{
    int64_t number = 0;
    anydnn_engine_query(engine, what, &number);
    return number;
}
