#include "measure/metrics.h"

const struct metric metric_iops = {"iops", "1/s"};
const struct metric metric_bandwidth = {"bandwidth", "MiB/s"};
const struct metric metric_mean_latency = {"mean_latency", "us"};
const struct metric metric_p50 = {"p50", "us"};
const struct metric metric_p99 = {"p99", "us"};
const struct metric metric_p999 = {"p99.9", "us"};
const struct metric metric_cpu_per_op = {"cpu_per_op", "us"};
const struct metric metric_cpu_busy = {"cpu_busy", "%"};
const struct metric metric_switches_per_op = {"switches_per_op", "1"};
const struct metric metric_cores = {"cores", "1"};
const struct metric metric_message_rate = {"message_rate", "1/s"};
