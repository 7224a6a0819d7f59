"""Inside a Slurm allocation of two nodes or more, an RDMA lab is measured between two of them."""

import os
import shutil
from collections.abc import Container

from course.catalog import Lab
from course.errors import CANNOT_RUN, CourseError


def applies_to(lab: Lab, options: Container[str]) -> bool:
    """Not if the user has said where the lab is to run."""
    nodes = os.environ.get("SLURM_JOB_NUM_NODES", "")
    has_chosen = os.environ.get("FASTPATH_RDMA") or os.environ.get("FASTPATH_KERNEL")
    is_free = lab.guests > 0 and not has_chosen and "connect" not in options
    return is_free and nodes.isdecimal() and int(nodes) >= 2


def launcher(ends: int) -> list[str]:
    """What goes in front of the program. Its two tasks then find each other by themselves."""
    if not shutil.which("srun"):
        raise CourseError(
            "this is an allocation of several nodes, but srun is not on the PATH; "
            "FASTPATH_RDMA=host measures on this node alone",
            CANNOT_RUN,
        )
    layout = [f"--nodes={ends}", f"--ntasks={ends}", "--ntasks-per-node=1"]
    # --overlap, since the shell that we were started from may be a step that holds the CPUs.
    return ["srun", *layout, "--overlap", "--mpi=none", "--export=ALL", "--input=none"]
