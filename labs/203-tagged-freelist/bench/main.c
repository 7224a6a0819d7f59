#include "lockfree/churn.h"
#include "measure/metrics.h"
#include "tag_width.h"

// stack_churn() for the other implementations; see prefixed_free_list.h.
enum verdict wide_stack_churn(struct trial *trial);
enum verdict mutex_stack_churn(struct trial *trial);
enum verdict rival_stack_churn(struct trial *trial);

static const struct experiment threads = {
    .name = "threads",
    .title = "pushes and pops on one free list",
    .axis = &axis_team,
    .metrics = {&metric_rate, &metric_ns_per_op, &metric_cores},
    .series =
        {
            {"tagged", stack_churn},
            {"wide", wide_stack_churn},
            {"mutex", mutex_stack_churn},
            {"ck", RIVAL(rival_stack_churn, NULL), .rival_of = "tagged wide"},
        },
};

static void narrow_tag(struct stack *stack, const struct trial *trial)
{
    stack_narrow_tag(stack, (unsigned)trial->x);
}

// More threads than cores, so that some sleep in the middle of a pop.
static enum verdict measure_narrow_tag(struct trial *trial)
{
    return stack_corruptions(trial, 2 * (unsigned)usable_cores(), narrow_tag);
}

static const struct experiment tag_width = {
    .name = "tag-width",
    .title = "corruptions in a million pushes and pops, with two threads to a core",
    .axis = &(const struct axis){"bits", 0, 32, 1},
    .points = {1, 2, 4, 8, 16, 32},
    .more_points = {3, 6, 10, 12},
    .metrics = {&metric_corruptions},
    .series = {{"tagged", measure_narrow_tag}},
};

static const struct lab lab = {
    .name = "203-tagged-freelist",
    .title = "a free list with a tagged top",
    .experiments = {&threads, &tag_width},
};

int main(int argc, char **argv)
{
    return lab_main(&lab, argc, argv);
}
