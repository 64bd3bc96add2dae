#include "commands/commands.h"
#include "error.h"
#include "parse/words.h"

#include "anydnn/anydnn.h"

#include <stdio.h>

static double mebibytes(size_t bytes)
{
    return (double)bytes / (1 << 20);
}

static int run(int count, char *const *words)
{
    const bool clears = count > 0 && same_word(words[0], "clear");
    if (count > clears) {
        error_set("cache takes only the word clear, and was given '%s'", words[clears]);
        return give_up(EXIT_BAD_INPUT);
    }
    const char *folder;
    size_t entries, bytes, limit;
    if (!succeeded(anydnn_disk_cache_describe(&folder, &entries, &bytes, &limit)) ||
        (clears && !succeeded(anydnn_disk_cache_clear())))
        return give_up(EXIT_PROBLEM_FAILED);
    if (!*folder)
        puts("The cache is off: ANYDNN_CACHE_DIR is empty, or there is no home folder.");
    else if (clears)
        printf("Removed %zu entries, %.1f MiB, from %s\n", entries, mebibytes(bytes), folder);
    else
        printf("folder   %s\nentries  %zu\nsize     %.1f of %.1f MiB\n", folder, entries,
               mebibytes(bytes), mebibytes(limit));
    return 0;
}

const command cache_command = {
    .name = "cache",
    .summary = "show or clear the compiled kernels on disk",
    .help = "Usage: anydnn cache [clear]\n"
            "\n"
            "Shows where compiled kernels are kept and how much room they take, or removes them.\n"
            "ANYDNN_CACHE_DIR names the folder, and ANYDNN_CACHE_SIZE its limit in MiB.\n",
    .run = run,
};
