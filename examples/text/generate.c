/* generate: a prompt in as token ids, GPT-2's likeliest continuation out. */

#include "common/failure.h"
#include "text/gpt2.h"
#include "text/request.h"

#include <stdio.h>

enum { DEFAULT_TOKENS = 32 };

static const char usage[] =
    "Usage: generate [OPTION]... FOLDER\n"
    "Reads a line of token ids, and prints those that follow, each the likeliest in its turn.\n"
    "FOLDER holds config.json and model.safetensors of a GPT-2 model.\n"
    "\n"
    "  --tokens N     how many to print; 32 by default\n";

/* Each step takes the prompt's next token, or when those run out, the last step's choice. */
static bool continue_text(gpt2 *network, const request *asked, int steps)
{
    int32_t likeliest = 0;
    for (int step = 0; step < steps; step++) {
        const int32_t token = step < asked->longest ? asked->tokens[step] : likeliest;
        TRY(gpt2_step(network, asked->device.stream, token, &likeliest));
        if (step + 1 >= asked->longest)
            printf("%d%c", likeliest, step + 1 < steps ? ' ' : '\n');
    }
    return true;
}

static bool generate(const request *asked)
{
    if (asked->lines > 1)
        return FAIL("the input has %d lines, but a prompt is one", asked->lines);
    const int steps = asked->longest + (int)asked->new_tokens - 1;
    gpt2 *network =
        gpt2_create(asked->device.engine, asked->folder, steps, asked->type, asked->seed);
    const bool done = network && continue_text(network, asked, steps);
    gpt2_destroy(network);
    return done;
}

int main(int count, char **words)
{
    return request_main(&(text_program){"generate", usage, DEFAULT_TOKENS, generate}, count, words);
}
