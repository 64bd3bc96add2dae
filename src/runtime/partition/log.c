#include "core/log.h"

#include "core/text.h"
#include "graph/onednn/schema.h"
#include "runtime/partition/compiled.h"

static void print_ports(text *line, const char *role, const logical_tensor *ports, int count)
{
    for (int i = 0; i < count; i++) {
        const index_map m = logical_map(&ports[i]);
        text_print(line, "%s%d_%s:%zu:strided:%s ", role, i, dtype_name(ports[i].data_type),
                   ports[i].id, shape_print(&m.shape).text);
    }
}

/* The ops go by their kinds, since their names could hold commas. */
void log_partition(const compiled_partition *c, double milliseconds)
{
    __attribute__((cleanup(text_free))) text line = {0};
    for (int i = 0; i < c->partition->op_count; i++)
        text_print(&line, "%s%s", i ? ";" : "", schema_of(c->partition->ops[i]->kind)->name);
    text_append(&line, ",,");
    print_ports(&line, "in", c->ports->inputs, c->ports->input_count);
    print_ports(&line, "out", c->ports->outputs, c->ports->output_count);
    if (!line.failed)
        log_line("graph,exec,%s,%zu,fusion,%.*s,,terms,anydnn,%g",
                 c->model->engine->kind == dnnl_gpu ? "gpu" : "cpu", c->partition->id,
                 (int)line.length - 1, line.chars, milliseconds);
}
