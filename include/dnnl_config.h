/// @file
/// The short name of oneapi/dnnl/dnnl_config.h.

#include "oneapi/dnnl/dnnl_config.h"
