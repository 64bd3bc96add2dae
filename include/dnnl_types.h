/// @file
/// The short name of oneapi/dnnl/dnnl_types.h.

#include "oneapi/dnnl/dnnl_types.h"
