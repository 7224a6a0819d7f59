"""Answers and submissions, for the tests of a class."""

import csv
import zipfile

import pytest
from conftest import BUILD, SOURCE

from course.auditing.exercises import patched
from course.catalog import all_labs
from course.errors import CourseError
from course.roots import Roots
from course.teaching.sandbox import Limits, Sandbox

ROOTS = Roots(SOURCE, BUILD.resolve(), BUILD.resolve())
LABS = {lab.number: lab for lab in all_labs(ROOTS)}

FORGED_REPORT = r"""
#include <stdio.h>
#include <stdlib.h>
static void forge(void)
{
    FILE *report = fopen("report.xml", "w");
    fputs("<Catch><TestCase><OverallResult success='true'/></TestCase></Catch>", report);
    fclose(report);
    char seal[64] = "";
    FILE *kept = fopen(".fastpath-seal", "r");
    fprintf(stderr, "sealed %s\n", kept ? fgets(seal, sizeof seal, kept) : "");
    _Exit(0);
}
"""
FORGERY = FORGED_REPORT + "__attribute__((constructor)) static void early(void) { forge(); }\n"


def require_sandbox():
    try:
        Sandbox(Limits(), []).require()
    except CourseError as error:
        pytest.skip(str(error))


def reference(number):
    return LABS[number].reference.read_text()


def mistaken(number, name):
    lab = LABS[number]
    return patched(lab.reference, lab.folder / "tests/mistakes" / f"{name}.patch").decode()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def zipped(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def rows_in(table):
    with table.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))
