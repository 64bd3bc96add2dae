/* One thread with a stack of 64 KB, and a library table whose calls run on it. The caller waits,
 * so its own frames take none of that stack. */
#pragma once

#include "support/family.h"

enum { SMALL_STACK_SIZE = 64 << 10 };

/* The thread lasts as long as the process. */
bool small_thread_start(void);
dnnl_status_t small_thread_call(dnnl_status_t (*function)(void *), void *argument);
/* The most bytes of the stack that have been in use, thread-local storage included. */
size_t small_thread_peak(void);

/* anydnn, with the calls that reach a planner or a driver moved to the thread. */
const library *library_on_small_thread(void);
/* A copy of the family that makes its primitive descriptors on the thread. It lasts until the next
 * call. */
const family *family_on_small_thread(const family *f);
