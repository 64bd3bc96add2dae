#include "classify/options.h"

#include "classify/resnet50.h"
#include "common/failure.h"
#include "common/file.h"
#include "common/number.h"
#include "common/type.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

/* Below the user's cache folder. scripts/classify.sh downloads to the same place. */
#define CACHED_MODEL "anydnn-models/resnet-50"

const char options_usage[] =
    "Usage: classify [OPTION]... PHOTOGRAPH...\n"
    "Prints ResNet-50's five likeliest labels for each JPEG or PNG file.\n"
    "\n"
    "  --device NAME       best (the default), cpu, gpu, or a driver: cuda, opencl, opencl-cpu;\n"
    "                      add :INDEX to choose among several\n"
    "  --type TYPE         f32, f16 or bf16; by default f16 on matrix units, and otherwise f32\n"
    "  --batch N           repeat the photographs to fill a batch of N\n"
    "  --model FOLDER      holds model.safetensors and config.json of microsoft/resnet-50;\n"
    "                      by default ~/.cache/" CACHED_MODEL ", which `make run` fills\n"
    "  --seed N            draw random weights instead, and print no labels\n"
    "  --time              measure the network's speed\n"
    "  --raw               each input file is 3 x 224 x 224 normalised f32 values\n"
    "  --save-input FILE   write the batch as the network gets it, in raw f32\n"
    "  --save-logits FILE  write the batch's logits, 1000 to an image, in raw f32\n"
    "  --help              print this text\n";

static bool locate_model(options *out, const char *folder)
{
    char cached[PATH_MAX];
    if (!folder) {
        const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
        if (cache && *cache)
            TRY(file_join(cached, cache, CACHED_MODEL));
        else if (home)
            TRY(file_join(cached, home, ".cache/" CACHED_MODEL));
        else
            return FAIL("HOME is not set, so name the model's folder with --model");
        folder = cached;
    }
    return file_join(out->weights_path, folder, "model.safetensors") &&
           file_join(out->config_path, folder, "config.json");
}

static bool settle_batch(options *out, int wanted)
{
    if (out->input_count == 0)
        return FAIL("name a photograph to classify");
    out->batch = wanted ? wanted : out->input_count;
    const int room = wanted ? wanted : RESNET50_MAX_BATCH;
    return out->input_count <= room ||
           FAIL("%d photographs do not fit a batch of %d", out->input_count, room);
}

bool options_parse(options *out, int count, char **words)
{
    enum { DEVICE = 256, TYPE, BATCH, MODEL, SEED, TIME, RAW, SAVE_INPUT, SAVE_LOGITS, HELP = 'h' };
    static const struct option known[] = {
        {"device", required_argument, NULL, DEVICE},
        {"type", required_argument, NULL, TYPE},
        {"batch", required_argument, NULL, BATCH},
        {"model", required_argument, NULL, MODEL},
        {"seed", required_argument, NULL, SEED},
        {"time", no_argument, NULL, TIME},
        {"raw", no_argument, NULL, RAW},
        {"save-input", required_argument, NULL, SAVE_INPUT},
        {"save-logits", required_argument, NULL, SAVE_LOGITS},
        {"help", no_argument, NULL, HELP},
        {0},
    };
    *out = (options){.device = "best"};
    const char *model = NULL;
    uint64_t batch = 0;

    for (int code; (code = getopt_long(count, words, "h", known, NULL)) != -1;)
        switch (code) {
        case DEVICE:
            out->device = optarg;
            break;
        case TYPE:
            TRY(parse_type(optarg, &out->type));
            break;
        case BATCH:
            TRY(parse_number("--batch", optarg, 1, RESNET50_MAX_BATCH, &batch));
            break;
        case MODEL:
            model = optarg;
            break;
        case SEED:
            TRY(parse_number("--seed", optarg, 0, UINT64_MAX, &out->seed));
            out->seeded = true;
            break;
        case TIME:
            out->time = true;
            break;
        case RAW:
            out->raw = true;
            break;
        case SAVE_INPUT:
            out->save_input = optarg;
            break;
        case SAVE_LOGITS:
            out->save_logits = optarg;
            break;
        case HELP:
            out->help = true;
            return true;
        default: /* getopt_long has named the fault */
            return FAIL("--help lists the options");
        }

    out->inputs = words + optind;
    out->input_count = count - optind;
    TRY(settle_batch(out, (int)batch));
    if (out->seeded)
        return !model || FAIL("--seed and --model both choose the weights; give one");
    return locate_model(out, model);
}
