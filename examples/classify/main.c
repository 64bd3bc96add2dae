/* classify: photographs in, ResNet-50's labels out. */

#include "classify/labels.h"
#include "classify/options.h"
#include "classify/resnet50.h"
#include "common/device.h"
#include "common/failure.h"
#include "common/file.h"
#include "common/image.h"
#include "common/speed.h"
#include "common/type.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IMAGE_BYTES (RESNET50_IMAGE_VALUES * sizeof(float))
#define SCORE_BYTES (RESNET50_CLASSES * sizeof(float))

enum { EXIT_USAGE = 2 };

/* The model's preprocessor_config.json: a crop of 0.875 of the shorter side. */
static const image_preprocessing preprocessing = {
    .shorter_side = 256,
    .crop_side = RESNET50_SIDE,
    .mean = {0.485f, 0.456f, 0.406f},
    .deviation = {0.229f, 0.224f, 0.225f},
};

typedef struct {
    options asked;
    device device;
    resnet50 *network;
    labels *names; /* NULL with seeded weights */
    float *images, *scores;
} job;

static bool load_raw(const char *path, float *image)
{
    mapped_file file;
    TRY(file_map(&file, path));
    const size_t size = file.size;
    if (size == IMAGE_BYTES)
        memcpy(image, file.bytes, size);
    file_unmap(&file);
    return size == IMAGE_BYTES ||
           FAIL("%s has %zu bytes, but a raw image has %zu", path, size, IMAGE_BYTES);
}

static bool load_batch(const options *asked, float *images)
{
    for (int i = 0; i < asked->batch; i++) {
        float *image = images + (size_t)i * RESNET50_IMAGE_VALUES;
        if (i >= asked->input_count)
            memcpy(image, image - (size_t)asked->input_count * RESNET50_IMAGE_VALUES, IMAGE_BYTES);
        else if (asked->raw)
            TRY(load_raw(asked->inputs[i], image));
        else
            TRY(image_load(asked->inputs[i], &preprocessing, image));
    }
    return !asked->save_input || file_write(asked->save_input, images, asked->batch * IMAGE_BYTES);
}

static bool load_network(job *work)
{
    const options *asked = &work->asked;
    TRY(device_open(&work->device, asked->device));
    if (!asked->seeded) {
        if (access(asked->weights_path, F_OK) != 0)
            return FAIL(
                "there is no %s; `make run` downloads the model, and --model names its folder",
                asked->weights_path);
        work->names = labels_open(asked->config_path);
        TRY(work->names);
    }

    const dnnl_data_type_t type = asked->type ? asked->type : work->device.fastest_type;
    work->network = resnet50_create(work->device.engine, asked->batch, type,
                                    asked->seeded ? NULL : asked->weights_path, asked->seed);
    TRY(work->network);
    printf("ResNet-50%s on %s: %s, batch %d, %.0f MB of device memory\n",
           asked->seeded ? " with seeded weights" : "", work->device.description, type_name(type),
           asked->batch, resnet50_device_bytes(work->network) / 1e6);
    return true;
}

static bool print_labels(const job *work)
{
    TRY(resnet50_read_probabilities(work->network, work->device.stream, work->scores));
    for (int i = 0; i < work->asked.input_count; i++) {
        printf("%s\n", work->asked.inputs[i]);
        TRY(labels_print_best(work->names, work->scores + i * RESNET50_CLASSES));
    }
    return true;
}

static bool save_logits(const job *work)
{
    return resnet50_read_logits(work->network, work->device.stream, work->scores) &&
           file_write(work->asked.save_logits, work->scores, work->asked.batch * SCORE_BYTES);
}

static bool run_pass(const void *network, dnnl_stream_t stream)
{
    return resnet50_run(network, stream);
}

static bool print_speed(const job *work)
{
    speed measured;
    TRY(measure_speed(run_pass, work->network, work->device.stream, &measured));
    printf("%.2f ms a batch, %.1f images a second (mean of %d)\n", 1e3 * measured.seconds,
           work->asked.batch / measured.seconds, measured.passes);
    return true;
}

static bool classify(job *work)
{
    const options *asked = &work->asked;
    work->images = allocate(asked->batch, IMAGE_BYTES);
    work->scores = allocate(asked->batch, SCORE_BYTES);
    TRY(work->images && work->scores && load_batch(asked, work->images) && load_network(work));
    TRY(resnet50_set_input(work->network, work->device.stream, work->images) &&
        resnet50_run(work->network, work->device.stream) &&
        OK(dnnl_stream_wait(work->device.stream)));
    return (!work->names || print_labels(work)) && (!asked->save_logits || save_logits(work)) &&
           (!asked->time || print_speed(work));
}

static int report_failure(int exit_status)
{
    fprintf(stderr, "classify: %s\n", failure_message());
    return exit_status;
}

int main(int count, char **words)
{
    job work = {0};
    if (!options_parse(&work.asked, count, words))
        return report_failure(EXIT_USAGE);
    if (work.asked.help) {
        fputs(options_usage, stdout);
        return EXIT_SUCCESS;
    }

    setlinebuf(stdout);
    const int exit_status = classify(&work) ? EXIT_SUCCESS : report_failure(EXIT_FAILURE);
    resnet50_destroy(work.network);
    device_close(&work.device);
    labels_close(work.names);
    free(work.scores);
    free(work.images);
    return exit_status;
}
