"""./lab grade finds an answer however it was handed in. Nothing is compiled here."""

import os
import shutil

import pytest
from classroom import LABS, put, reference, zipped
from conftest import copy_course

from course.learning.starter import starter_of
from course.teaching.submissions import submissions_in

MINE = "int mine;\n"
WORK = "work/101-sync-pwrite/sync_io.c"
CLONE = {
    "meson.build": "",
    "labs/101-sync-pwrite/lab.toml": "",
    "labs/101-sync-pwrite/sync_io.c": reference("101"),
    "build/labs/sync_io.c": "int built;",
    ".git/sync_io.c": "int hidden;",
}


def found(top, number="101", graded=None):
    """By student, the text of the answer, or what is wrong."""
    labs = [LABS[other] for other in graded or [number]]
    answers = {
        submission.student: submission.answer_to(LABS[number], labs)
        for submission in submissions_in(top, list(LABS.values()), [])
    }
    return {student: a.problem or a.source.decode() for student, a in answers.items()}


@pytest.mark.parametrize("as_zip", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize(
    "files",
    [
        {"sync_io.c": MINE},
        {"sync_io.c": "\ufeff" + MINE},
        {"Sync_IO (1).c": MINE},
        {"sync_io.c.txt": MINE, "test_sync_io.c": "int main;"},
        {"101-sync-pwrite/sync_io.c": MINE, "101-sync-pwrite/sync_io.old1.c": "int old;"},
        {WORK: MINE, "work/102-direct-io/direct_io.c": "int other;"},
        {WORK: MINE, "backup/sync_io.c": MINE},
        {"my lab/sync_io.c": MINE, "__MACOSX/my lab/._sync_io.c": "\0", "._sync_io.c": "\0"},
        CLONE | {WORK: MINE},
        {f"course-main/{name}": text for name, text in (CLONE | {WORK: MINE}).items()},
        {WORK: MINE} | {f"out/{n}": "x" for n in ("sync_io.c", "example.c", "Makefile", "LICENSE")},
    ],
    ids=lambda files: "+".join(files)[-50:],
)
def test_the_answer_is_found(tmp_path, files, as_zip):
    if as_zip:
        zipped(tmp_path / "Zoë O'Neil.zip", files)
    for name, text in () if as_zip else files.items():
        put(tmp_path / "Zoë O'Neil" / name, text)
    assert found(tmp_path) == {"Zoë O'Neil": MINE}


def test_loose_files_and_zips_inside_folders_and_zips(tmp_path, capsys):
    top = tmp_path / "all"
    put(top / "ann.c", MINE)
    put(top / "bob_17_sync_io-2.c", MINE)
    put(top / "index.html", "")
    zipped(top / "cy" / "hw 1.ZIP", {WORK.replace("/", "\\"): MINE})
    inner = zipped(tmp_path / "inner.zip", {"../../sync_io.c": MINE})
    zipped(top / "di.v.zip", {"inner.zip": inner.read_bytes()})
    assert found(top) == dict.fromkeys(["ann", "bob_17", "cy", "di.v"], MINE)
    assert "index.html is no folder, ZIP or C file" in capsys.readouterr().out


def test_two_candidates_are_an_error_that_names_both(tmp_path):
    put(tmp_path / "ann" / WORK, MINE)
    zipped(tmp_path / "ann.zip", {"sync_io.c": "int later;"})
    assert f"candidate: ann.zip/sync_io.c and ann/{WORK}" in found(tmp_path)["ann"]


def test_the_course_s_own_file_is_no_answer_unless_it_is_a_starter_filled_in(tmp_path):
    own, starter = "labs/101-sync-pwrite/sync_io.c", starter_of(LABS["101"])
    zipped(tmp_path / "clone.zip", CLONE)
    zipped(tmp_path / "handout.zip", CLONE | {own: starter.replace("\n", "\r\n")})
    zipped(tmp_path / "in place.zip", CLONE | {own: starter + MINE})
    answers = found(tmp_path)
    assert "belongs in work/" in answers["clone"] and "belongs in work/" in answers["handout"]
    assert answers["in place"] == starter + MINE


def test_two_labs_whose_files_have_one_name(tmp_path):
    put(tmp_path / "204" / "203-tagged-freelist" / "stack.c", "tags")
    put(tmp_path / "204" / "lab204" / "stack.c", "counts")
    put(tmp_path / "bare" / "stack.c", MINE)
    assert found(tmp_path, "203") == {"204": "tags", "bare": MINE}
    both = found(tmp_path, "204", ["203", "204"])
    assert both["204"] == "counts" and "could be for lab 203 or 204" in both["bare"]


def test_what_cannot_be_used_is_named_with_the_cause(tmp_path):
    put(tmp_path / "broken.zip", "PK not really")
    put(tmp_path / "rar" / "work.rar", "")
    put(tmp_path / "wide" / "sync_io.c", MINE.encode("utf-16"))
    zipped(tmp_path / "bomb.zip", {"sync_io.c": " " * (20 << 20)})
    for name in ("link", "pipe", "empty"):
        (tmp_path / name).mkdir()
    (tmp_path / "link" / "sync_io.c").symlink_to(LABS["101"].reference)
    (tmp_path / "empty" / "folder").symlink_to(LABS["101"].folder)
    os.mkfifo(tmp_path / "pipe" / "sync_io.c")
    causes = {
        "bomb": "over 1 MiB",
        "broken": "broken.zip cannot be read (File is not a zip file)",
        "empty": "there is no sync_io.c",
        "link": "is a link",
        "pipe": "special file",
        "rar": "rar/work.rar is not a ZIP",
        "wide": "UTF-16",
    }
    answers = found(tmp_path)
    assert answers.keys() == causes.keys()
    assert [name for name, cause in causes.items() if cause not in answers[name]] == []


def laid_out(top, files):
    for name, text in files.items():
        put(top / name, text)
    return top


ANN, BOB = MINE + "int ann;", MINE + "int bob;"
GRADESCOPE = """---
submission_{week}1:
  :submitters:
  - :name: 'Ann D''oe'
    :sid: '1'
    :email: ann@example.org
  :history:
  - :submitters:
    - :name: Somebody Else
submission_{week}2:
  :created_at: 2026-09-02 22:15:00 Z
  :submitters:
  - :email: bob@example.org
    :name: Ann D'oe
  - :name: ../Cy
    :email: cy@example.org
"""
# The files of a download, in which {week} differs from one to the next, and who has answered what.
DOWNLOADS = {
    "canvas": (
        {
            "doeann_1001_{week}0001_sync_io (1)-2.c": ANN,
            "doeann_1001_{week}0002_aio_io.c": "int other;",
            "doeann_1001_{week}0003_report.pdf": "",
            "doeann_1001_text.html": "",
            "doeann_LATE_1002_{week}0004_sync_io.c": BOB,
        },
        {"doeann (1001)": ANN, "doeann (1002)": BOB},
    ),
    "moodle": (
        {
            "Ann Doe_{week}01_assignsubmission_file_/sync_io.c": ANN,
            "Ann Doe_{week}01_assignsubmission_onlinetext_/onlinetext.html": "",
            "Bob_{week}02_assignsubmission_file/sync_io.c": BOB,
            "Cy_{week}03_assignsubmission_file_sync_io.c": BOB,
        },
        {"Ann Doe": ANN, "Bob": BOB, "Cy": BOB},
    ),
    "brightspace": (
        {
            "1-20{week} - Ann Doe-Ray - Sep 30, 2026 1115 PM/sync_io.c": "int early;",
            "1-20{week} - Ann Doe-Ray - Oct 1, 2026 1205 AM/sync_io.c": "int midnight;",
            "1-20{week} - Ann Doe-Ray - Oct 1, 2026 926 AM/sync_io.c": ANN,
            "1-20{week} - Ann Doe-Ray - Oct 2, 2026 926 AM/report.pdf": "",
            "2-20{week} - Bob- 2 October, 2026 0926 - sync_io.c": "int early;",
            "2-20{week} - Bob- 2 October, 2026 2126 - lab.c": BOB,
            "index.html": "",
        },
        {"Ann Doe-Ray (1)": ANN, "Bob (2)": BOB},
    ),
    "blackboard": (
        {
            "Week_{week}_a_doe_attempt_2026-09-02-09-00-00.txt": "Name: Ann Doe (a_doe)\n",
            "Week_{week}_a_doe_attempt_2026-09-02-09-00-00_sync_io.c": "int early;",
            "Week_{week}_a_doe_attempt_2026-09-02-22-15-00_sync_io(1).c": ANN,
            "Week_{week}_doe_attempt_2026-09-01-09-00-00_sync_io.c": BOB,
        },
        {"a_doe": ANN, "doe": BOB},
    ),
    "gradescope": (
        {
            "assignment_{week}_export/submission_metadata.yml": GRADESCOPE,
            "assignment_{week}_export/submission_{week}1/sync_io.c": ANN,
            "assignment_{week}_export/submission_{week}2/sync_io.c": BOB,
        },
        {
            "Ann D'oe (ann@example.org)": ANN,
            "Ann D'oe (bob@example.org)": BOB,
            "_._Cy (cy@example.org)": BOB,
        },
    ),
}


@pytest.mark.parametrize("form", ["folder", "zip", "zip in a folder", "unpacked beside its zip"])
@pytest.mark.parametrize("site", DOWNLOADS)
def test_a_download_gives_the_same_students_each_week(site, form, tmp_path):
    for week in (1, 2):
        top, (files, expected) = tmp_path / f"week {week}", DOWNLOADS[site]
        files = {name.format(week=week): text.format(week=week) for name, text in files.items()}
        if form in ("folder", "unpacked beside its zip"):
            laid_out(top, files)
        archive = zipped(top / "all.zip", files) if "zip" in form else None
        assert found(archive if form == "zip" else top) == expected
    assert found(tmp_path / "week 1") == expected


def test_a_student_s_zip_inside_the_download_s(tmp_path):
    inner = zipped(tmp_path / "inner.zip", {WORK: ANN}).read_bytes()
    assert found(zipped(tmp_path / "all.zip", {"doeann_1_501_w.zip": inner})) == {"doeann (1)": ANN}
    plain = zipped(tmp_path / "class.zip", {"class/ann.zip": inner, "class/bob/sync_io.c": BOB})
    assert found(plain) == {"ann": ANN, "bob": BOB}


def test_clones_from_github_classroom(tmp_path):
    files = {f"hw-1-a-doe/{WORK}": ANN, f"hw-1-a-roe/{WORK}": BOB}
    assert found(laid_out(tmp_path / "hw-1-submissions", files)) == {"a-doe": ANN, "a-roe": BOB}


@pytest.mark.parametrize(
    "names",
    [
        ["Ann_1_assignsubmission_file_/sync_io.c", "Ann_2_assignsubmission_file_/sync_io.c"],
        ["1-9 - Ann - Sep 1, 2026 926 AM/sync_io.c", "2-9 - Ann - Sep 2, 2026 926 AM/sync_io.c"],
        [f"hw_{user}_doe_attempt_2026-09-02-09-00-00_sync_io.c" for user in "ab"],
        ["lab_101_20261234_sync_io.c", "lab_101_20265678_sync_io.c"],
        ["systems_1_2026_ann.c", "systems_1_2026_bob.c"],
        ["hw_sync_io_ann.c", "hw_sync_io_bob.c"],
        ["ann/doeann_1_501_sync_io.c", "bob/doeann_1_502_sync_io.c"],
    ],
    ids=lambda names: names[0],
)
def test_two_students_are_never_one(names, tmp_path):
    answers = found(laid_out(tmp_path, dict(zip(names, [ANN, BOB], strict=True))))
    assert sorted(answers.values()) == [ANN, BOB]


def from_moodle(top, files, graded=()):
    submissions = submissions_in(laid_out(top, files), list(LABS.values()), [], graded)
    return [submission.student for submission in submissions]


def worksheet(first, delimiter):
    people = [("Ann Doe", "ann"), ("Ann Doe", "anne"), ("Bob", "bob")]
    rows = [["Identifier", "Full name", "Email address", "Status"]] + [
        [f'"Participant {number}"', f'"{name}"', f"{user}@example.org", '"Late; by 1, day"']
        for number, (name, user) in enumerate(people, first)
    ]
    return "\ufeff" + "".join(delimiter.join(row) + "\r\n" for row in rows)


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("within", ["", "download/"])
def test_moodle_s_worksheet_follows_namesakes_through_a_term(delimiter, within, tmp_path, capsys):
    ann, anne = "Ann Doe (ann@example.org)", "Ann Doe (anne@example.org)"
    for first, present, expected in [
        (10, [0], [ann]),
        (20, [1], [anne]),
        (30, [0, 1], [ann, anne]),
    ]:
        names = [f"Ann Doe_{first + n}" for n in present] + [f"Bob_{first + 2}"]
        files = {f"{within}{name}_assignsubmission_file/sync_io.c": ANN for name in names}
        files["Grades-CS-Week-7.csv"] = worksheet(first, delimiter)
        assert from_moodle(tmp_path / str(first), files) == [*expected, "Bob"]
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("graded", "student", "says"),
    [
        (["Ann Doe (10)", "Ann Doe (11)"], "Ann Doe (21)", "does not say which"),
        (["Ann Doe (ann@example.org)"], "Ann Doe (21)", "does not say which"),
        (["Ann Doe"], "Ann Doe", "by name alone"),
    ],
)
def test_without_a_worksheet_no_namesake_is_filed_in_silence(
    graded, student, says, tmp_path, capsys
):
    files = {"Ann Doe_21_assignsubmission_file/sync_io.c": ANN}
    assert from_moodle(tmp_path, files, graded) == [student]
    said = capsys.readouterr().out
    assert says in said and "grading worksheet" in said


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["doe_1_501_sync_io.c", "doe_1_502_sync_io-1.c"], "more than one candidate"),
        (["ann/first.c", "ann/second.c"], "more than one candidate"),
        ([f"1-9 - Ann - {day} juin 2026 0926/sync_io.c" for day in (9, 10)], "more than one"),
        (
            ["1-9 - A - Sep 1, 2026 926 AM/sync_io.c", "1-9 - A - Sep 2, 2026 926 AM/w.rar"],
            "w.rar is not a ZIP",
        ),
    ],
)
def test_no_file_is_picked_on_a_guess(names, cause, tmp_path):
    files = {name: reference("101") + f"// {name}" for name in names}
    (said,) = found(laid_out(tmp_path, files)).values()
    assert cause in said[:200]


