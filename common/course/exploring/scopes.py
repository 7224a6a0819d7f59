"""Lists where each local of an inner block is alive, for explorer/engine/scopes.cpp."""

import linecache
from collections.abc import Iterator
from pathlib import Path

from course.exploring.data_types import RESERVED
from course.exploring.debug_info import Frame, locals_among
from course.exploring.libdw import At, Entry, Tag, Unit, units_of

_TOP = 1 << 40  # stands for the stack pointer, while 0 stands for the frame pointer


def _inner_scopes(scope: Entry) -> Iterator[Entry]:
    for entry in scope.children:
        if entry.tag in (Tag.BLOCK, Tag.INLINED):
            yield entry
            yield from _inner_scopes(entry)


def _clean_up_code(scope: Entry, first: int, function: Entry, unit: Unit) -> Iterator[range]:
    """clang puts a block's destructors outside it: at its brace, or on one of its own lines."""
    rows = unit.rows_in(function.code)
    last = max((r.line for r in rows if scope.has_code_at(r.code.start)), default=first)
    for row in rows:
        text = linecache.getline(row.file, row.line).encode()
        if first <= row.line <= last or text[row.column - 1 : row.column] in (b"}", b""):
            yield row.code


def _lines_for(function: Entry, unit: Unit) -> Iterator[list[int]]:
    for scope in _inner_scopes(function):
        named = [entry for entry in scope.children if not RESERVED.match(entry.name)]
        for variable in locals_among(named, function, 0, _TOP):
            alive = scope.ranges
            if "clang" in unit.text(At.PRODUCER):
                alive = [*alive, *_clean_up_code(scope, variable.line, function, unit)]
            is_from_top = variable.start >= _TOP
            place = [is_from_top, variable.start - is_from_top * _TOP, variable.size]
            ends = [end for code in alive for end in (code.start, code.stop)]
            yield [function.code.start, function.code.stop, *place, len(alive), *ends]


def write_scopes(program: Path) -> None:
    with units_of(program) as units:
        lines = sorted(
            line
            for unit in units
            for function in unit.functions()
            if function.code.start and not Frame("", function.file, 0).is_standard
            for line in _lines_for(function, unit)
        )
    text = "".join(" ".join(str(int(number)) for number in line) + "\n" for line in lines)
    Path(f"{program}.scopes").write_text(text)
