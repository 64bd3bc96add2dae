#include "commands/commands.h"
#include "parse/words.h"

#include <stdio.h>
#include <stdlib.h>

static const command *const commands[] = {&info_command, &bench_command, &check_command,
                                          &cache_command, NULL};

static bool asks_for_help(const char *word)
{
    return same_word(word, "--help") || same_word(word, "-h");
}

static void print_usage(FILE *out)
{
    fputs("Usage: anydnn COMMAND [ARGUMENT]...\n\n", out);
    for (int i = 0; commands[i]; i++)
        fprintf(out, "  %-8s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nanydnn COMMAND --help has the options, with examples.\n", out);
}

static int run_command(const command *c, int count, char *const *words)
{
    for (int i = 0; i < count; i++)
        if (asks_for_help(words[i])) {
            fputs(c->help, stdout);
            return 0;
        }
    const int code = c->run(count, words);
    if (fflush(stdout) || ferror(stdout)) {
        error_set("the output could not be written");
        return give_up(EXIT_PROBLEM_FAILED);
    }
    return code;
}

int main(int argc, char **argv)
{
    /* What is timed or checked must be the implementation that is named. */
    setenv("ANYDNN_KERNEL_FALLBACK", "off", 0);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    if (asks_for_help(argv[1]) || same_word(argv[1], "help")) {
        print_usage(stdout);
        return 0;
    }
    for (int i = 0; commands[i]; i++)
        if (same_word(argv[1], commands[i]->name))
            return run_command(commands[i], argc - 2, argv + 2);
    error_set("unknown command '%s'; see anydnn --help", argv[1]);
    return give_up(EXIT_BAD_INPUT);
}
