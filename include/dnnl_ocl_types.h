/// @file
/// The short name of oneapi/dnnl/dnnl_ocl_types.h.

#include "oneapi/dnnl/dnnl_ocl_types.h"
