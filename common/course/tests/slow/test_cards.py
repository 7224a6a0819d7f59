"""The references of the RDMA labs, with the drivers of real cards imitated."""

import json
import re

import pytest
from conftest import BUILD, SOURCE

from course.auditing.exercises import patched

# A test that needs what the card lacks is skipped, as it would be on the card.
EVERY_DRIVER = """for driver in mlx5 bnxt_re irdma; do
    FASTPATH_IMITATE=$driver "$0"
    echo "$driver ends with $?"
done"""


@pytest.mark.parametrize("number", [*range(301, 309), 402])
def test_the_reference_passes(number, lab):
    tests = BUILD / f"labs/{number}-test"
    done = lab("vm", "--share", ".", "--", "sh", "-c", EVERY_DRIVER, tests)
    endings = re.findall(r"ends with (\d+)", done.stdout)
    assert endings == ["0", "0", "77" if number == 304 else "0"], done.stdout + done.stderr


@pytest.mark.parametrize("number", [308])
def test_on_irdma_a_plain_queue_pair_that_is_taken_for_extended_crashes(number, lab, home):
    (folder,) = SOURCE.glob(f"labs/{number}-*")
    mistake = folder / "tests/mistakes/plain-queue-pair-taken-for-extended.patch"
    (home / "peers.c").write_bytes(patched(folder / "peers.c", mistake))
    irdma = ["env", "FASTPATH_IMITATE=irdma"]
    report = json.loads(lab("check", number, "--json", "--work", home, through=irdma).stdout)
    assert report["verdict"] == "crash", report
    assert "SEGV" in report["failure"]["message"]
