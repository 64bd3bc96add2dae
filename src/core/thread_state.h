/* The library works in the default floating-point environment and the C locale, whatever the
 * calling thread has. So do the threads that a driver starts meanwhile, which inherit the former.
 * Each macro lasts until the end of its block, and then restores the thread's own state. */
#pragma once

#include <fenv.h>
#include <locale.h>
#include <stdbool.h>

typedef struct {
    bool had_default_modes; /* then only the exception flags are to be restored, from `mxcsr` */
    unsigned mxcsr;
    fenv_t environment;
} float_state;

typedef struct {
    float_state floats;
    locale_t locale;
} thread_state;

float_state float_state_enter(void);
void float_state_leave(const float_state *saved);
thread_state thread_state_enter(void);
void thread_state_leave(const thread_state *saved);

/* Rounds to nearest, keeps subnormal numbers, and traps nothing. */
#define IN_DEFAULT_FLOAT_STATE \
    __attribute__((cleanup(float_state_leave), unused)) float_state floats_ = float_state_enter()
/* The same, in the C locale. For each call that computes, prints, parses or reaches a driver. */
#define IN_DEFAULT_THREAD_STATE \
    __attribute__((cleanup(thread_state_leave), unused)) thread_state state_ = thread_state_enter()
