/* Runs a function in a forked process, and takes its result back. */
#pragma once

#include "support/unit.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static inline void in_child(void (*run)(const void *context, void *result), const void *context,
                            void *result, size_t size)
{
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_int_not_equal((intptr_t)shared, -1);
    const pid_t child = fork();
    if (child == 0) {
        /* cmocka's handler would go on with the remaining tests in the child. */
        signal(SIGSEGV, SIG_DFL);
        run(context, shared);
        _exit(EXIT_SUCCESS);
    }
    int how = -1;
    assert_int_equal(waitpid(child, &how, 0), child);
    assert_int_equal(how, 0);
    memcpy(result, shared, size);
    munmap(shared, size);
}
