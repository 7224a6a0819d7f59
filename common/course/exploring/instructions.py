"""What assembly.py and marks.py need to know of a processor, and what they tell the engine."""

import enum
import re
from dataclasses import dataclass
from typing import Protocol

CHECK = "__tsan_check"  # see explorer/engine/checks.cpp
BLOCK_HOOK = "__sanitizer_cov_trace_pc"
FUNCTION = r"\t\.cfi_startproc\n.*?\t\.cfi_endproc\n"


class Kind(enum.IntEnum):
    """What a check tells the engine. explorer/engine/checks.cpp has the same numbers."""

    READ = 0
    WRITE = 1
    OPAQUE = 2  # an access that must not be to shared memory, since its nature is unknown
    GROWN = 3  # the stack has, by so many bytes; with 0, it may have moved either way
    RETURN = 4
    STORED = 5  # after a store that may be the volatile one that was announced
    FENCE = 6  # its size is its order
    REFUSAL = 7  # its address is that of a text


KINDS = len(Kind)
ACQUIRE, RELEASE, SEQ_CST = 2, 3, 5


@dataclass(frozen=True)
class Access:
    kind: Kind
    operand: str  # in the processor's syntax
    size: int
    is_repeated: bool = False  # as many times as x86's %rcx says


@dataclass(frozen=True)
class Effect:
    """Of one instruction."""

    accesses: tuple[Access, ...] = ()
    is_in_frame: bool = False  # its accesses are relative to the frame pointer or the stack pointer
    takes_frame_address: bool = False
    makes_frame: bool = False
    growth: Access | None = None
    returns: bool = False
    fence: int | None = None
    is_unknowable: bool = False
    is_arithmetic: bool = False  # it depends on its registers alone, and changes nothing else


TOP = 1 << 40  # an offset near this one is from the stack pointer, which the engine knows


@dataclass(frozen=True)
class Layout:
    """Of a function's frame: how far two places are from the frame pointer, if that is known."""

    call_frame: int | None = None  # DWARF's CFA
    top: int | None = None  # of the stack


# A byte of the frame, by its offset from the frame pointer, or a register that calls preserve.
Place = int | str
RESULT = "result"  # the register in which a call returns a number


@dataclass(frozen=True)
class Flow:
    """Of control and of data, through one line."""

    reads: frozenset[Place] = frozenset()
    overwrites: frozenset[Place] = frozenset()
    lends: int | None = None  # it takes this byte's address
    is_indexed: bool = False  # it may reach any slot
    label: str = ""
    target: str = ""  # a label, or anything else if that is not known
    callee: str = ""
    goes_on: bool = True


class Processor(Protocol):
    COMMENT: str
    STACK_TOP: str
    LOCAL_ANNOUNCEMENT: str  # a pattern for the code that announces an access to a slot
    EXPECTED_OF_CAS: str  # one for the code that passes a slot's address as that
    LENDING: str  # one for the code that takes a slot's address, from the register `base`

    def effect_of(self, instruction: str) -> Effect: ...

    def check(self, access: Access) -> str:
        """Code that calls CHECK(address, size * KINDS + kind), and changes nothing."""

    def layout_of(self, function: str) -> Layout: ...

    def offset_lent_by(self, lending: re.Match[str]) -> int: ...

    def operand_for(self, label: str) -> str: ...

    def flows_of(self, statements: list[str]) -> list[Flow]:
        """Of all the lines of a function."""

    def prepare_head(self, dead_registers: list[str], table: str) -> list[str]:
        """Code that clears those, and passes the table's address to the next call."""
