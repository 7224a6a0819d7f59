"""What the assembly shows of each function's frame, and DWARF does not.

The notes are symbols, so that the linker gives them their addresses in the program.
"""

import bisect
import itertools
import re
from pathlib import Path

from course.exploring.instructions import FUNCTION, Layout, Processor
from course.exploring.toolchain import output_of

_NOTE = re.compile(r"^(\w+) t \.note\.(layout|lends)\.\d+\.(\S+)$", re.MULTILINE)


def with_notes(assembly: str, processor: Processor) -> str:
    numbers = itertools.count()
    of_interest = re.compile(rf"^(?:{processor.LENDING}|\t(?:callq?|blr?|\.loc)\s)", re.MULTILINE)

    def note(kind: str, *values: int | None) -> str:
        return f'".note.{kind}.{next(numbers)}.{".".join(map(str, values))}":\n'

    def annotate(function: re.Match[str]) -> str:
        layout, unpassed = processor.layout_of(function[0]), list[int]()

        # clang may take an address ahead of its statement. So each line up to the next call counts.
        def noted(line: re.Match[str]) -> str:
            if line["base"] and (origin := layout.top if "sp" in line["base"] else 0) is not None:
                unpassed.append(origin + processor.offset_lent_by(line))
            before = note("lends", *unpassed) if unpassed else ""
            if not (line["base"] or ".loc" in line[0]):
                unpassed.clear()
            return before + line[0]

        return note("layout", layout.call_frame, layout.top) + of_interest.sub(noted, function[0])

    return re.sub(FUNCTION, annotate, assembly, flags=re.DOTALL)


class FrameNotes:
    def __init__(self, program: Path) -> None:
        self.layouts: dict[int, Layout] = {}  # by the function's start, in order
        self._lendings: list[tuple[int, int]] = []
        symbols = output_of("nm", "--target=elf64-little", "--numeric-sort", program)
        for address, kind, words in _NOTE.findall(symbols):
            values = [None if word == "None" else int(word) for word in words.split(".")]
            if kind == "layout":
                self.layouts[int(address, 16)] = Layout(*values)
            else:
                self._lendings += [(int(address, 16), offset or 0) for offset in values]

    def lendings_in(self, code: range) -> list[tuple[int, int]]:
        """Instructions that handle an address in the frame, each with that offset."""
        first, end = (bisect.bisect_left(self._lendings, (at,)) for at in (code.start, code.stop))
        return self._lendings[first:end]
