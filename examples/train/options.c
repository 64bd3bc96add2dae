#include "train/options.h"

#include "common/failure.h"
#include "common/number.h"
#include "train/dataset.h"

#include <getopt.h>

#define DEBIAN_DATA "/usr/share/datasets/fashion-mnist"

enum { MOST_EPOCHS = 1000, LARGEST_BATCH = 8192 };

const char options_usage[] =
    "Usage: [mpirun -n RANKS] train [OPTION]...\n"
    "Trains a small convolutional network on Fashion-MNIST, and tests it after each epoch.\n"
    "\n"
    "  --device NAME  best (the default), cpu, gpu, or a driver: cuda, opencl, opencl-cpu;\n"
    "                 a machine's ranks take its cards in turn, unless :INDEX names one\n"
    "  --data FOLDER  holds the four IDX files; by default " DEBIAN_DATA "\n"
    "  --epochs N     passes over the training set; by default 2\n"
    "  --batch N      images in a step, shared evenly among the ranks; by default 120\n"
    "  --images N     use only the first N images of each set\n"
    "  --seed N       for the first weights and the order of the images\n"
    "  --help         print this text\n";

bool options_parse(options *out, int count, char **words, int ranks)
{
    enum { DEVICE = 256, DATA, EPOCHS, BATCH, IMAGES, SEED, HELP = 'h' };
    static const struct option known[] = {
        {"device", required_argument, NULL, DEVICE}, {"data", required_argument, NULL, DATA},
        {"epochs", required_argument, NULL, EPOCHS}, {"batch", required_argument, NULL, BATCH},
        {"images", required_argument, NULL, IMAGES}, {"seed", required_argument, NULL, SEED},
        {"help", no_argument, NULL, HELP},           {0},
    };
    *out = (options){
        .device = "best", .data = DEBIAN_DATA, .epochs = 2, .batch = 120, .images = MOST_IMAGES};

    for (int code; (code = getopt_long(count, words, "h", known, NULL)) != -1;)
        switch (code) {
        case DEVICE:
            out->device = optarg;
            break;
        case DATA:
            out->data = optarg;
            break;
        case EPOCHS:
            TRY(parse_number("--epochs", optarg, 1, MOST_EPOCHS, &out->epochs));
            break;
        case BATCH:
            TRY(parse_number("--batch", optarg, 1, LARGEST_BATCH, &out->batch));
            break;
        case IMAGES:
            TRY(parse_number("--images", optarg, 1, MOST_IMAGES, &out->images));
            break;
        case SEED:
            TRY(parse_number("--seed", optarg, 0, UINT32_MAX, &out->seed));
            break;
        case HELP:
            out->help = true;
            return true;
        default: /* getopt_long has named the fault */
            return FAIL("--help lists the options");
        }

    if (optind < count)
        return FAIL("\"%s\" is not an option; --help lists them", words[optind]);
    return out->batch % ranks == 0 ||
           FAIL("%d ranks cannot share a batch of %d evenly", ranks, (int)out->batch);
}
