"""Tells the engine what only the code can show: where loops begin, and what nobody reads.

A round of a loop is idle if it leaves the thread as it found it. Unoptimised code leaves its
temporaries lying about, so no first round would be. Hence each loop's head clears the dead
registers, and has the engine clear the dead slots: see explorer/engine/leftovers.cpp.
"""

import itertools
import os
import re

from course.exploring import arm64, x86
from course.exploring.instructions import BLOCK_HOOK, FUNCTION, RESULT, Flow, Processor
from course.exploring.liveness import Function

PROCESSOR: Processor = x86 if os.uname().machine == "x86_64" else arm64
_HEAD_HOOK = "__explorer_loop_head"
_BARRIER = "pthread_barrier_wait"
_BARRIER_WITHOUT_RESULT = "__explorer_barrier_wait"  # no thread can tell who came last
_LABEL_OR_JUMP = re.compile(r"^(\.L\w+):|^\t[jbct]\S*\t.*(\.L\w+)|jmpq?\t\*|^\tbr\t", re.M)


def _may_loop(text: str) -> bool:
    """Most functions do not, and this is quick."""
    defined = set()
    for label, used in _LABEL_OR_JUMP.findall(text):
        if label:
            defined.add(label)
        elif not used or used in defined:
            return True
    return False


def with_marks(assembly: str, processor: Processor, *, is_checked: bool) -> str:
    """Without assembly.py's checks, the engine would not see an element of a local array read."""
    tables: list[str] = []
    numbers = itertools.count()

    def mark(found: re.Match[str]) -> str:
        if not (_may_loop(found[0]) or _BARRIER in found[0]):
            return found[0]
        lines = found[0].splitlines()
        statements = [" ".join(line.partition(processor.COMMENT)[0].split()) for line in lines]
        flows = [
            Flow(label=statement[:-1]) if statement.endswith(":") else flow
            for statement, flow in zip(statements, processor.flows_of(statements), strict=True)
        ]
        function = Function(flows)
        for head in sorted(function.heads()):
            dead, table = function.leftovers(head) - {RESULT}, f".Lleftovers{next(numbers)}"
            slots = function.slots(place for place in dead if isinstance(place, int))
            slots *= is_checked or not any(flow.is_indexed for flow in flows)
            tables.append(f"{table}: .long {', '.join(map(str, itertools.chain(*slots, (0, 0))))}")
            registers = sorted(place for place in dead if isinstance(place, str))
            call = lines[head].replace(BLOCK_HOOK, _HEAD_HOOK)
            lines[head] = "\n".join([*processor.prepare_head(registers, table), call])
        for at, flow in enumerate(flows):
            if flow.callee == _BARRIER and not function.is_live(RESULT, at + 1):
                lines[at] = lines[at].replace(_BARRIER, _BARRIER_WITHOUT_RESULT)
        return "\n".join([*lines, ""])

    marked = re.sub(FUNCTION, mark, assembly, flags=re.DOTALL)
    return "\n".join([marked, ".section .rodata", ".balign 4", *tables, ""])
