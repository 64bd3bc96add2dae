#include "commands.h"
#include "complaint.h"
#include "engines.h"

#include "oneapi/dnnl/dnnl.h"

#include <inttypes.h>
#include <stdio.h>

static void print_fact(const char *label, const char *text)
{
    if (*text)
        printf("  %-16s%s\n", label, text);
}

static bool print_engine(dnnl_engine_kind_t kind, size_t index)
{
    printf("%s:%zu  ", kind == dnnl_cpu ? "cpu" : "gpu", index);
    dnnl_engine_t engine;
    if (!succeeded(dnnl_engine_create(&engine, kind, index))) {
        printf("cannot be opened: %s\n", complaint());
        return false;
    }
    puts(engine_text(engine, anydnn_query_name_str));
    print_fact("vendor", engine_text(engine, anydnn_query_vendor_str));
    print_fact("driver", engine_text(engine, anydnn_query_driver_str));
    print_fact("driver version", engine_text(engine, anydnn_query_driver_version_str));
    print_fact("architecture", engine_text(engine, anydnn_query_architecture_str));
    print_fact("family", engine_text(engine, anydnn_query_architecture_name_str));
    printf("  %-16s%" PRId64 "\n", "compute units",
           engine_number(engine, anydnn_query_compute_units_s64));
    printf("  %-16s%.1f GiB\n", "memory",
           (double)engine_number(engine, anydnn_query_memory_s64) / (1 << 30));
    print_fact("matrix units", engine_number(engine, anydnn_query_matrix_units_s64) ? "yes" : "no");
    dnnl_engine_destroy(engine);
    return true;
}

static int run(int count, char *const *words)
{
    if (count) {
        complaint_set("info takes no arguments, and was given '%s'", words[0]);
        return give_up(EXIT_BAD_INPUT);
    }
    bool all_open = print_engine(dnnl_cpu, 0);
    for (size_t i = 0; i < dnnl_engine_get_count(dnnl_gpu); i++)
        all_open &= print_engine(dnnl_gpu, i);
    const char *name, *absence;
    for (size_t i = 0; anydnn_driver_describe(i, &name, &absence) == dnnl_success; i++)
        if (absence)
            printf("no %s engine: %s\n", name, absence);
    return all_open ? 0 : EXIT_NO_DEVICE;
}

const command info_command = {
    .name = "info",
    .summary = "list the devices, and why a driver gives none",
    .help = "Usage: anydnn info\n"
            "\n"
            "Lists each engine with its device's facts, then each GPU driver that gives no\n"
            "engine, with the reason. ANYDNN_DEVICES chooses the drivers:\n"
            "\n"
            "  ANYDNN_DEVICES=opencl,opencl-cpu anydnn info\n",
    .run = run,
};
