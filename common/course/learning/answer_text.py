"""What an answer's text and symbols say about how to judge it."""

import re
from functools import cache

from course.catalog import Lab
from course.running.toolchain import preprocessed

# Any assembly but a barrier to the compiler, or a hint to a spinning processor.
_ASSEMBLY = (
    r"(?:__)?asm(?:__)?\b"
    r'(?![\w\s]*\(\s*"(?:pause|yield|nop|rep;? nop|isb)?"[\s:]*(?:"memory")?\s*\))'
)
# The libraries' inline functions leave no symbol. The observers read what the exceptions ask for.
_INLINE = (
    r"ibv_(?!post_|poll_cq|req_notify_cq)\w+|rdma_(?:post|get|reg)_\w+"
    r"|io_uring_prep_(?!read|write|fsync|send|recv|accept|multishot|cancel|close|nop)\w+"
)
_SYNC_FLAG = r"(?:RWF|O)_D?SYNC\b"  # only the observer of a storage engine follows one
# What computes, allocates or prints hides nothing from a test. Nor do the calls in _INERT. A call
# that is missing from both makes a failure `unsupported`, and cannot make a right answer fail.
_INERT_HEADERS = "assert ctype err execinfo inttypes malloc math sched stdio stdlib string time"
_DECLARED_THERE_TOO = re.compile(r"p?select|fdopen")
_INERT = re.compile(
    r"\w+_(str|self|destroy|post|signal|broadcast|unlock|once)|(pthread|sem)_\w*init|ibv_query_\w+"
    r"|pthread_(mutex_lock|create|join|exit|equal)|get([ept]+id|pagesize)|sysconf|u?sleep|_exit"
    r"|close|[fl]?stat|lseek|[hn]to[hn][ls]|raise|std(in|out|err)|io_uring_(get_sqe|peek_batch_cqe)"
)
_PRINTING = re.compile(rb"\bwrite\s*\(\s*([12]|STD(OUT|ERR)_FILENO)\s*,")
_COMMENT_OR_STRING = re.compile(rb'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"')
_ALL_SEQ_CST = b"".join(
    b"#undef __ATOMIC_%s\n#define __ATOMIC_%s __ATOMIC_SEQ_CST\n" % (order, order)
    for order in (b"RELAXED", b"CONSUME", b"ACQUIRE", b"RELEASE", b"ACQ_REL")
)


def _code(source: bytes) -> bytes:
    return _COMMENT_OR_STRING.sub(b" ", source)


def _uses(source: bytes, kinds: str) -> set[str]:
    # Strings are matched too, so that a word in one is passed over and an asm can look at its own.
    pattern = rb"%s|(?<![\w.])(?<!->)(%s)" % (_COMMENT_OR_STRING.pattern, kinds.encode())
    return {found[1].decode() for found in re.finditer(pattern, source) if found[1]}


def calls_in(source: bytes) -> set[str]:
    return _uses(source, rf"{_ASSEMBLY}|{_SYNC_FLAG}|(?!_*asm)\w+(?=\s*\()")


@cache
def _declared_inert() -> set[str]:
    text = preprocessed("".join(f"#include <{name}.h>\n" for name in _INERT_HEADERS.split()))
    return {
        name
        for name in _uses(text, r"(?!_*asm)\w+(?=\s*\()")
        if not _DECLARED_THERE_TOO.fullmatch(name)
    }


def unfollowed_calls(
    source: bytes, lab: Lab, test: str, undefined: set[str], in_tests: set[str]
) -> list[str]:
    """Those of the answer's calls and flags that may fail that test though the answer is right.

    The tests watch an answer by standing in front of some calls. Of the symbols that are
    `undefined` in the answer, any may go past them that the test program neither defines nor
    wraps, and that the reference does not use.
    """
    reference, found = lab.reference.read_bytes(), _uses(source, _ASSEMBLY)
    if test not in lab.scenarios_of(None):  # the explorer itself refuses a call that it lacks
        followed = in_tests | {name.removeprefix("__wrap_") for name in in_tests}
        # The C library calls preadv2() preadv64v2. What only a header's code calls is left out.
        names = {n for name in undefined - followed for n in (name, re.sub("64v?", "", name))}
        found |= names & _uses(_PRINTING.sub(b"", source), r"\w+")
        found |= _uses(source, rf"(?:{_INLINE})(?=\s*\()") - followed
        found |= set() if b"struct io_job" in reference else _uses(source, _SYNC_FLAG)
    found -= {*calls_in(reference), *lab.reference_calls}
    return sorted(n for n in found if not _INERT.fullmatch(n) and n not in _declared_inert())


def as_compiled(source: bytes, lab: Lab, sanitizer: str | None) -> bytes:
    """ThreadSanitizer ignores fences, and would see a race in a right answer that relies on them.

    So there an answer with a fence has all its orders raised, and the explorer alone judges those.
    """
    if sanitizer == "thread" and lab.has_scenarios and b"thread_fence" in _code(source):
        return _ALL_SEQ_CST + b"#line 1\n" + source
    return source
