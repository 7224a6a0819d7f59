"""Where a function's compound literals and C++ temporaries are alive.

DWARF does not list them. But each is a part of the frame that is no variable's, and whose address
is taken. The statement that takes it says how long it lives. In any doubt, it lives longer.
"""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from course.exploring.data_types import RECORDS, members_of, type_of
from course.exploring.function_code import FunctionCode
from course.exploring.instructions import TOP
from course.exploring.libdw import At, Entry, Tag
from course.exploring.statements import Statement, statement_at


@dataclass(frozen=True)
class Life:
    slot: range  # of offsets in the frame
    alive: list[range]
    is_temporary: bool = False


def _may_bind_a_temporary(kind: Entry | None) -> bool:
    """A temporary that is bound to a reference lives as long as the reference."""
    if not kind or kind.tag not in (*RECORDS, Tag.ARRAY):
        return bool(kind and kind.tag in (Tag.REFERENCE, Tag.RVALUE_REFERENCE))
    parts = [kind] if kind.tag == Tag.ARRAY else [member for _, member in members_of(kind)]
    return kind.name.startswith("initializer_list") or any(
        _may_bind_a_temporary(type_of(part)) for part in parts
    )


def _binding(blocks: list[Entry], statement: Statement) -> Iterator[Entry]:
    """Those that have a reference which the statement may declare. A range-for's has no line."""
    lines = range(statement.first_line, statement.end[0] + 1)
    for block in blocks:
        for entry in block.children:
            is_hidden = block == blocks[-1] and entry.has(At.ARTIFICIAL)
            is_declared = is_hidden or entry.number(At.DECL_LINE) in lines
            if entry.tag == Tag.VARIABLE and is_declared and _may_bind_a_temporary(type_of(entry)):
                yield block


def _unnamed(
    code: FunctionCode, lendings: list[tuple[int, int]]
) -> Iterator[tuple[range, list[int]]]:
    """Each, with the code that takes its address. It is taken to reach up to the next one."""
    sizes = {variable.start: variable.size or math.inf for variable in code.variables}
    named = sorted(sizes)
    sites = defaultdict(list)
    for site, offset in lendings:
        below = [start for start in named if start <= offset and (start >= TOP) == (offset >= TOP)]
        is_named = below and offset < below[-1] + sizes[below[-1]]
        # Unless variables are found from the stack pointer, it leads to a variable-length array.
        if not is_named and (offset < TOP or named[-1:] >= [TOP]):
            sites[offset].append(site)
    ends = sorted({*named, *sites, 0, code.layout.call_frame or 0, 2 * TOP})
    for offset, own in sites.items():
        end = ends[bisect.bisect_right(ends, offset)]
        if (end >= TOP) == (offset >= TOP):  # or it is among the caller's arguments
            yield range(offset, end), own


def lives_of_unnamed(code: FunctionCode, lendings: list[tuple[int, int]]) -> Iterator[Life]:
    for slot, sites in _unnamed(code, lendings):
        known = {
            site: statement
            for site in sites
            if (position := code.position_at(site))
            and (statement := statement_at(code.file, position, code.last_position))
        }
        if not known:
            continue
        if not code.is_cxx:
            yield Life(slot, code.up_to(max(each.end_of_block for each in known.values())))
        elif binding := {b for at in known for b in _binding(code.blocks_at(at), known[at])}:
            yield Life(slot, [part for scope in binding for part in code.in_scope(scope)])
        else:
            yield Life(
                slot, code.up_to(max(each.end for each in known.values())), is_temporary=True
            )
