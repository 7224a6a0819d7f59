"""Builds the runtime once, and a user's program for it."""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

from course.exploring.assembly import with_checks
from course.exploring.frame_notes import with_notes
from course.exploring.linking import link
from course.exploring.marks import PROCESSOR, with_marks
from course.exploring.scopes import write_scopes
from course.exploring.toolchain import (
    EXPLORER,
    ToolError,
    compiler_for,
    is_cxx,
    output_of,
    run_compiler,
)
from course.roots import Roots, locked

_SOURCES = sorted(
    source for part in ("engine", "program", "command") for source in (EXPLORER / part).glob("*pp")
)
_ON_X86 = os.uname().machine == "x86_64"
# Unoptimised and with no register variable, so that it makes the accesses that its source shows,
# and keeps all of its state on its stack.
_INSTRUMENTED = (
    "-O0 -gdwarf-4 -fPIC -fsanitize=thread -fsanitize-coverage=trace-pc -fno-builtin -fno-lto "
    "-fno-omit-frame-pointer -fno-stack-protector -U_FORTIFY_SOURCE -UNDEBUG -pthread -Dregister="
)
# For assembly.py: no variable below the stack pointer, and directives around each function.
_CHECKED = (
    "-fasynchronous-unwind-tables -fno-stack-clash-protection -ftls-model=global-dynamic"
    + " -mno-red-zone" * _ON_X86
)
_VOLATILE_IS_ATOMIC = "__explorer_volatile_is_atomic"  # the runtime looks for this symbol
# Attributes that would hide code from the explorer become one that does nothing.
_HIDING = (
    "no_sanitize(...) no_sanitize_thread no_sanitize_coverage disable_sanitizer_instrumentation "
    "tls_model(...)"
)


def instrumenting_flags(*, for_clang: bool) -> list[str]:
    flags = _INSTRUMENTED.split() + ["-mcx16"] * _ON_X86
    if for_clang:
        flags[flags.index("-fsanitize-coverage=trace-pc")] += ",bb,no-prune"
        flags += ["-include", str(EXPLORER / "engine" / "weak_cas.h")]
        # Or it leaves out a read that a write to the same place follows.
        return [*flags, "-mllvm", "-tsan-instrument-read-before-write"]
    # Thread-locals must be found by a call of __tls_get_addr().
    return [*flags, "-mtls-dialect=gnu" if _ON_X86 else "-mtls-dialect=trad"]


def build_runtime(roots: Roots) -> Path:
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in _SOURCES)).hexdigest()
    folder = roots.build / "explore"
    runtime = folder / f"runtime-{digest[:12]}"
    with locked(folder):
        if runtime.exists():
            return runtime
        print("Building the explorer. Only the first time is slow.", file=sys.stderr)
        whole = "".join(
            f'#include "{s.parent.name}/{s.name}"\n' for s in _SOURCES if s.suffix == ".cpp"
        )
        # Fortified, longjmp() refuses to go from one stack to another.
        flags = (
            "-std=c++17 -O2 -w -fno-omit-frame-pointer -U_FORTIFY_SOURCE -rdynamic -x c++ - "
            "-ldl -pthread"
        )
        unfinished = folder / "unfinished"
        command = [
            *compiler_for(cxx=True),
            f"-I{EXPLORER}",
            *flags.split(),
            "-o",
            str(unfinished),
        ]
        if subprocess.run(command, input=whole, text=True, check=False).returncode:
            raise ToolError("the explorer does not build")
        return unfinished.rename(runtime)


def _checking_flags(*, for_clang: bool) -> list[str]:
    hiding = [
        f"-D{re.sub(r'^[a-z_]+', spelling, name)}=__unused__"
        for name in _HIDING.split()
        for spelling in (r"\g<0>", r"__\g<0>__")
    ]
    volatile = (
        "-mllvm -tsan-distinguish-volatile" if for_clang else "--param=tsan-distinguish-volatile=1"
    )
    return [
        *instrumenting_flags(for_clang=for_clang),
        *_CHECKED.split(),
        *hiding,
        *volatile.split(),
        *["-fstack-reuse=none"] * (not for_clang),  # or a live local may be where a dead one was
    ]


def _add_checks(part: Path, *, for_clang: bool, volatile_is_atomic: bool) -> None:
    assembly = part.read_text(errors="surrogateescape")
    if for_clang:
        assembly = re.sub(r"__tsan_atomic\d+_load\b", r"\g<0>_twice", assembly)
    checked = with_checks(with_marks(assembly, PROCESSOR, is_checked=True), PROCESSOR)
    checked = with_notes(checked, PROCESSOR)
    if volatile_is_atomic:
        checked += f".weak {_VOLATILE_IS_ATOMIC}\n{_VOLATILE_IS_ATOMIC}: .byte 1\n"
    part.write_text(checked, errors="surrogateescape")


def _for_language(flags: list[str], *, cxx: bool) -> list[str]:
    """A program in both languages may name a standard for each."""
    own = [flag for flag in flags if not flag.startswith("-std=") or ("++" in flag) == cxx]
    prelude = ["-include", str(EXPLORER / "program" / "cxx_prelude.hpp")]
    return ["-std=gnu++17", *own, *prelude, "-x", "c++"] if cxx else [*own, "-x", "c"]


def build_program(
    files: list[Path],
    flags: list[str],
    folder: Path,
    runtime: Path,
    *,
    volatile_is_atomic: bool = False,
) -> Path:
    parts = [folder / f"{number}.s" for number in range(len(files))]
    for file, part in zip(files, parts, strict=True):
        compiler = compiler_for(cxx=is_cxx(file))
        for_clang = "clang" in output_of(*compiler, "--version")
        ours = _checking_flags(for_clang=for_clang)
        own = _for_language(flags, cxx=is_cxx(file))
        name = f"./{file}" if str(file).startswith(("-", "@")) else str(file)
        run_compiler(
            [*compiler, f"-I{EXPLORER / 'ports'}", *own, *ours, "-w", "-S", name, "-o", str(part)]
        )
        _add_checks(part, for_clang=for_clang, volatile_is_atomic=volatile_is_atomic)
    program = link(parts, folder, runtime, has_cxx=any(map(is_cxx, files)))
    write_scopes(program)
    return program
