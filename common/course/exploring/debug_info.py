"""A program's functions, lines and variables, from its DWARF."""

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from course.exploring.data_types import RECORDS, RESERVED, size_of, type_of
from course.exploring.instructions import Layout
from course.exploring.libdw import At, Entry, Op, Tag, Unit

_STANDARD = re.compile(
    r"/include/(.*/)?c\+\+/|/lib(64)?/(.*/)?(gcc|clang)/|/explorer/(engine|ports|program)/"
)
_INSTALLED = re.compile(r"/usr/(local/)?include/")
_SHORT_FUNCTION = 4  # lines with code, of which the braces are two


@dataclass(frozen=True)
class Variable:
    name: str
    start: int
    size: int
    type: Entry | None
    line: int = 0  # of its declaration, unless it is a parameter


@dataclass(frozen=True)
class Frame:
    """A line in a function, which may have been inlined."""

    function: str
    file: str
    line: int
    scope: Entry | None = field(default=None, compare=False)
    unit: Unit | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"

    @property
    def is_standard(self) -> bool:
        """It is in a header of the compiler, of its C++ library, or of the explorer."""
        return bool(_STANDARD.search(self.file))

    @property
    def is_system(self) -> bool:
        return self.is_standard or bool(_INSTALLED.search(self.file))

    @property
    def takes_an_order(self) -> bool:
        """Then it is the caller that chooses the memory order."""
        parameters = (
            [c for c in self.scope.children if c.tag == Tag.PARAMETER] if self.scope else []
        )
        names = [name for p in parameters for name in (p.name, (p.type or p).name)]
        return any(re.fullmatch(r"(\w*_|mem)?order(_t)?|mo", name) for name in names)

    @cached_property
    def is_short(self) -> bool:
        lines = set()
        for offset in self.scope.code[::4] if self.scope else []:
            if self.unit and (place := self.unit.line_at(offset))[0] == self.file and place[1]:
                lines.add(place[1])
            if len(lines) > _SHORT_FUNCTION:
                return False
        return True


def _short_name(function: Entry) -> str:
    if function.name.startswith("operator()"):
        own = [type_of(c) for c in function.children if c.tag == Tag.PARAMETER][:1]
        owner = type_of(own[0]) if own and own[0] else None
        return "lambda" if not owner or not owner.name[:1].isalpha() else owner.name.split("<")[0]
    return function.name if function.name.startswith("operator") else function.name.split("<")[0]


def _declared_in(scope: Entry) -> Iterator[Entry]:
    for entry in scope.children:
        if entry.tag == Tag.BLOCK or (entry.tag == Tag.NAMESPACE and _is_programs(entry)):
            yield from _declared_in(entry)
        else:
            yield entry


def _is_programs(entry: Entry) -> bool:
    return entry.name != "std" and not RESERVED.match(entry.name)


def _variable(entry: Entry, start: int) -> Variable:
    line = entry.number(At.DECL_LINE) if entry.tag == Tag.VARIABLE else 0
    return Variable(entry.name, start, size_of(type_of(entry)), type_of(entry), line)


def locals_among(
    entries: list[Entry], function: Entry, frame: int, layout: Layout
) -> list[Variable]:
    """With their addresses, given the frame pointer."""
    offsets: dict[int, int | None] = {Op.CALL_FRAME: layout.call_frame}
    offsets |= dict.fromkeys((Op.RBP, Op.FROM_RBP, Op.X29, Op.FROM_X29), 0)
    offsets |= dict.fromkeys((Op.RSP, Op.FROM_RSP, Op.FROM_SP), layout.top)
    match function.expression(At.FRAME_BASE):
        case [(base, _)]:
            offsets[Op.FROM_FRAME_BASE] = offsets.get(base)
    return [
        _variable(entry, frame + origin + place[0][1])
        for entry in entries
        if entry.tag in (Tag.VARIABLE, Tag.PARAMETER)
        if len(place := entry.expression(At.LOCATION)) == 1
        if (origin := offsets.get(place[0][0])) is not None
    ]


class DebugInfo:
    """Code is given as the offset that a call returns to."""

    def __init__(self, units: list[Unit]) -> None:
        self._units = units
        functions = [(f, unit) for unit in units for f in unit.functions() if f.code.start]
        self._functions = sorted(functions, key=lambda pair: pair[0].code.start)
        self._frames: dict[int, list[Frame]] = {}

    def _scopes_at(self, code: int) -> tuple[list[Entry], Unit | None]:
        """The function, and then each block and inlined function inside it."""
        at = bisect.bisect_left(self._functions, code, key=lambda pair: pair[0].code.start) - 1
        if at < 0 or code - 1 not in self._functions[at][0].code:
            return [], None
        function, unit = self._functions[at]
        scopes = [function]
        for scope in scopes:
            inner = (c for c in scope.children if c.tag in (Tag.BLOCK, Tag.INLINED))
            scopes += [entry for entry in inner if entry.has_code_at(code - 1)][:1]
        return scopes, unit

    def function_at(self, code: int) -> Entry | None:
        return next(iter(self._scopes_at(code)[0]), None)

    def frames_at(self, code: int) -> list[Frame]:
        """Innermost first."""
        if code not in self._frames:
            scopes, unit = self._scopes_at(code)
            frames = self._frames[code] = []
            file, line = unit.line_at(code - 1) if unit else ("", 0)
            for scope in reversed(scopes):
                if unit and scope.tag != Tag.BLOCK:
                    frames += [Frame(_short_name(scope), file, line, scope, unit)] * bool(line)
                    file = unit.files[scope.number(At.CALL_FILE)]
                    line = scope.number(At.CALL_LINE)
        return self._frames[code]

    def own_files(self) -> list[str]:
        """The program's sources, and those of its headers that are not the system's."""
        files = {file for unit in self._units for file in unit.files}
        return sorted(f for f in files if not Frame("", f, 0).is_system and Path(f).is_file())

    @cached_property
    def _declarations(self) -> list[Entry]:
        functions = [function for function, _ in self._functions if _is_programs(function)]
        return [entry for scope in (*self._units, *functions) for entry in _declared_in(scope)]

    @cached_property
    def structs(self) -> list[Entry]:
        structs = (entry for entry in self._declarations if entry.tag in RECORDS and entry.name)
        own = (s for s in structs if _is_programs(s) and not Frame("", s.file, 0).is_system)
        return [struct for struct in own if struct.name != "__va_list_tag"]  # the compiler's

    def static_variables(self, *, per_thread: bool) -> list[Variable]:
        variables = []
        for entry in self._declarations:
            match entry.expression(At.LOCATION) if entry.tag == Tag.VARIABLE else []:
                case [(Op.ADDRESS, start)] if not per_thread:
                    variables.append(_variable(entry, start))
                case [(_, start), (Op.PUSH_TLS | Op.FORM_TLS, _)] if per_thread:
                    variables.append(_variable(entry, start))
        return variables

    def locals_at(
        self, code: int, frame: int, top: int, *, in_scope: bool = False
    ) -> list[Variable]:
        """Those of the function that has that code, given x86-64's frame and stack pointers."""
        scopes = self._scopes_at(code)[0]
        if not scopes:
            return []
        entries = list(_declared_in(scopes[0]))
        if in_scope:
            entries = [c for scope in scopes if scope.tag != Tag.INLINED for c in scope.children]
        named = [entry for entry in entries if entry.name]
        return locals_among(named, scopes[0], frame, Layout(call_frame=16, top=top - frame))
