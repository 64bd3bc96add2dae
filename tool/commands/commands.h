#pragma once

typedef struct {
    const char *name, *summary, *help;
    /* Takes the words after the command's name, and returns the exit code. */
    int (*run)(int count, char *const *words);
} command;

extern const command info_command, bench_command, check_command, cache_command;
