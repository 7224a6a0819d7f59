"""The little that the reporter needs of libdw, the DWARF library of elfutils."""

import bisect
import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint8, c_uint64, c_void_p
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path
from typing import Any


class Tag(IntEnum):
    ARRAY, CLASS, PARAMETER, BLOCK, MEMBER = 0x01, 0x02, 0x05, 0x0B, 0x0D
    POINTER, REFERENCE, STRUCT, TYPEDEF, UNION, INHERITANCE = 0x0F, 0x10, 0x13, 0x16, 0x17, 0x1C
    INLINED, CONST, FUNCTION, VARIABLE, VOLATILE, RESTRICT = 0x1D, 0x26, 0x2E, 0x34, 0x35, 0x37
    NAMESPACE, RVALUE_REFERENCE, ATOMIC = 0x39, 0x42, 0x47


class At(IntEnum):
    LOCATION, BYTE_SIZE, LOW_PC, COMP_DIR, UPPER_BOUND = 0x02, 0x0B, 0x11, 0x1B, 0x2F
    ARTIFICIAL, COUNT, MEMBER_LOCATION, DECL_LINE, DECLARATION = 0x34, 0x37, 0x38, 0x3B, 0x3C
    PRODUCER, ENCODING, FRAME_BASE, TYPE = 0x25, 0x3E, 0x40, 0x49
    CALL_COLUMN, CALL_FILE, CALL_LINE = 0x57, 0x58, 0x59


class Op(IntEnum):
    ADDRESS, PUSH_TLS, FROM_FRAME_BASE, FORM_TLS, CALL_FRAME = 0x03, 0xE0, 0x91, 0x9B, 0x9C
    RBP, RSP, FROM_RBP, FROM_RSP = 0x56, 0x57, 0x76, 0x77
    X29, FROM_X29, FROM_SP = 0x6D, 0x8D, 0x8F  # arm64's


_Opaque = c_void_p * 4  # a Dwarf_Die, or a Dwarf_Attribute


class _Operation(ctypes.Structure):
    _fields_ = (("atom", c_uint8), ("number", ctypes.c_int64), ("rest", c_uint64 * 2))


@cache
def _dw() -> Any:
    library = ctypes.CDLL("libdw.so.1")
    for name in ("begin", "offdie", "attr_integrate", "formref_die", "getsrc_die", "onesrcline"):
        getattr(library, f"dwarf_{name}").restype = c_void_p
    for name in ("diename", "formstring", "linesrc", "filesrc", "decl_file"):
        getattr(library, f"dwarf_{name}").restype = c_char_p
    return library


class Entry:
    """A debugging information entry. It has the attributes of its declaration as well."""

    def __init__(self, die: Any) -> None:
        self._die = _Opaque(*die)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and self._die[0] == other._die[0]

    def __hash__(self) -> int:
        return hash(self._die[0])

    @cached_property
    def tag(self) -> int:
        return int(_dw().dwarf_tag(self._die))

    @cached_property
    def name(self) -> str:
        return os.fsdecode(_dw().dwarf_diename(self._die) or b"")

    @property
    def file(self) -> str:
        return os.path.normpath(os.fsdecode(_dw().dwarf_decl_file(self._die) or b""))

    @cached_property
    def children(self) -> list["Entry"]:
        found, die = [], _Opaque()
        status = _dw().dwarf_child(self._die, die)
        while status == 0:
            found.append(Entry(die))
            status = _dw().dwarf_siblingof(die, die)
        return found

    def _attribute(self, name: At) -> Any:
        attribute = _Opaque()
        return attribute if _dw().dwarf_attr_integrate(self._die, name, attribute) else None

    def has(self, name: At) -> bool:
        return bool(_dw().dwarf_hasattr(self._die, name))

    def number(self, name: At) -> int:
        value = c_uint64()
        _dw().dwarf_formudata(self._attribute(name), byref(value))
        return value.value

    def text(self, name: At) -> str:
        return os.fsdecode(_dw().dwarf_formstring(self._attribute(name)) or b"")

    @cached_property
    def type(self) -> "Entry | None":
        die = _Opaque()
        return Entry(die) if _dw().dwarf_formref_die(self._attribute(At.TYPE), die) else None

    def expression(self, name: At) -> list[tuple[int, int]]:
        """Each operation, with its operand."""
        operations, count = POINTER(_Operation)(), c_size_t()
        if attribute := self._attribute(name):
            _dw().dwarf_getlocation(attribute, byref(operations), byref(count))
        return [(operations[i].atom, operations[i].number) for i in range(count.value)]

    @cached_property
    def code(self) -> range:
        low, high = c_uint64(), c_uint64()
        _dw().dwarf_lowpc(self._die, byref(low))
        _dw().dwarf_highpc(self._die, byref(high))
        return range(low.value, high.value)

    @cached_property
    def ranges(self) -> list[range]:
        """Of its code, which for a block may be in pieces."""
        found, at, low, high = [], 0, c_uint64(), c_uint64()
        wanted = byref(c_uint64()), byref(low), byref(high)  # the first is libdw's own
        while (at := _dw().dwarf_ranges(self._die, c_size_t(at), *wanted)) > 0:
            found.append(range(low.value, high.value))
        return found

    def has_code_at(self, offset: int) -> bool:
        return bool(_dw().dwarf_haspc(self._die, c_uint64(offset)) > 0)


