/* embed: sentences in as token ids, their embeddings out. */

#include "common/failure.h"
#include "common/speed.h"
#include "text/bert.h"
#include "text/request.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: embed [OPTION]... FOLDER\n"
    "Reads a line of token ids for each sentence, and prints a line with its embedding.\n"
    "FOLDER holds config.json and model.safetensors of a BERT model.\n"
    "\n"
    "  --time         measure the network's speed\n";

/* The embedding is the mean of the tokens' states, scaled to a length of 1. It is summed in the
 * first. */
static void print_embedding(float *states, int tokens, size_t width)
{
    double squares = 0;
    for (size_t i = 0; i < width; i++) {
        for (int token = 1; token < tokens; token++)
            states[i] += states[token * width + i];
        squares += (double)states[i] * states[i];
    }
    for (size_t i = 0; i < width; i++)
        printf("%.7g%c", states[i] / sqrt(squares), i + 1 < width ? ' ' : '\n');
}

static bool run_pass(const void *network, dnnl_stream_t stream)
{
    return bert_run(network, stream);
}

static bool print_speed(const bert *network, dnnl_stream_t stream)
{
    speed measured;
    TRY(measure_speed(run_pass, network, stream, &measured));
    fprintf(stderr, "%.2f ms a batch (mean of %d)\n", 1e3 * measured.seconds, measured.passes);
    return true;
}

static bool embed(const request *asked)
{
    dnnl_stream_t stream = asked->device.stream;
    bert *network = bert_create(asked->device.engine, asked->folder, asked->lines, asked->longest,
                                asked->type, asked->seed);
    TRY(network);
    const size_t width = bert_width(network), sentence = asked->longest * width;
    float *states = allocate(asked->lines, sentence * sizeof *states);
    const bool done = states && bert_set_input(network, stream, asked->tokens, asked->lengths) &&
                      bert_run(network, stream) && bert_read_states(network, stream, states) &&
                      (!asked->time || print_speed(network, stream));
    for (int i = 0; done && i < asked->lines; i++)
        print_embedding(states + i * sentence, asked->lengths[i], width);
    free(states);
    bert_destroy(network);
    return done;
}

int main(int count, char **words)
{
    return request_main(&(text_program){"embed", usage, .serve = embed}, count, words);
}
