#include "commands/info.h"

#include "commands/commands.h"
#include "error.h"
#include "measure/engines.h"

#include "oneapi/dnnl/dnnl.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_fact(const char *label, const char *text)
{
    if (*text)
        printf("  %-16s%s\n", label, text);
}

static bool print_verdicts(dnnl_engine_t engine)
{
    bool none_failed = true;
    const char *family, *verdict;
    for (size_t i = 0; anydnn_engine_describe_kernels(engine, i, &family, &verdict) == dnnl_success;
         i++) {
        printf("  %-16s%s: %s\n", i == 0 ? "guard" : "", family, verdict);
        none_failed &= strncmp(verdict, "failed", strlen("failed")) != 0;
    }
    return none_failed;
}

bool print_device(dnnl_engine_t engine)
{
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
    return print_verdicts(engine);
}

static bool print_engine(dnnl_engine_kind_t kind, size_t index)
{
    printf("%s:%zu  ", kind == dnnl_cpu ? "cpu" : "gpu", index);
    dnnl_engine_t engine;
    if (!succeeded(dnnl_engine_create(&engine, kind, index))) {
        printf("cannot be opened: %s\n", last_error());
        return false;
    }
    print_device(engine);
    dnnl_engine_destroy(engine);
    return true;
}

static int run(int count, char *const *words)
{
    if (count) {
        error_set("info takes no arguments, and was given '%s'", words[0]);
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
    .help =
        "Usage: anydnn info\n"
        "\n"
        "Lists each engine with its device's facts and the verdicts on its self-tested kernels,\n"
        "then each GPU driver that gives no engine, with the reason. ANYDNN_DEVICES chooses\n"
        "the drivers:\n"
        "\n"
        "  ANYDNN_DEVICES=opencl,opencl-cpu anydnn info\n",
    .run = run,
};
