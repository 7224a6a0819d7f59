#include "lockfree/churn.h"
#include "measure/metrics.h"

// stack_churn() for lab 203's implementations; see prefixed_free_list.h.
enum verdict tagged_stack_churn(struct trial *trial);
enum verdict mutex_stack_churn(struct trial *trial);

static const struct experiment threads = {
    .name = "threads",
    .title = "pushes and pops on one free list",
    .axis = &axis_team,
    .metrics = {&metric_rate, &metric_ns_per_op, &metric_cores},
    .series =
        {
            {"refcount", stack_churn},
            {"tagged", tagged_stack_churn},
            {"mutex", mutex_stack_churn},
        },
};

static const struct lab lab = {
    .name = "204-refcount-freelist",
    .title = "a free list with reference counts",
    .experiments = {&threads},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
