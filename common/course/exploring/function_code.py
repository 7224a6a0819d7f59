"""Which of a function's code belongs to which of its blocks and lines."""

import bisect
import linecache
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from course.exploring.debug_info import Variable, locals_among
from course.exploring.instructions import Layout
from course.exploring.libdw import At, Entry, Row, Tag, Unit
from course.exploring.statements import Position
from course.exploring.toolchain import is_cxx


def _inner_scopes(scope: Entry) -> Iterator[Entry]:
    for entry in scope.children:
        if entry.tag in (Tag.BLOCK, Tag.INLINED):
            yield entry
            yield from _inner_scopes(entry)


@dataclass
class FunctionCode:
    function: Entry
    unit: Unit
    layout: Layout

    @property
    def is_cxx(self) -> bool:
        return is_cxx(Path(self.unit.name))

    @cached_property
    def inner_scopes(self) -> list[Entry]:
        return list(_inner_scopes(self.function))

    def blocks_at(self, offset: int) -> list[Entry]:
        """Outermost first. Inlined code is in the block of its call."""
        around = (scope for scope in self.inner_scopes if scope.has_code_at(offset))
        return [self.function, *takewhile(lambda scope: scope.tag == Tag.BLOCK, around)]

    def variables_of(self, scope: Entry) -> list[Variable]:
        return locals_among(scope.children, self.function, 0, self.layout)

    @property
    def variables(self) -> list[Variable]:
        return [
            v for scope in (self.function, *self.inner_scopes) for v in self.variables_of(scope)
        ]

    @cached_property
    def _rows(self) -> list[Row]:
        return [row for row in self.unit.rows_in(self.function.code) if row.code]

    @property
    def file(self) -> str:
        return self._rows[0].file

    @cached_property
    def _positions(self) -> list[Position | None]:
        """Of each row, if it is on one of the function's lines. Inlined code is at its call."""
        inlined = [scope for scope in self.inner_scopes if scope.tag == Tag.INLINED]
        positions = []
        for row in self._rows:
            file, line, column = row.file, row.line, row.column
            if call := next(
                (s for s in inlined if any(row.code.start in r for r in s.ranges)), None
            ):
                file = self.unit.files[call.number(At.CALL_FILE)]
                line, column = call.number(At.CALL_LINE), call.number(At.CALL_COLUMN)
            is_own = file == self.file and line >= self._rows[0].line
            positions.append((line, column) if is_own else None)
        return positions

    @cached_property
    def last_position(self) -> Position:
        return max(filter(None, self._positions))

    def position_at(self, offset: int) -> Position | None:
        return self._positions[
            bisect.bisect(self._rows, offset, key=lambda row: row.code.start) - 1
        ]

    def up_to(self, end: Position) -> list[range]:
        """All the code that is not known to come from further on in the source."""
        both = zip(self._rows, self._positions, strict=True)
        return [row.code for row, position in both if not position or position <= end]

    def in_scope(self, scope: Entry) -> list[range]:
        """clang puts a block's destructors outside it: at its brace, or on one of its own lines."""
        if scope == self.function or "clang" not in self.unit.text(At.PRODUCER):
            return scope.ranges
        first = min((v.line for v in self.variables_of(scope) if v.line), default=0)
        last = max((r.line for r in self._rows if scope.has_code_at(r.code.start)), default=first)
        return scope.ranges + [
            row.code
            for row in self._rows
            if first <= row.line <= last
            or linecache.getline(row.file, row.line).encode()[row.column - 1 : row.column]
            in (b"}", b"")
        ]
