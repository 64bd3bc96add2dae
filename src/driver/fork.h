/* A GPU driver's threads and connections do not pass to a forked child, in which a call to it may
 * wait for ever. So there the drivers' tables refuse all work, and free nothing. */
#pragma once

#include "core/error.h"

/* Call this before loading a vendor's library. */
void abandon_gpus_in_children(void);

bool gpus_are_abandoned(void);
/* For code that bypasses the tables, or takes a lock that is held while a driver works. */
status check_gpus_usable(void);
