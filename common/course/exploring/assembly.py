"""Puts a check before each instruction of a program that may touch shared memory.

The compiler's ThreadSanitizer pass announces most accesses, but not all: which it leaves out
depends on the compiler and its version. The instructions cannot hide any. So the engine compares
each with what was announced, and makes up for the rest; see explorer/engine/checks.cpp. An
instruction that is not understood is refused when it runs, and never taken for harmless.
"""

import dataclasses
import functools
import re
from collections.abc import Iterator

from course.exploring.instructions import FUNCTION, Access, Effect, Kind, Processor

_BEGINS_INLINE = r"(?:#|//) ?(?:APP|Start of file scope inline assembly)"
_ENDS_INLINE = r"(?:#|//) ?(?:NO_APP|End of file scope inline assembly)"
_INLINE = re.compile(rf"{_BEGINS_INLINE}\n(.*?)(?:{_ENDS_INLINE}\n|\Z)", re.DOTALL)
_CODE = re.compile(rf"{FUNCTION}|{_INLINE.pattern}", re.DOTALL)
_LABEL = re.compile(r"[\w.$]+:")
_PREFIX = re.compile(r"((?:^|[;:])[ \t]*(?:lock|repn?[ez]?))[\s;]+", re.MULTILINE)
_MAKES_NO_CODE = re.compile(r"\.(loc|file|cfi_\w+|p2align|b?align|globl|symver)\b")
_CALL = re.compile(r"(call|bl)")


class _Rewriter:
    def __init__(self, processor: Processor) -> None:
        self._processor = processor
        self._effect_of = processor.effect_of
        self._check = functools.cache(processor.check)
        self.refusals: list[str] = []

    def _statement(self, line: str) -> str:
        return " ".join(line.partition(self._processor.COMMENT)[0].split())

    def _refusal(self, what: str) -> str:
        label = f".Lrefusal{len(self.refusals)}"
        self.refusals.append(
            f"{label}: .byte {','.join(map(str, what.encode(errors='replace')))},0"
        )
        return self._check(Access(Kind.REFUSAL, self._processor.operand_for(label), 0))

    def _fence(self, order: int) -> str:
        return self._check(Access(Kind.FENCE, self._processor.STACK_TOP, order))

    def _inline(self, text: str, *, is_in_function: bool) -> Iterator[str]:
        """What a person wrote may be meant as atomic, so it may not touch memory at all."""
        is_reached = True
        for line in _PREFIX.sub(r"\1 ", text).splitlines():
            is_whole = '"' in line or line.lstrip().startswith("#")
            for part in [line] if is_whole else re.split(r";|(?<=:)\s", line):
                statement = self._statement(part)
                if _LABEL.fullmatch(statement):
                    is_reached |= not is_in_function
                elif not is_reached or statement[:1] in "#" or _MAKES_NO_CODE.match(statement):
                    pass
                elif (effect := self._effect_of(statement.lower())).fence and is_in_function:
                    yield self._fence(effect.fence)
                elif not (effect.is_arithmetic if is_in_function else statement[0] == "."):
                    yield self._refusal(f"inline assembly ({statement})")
                    is_reached = False
                yield part

    def _function(self, text: str) -> Iterator[str]:
        # The even pieces are the compiler's own, and the odd ones are inline assembly.
        pieces = _INLINE.split(text)
        own = [
            [(line, self._effect_of_line(line)) for line in _PREFIX.sub(r"\1 ", piece).splitlines()]
            for piece in pieces[::2]
        ]
        effects = [effect for piece in own for _, effect in piece if effect]
        has_frame = any(effect.makes_frame for effect in effects)
        # No pointer leads into a frame whose address is never taken.
        is_private = has_frame and not any(effect.takes_frame_address for effect in effects)
        # Where the sanitizer is switched off, an atomic access looks like any other.
        is_opaque = has_frame and "__tsan_" not in text
        for number, lines in enumerate(own):
            if number:
                yield from self._inline(pieces[2 * number - 1], is_in_function=True)
            yield from self._checked(lines, is_private=is_private, is_opaque=is_opaque)

    def _effect_of_line(self, line: str) -> Effect | None:
        if not line.startswith("\t") or line.startswith("\t."):
            return None
        statement = self._statement(line)
        return self._effect_of(statement) if statement else None

    def _checked(
        self, lines: list[tuple[str, Effect | None]], *, is_private: bool, is_opaque: bool
    ) -> Iterator[str]:
        follows_volatile = False
        for line, effect in lines:
            if not effect:
                yield line
                continue
            accesses = () if effect.is_in_frame and is_private else effect.accesses
            if is_opaque and not effect.is_in_frame:
                accesses = tuple(dataclasses.replace(a, kind=Kind.OPAQUE) for a in accesses)
            yield from map(self._check, accesses)
            if effect.is_unknowable:
                yield self._refusal(f"the instruction {self._statement(line)}")
            if effect.fence:
                yield self._fence(effect.fence)
            if effect.returns and not is_private:
                yield self._check(Access(Kind.RETURN, self._processor.STACK_TOP, 0))
            yield line
            if effect.growth and not is_private:
                yield self._check(effect.growth)
            if _CALL.match(line, 1):
                follows_volatile = "volatile_write" in line
            elif follows_volatile and accesses and accesses[-1].kind == Kind.WRITE:
                yield self._check(dataclasses.replace(accesses[-1], kind=Kind.STORED))

    def rewrite(self, code: re.Match[str]) -> str:
        if code[1] is None:
            return "\n".join([*self._function(code[0]), ""])
        return "\n".join(["", *self._inline(code[1], is_in_function=False), ""])


def with_checks(assembly: str, processor: Processor) -> str:
    rewriter = _Rewriter(processor)
    # The checks see those accesses too. gcc has several for each atomic operation, and they would
    # make every frame look as if its address were taken.
    assembly = re.sub(processor.LOCAL_ANNOUNCEMENT, "", assembly)
    # The engine keeps no such address. Without its tab, the line does not count as taking one.
    assembly = re.sub(processor.EXPECTED_OF_CAS, lambda found: found[0][1:], assembly)
    checked = _CODE.sub(rewriter.rewrite, assembly)
    return "\n".join([checked, ".section .rodata", *rewriter.refusals, ""])