@pytest.mark.parametrize("number", LABS)
def test_an_answer_under_any_name_is_known_by_its_functions(number, tmp_path):
    lab = LABS[number]
    put(tmp_path / "ann/CS204-hw3/final copy.c", reference(number))
    put(tmp_path / "ann/CS204-hw3/try.c", (lab.folder / "example.c").read_text())
    put(tmp_path / "bob.c", starter_of(lab))
    for submission in submissions_in(tmp_path, list(LABS.values()), []):
        assert [other for other in LABS.values() if submission.has_answered(other)] == [lab]
    assert found(tmp_path, number, list(LABS)) == {"ann": reference(number), "bob": starter_of(lab)}


def test_a_course_s_number_is_not_taken_for_a_lab_s(tmp_path):
    files = {"ann/CS204-hw3/stack.c": reference("203"), "bob/CS 204/stack.c": MINE}
    files["Cy_204_assignsubmission_file_stack.c"] = reference("203")
    laid_out(tmp_path, files | {"di/stack.c": reference("204")})
    assert found(tmp_path, "203") == {
        "ann": reference("203"),
        "bob": MINE,
        "Cy": reference("203"),
        "di": "there is no stack.c; di/stack.c is for lab 204",
    }
    assert found(tmp_path, "203", ["203", "204"])["ann"] == reference("203")


