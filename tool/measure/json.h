#pragma once

#include "measure/measurement.h"

#include <stdio.h>

/* Writes what --format=json prints. */
void json_write(FILE *out, const measurement_list *measurements, dnnl_engine_t engine);
