#include "text/request.h"

#include "common/failure.h"
#include "common/number.h"
#include "common/type.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

enum { EXIT_USAGE = 2, MAX_LINES = 4096, MAX_TOKENS = 4096 };

static const char common_usage[] =
    "  --device NAME  best (the default), cpu, gpu, or a driver: cuda, opencl, opencl-cpu\n"
    "  --type TYPE    f32, f16 or bf16; by default f16 on matrix units, and otherwise f32\n"
    "  --seed N       draw random weights, and read only the folder's config.json\n"
    "  --help         print this text\n";

typedef struct {
    const char *device;
    bool help;
} choices;

static bool parse_options(request *out, choices *chosen, int count, char **words)
{
    enum { DEVICE = 256, TYPE, SEED, TOKENS, TIME, HELP = 'h' };
    const struct option known[] = {
        {"device", required_argument, NULL, DEVICE},
        {"type", required_argument, NULL, TYPE},
        {"seed", required_argument, NULL, SEED},
        {"help", no_argument, NULL, HELP},
        out->new_tokens ? (struct option){"tokens", required_argument, NULL, TOKENS}
                        : (struct option){"time", no_argument, NULL, TIME},
        {0},
    };
    for (int code; (code = getopt_long(count, words, "h", known, NULL)) != -1;)
        if (code == DEVICE)
            chosen->device = optarg;
        else if (code == TYPE)
            TRY(parse_type(optarg, &out->type));
        else if (code == SEED)
            TRY(parse_number("--seed", optarg, 1, UINT64_MAX, &out->seed));
        else if (code == TOKENS)
            TRY(parse_number("--tokens", optarg, 1, MAX_TOKENS, &out->new_tokens));
        else if (code == TIME)
            out->time = true;
        else if (code == HELP)
            chosen->help = true;
        else /* getopt_long has named the fault */
            return FAIL("--help lists the options");
    out->folder = words[optind];
    return chosen->help || count - optind == 1 || FAIL("name one folder, that of the model");
}

/* Until all lines are read, each has room for MAX_TOKENS. */
static bool parse_line(request *out, char *line)
{
    int length = 0;
    for (char *rest, *word = strtok_r(line, BLANKS, &rest); word;
         word = strtok_r(NULL, BLANKS, &rest)) {
        if (out->lines == MAX_LINES || length == MAX_TOKENS)
            return FAIL("the input has more than %d lines, or %d tokens in one", MAX_LINES,
                        MAX_TOKENS);
        uint64_t token;
        TRY(parse_number("a token", word, 0, INT32_MAX, &token));
        out->tokens[out->lines * MAX_TOKENS + length++] = (int32_t)token;
    }
    if (length > 0)
        out->lengths[out->lines++] = length;
    if (length > out->longest)
        out->longest = length;
    return true;
}

static bool read_tokens(request *out)
{
    out->lengths = allocate(MAX_LINES, sizeof *out->lengths);
    out->tokens = allocate(MAX_LINES * MAX_TOKENS, sizeof *out->tokens);
    bool parsed = out->lengths && out->tokens;
    char *line = NULL;
    for (size_t room = 0; parsed && getline(&line, &room, stdin) >= 0;)
        parsed = parse_line(out, line);
    free(line);
    TRY(parsed);
    for (int i = 1; i < out->lines; i++)
        memmove(out->tokens + i * out->longest, out->tokens + i * MAX_TOKENS,
                out->longest * sizeof *out->tokens);
    return out->lines > 0 || FAIL("the input has no tokens");
}

static bool serve(const text_program *program, request *asked, const char *device_name)
{
    TRY(read_tokens(asked) && device_open(&asked->device, device_name));
    if (!asked->type)
        asked->type = asked->device.fastest_type;
    fprintf(stderr, "%s on %s\n", type_name(asked->type), asked->device.description);
    return program->serve(asked) && (fflush(stdout) == 0 || FAIL("cannot write the result"));
}

int request_main(const text_program *program, int count, char **words)
{
    request asked = {.new_tokens = program->new_tokens};
    choices chosen = {"best"};
    int exit_status = EXIT_SUCCESS;
    if (!parse_options(&asked, &chosen, count, words))
        exit_status = EXIT_USAGE;
    else if (chosen.help)
        printf("%s%s", program->usage, common_usage);
    else if (!serve(program, &asked, chosen.device))
        exit_status = EXIT_FAILURE;

    if (exit_status != EXIT_SUCCESS)
        fprintf(stderr, "%s: %s\n", program->name, failure_message());
    device_close(&asked.device);
    free(asked.lengths);
    free(asked.tokens);
    return exit_status;
}
