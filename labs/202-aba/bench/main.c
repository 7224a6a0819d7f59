#include "lockfree/churn.h"
#include "measure/metrics.h"

static enum verdict run_freely(struct trial *trial)
{
    return stack_corruptions(trial, (unsigned)trial->x, NULL);
}

static const struct experiment free_running = {
    .name = "free-running",
    .title = "corruptions in a million pushes and pops, with no help from a schedule",
    .axis = &axis_team,
    .metrics = {&metric_corruptions, &metric_cores},
    .series = {{"naive", run_freely}},
};

static const struct lab lab = {
    .name = "202-aba",
    .title = "the ABA problem",
    .experiments = {&free_running},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
