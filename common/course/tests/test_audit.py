"""A planted mistake counts as caught only when it is caught as it says."""

import pytest
from conftest import BUILD, SOURCE

from course.auditing.exercises import audit_mistake
from course.catalog import all_labs, select_lab
from course.learning.starter import make_starter
from course.roots import Roots

PATCH = (SOURCE / "labs/101-sync-pwrite/tests/mistakes/short-write-not-resumed.patch").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("-        done += (size_t)written;", "-        done += moved;", "no longer applies"),
        ("+        done = length;", "+        done = nothing;", "no longer compiles"),
        ("+        done = length;", "+        done = done + (size_t)written;", "gave passed"),
        ("+        done = length;", "+        __builtin_trap();", "gave crash"),
        ("Says: The file", "Says: Another reason", "gave failed"),
        ("Caught-by: write_all", "Caught-by: nobody", "no step has a test"),
        ("Why:", "Because:", "it needs Why"),
    ],
)
def test_a_mistake_that_is_not_caught_as_stated_is_a_failure(old, new, cause, home):
    assert old in PATCH
    (home / "changed.patch").write_text(PATCH.replace(old, new))
    roots = Roots(SOURCE, BUILD, home)
    finding = audit_mistake(roots, select_lab(roots, "101"), home / "changed.patch", 1)
    assert finding.outcome == "failed"
    assert cause in finding.detail


@pytest.mark.parametrize("lab", all_labs(Roots(SOURCE, BUILD, BUILD)), ids=lambda lab: lab.number)
def test_a_starter_leaves_every_marked_function_unwritten(lab):
    reference = lab.reference.read_text()
    assert make_starter(reference).count("    TODO(") == reference.count("    // Step ")
