/// @file
/// The short name of oneapi/dnnl/dnnl_debug.h.

#include "oneapi/dnnl/dnnl_debug.h"