@dataclass(frozen=True)
class Row:
    """Of the table of lines."""

    code: range
    file: str
    line: int
    column: int


@cache
def _path_in(folder: str, name: bytes) -> str:
    return os.path.normpath(Path(folder, os.fsdecode(name)))


class Unit(Entry):
    """What came of one source file."""

    def functions(self) -> list[Entry]:
        """Wherever they are nested."""
        found = []

        def note(die: Any, _: object) -> int:
            found.append(Entry(die.contents))
            return 0

        callback = ctypes.CFUNCTYPE(c_int, POINTER(_Opaque), c_void_p)(note)
        _dw().dwarf_getfuncs(self._die, callback, None, c_size_t(0))
        return found

    def _path(self, name: bytes | None) -> str:
        return _path_in(self._folder, name) if name else ""

    @cached_property
    def _folder(self) -> str:
        return self.text(At.COMP_DIR)

    @cached_property
    def files(self) -> list[str]:
        files, count = c_void_p(), c_size_t()
        _dw().dwarf_getsrcfiles(self._die, byref(files), byref(count))
        names = (_dw().dwarf_filesrc(files, c_size_t(n), None, None) for n in range(count.value))
        return [self._path(name) for name in names] or [""]

    def rows_in(self, code: range) -> list[Row]:
        lines, count = c_void_p(), c_size_t()
        _dw().dwarf_getsrclines(self._die, byref(lines), byref(count))

        def at(index: int) -> c_void_p:
            return c_void_p(_dw().dwarf_onesrcline(lines, c_size_t(index)))

        def field(name: str, index: int) -> int:
            value = c_uint64() if name == "addr" else c_int()
            getattr(_dw(), f"dwarf_line{name}")(at(index), byref(value))
            return value.value

        first, end = (
            bisect.bisect_left(range(count.value), offset, key=lambda index: field("addr", index))
            for offset in (code.start, code.stop)
        )
        return [
            Row(
                range(field("addr", n), field("addr", n + 1)),
                self._path(_dw().dwarf_linesrc(at(n), None, None)),
                field("no", n),
                field("col", n),
            )
            for n in range(first, end)
        ]

    def line_at(self, offset: int) -> tuple[str, int]:
        line, number = c_void_p(_dw().dwarf_getsrc_die(self._die, c_uint64(offset))), c_int()
        _dw().dwarf_lineno(line, byref(number))
        return self._path(_dw().dwarf_linesrc(line, None, None)), number.value


@contextmanager
def units_of(program: Path) -> Iterator[list[Unit]]:
    """They, and all that comes from them, are of use only until the block ends."""
    with program.open("rb") as file:
        handle = c_void_p(_dw().dwarf_begin(file.fileno(), 0))
        units, start, end, header, die = [], 0, c_uint64(), c_size_t(), _Opaque()
        wanted = byref(end), byref(header), None, None, None
        while _dw().dwarf_nextcu(handle, c_uint64(start), *wanted) == 0:
            if _dw().dwarf_offdie(handle, c_uint64(start + header.value), die):
                units.append(Unit(die))
            start = end.value
        try:
            yield units
        finally:
            _dw().dwarf_end(handle)
