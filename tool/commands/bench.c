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
    .help =
        "Usage: anydnn bench --PRIMITIVE [OPTION]... DESCRIPTOR... [--batch=FILE]...\n"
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
        "Primitives, a descriptor of each, and their options, whose defaults are benchdnn's:\n"
        "  --matmul   8x64:64x32         --dt --stag --wtag --dtag --strides --bia-dt\n"
        "                                --bia_mask --runtime_dims_masks --encoding\n"
        "  --conv     g2mb1ic8ih9oc8kh3  --dir --dt --cfg --stag --wtag --dtag --strides\n"
        "                                --bia-dt --mb --alg\n"
        "  --deconv   mb1ic8ih9oc8kh3sh2 the same\n"
        "  --ip       mb8ic64oc32        --dir --dt --cfg --stag --wtag --dtag --bia-dt --mb\n"
        "  --pool     mb1ic8ih9kh3sh2    --dir --dt --cfg --tag --mb --alg\n"
        "  --eltwise  8x64               --dir --dt --tag --alg --alpha --beta --mb --inplace\n"
        "  --binary   8x64:1x64          --sdt --ddt --stag --dtag --strides --alg --inplace\n"
        "  --softmax  8x64               --dir --sdt --ddt --stag --dtag --alg --axis --mb\n"
        "                                --inplace\n"
        "  --reorder  2x8x9x9            --sdt --ddt --stag --dtag --strides\n"
        "                                --runtime_dim_mask --cross-engine\n"
        "  --lnorm    8x64               --dir --dt --tag --flags --inplace --stat_tag --ss_dt\n"
        "  --bnorm    mb2ic8ih9eps0.001  --dir --dt --tag --flags --inplace --mb --strides\n"
        "  --gnorm    g4mb2ic8ih9        --dir --dt --tag --flags --inplace --mb\n"
        "  --sum      8x64               --sdt --ddt --stag --dtag --scales --inplace\n"
        "  --concat   8x64:8x32          --sdt --ddt --stag --dtag --axis\n"
        "  --prelu    8x64:1x64          --dir --sdt --stag\n"
        "  --lrn      mb2ic8ih9ls5       --dir --dt --tag --mb --alg\n"
        "  --shuffle  8x64               --dir --dt --tag --axis --group\n"
        "  --rnn      l1t9mb8sic64       --prop --cfg --tag --l --t --mb --alg --direction\n"
        "                                --activation --flags --with-peephole --scaling\n"
        "                                --with-projection --scaling-proj --trivial-strides\n"
        "                                and in place of --cfg: --dt --iter-dt --bia-dt\n"
        "  --reduction  8x64:8x1         --sdt --ddt --stag --dtag --alg --p --eps\n"
        "  --resampling mb2ic8ih9oh18    --dir --sdt --ddt --tag --mb --alg\n"
        "  --sdpa     2x9x64:2x64x9:2x9x64  --dir --dt --qtag --ktag --vtag --dtag\n"
        "                                --mask --mdt --scale\n"
        "  --attention  1x8x1x64:1x2x9x64  the same but --scale, and --tag --alg --window\n"
        "                                --with-key-lengths\n"
        "  and for all:\n"
        "  --match=REGEX            only problems whose line matches\n"
        "  --impl=TEXT[,...]        only implementations with TEXT in their name\n"
        "  --skip-impl=TEXT[,...]   none of those\n"
        "  --attr-post-ops=add:f32:per_oc+relu+sum\n"
        "  --attr-scales=src:common:0.5+wei:per_oc\n"
        "  --attr-zero-points=src:common:3+wei:per_ocic:u4:32x1\n"
        "  --attr-precomputed-reductions=src:per_tensor:s32:1x32\n"
        "  --attr-scratchpad=user\n"
        "  --attr-deterministic=true\n"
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
        "  --global-impl=TEXT[,...], --global-skip-impl=TEXT[,...]\n"
        "                           as --impl and --skip-impl, which they override\n"
        "  --format=table|csv|json\n"
        "  --max-ms-per-prb=N       take fewer samples after this long; default 1000\n"
        "  --shares=off             run no copy or product to find the device's limits\n"
        "  --mode=L                 list the problems and run nothing\n"
        "Options that only steer benchdnn's own run, such as --cold-cache, have no effect.\n"
        "\n"
        "Exit codes: 0 all ran or were skipped, 1 some could not run, 2 bad input,\n"
        "3 no such device.\n",
    .run = run,
};
