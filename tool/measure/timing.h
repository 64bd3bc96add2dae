#pragma once

#include "measure/inputs.h"

/* Sets the measurement's time: the median over replays of a recording that cycles through the
 * inputs. It stops early after about `budget` seconds. */
bool measurement_time(measurement *t, const inputs *in, dnnl_stream_t stream, double budget);

/* The median time that the host spends in an execution, without waiting for the device. */
bool time_on_host(const_dnnl_primitive_t primitive, dnnl_stream_t stream, int count,
                  const dnnl_exec_arg_t *arguments, double *seconds);
/* As measurement_time(), by plain calls. Also gives the calling thread's processor time for one. */
bool time_calls(measurement *t, const inputs *in, dnnl_stream_t stream, double budget,
                double *processor_seconds);
