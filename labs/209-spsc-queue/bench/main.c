#include "adapters.h"
#include "lockfree/team.h"
#include "lockfree/traffic.h"

static enum verdict one_to_one(struct trial *trial)
{
    return traffic_measure(trial, (struct traffic){1, 1, TRAFFIC_BURST});
}

static const struct experiment steps = {
    .name = "steps",
    .title = "items from one thread to another, with each optimisation in turn",
    .metrics = {&metric_rate, &metric_ns_per_op},
    .series =
        {
            {"seq-cst", one_to_one, &seq_cst_ops},
            {"release", one_to_one, &release_ops},
            {"padded", one_to_one, &padded_ops},
            {"cached", one_to_one, &ring_ops},
            {"growable", one_to_one, &spsc_ops},
            {"moodycamel", RIVAL(one_to_one, &moodycamel_ops), .rival_of = "cached growable"},
        },
};

static const struct lab lab = {
    .name = "209-spsc-queue",
    .title = "a queue for one producer and one consumer",
    .experiments = {&steps},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
