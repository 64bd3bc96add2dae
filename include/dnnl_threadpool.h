/// @file
/// The short name of oneapi/dnnl/dnnl_threadpool.h.

#include "oneapi/dnnl/dnnl_threadpool.h"
