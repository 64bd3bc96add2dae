/* Trains on Fashion-MNIST. Each rank takes a share of every batch, and all apply the same update.
 */
#include "common/failure.h"
#include "train/communicator.h"
#include "train/dataset.h"
#include "train/network.h"
#include "train/options.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EXIT_USAGE = 2, REPORTS_PER_EPOCH = 10 };

/* The rate rises over the first share of the steps, and then falls to nothing. */
static const double peak_rate = 0.04, warming_share = 0.15;
static const float pixel_mean = 73, pixel_deviation = 90;

typedef struct {
    options asked;
    communicator members;
    device device;
    dataset training, test;
    network net;
    int share;  /* this rank's images in a batch */
    int *order; /* of the training images in this epoch; the same on every rank */
    unsigned short random[3];
    float *pixels, *scores; /* of a share, on the host */
    struct timespec start;
} job;

#define REPORT(work, ...) ((work)->members.rank == 0 ? printf(__VA_ARGS__) : 0)

static double seconds_since(const struct timespec *start)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)(now.tv_sec - start->tv_sec) + 1e-9 * (double)(now.tv_nsec - start->tv_nsec);
}

static void place_image(job *work, int place, const dataset *data, int image)
{
    for (size_t i = 0; i < PIXELS; i++)
        work->pixels[(size_t)place * PIXELS + i] =
            ((float)data->pixels[(size_t)image * PIXELS + i] - pixel_mean) / pixel_deviation;
}

/* Runs a forward pass on the placed images, and fetches its result to `scores`. */
static bool score(job *work, const pipeline *pass, dnnl_memory_t result)
{
    dnnl_stream_t stream = work->device.stream;
    return pipeline_write(pass, stream, work->net.images, work->pixels) &&
           pipeline_run(pass, stream) && pipeline_read(pass, stream, result, work->scores);
}

/* The loss is the mean of minus the right class's score. */
static bool take_step(job *work, const int *images, double rate, double *loss)
{
    const network *net = &work->net;
    dnnl_stream_t stream = work->device.stream;
    for (int i = 0; i < work->share; i++)
        place_image(work, i, &work->training, images[i]);
    TRY(score(work, net->forward, net->scores));
    for (int i = 0; i < work->share * CLASSES; i++) {
        const bool is_right = i % CLASSES == work->training.labels[images[i / CLASSES]];
        *loss -= is_right ? work->scores[i] / (double)work->asked.batch : 0;
        work->scores[i] = is_right ? -1 / (float)work->share : 0;
    }

    dnnl_memory_t measured[MOST_TRACKED];
    for (int i = 0; i < net->tracked_count; i++)
        measured[i] = net->tracked[i].measured;
    return pipeline_write(net->backward, stream, net->score_gradients, work->scores) &&
           pipeline_write(net->update, stream, net->step_size, &(float){(float)-rate}) &&
           pipeline_run(net->backward, stream) &&
           communicator_sum_tensors(&work->device, measured, net->tracked_count) &&
           pipeline_run(net->update, stream);
}

static void shuffle(job *work)
{
    for (int i = 0; i < work->training.count; i++) {
        const long other = nrand48(work->random) % (i + 1);
        work->order[i] = work->order[other];
        work->order[other] = i;
    }
}

static bool train_epoch(job *work, int epoch)
{
    const int batch = (int)work->asked.batch, steps = work->training.count / batch;
    const int steps_per_report = (steps + REPORTS_PER_EPOCH - 1) / REPORTS_PER_EPOCH;
    double loss = 0;
    shuffle(work);
    for (int step = 0; step < steps; step++) {
        const double done = (epoch + (step + 0.5) / steps) / (double)work->asked.epochs;
        const double rate =
            peak_rate * fmin(done / warming_share, (1 - done) / (1 - warming_share));
        const int first = step * batch + work->members.rank * work->share;
        TRY(take_step(work, work->order + first, rate, &loss));
        const int unreported = step % steps_per_report + 1;
        if (unreported == steps_per_report || step + 1 == steps) {
            loss = communicator_sum(loss) / unreported;
            REPORT(work, "epoch %d, step %d of %d: loss %.4f (%.0f s)\n", epoch + 1, step + 1,
                   steps, loss, seconds_since(&work->start));
            loss = 0;
        }
    }
    return true;
}

