/* Numbers on a command line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `option` names it in the message. */
bool parse_number(const char *option, const char *text, uint64_t least, uint64_t most,
                  uint64_t *number);
