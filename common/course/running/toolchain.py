"""Asks the compiler what it is, and what it lacks."""

import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import replace

from course.roots import Roots

_COMPILERS = "meson-info/intro-compilers.json"


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc")


def preprocessed(source: str) -> bytes:
    command = [*_compiler(), "-D_GNU_SOURCE", "-E", "-P", "-xc", "-"]
    return subprocess.check_output(command, input=source.encode())


def _complaint(compiler: list[str], *flags: str) -> str | None:
    """The first thing that it says, if it cannot build an empty program."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [*compiler, *flags, "-xc", "-", "-o", f"{folder}/empty"],
            input="int main(void) { return 0; }\n",
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    return done.stderr.strip().partition("\n")[0] if done.returncode else None


def for_answers(roots: Roots) -> Roots:
    """Where the course is built with clang, gcc judges answers all the same, in a folder apart.

    Each compiler has extensions that the other lacks, and its own way with undefined behaviour.
    """
    set_up = [*roots.build.glob(_COMPILERS), *roots.build.glob(f"sanitize-*/{_COMPILERS}")]
    is_clang = any(b'"id": "clang"' in file.read_bytes() for file in set_up)
    if not (shutil.which("gcc") and shutil.which("g++")):
        return roots
    if not is_clang and b"__clang__" in preprocessed("__clang__"):
        return roots
    if any(_complaint(["gcc"], f"-fsanitize={kind}") for kind in ("address,undefined", "thread")):
        return roots
    os.environ |= {"CC": "gcc", "CXX": "g++"}
    return replace(roots, build=roots.build / "gcc")


def why_no_runtime(sanitizers: str) -> str | None:
    compiler = _compiler()
    said = _complaint(compiler, f"-fsanitize={sanitizers}")
    # A linker that is killed, or short of memory, does not name the library.
    if said is None or "san" not in said or _complaint(compiler) is not None:
        return None
    return (
        f"the compiler lacks its library ({said}). For gcc, Fedora and RHEL have it in libasan, "
        "libubsan and libtsan. For clang it is in libclang-rt-dev or compiler-rt. Without root, "
        "use the compiler from conda-forge, as docs/setup.md shows"
    )
