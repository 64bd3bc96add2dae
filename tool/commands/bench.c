#include "commands/commands.h"
#include "commands/sweep.h"
#include "measure/peaks.h"
#include "measure/timing.h"

static bool time_one(measurement *t, const sweep *c)
{
    if (!c->request->without_shares)
        t->peak_seconds = seconds_at_peak(t->problem, c);
    return inputs_prepare(c->inputs, t, c->engine) &&
           measurement_time(t, c->inputs, c->stream, 1e-3 * (double)c->request->milliseconds);
}

static int run(int count, char *const *words)
{
    return sweep_run(count, words, time_one);
}

const command bench_command = {
    .name = "bench",
    .summary = "time primitives, given in benchdnn's syntax",
    .help = "Usage: anydnn bench --PRIMITIVE [OPTION]... DESCRIPTOR... [--batch=FILE]...\n"
            "       anydnn bench --log=FILE\n"
            "\n"
            "Times each problem on random data, and prints its implementation, time and rate,\n"
            "and its share of the limit that a large copy or a large product sets.\n"
            "\n"
            "  anydnn bench --conv --dt=f16 mb64ic64ih56oc64kh3ph1\n"
            "  anydnn bench --conv --dir=BWD_D,BWD_W mb8ic64ih28oc64kh3sh2ph1\n"
            "  anydnn bench --matmul --dt=bf16,f16 --wtag=ba 4096x768:768x3072\n"
            "  anydnn bench --ip --dir=FWD_B --attr-post-ops=relu mb64ic2048oc1000\n"
            "  anydnn bench --log=run.log    # what a program printed under ONEDNN_VERBOSE=1\n"
            "  anydnn bench --impls=all --format=csv --batch=bench/suites/matmul\n"
            "\n"
            "Primitives, a descriptor of each, and their options:\n"
            "  --matmul   8x64:64x32         --dt --stag --wtag --dtag --bia-dt --bia-mask\n"
            "  --conv     g2mb1ic8ih9oc8kh3  --dt --stag --wtag --dtag --bia-dt --dir --mb --alg\n"
            "  --deconv   mb1ic8ih9oc8kh3sh2 the same\n"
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
            "  --prelu    8x64:1x64          --sdt --stag --dir\n"
            "  --lrn      mb2ic8ih9ls5       --dt --tag --dir --mb --alg\n"
            "  --shuffle  8x64               --dt --tag --dir --axis --group\n"
            "  --rnn      l1t9mb8sic64       --dt --dir --mb --alg --direction --activation\n"
            "                                --iter-dt --flags --with-peephole --with-projection\n"
            "  --reduction  8x64:8x1         --sdt --ddt --stag --dtag --alg --p --eps\n"
            "  --resampling mb2ic8ih9oh18    --dt --tag --dir --mb --alg\n"
            "  --attention  1x8x1x64:1x2x9x64  --dt --tag --dir --alg\n"
            "  and for most:\n"
            "  --attr-post-ops=add:f32:per_oc+relu+sum\n"
            "  --attr-scales=src:common:0.5+wei:per_oc\n"
            "  --attr-zero-points=src:common:3+wei:per_ocic:u4:32x1\n"
            "  --attr-fpmath=tf32\n"
            "  --attr-acc-mode=relaxed\n"
            "  --attr-dropout=0.5\n"
            "  --attr-rounding-mode=dst:stochastic\n"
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
            "  --shares=off             run no copy or product to find the device's limits\n"
            "  --mode=L                 list the problems and run nothing\n"
            "\n"
            "Exit codes: 0 all ran, 1 some could not, 2 bad input, 3 no such device.\n",
    .run = run,
};
