/// @file
/// The short name of oneapi/dnnl/dnnl_ocl.h.

#include "oneapi/dnnl/dnnl_ocl.h"
