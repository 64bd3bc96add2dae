#include "common/number.h"

#include "common/failure.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

bool parse_number(const char *option, const char *text, uint64_t least, uint64_t most,
                  uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || *number < least || *number > most)
        return FAIL("%s is \"%s\", not a whole number from %" PRIu64 " to %" PRIu64, option, text,
                    least, most);
    return true;
}
