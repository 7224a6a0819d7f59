"""./lab handout: a copy of the course that lacks the solutions of some labs."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from course.catalog import Lab, all_labs
from course.errors import BAD_USAGE, DONE, CourseError, printable
from course.learning.answer_text import calls_in
from course.learning.starter import starter_of
from course.manifest import FOLDERS, MANIFEST, as_manifest, note_on_strays, own_files, with_folders
from course.roots import COMMAND, Roots, shown
from course.teaching import handout_pages as pages
from course.teaching.echoes import solution_lines, squeezed

# The tool's tests hold right answers, written in other ways. The rest is for the course's own CI.
_LEFT_OUT = ("common/course/tests/", ".ci/", ".clang-", ".eslintrc", ".ruff")
# In a lab's folder, these give its solution away.
_TELLING = ("walkthrough.md", "tests/mistakes/", "tests/mutants.toml")
_IGNORED_BY_GIT = """\
/build/
/example
/in_one_file
/data/local/
/plots/comparison/
/plots/local/
.progress.json
compile_flags.txt
__pycache__/
.cache/
"""
# The share of a solution's lines that, in one file, is worth a word to the instructor; and the
# share that can only be a copy.
_ECHO, _COPY = 0.2, 0.5
_FEWEST_LINES = 3


def _remove(files: dict[str, bytes], start: str) -> None:
    for name in [name for name in files if name.startswith(start)]:
        del files[name]


def _withhold(files: dict[str, bytes], lab: Lab) -> None:
    folder = f"labs/{lab.name}/"
    if f"{folder}README.md" not in files:
        raise CourseError(f"{folder}README.md is missing, or {MANIFEST} does not list it")
    for name in (*_TELLING, f"{lab.exercise}.is-the-solution"):
        _remove(files, folder + name)
    files[folder + lab.exercise] = starter_of(lab).encode()
    calls = calls_in(lab.reference.read_bytes()) - calls_in(files[folder + lab.exercise])
    added = f"withheld = true\nreference_calls = {sorted(calls)}\n"
    files[f"{folder}lab.toml"] = added.encode() + files[f"{folder}lab.toml"]
    lesson = files[f"{folder}README.md"].decode()
    files[f"{folder}README.md"] = pages.lesson_without_solution(lesson, lab).encode()


def _withhold_single_file(files: dict[str, bytes], lab: Lab, secret: set[str]) -> None:
    """Its first paragraph names each lab whose answer it shows, which may be a later one too."""
    name, lesson = f"labs/{lab.name}/in_one_file.c", f"labs/{lab.name}/README.md"
    opening = files.get(name, b"").decode(errors="replace").partition("\n//\n")[0]
    if name in files and secret & {lab.number, *re.findall(r"lab (\d+)", opening)}:
        del files[name]
        files[lesson] = pages.lesson_without_single_file(files[lesson].decode()).encode()


def _leave_out(files: dict[str, bytes], lab: Lab) -> None:
    _remove(files, f"labs/{lab.name}/")
    listed = f"  '{lab.name}',\n".encode()
    files["labs/meson.build"] = files["labs/meson.build"].replace(listed, b"")


def _mend_links(files: dict[str, bytes]) -> None:
    present = with_folders(files)
    for name in [name for name in files if name.endswith(".md")]:
        files[name] = pages.without_dead_links(files[name].decode(), name, present).encode()


def _echoes(files: dict[str, bytes], withheld: list[Lab]) -> list[str]:
    """Where the rest of the course resembles a solution. A stray copy of one ends the command."""
    texts = {name: squeezed(content.decode(errors="replace")) for name, content in files.items()}
    notes = []
    for lab in withheld:
        lines = solution_lines(lab)
        for name, text in texts.items():
            count = 0 if name.startswith("plots/") else sum(line in text for line in lines)
            said = f"{name} has {count} of the {len(lines)} longer lines of {lab.number}'s solution"
            if count >= max(_FEWEST_LINES, _COPY * len(lines)):
                raise CourseError(f"{said}. Take them out of it, and try again")
            if count >= max(_FEWEST_LINES, _ECHO * len(lines)) and not name.endswith(".md"):
                notes.append(said)
    return notes


def _write(files: dict[str, bytes], source: Path, folder: Path) -> None:
    """The folder appears whole, or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".handout-", dir=folder.parent) as scratch:
        made = Path(scratch, "course")
        for name, content in files.items():
            (made / name).parent.mkdir(parents=True, exist_ok=True)
            (made / name).write_bytes(content)
            if name == "lab" or os.access(source / name, os.X_OK):
                (made / name).chmod(0o755)
        if folder.exists():  # it may be somebody's current folder, so it stays
            for entry in made.iterdir():
                shutil.move(entry, folder)
        else:
            made.rename(folder)


def write_handout(roots: Roots, folder: Path, chosen: list[Lab], last: Lab | None) -> int:
    course, folder = all_labs(roots), folder.resolve()
    if any(lab.withheld for lab in course):
        raise CourseError("this is a handout already; use the course it was made from", BAD_USAGE)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CourseError(f"{shown(folder)} exists, and is not an empty folder", BAD_USAGE)
    if any(folder.is_relative_to(roots.source / part) for part in FOLDERS):
        raise CourseError(f"{shown(folder)} is among the course's own files", BAD_USAGE)
    names = [name for name in sorted(own_files(roots.source)) if not name.startswith(_LEFT_OUT)]
    listed = [lab for lab in course if f"labs/{lab.name}/lab.toml" in names]
    if not any(lab in listed for lab in chosen):
        raise CourseError(f"{MANIFEST} lists none of the labs that you have named", BAD_USAGE)
    kept = [lab for lab in listed if last is None or lab.name <= last.name]
    if not (withheld := [lab for lab in chosen if lab in kept]):
        raise CourseError("--until leaves out every lab that you have named", BAD_USAGE)

    files = {name: (roots.source / name).read_bytes() for name in names}
    for lab in course:
        if lab not in kept:
            _leave_out(files, lab)
        elif lab in withheld:
            _withhold(files, lab)
        _withhold_single_file(files, lab, {each.number for each in chosen})
    readme = pages.front_page(files["README.md"].decode(), withheld, is_all=withheld == kept)
    files["README.md"] = readme.encode()
    files[".gitignore"] = _IGNORED_BY_GIT.encode()
    files[".github/workflows/check.yml"] = Path(__file__).with_name("check.yml").read_bytes()
    files[MANIFEST] = as_manifest(files)
    _mend_links(files)
    notes = _echoes(files, withheld)
    _write(files, roots.source, folder)

    count = f"{len(kept)} lab{'s' * (len(kept) > 1)}, {len(withheld)} without a solution"
    print(printable(f"Wrote a course to {shown(folder)}: {count}."))
    if note := note_on_strays(roots.source):
        print(f"\n{note}")
    if notes:
        print("\nSome labs grow out of others, so given code resembles an answer:")
        print(*(f"  {note}" for note in notes), sep="\n")
        print(f"To hold back the later labs for now: {COMMAND} handout DIR --until LAB")
    return DONE
