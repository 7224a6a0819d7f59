#include "rdma/launcher.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// FNV-1a, over the values of those variables that are set.
static uint64_t digest_of_variables(const char *const names[])
{
    uint64_t digest = 0xCBF29CE484222325;
    for (; *names; names++) {
        const char *value = getenv(*names);
        for (size_t i = 0, size = value ? strlen(value) + 1 : 0; i < size; i++)
            digest = (digest ^ (unsigned char)value[i]) * 0x100000001B3;
    }
    return digest;
}

// srun --pty gives a terminal to task 0, and a shell in any other task exits at once. What is typed
// there inherits the task's variables. The tasks of a further srun inherit SLURM_PTY_PORT in turn,
// but their input is no terminal.
static bool was_typed_into_a_task(const char *rank, const char *size)
{
    const char *task = getenv("SLURM_TASK_PID");
    long pid = task ? strtol(task, NULL, 10) : 0;
    if (!getenv("SLURM_PTY_PORT") || strcmp(rank, "0") != 0 || pid == getpid())
        return false;
    char link[64], input[sizeof "/dev/pts/"] = "";
    snprintf(link, sizeof link, "/proc/%ld/fd/0", pid);
    return strcmp(size, "2") != 0 || readlink(link, input, sizeof input - 1) < 0 ||
           strcmp(input, "/dev/pts/") == 0;
}

struct task this_task(void)
{
    static const struct {
        const char *name, *size, *rank, *placement, *one_node, *job[4];
    } launchers[] = {
        // First, because inside an allocation its tasks inherit Slurm's variables too.
        {"mpirun",
         "OMPI_COMM_WORLD_SIZE",
         "OMPI_COMM_WORLD_RANK",
         "OMPI_COMM_WORLD_LOCAL_SIZE",
         "2",
         {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
        // Not SLURM_NTASKS, which a batch script has as well, although it runs only once.
        {"srun",
         "SLURM_STEP_NUM_TASKS",
         "SLURM_PROCID",
         "SLURM_STEP_NUM_NODES",
         "1",
         {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
    };
    // Its tasks are told of no job, so they could not tell their partner from another pair's.
    const char *under_hydra = getenv("MPI_LOCALNRANKS") ? getenv("PMI_SIZE") : NULL;
    if (under_hydra && strcmp(under_hydra, "1") != 0)
        errx(EXIT_USAGE, "the tasks of MPICH's or Intel MPI's mpiexec cannot find each other: use "
                         "srun or Open MPI, or give this program --listen or --connect");
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const char *size = getenv(launchers[i].size), *rank = getenv(launchers[i].rank);
        if (!size || !rank)
            continue;
        if (strcmp(size, "1") == 0)
            break;
        if (strcmp(launchers[i].name, "srun") == 0 && was_typed_into_a_task(rank, size))
            return (struct task){.is_in_a_shell = true};
        if (strcmp(size, "2") != 0 || (strcmp(rank, "0") != 0 && strcmp(rank, "1") != 0))
            errx(EXIT_USAGE,
                 "%s made this task %s of %s, but there are two ends: give it -n 2, or give this "
                 "program --both-ends",
                 launchers[i].name, rank, size);
        const char *placement = getenv(launchers[i].placement);
        return (struct task){launchers[i].name, *rank == '1',
                             placement && strcmp(placement, launchers[i].one_node) == 0, false,
                             digest_of_variables(launchers[i].job)};
    }
    return (struct task){0};
}
