/// @file
/// The short name of oneapi/dnnl/dnnl.h.

#include "oneapi/dnnl/dnnl.h"
