"""Two tasks find each other from what srun and mpirun put in their environment.

Here the tests set those variables. `.ci/release cluster` has the real Slurm and Open MPI.
"""

import os
import subprocess
from contextlib import closing

import pytest
from conftest import BUILD, SOURCE, program, require_guest

from course.running import cluster
from guest.machine import Guest

# srun JOB RANK COMMAND..., and the same for mpirun.
PRELUDE = """
cd "$(mktemp -d)"
srun() { SLURM_STEP_NUM_TASKS=${N:-2} SLURM_JOB_ID=7 SLURM_STEP_ID=$1 SLURM_PROCID=$2 "${@:3}"; }
mpirun() { OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=$1 OMPI_COMM_WORLD_RANK=$2 srun 0 0 "${@:3}"; }
L302() { "$P302" --only transitions/to-init --seconds 0.005 --repeats 1 --csv --events "$@"; }
L303() { "$P303" --only latency/polling --at 64 --seconds 0.005 --repeats 1 --csv "$@"; }
notes() { for _ in {1..3000}; do
    (($(ls -A | grep -c '^.fastpath-meeting-[0-9a-f]*$') == $1)) && return; sleep 0.01
done; exit 99; }
"""


@pytest.fixture(scope="module")
def shell():
    require_guest()
    environment = os.environ | {f"P{number}": str(program(number)) for number in (302, 303)}
    with closing(Guest(fixed_addresses=True)) as guest:

        def run(script):
            out, err = bytearray(), bytearray()
            options = {"folder": SOURCE, "environment": environment, "seconds": 200}
            command = ["bash", "-c", PRELUDE + script]
            status = guest.run(command, output=(out.extend, err.extend), **options)
            return subprocess.CompletedProcess(script, status, out.decode(), err.decode())

        yield run


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_two_jobs_on_one_node_each_find_their_own_partner(shell, launcher):
    """They run different labs, so a client that met the wrong server would fail."""
    done = shell(
        f"{launcher} 1 1 L302 & a=$!; {launcher} 2 1 L303 & b=$!; notes 2; "
        f"{launcher} 2 0 L303 & {launcher} 1 0 L302 && wait $! && wait $a && wait $b && notes 0"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("transitions,to-init,0,p50") == 1
    assert done.stdout.count("latency,polling,64,p50") == 1
    for fact in (f"launcher\t{launcher}", "rdma_nodes\t1", "rdma_device\trxe0"):
        assert done.stderr.count(f"machine\t{fact}\n") == 1


@pytest.mark.parametrize(
    ("launcher", "placement", "address"),
    [
        ("srun", "SLURM_STEP_NUM_NODES=1", "127.0.0.1"),
        ("mpirun", "OMPI_COMM_WORLD_LOCAL_SIZE=2", "127.0.0.1"),
        ("srun", "SLURM_STEP_NUM_NODES=2", "*"),
    ],
)
def test_two_tasks_on_one_node_meet_on_loopback(shell, launcher, placement, address):
    done = shell(
        f"export {placement}; {launcher} 1 1 L302 & notes 1; ss -Hltn; "
        f"{launcher} 1 0 L302 >/dev/null && wait $!"
    )
    assert done.returncode == 0, done.stderr
    listening = done.stdout.replace("0.0.0.0", "*").splitlines()
    assert [line.split()[3].rpartition(":")[0] for line in listening] == [address]


def test_an_old_note_and_a_stranger_are_passed_over(shell):
    done = shell(
        'srun 1 1 exec "$P302" & notes 1; kill -9 $!; wait; old=$(cat .fastpath-*); '
        "srun 1 1 L302 & server=$!; "
        'for _ in {1..3000}; do [ "$(cat .fastpath-*)" = "$old" ] || break; sleep 0.01; done; '
        "stat -c %a .fastpath-*; read -r port _ <.fastpath-*; "
        "echo 0123456789abcdefR >/dev/tcp/127.0.0.1/$port; srun 1 0 L302 && wait $server"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("600\n")


@pytest.mark.parametrize(
    ("script", "status", "cause"),
    [
        ("srun 1 0 L302", 1, "has not come in 1 s"),
        ("mpirun 1 1 L302 || { notes 0; exit 1; }", 1, "has not come in 1 s"),
        (
            'FASTPATH_MEETING_SECONDS=60 srun 1 1 exec "$P302" & notes 1; kill -9 $!; wait; '
            "srun 1 0 L302",
            1,
            "it has ended",
        ),
        ("N=3 srun 1 0 L302", 2, "give it -n 2"),
        ("MPI_LOCALNRANKS=1 PMI_SIZE=2 PMI_RANK=0 L302", 2, "MPICH"),
        ("FASTPATH_MEETING_DIR=/nowhere srun 1 0 L302", 1, "cannot meet in '/nowhere'"),
        ("FASTPATH_MEETING_SECONDS=soon srun 1 0 L302", 2, "not 'soon'"),
    ],
)
def test_a_task_that_cannot_meet_says_why(shell, script, status, cause):
    done = shell(f"export FASTPATH_MEETING_SECONDS=1; {script}")
    assert done.returncode == status, done.stderr
    assert cause in done.stderr


def test_one_task_or_an_explicit_role_needs_no_partner_from_the_launcher(shell):
    done = shell(
        "N=1 srun 1 0 L302 || exit; N=3 srun 1 0 L302 --listen=127.0.0.1 & "
        "N=3 srun 2 1 L302 --connect 127.0.0.1 && wait $!"
    )
    assert done.returncode == 0, done.stderr
    assert "launcher" not in done.stderr


@pytest.mark.parametrize(
    "script",
    [
        "N=4 srun 1 0 L302 --both-ends",
        "export SLURM_PTY_PORT=1 SLURM_TASK_PID=$$; N=4 srun 1 0 L302",
        "mkdir -p /dev/pts; mount -t devpts pts /dev/pts; export SLURM_PTY_PORT=1; "
        "srun 1 0 script -qec \"$(declare -f L302)\"'; SLURM_TASK_PID=$$ L302; exit' /dev/null",
    ],
)
def test_a_shell_that_is_a_task_runs_both_ends(shell, script):
    done = shell(f"export SHELL=/bin/bash FASTPATH_MEETING_SECONDS=1; {script}")
    assert "transitions,to-init,0,p50" in done.stdout, done
    assert "launcher" not in done.stdout + done.stderr


def test_tasks_that_were_started_from_such_a_shell_still_meet(shell):
    done = shell(
        "export SLURM_PTY_PORT=1 SLURM_TASK_PID=$$; srun 1 1 L302 & srun 1 0 L302 && wait $!"
    )
    assert done.returncode == 0, done.stderr
    assert "launcher\tsrun" in done.stderr


def test_the_inner_srun_takes_nothing_from_the_step_around_it(home, monkeypatch):
    """This srun has one core to give, and shows what it was told."""
    cpu = min(os.sched_getaffinity(0))
    (home / "srun").write_text(
        '#!/bin/sh\n{ echo "$*"; env; } >"${0%/*}/told"\n'
        f'while [ "${{1#-}}" != "$1" ]; do shift; done\nexec taskset -c {cpu} "$@"'
    )
    (home / "srun").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(SOURCE / "common"))
    monkeypatch.setenv("FASTPATH_BUILD", str(BUILD))
    inherited = ["SLURM_CPU_BIND", "SLURM_CPU_BIND_LIST", "SLURM_MEM_BIND", "SLURM_PTY_PORT"]
    for name in [*inherited, "SLURM_JOB_ID"]:
        monkeypatch.setenv(name, "1")

    assert cluster.describe_node(None)["cores"] == 1
    words, *variables = (home / "told").read_text().splitlines()
    assert {"--cpu-bind=none", "--propagate=NONE"} <= set(words.split())
    assert [line for line in variables if line.startswith("SLURM_")] == ["SLURM_JOB_ID=1"]
