// Whether srun or Open MPI's mpirun has started this process as one of two, and as which. Both say
// so in the environment, so no library of theirs is needed.
#pragma once

#include "base/status.h"

struct task {
    const char *launcher; // NULL unless there are two tasks
    bool is_server;       // the second is, since people look at the output of the first
    bool is_on_one_node;
    bool is_in_a_shell; // of srun --pty, and so no task itself
    uint64_t job;       // the same in both tasks, and different in any other pair
};

// It ends the program if there are more than two tasks, or if MPICH has started them.
struct task this_task(void);
