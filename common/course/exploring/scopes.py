"""Lists where each local is alive that dies before its function, for explorer/engine/scopes.cpp."""

from collections.abc import Iterator
from pathlib import Path

from course.exploring.data_types import RESERVED
from course.exploring.debug_info import Frame
from course.exploring.frame_notes import FrameNotes
from course.exploring.function_code import FunctionCode
from course.exploring.instructions import TOP
from course.exploring.libdw import units_of
from course.exploring.unnamed_locals import Life, lives_of_unnamed


def _lives_of_named(code: FunctionCode) -> Iterator[Life]:
    for scope in code.inner_scopes:
        if variables := [v for v in code.variables_of(scope) if not RESERVED.match(v.name)]:
            alive = code.in_scope(scope)
            yield from (Life(range(v.start, v.start + v.size), alive) for v in variables)


def _line_for(life: Life, function: range) -> str:
    is_from_top = int(life.slot.start >= TOP)
    ends = [end for code in life.alive for end in (code.start, code.stop)]
    place = [
        int(life.is_temporary),
        is_from_top,
        life.slot.start - is_from_top * TOP,
        len(life.slot),
    ]
    return " ".join(map(str, [function.start, function.stop, *place, len(life.alive), *ends]))


def write_scopes(program: Path) -> None:
    notes, lines = FrameNotes(program), []
    with units_of(program) as units:
        functions = {f.code.start: (f, unit) for unit in units for f in unit.functions()}
        for start, layout in notes.layouts.items():
            if start in functions and not Frame("", functions[start][0].file, 0).is_standard:
                code = FunctionCode(*functions[start], layout)
                extent = code.function.code
                lives = [*_lives_of_named(code), *lives_of_unnamed(code, notes.lendings_in(extent))]
                lines += [_line_for(life, extent) + "\n" for life in lives]
    Path(f"{program}.scopes").write_text("".join(lines))
