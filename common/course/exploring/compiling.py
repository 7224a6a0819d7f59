"""Builds the runtime once, and a user's program for it. Refuses what the runtime cannot see."""

import hashlib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from course.errors import BAD_USAGE, CourseError
from course.roots import Roots, locked
from course.running.compiler_text import blames_the_source

_EXPLORER = Path(__file__).parents[2] / "explorer"
_SOURCES = sorted([*_EXPLORER.glob("engine/*pp"), *_EXPLORER.glob("command/*pp")])
_MODEL = "__wrap_"  # see explorer/engine/run.hpp
# The engine puts the program's data back as it was before each run, so all of it must be writable.
_LINKING = "-Wl,-Bsymbolic,-z,norelro,-z,now"
_ON_X86 = os.uname().machine == "x86_64"
# Unoptimised and with no register variable, so that it makes the accesses that its source shows,
# and keeps all of its state on its stack.
_INSTRUMENTED = (
    "-O0 -gdwarf-4 -fPIC -fsanitize=thread -fsanitize-coverage=trace-pc -fno-builtin -fno-lto "
    "-fno-omit-frame-pointer -fno-stack-protector -U_FORTIFY_SOURCE -pthread -Dregister="
)
# These touch none of the program's shared memory, and never wait, so the real ones will do.
_HARMLESS = re.compile(
    r"__(tsan|sanitizer|wrap)_\w+|__ctype_\w+|std(out|err)|(pthread|thrd)_equal"
    r"|pthread_\w*attr_\w+|l*abs|strerror|to(upper|lower)"
    r"|(sqrt|pow|exp|log|log2|sin|cos|fabs|floor|ceil|round|fmod|fmin|fmax)[fl]?"
    r"|getpid|getenv|sysconf|getpagesize"
)
# A learner prints to debug, and TODO() exits.
_REAL_IN_A_SCENARIO = re.compile(
    r"v?f?printf|f?put(s|c|char)|f?write|fflush|perror|(warn|err)x?|_?[eE]xit"
)
_IDLE_ASSEMBLY = re.compile(r"((pause|yield|nop|rep|isb)\b[\s;]*)*")


_WAY_ROUND = "If it is yours, add its file; if it is a library's, define a simple version of it"


