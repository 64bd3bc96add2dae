#pragma once

/* Writes an output that the caller may have left null. */
#define GIVE(pointer, value)      \
    do {                          \
        if (pointer)              \
            *(pointer) = (value); \
    } while (0)
