"""The RDMA labs against rdma-core's own programs, as client and as server, in a guest."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from conftest import BUILD, SOURCE, require_guest, run

from guest.machine import Guest

HERE = "192.0.2.1"
# For each lab: their server, their client, what they print at the end, and what we do.
STRANGERS = {
    303: ("ibv_rc_pingpong -g 1", "ibv_rc_pingpong -g 1", "1000 iters in", "1000 messages"),
    307: ("rdma_server", "rdma_client -s", ": end 0", "received 16 zeros"),
    308: (*["ibv_ud_pingpong -g 1 -s 1024"] * 2, "1000 iters in", "1000 datagrams"),
}


@pytest.fixture(scope="module")
def shell():
    """Runs a script in the guest, where ./303 and so on were built as the lessons say."""
    require_guest()
    for program, package in (("ibv_rc_pingpong", "ibverbs-utils"), ("rdma_server", "rdmacm-utils")):
        if not shutil.which(program):
            pytest.skip(f"{package} is not installed")
    if run("pkg-config", "librdmacm").returncode:
        pytest.skip("librdmacm-dev is not installed")
    with (
        tempfile.TemporaryDirectory(dir=BUILD) as folder,
        closing(Guest(fixed_addresses=True)) as guest,
    ):
        for number in STRANGERS:
            lesson = next(SOURCE.glob(f"labs/{number}-*/README.md")).read_text()
            line = re.search(r"\$ (cc (?:.*\\\n)*.*) -o stranger", lesson)[1]
            done = run("sh", "-c", f'{line} -o "$0"', Path(folder, str(number)), cwd=SOURCE)
            assert done.returncode == 0, done.stderr

        def in_guest(script):
            output = bytearray()
            options = {"folder": Path(folder), "environment": os.environ, "seconds": 120}
            status = guest.run(["bash", "-c", script], output=(output.extend,) * 2, **options)
            return subprocess.CompletedProcess(script, status, output.decode())

        yield in_guest


def after_we_listen(number, command):
    """Their clients try only once, so the command waits for our first line."""
    return f"set -o pipefail; ./{number} --listen {HERE} | {{ read -r && {command} && cat; }}"


@pytest.mark.parametrize("we_listen", [False, True], ids=["as client", "as server"])
@pytest.mark.parametrize("number", STRANGERS)
def test_checked_data_goes_both_ways(shell, number, we_listen):
    server, client, theirs, ours = STRANGERS[number]
    done = shell(
        after_we_listen(number, f"{client} {HERE}")
        if we_listen
        else f"{server} & ./{number} --connect {HERE} && wait $!"
    )
    assert done.returncode == 0, done.stdout
    assert theirs in done.stdout
    assert ours in done.stdout


@pytest.mark.parametrize(
    ("stranger", "cause"),
    [
        (f"ibv_rc_pingpong -g 1 -s 100 {HERE}", "give the peer -s 4096"),
        (f"ibv_rc_pingpong -g 1 -c {HERE}", "round 0 has wrong contents"),  # -c changes one byte
        (f"printf %052s garbage >/dev/tcp/{HERE}/18515", "garbage in place of LID"),
    ],
)
def test_what_is_not_expected_is_named(shell, stranger, cause):
    done = shell(after_we_listen(303, f"{{ ({stranger}) >/dev/null & }}"))
    assert done.returncode == 1
    assert cause in done.stdout
