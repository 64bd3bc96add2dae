/* The one lock for brief work on what the whole process shares. fork() waits for it, so a child
 * finds it free and that work whole. Its holder may take it again, but no other of our locks,
 * and calls no GPU driver. */
#pragma once

void brief_lock(void);
void brief_unlock(void);
