#include "commands.h"
#include "engines.h"
#include "report.h"
#include "timing.h"

#include <unistd.h>

/* Only a terminal shows progress, and each line replaces the last. */
static void show_progress(const char *verb, int done, int total)
{
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    if (verb)
        fprintf(stderr, "%s: %d of %d done\r", verb, done, total);
}

static int time_all(const request *r, dnnl_engine_t engine, dnnl_stream_t stream)
{
    show_progress("compiling", 0, r->problem_count);
    trial_list trials = trials_create(r, engine);
    show_progress(NULL, 0, 0);
    const report results = report_begin(stdout, r->format, &trials, engine);
    inputs in = {0};
    int failures = 0;
    for (int i = 0; i < trials.count; i++) {
        trial *t = &trials.at[i];
        show_progress("timing", i, trials.count);
        if (!t->error && !(inputs_prepare(&in, t, engine) &&
                           time_trial(t, &in, stream, 1e-3 * (double)r->milliseconds)))
            trial_fail(t);
        failures += t->error != NULL;
        show_progress(NULL, 0, 0);
        report_trial(&results, i);
    }
    report_end(&results);
    if (failures)
        complaint_set("%d of %d could not run", failures, trials.count);
    inputs_free(&in);
    trials_free(&trials);
    return failures ? EXIT_PROBLEM_FAILED : 0;
}

static int serve(const request *r)
{
    if (r->only_list) {
        for (int i = 0; i < r->problem_count; i++)
            printf("--%s %s\n", r->problems[i].setup, r->problems[i].descriptor);
        return 0;
    }
    dnnl_engine_t engine;
    int code = engine_open(r->engine, &engine);
    if (code)
        return code;
    dnnl_stream_t stream;
    code = EXIT_NO_DEVICE;
    if (succeeded(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags))) {
        code = time_all(r, engine, stream);
        dnnl_stream_destroy(stream);
    }
    dnnl_engine_destroy(engine);
    return code;
}

static int run(int count, char *const *words)
{
    request r;
    const int code = request_parse(count, words, &r) ? serve(&r) : EXIT_BAD_INPUT;
    request_free(&r);
    return code ? give_up(code) : 0;
}

const command bench_command = {
    .name = "bench",
    .summary = "time primitives, given in benchdnn's syntax",
    .help = "Usage: anydnn bench --PRIMITIVE [OPTION]... DESCRIPTOR... [--batch=FILE]...\n"
            "\n"
            "Times each problem on random data, and prints its implementation, time and rate.\n"
            "\n"
            "  anydnn bench --conv --dt=f16 mb64ic64ih56oc64kh3ph1\n"
            "  anydnn bench --conv --dir=BWD_D,BWD_W mb8ic64ih28oc64kh3sh2ph1\n"
            "  anydnn bench --matmul --dt=bf16,f16 --wtag=ba 4096x768:768x3072\n"
            "  anydnn bench --ip --dir=FWD_B --attr-post-ops=relu mb64ic2048oc1000\n"
            "  anydnn bench --impls=all --format=csv --batch=bench/suites/matmul\n"
            "\n"
            "Primitives, a descriptor of each, and their options:\n"
            "  --matmul   8x64:64x32         --dt --stag --wtag --dtag --bia-dt --bia-mask\n"
            "  --conv     g2mb1ic8ih9oc8kh3  --dt --stag --wtag --dtag --bia-dt --dir --mb --alg\n"
            "  --ip       mb8ic64oc32        --dt --stag --wtag --dtag --bia-dt --dir --mb\n"
            "  --pool     mb1ic8ih9kh3sh2    --dt --tag --dir --mb --alg\n"
            "  --eltwise  8x64               --dt --tag --dir --alg --alpha --beta\n"
            "  --binary   8x64:1x64          --sdt --ddt --stag --dtag --alg\n"
            "  --softmax  8x64               --sdt --ddt --stag --dtag --dir --alg --axis\n"
            "  --reorder  2x8x9x9            --sdt --ddt --stag --dtag\n"
            "  --lnorm    8x64               --dt --tag --dir --flags\n"
            "  --bnorm    mb2ic8ih9          --dt --tag --dir --flags --mb\n"
            "  --gnorm    g4mb2ic8ih9        --dt --tag --dir --flags --mb\n"
            "  --sum      8x64               --sdt --ddt --stag --dtag\n"
            "  --concat   8x64:8x32          --sdt --ddt --stag --dtag --axis\n"
            "  --attention 1x8x1x64:1x2x9x64 --dt --tag --dir --alg\n"
            "  and for all:\n"
            "  --attr-post-ops=add:f32:per_oc+relu+sum\n"
            "  --attr-scales=src:common:0.5+wei:per_oc\n"
            "  --attr-fpmath=tf32\n"
            "An option holds for the descriptors after it, until --reset or another primitive.\n"
            "A comma list runs each value. A batch file holds more words, and # comments.\n"
            "\n"
            "For the whole run:\n"
            "  --engine=cpu|gpu[:N]     default: the first GPU, or else the CPU\n"
            "  --impls=all[:N]          time all implementations, or the first N; default 1\n"
            "  --impl=TEXT[,...]        only implementations with TEXT in their name\n"
            "  --skip-impl=TEXT[,...]   none of those\n"
            "  --format=table|csv|json\n"
            "  --max-ms-per-prb=N       take fewer samples after this long; default 1000\n"
            "  --mode=L                 list the problems and run nothing\n"
            "\n"
            "Exit codes: 0 all ran, 1 some could not, 2 bad input, 3 no such device.\n",
    .run = run,
};