static int likeliest(const float *scores)
{
    int best = 0;
    for (int i = 1; i < CLASSES; i++)
        best = scores[i] > scores[best] ? i : best;
    return best;
}

/* Each image is scored by itself, so the places that the last batch leaves over do no harm. */
static bool test(job *work, int epoch)
{
    const dataset *data = &work->test;
    double right = 0;
    for (int first = work->members.rank * work->share; first < data->count;
         first += (int)work->asked.batch) {
        const int count = data->count - first < work->share ? data->count - first : work->share;
        for (int i = 0; i < count; i++)
            place_image(work, i, data, first + i);
        TRY(score(work, work->net.inference, work->net.predictions));
        for (int i = 0; i < count; i++)
            right += likeliest(work->scores + (size_t)i * CLASSES) == data->labels[first + i];
    }
    right = communicator_sum(right);
    REPORT(work, "epoch %d: %.2f%% of %d test images right\n", epoch + 1, 100 * right / data->count,
           data->count);
    return true;
}

static bool check_ranks_agree(job *work)
{
    const network *net = &work->net;
    for (const tracked *t = net->tracked; t < net->tracked + net->tracked_count; t++) {
        dnnl_memory_t tensor = t->learnt ? t->learnt : t->average;
        const size_t count = shape_of(tensor).dims[0], size = count * sizeof(float);
        float *values = allocate(2, size);
        bool agrees = values && pipeline_read(net->update, work->device.stream, tensor, values);
        if (agrees) {
            communicator_broadcast(memcpy(values + count, values, size), (int)size);
            agrees = memcmp(values + count, values, size) == 0 ||
                     FAIL("the weights of rank %d differ from those of rank 0", work->members.rank);
        }
        free(values);
        TRY(agrees);
    }
    const int agreeing = (int)communicator_sum(1);
    REPORT(work, "%d ranks have identical weights\n", agreeing);
    return true;
}

static bool prepare(job *work)
{
    const options *asked = &work->asked;
    work->share = (int)asked->batch / work->members.size;
    work->random[1] = asked->seed & 0xffff;
    work->random[2] = asked->seed >> 16;
    TRY(dataset_read(&work->training, asked->data, "train", (int)asked->images) &&
        dataset_read(&work->test, asked->data, "t10k", (int)asked->images));
    if (work->training.count < (int)asked->batch)
        return FAIL("%d training images do not fill a batch of %d", work->training.count,
                    (int)asked->batch);
    return (work->order = allocate(work->training.count, sizeof *work->order)) &&
           (work->pixels = allocate(work->share, PIXELS * sizeof(float))) &&
           (work->scores = allocate(work->share, CLASSES * sizeof(float))) &&
           device_open_in_turn(&work->device, asked->device, work->members.local_rank) &&
           communicator_connect(&work->members, &work->device) &&
           network_create(&work->net, work->device.engine, work->share, work->members.size,
                          (uint32_t)asked->seed);
}

static bool train(job *work)
{
    const communicator *members = &work->members;
    TRY(prepare(work));
    REPORT(work, "Training on %s", work->device.description);
    if (members->transport)
        REPORT(work, ", %d rank%s, summing with %s", members->size, members->size > 1 ? "s" : "",
               members->transport);
    REPORT(work, "\n");
    clock_gettime(CLOCK_MONOTONIC, &work->start);
    for (int epoch = 0; epoch < (int)work->asked.epochs; epoch++)
        TRY(train_epoch(work, epoch) && test(work, epoch));
    return members->size == 1 || check_ranks_agree(work);
}

int main(int count, char **words)
{
    job work = {.members = communicator_join()};
    setlinebuf(stdout);
    int exit_status = EXIT_SUCCESS;
    if (!options_parse(&work.asked, count, words, work.members.size))
        exit_status = EXIT_USAGE;
    else if (work.asked.help)
        REPORT(&work, "%s", options_usage);
    else if (!train(&work))
        exit_status = EXIT_FAILURE;
    if (exit_status == EXIT_FAILURE || (exit_status == EXIT_USAGE && work.members.rank == 0))
        fprintf(stderr, "train: %s\n", failure_message());

    communicator_leave(exit_status == EXIT_FAILURE);
    network_destroy(&work.net);
    device_close(&work.device);
    dataset_free(&work.training);
    dataset_free(&work.test);
    free(work.order);
    free(work.pixels);
    free(work.scores);
    return exit_status;
}
