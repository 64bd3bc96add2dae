/* The host's view of a memory object's buffer, which has the object's size. */
#pragma once

#include "runtime/memory.h"

status memory_map(memory *m, void **mapped);
status memory_unmap(memory *m, void *mapped);