def test_the_right_name_comes_first_unless_it_is_an_untouched_starter(tmp_path, capsys):
    final = reference("101")
    files = {"ann/sync_io.c": MINE, "bob/sync_io.c": starter_of(LABS["101"]), "cy/lab.c": MINE}
    laid_out(tmp_path, files | {"ann/final.c": final, "bob/final.c": final})
    assert found(tmp_path) == {"ann": MINE, "bob": final, "cy": MINE}
    assert capsys.readouterr().out == "ann/sync_io.c is graded, and not ann/final.c.\n"


def test_a_whole_course_or_a_lab_s_folder_has_no_answer_in_it(tmp_path):
    copy_course(tmp_path / "clone")
    for lab in LABS.values():
        shutil.copytree(lab.folder, tmp_path / "folders" / lab.name)
    for submission in submissions_in(tmp_path, list(LABS.values()), []):
        assert [n for n, lab in LABS.items() if not submission.answer_to(lab, [lab]).problem] == []


def test_several_downloads_side_by_side(tmp_path):
    week = {"Ann_1_assignsubmission_file_/sync_io.c": ANN, "Bob_2_assignsubmission_file_/a.pdf": ""}
    zipped(tmp_path / "week 1" / "all.zip", week)
    zipped(tmp_path / "late.zip", {"Bob_7_assignsubmission_file_/sync_io.c": BOB})
    assert found(tmp_path) == {"Ann": ANN, "Bob": BOB}
