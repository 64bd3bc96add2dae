#pragma once

#include "plan/backend.h"

/* Best first, ended by null. Their tasks take each buffer's handle as a host address. */
extern const backend cpu_backend;
