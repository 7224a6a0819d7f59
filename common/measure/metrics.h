// The metrics that several labs report. docs/results.md defines them.
#pragma once

#include "measure/lab.h"

extern const struct metric metric_iops, metric_bandwidth, metric_mean_latency, metric_p50,
    metric_p99, metric_p999, metric_cpu_per_op, metric_cpu_busy, metric_switches_per_op,
    metric_cores, metric_message_rate;