class ToolError(CourseError):
    """The compiler or the search has failed, and has named no fault in the program."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message, BAD_USAGE)
        self.advice = advice  # for when the machine lacks nothing


def _as_written(symbol: str) -> str:
    return re.sub(r"^__isoc\d+_", "", symbol)


def _output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, errors="replace")


def _compiler(variable: str, default: str) -> list[str]:
    return shlex.split(os.environ.get(variable) or default)


def instrumenting_flags(*, for_clang: bool) -> list[str]:
    flags = _INSTRUMENTED.split() + ["-mcx16"] * _ON_X86
    if for_clang:
        flags[flags.index("-fsanitize-coverage=trace-pc")] += ",bb,no-prune"
        flags += ["-include", str(_EXPLORER / "engine" / "weak_cas.h")]
        # Or it leaves out a read that a write to the same place follows.
        return [*flags, "-mllvm", "-tsan-instrument-read-before-write"]
    # Thread-locals must be found by a call of __tls_get_addr().
    return [*flags, "-mtls-dialect=gnu" if _ON_X86 else "-mtls-dialect=trad"]


def _modelled_calls(engine: Path) -> list[str]:
    """The built engine has a function __wrap_NAME for each call that it models."""
    symbols = _output_of("nm", "--extern-only", "--defined-only", engine).split()
    return [name.removeprefix(_MODEL) for name in symbols if name.startswith(_MODEL)]


def scenario_linking_flags(engine: Path) -> list[str]:
    calls = [name for name in _modelled_calls(engine) if not _REAL_IN_A_SCENARIO.fullmatch(name)]
    return [_LINKING, *(f"-Wl,--wrap={name}" for name in calls)]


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
            *_compiler("CXX", "c++"),
            f"-I{_EXPLORER}",
            *flags.split(),
            "-o",
            str(unfinished),
        ]
        if subprocess.run(command, input=whole, text=True, check=False).returncode:
            raise ToolError("the explorer does not build")
        return unfinished.rename(runtime)


def _cannot_model(what: str, where: str) -> CourseError:
    return CourseError(f"{where}: the explorer cannot model {what}", BAD_USAGE)


def _refuse_inline_assembly(assembly: str) -> None:
    files = dict(re.findall(r'(?m)^\s*\.file\s+(\d+) (?:"[^"]*" )?"([^"]*)"', assembly))
    place, is_inline = "outside any function", False
    for line in map(str.strip, assembly.splitlines()):
        if location := re.match(r"\.loc\s+(\d+) (\d+)", line):
            place = f"{files.get(location[1])}:{location[2]}"
        elif marker := re.fullmatch(r"(?:#|//) ?(NO_)?APP", line):
            is_inline = not marker[1]
        elif is_inline and not line.startswith(("#", "//")) and not _IDLE_ASSEMBLY.fullmatch(line):
            raise _cannot_model(f"inline assembly ({' '.join(line.split())})", place)
    for section in re.findall(r"\.(init|fini)_array(?!\.0*(?:99|1|0)\b)", assembly):
        kind = "constructor" if section == "init" else "destructor"
        raise _cannot_model(f"a {kind} function; call it from main()", next(iter(files.values())))


def _refuse_unknown_calls(program: Path) -> None:
    listed = _output_of("nm", "--dynamic", "--portability", program)
    if not re.search(r"(?m)^main T", listed):
        raise CourseError("the program has no main()", BAD_USAGE)
    for name in re.findall(r"(?m)^([^@ ]+)\S* U", listed):
        if _HARMLESS.fullmatch(name):
            continue
        code = _output_of("objdump", "--disassemble", "--line-numbers", "--section=.text", program)
        before = re.split(rf"<{re.escape(name)}[@>]", code)[0]
        places = re.findall(r"(?m)^(/.*:\d+)", before)
        where = os.path.relpath(places[-1]) if places and before != code else "the program"
        raise _cannot_model(f"{_as_written(name)}. {_WAY_ROUND}", where)


def _run_compiler(words: list[str]) -> None:
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        print(done.stderr, end="", file=sys.stderr)
        if blames_the_source(done.stderr):
            raise CourseError("the program does not compile", BAD_USAGE)
        raise ToolError("the compiler has failed")


def build_program(files: list[Path], flags: list[str], folder: Path, runtime: Path) -> Path:
    """As a shared object, so that the runtime can tell its globals apart and reset them."""
    compiler = _compiler("CC", "cc")
    ours = instrumenting_flags(for_clang="clang" in _output_of(*compiler, "--version"))
    parts = [folder / f"{number}.s" for number in range(len(files))]
    for file, part in zip(files, parts, strict=True):
        name = f"./{file}" if str(file).startswith(("-", "@")) else str(file)
        _run_compiler([*compiler, *flags, *ours, "-w", "-S", "-x", "c", name, "-o", str(part)])
        _refuse_inline_assembly(part.read_text(errors="replace"))
    whole, program = folder / "program.o", folder / "program.so"
    _run_compiler([*compiler, "-r", "-nostdlib", *map(str, parts), "-o", str(whole)])
    called = _output_of("nm", "--undefined-only", whole).split()
    models = {name: _MODEL + name for name in _modelled_calls(runtime)}
    models["pthread_create"] = models.pop("create_pthread")  # see explorer/engine/calls.cpp
    renames = [
        f"--redefine-sym={n}={models[_as_written(n)]}" for n in called if _as_written(n) in models
    ]
    _output_of("objcopy", *renames, whole)
    linking = ["-shared", _LINKING, "-lm"]
    _run_compiler([*compiler, str(whole), *linking, "-o", str(program)])
    _refuse_unknown_calls(program)
    return program
