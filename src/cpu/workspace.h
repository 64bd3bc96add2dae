/* Each thread's heap memory for what a piece of a task would otherwise keep on the stack. It is
 * allocated once, and freed when the thread ends. Pages that are never touched cost nothing. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { PIECE_STATE_SIZE = 448 << 10, REGISTERS_SIZE = 4 << 20, MOST_SHARES = 256 };

/* The pieces that one thread of a team starts with, in a cache line of their own. */
typedef struct {
    _Alignas(64) _Atomic int64_t next;
    int64_t end;
} team_share;

typedef struct {
    _Alignas(64) char piece_state[PIECE_STATE_SIZE];
    char registers[REGISTERS_SIZE]; /* of the program that a piece runs */
    bool holds_state; /* that an earlier piece left, in the same run of the same task */
    team_share shares[MOST_SHARES]; /* of the team that this thread leads */
} workspace;

/* Null if there is no memory for it. Inside a piece it is never null. */
workspace *thread_workspace(void);

/* Declares `name`, a pointer to an uninitialised `type` that lasts until the piece ends. A piece
 * has one at a time. */
#define PIECE_STATE(type, name)                                              \
    _Static_assert(sizeof(type) <= PIECE_STATE_SIZE, #type " is too large"); \
    __typeof__(type) *const name = (void *)thread_workspace()->piece_state
