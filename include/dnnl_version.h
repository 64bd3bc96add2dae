/// @file
/// The short name of oneapi/dnnl/dnnl_version.h.

#include "oneapi/dnnl/dnnl_version.h"
