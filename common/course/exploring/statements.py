"""Where the statements and blocks of a C or C++ file end, as far as its punctuation tells.

Macros and braces without a semicolon can hide an end. The answer is then a later one.
"""

import bisect
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

Position = tuple[int, int]  # a line and a column, as DWARF counts them

_TOKEN = re.compile(
    rb"""//(?:\\\r?\n|.)*|/\*(?s:.*?)\*/|\#(?:\\\r?\n|.)*|R"(\w*)\((?s:.*?)\)\1"|\b\d[\w']*"""
    rb"""|"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'|(?P<kept>[][(){};]|\b(?:if|else|for|while)\b)\s*"""
)
_PAIRS = {")": "(", "]": "[", "}": "{"}
# C makes a block of what these govern, even if it has no braces.
_GOVERNED = re.compile(r"(?:.*\{)?(?:(?:if|for|while)\(|else)[^{]*(?<!if)(?<!for)(?<!while)")


@dataclass
class _Token:
    """A bracket holds what comes up to its partner."""

    text: str
    start: Position
    end: Position
    next_line: int = 0  # on which there is anything after it
    inside: list["_Token"] = field(default_factory=list)


@dataclass(frozen=True)
class Statement:
    first_line: int
    end: Position
    end_of_block: Position


@cache
def _parsed(file: str) -> _Token | None:
    source = Path(file).read_bytes() if Path(file).is_file() else b""
    lines = [0, *(found.end() for found in re.finditer(b"\r\n?|\n", source))]
    opened = [_Token("", (0, 0), (len(lines) + 1, 0))]
    for found in _TOKEN.finditer(source):
        if not found["kept"]:
            continue
        text, line = found["kept"].decode(), bisect.bisect_right(lines, found.start())
        position = line, found.start() - lines[line - 1] + 1
        if text not in _PAIRS:
            opened[-1].inside.append(
                _Token(text, position, position, bisect.bisect_right(lines, found.end()))
            )
            opened += opened[-1].inside[-1:] * (text in _PAIRS.values())
        elif opened[-1].text == _PAIRS[text]:
            opened.pop().end = position
        else:
            return None  # the branches of an #if do not pair up
    return opened[0] if len(opened) == 1 else None


def statement_at(file: str, position: Position, last_of_function: Position) -> Statement | None:
    """In the innermost block that is the function's own, and not that of a lambda in it."""
    group, found = _parsed(file), None
    while group:
        tokens = group.inside
        at = bisect.bisect_left(tokens, position, key=lambda token: token.end)
        first = next((n for n in range(at, 0, -1) if tokens[n - 1].text == ";"), 0)
        end = next((token.end for token in tokens[at:] if token.text == ";"), None)
        before = "".join(token.text for token in tokens[first:at])
        if group.text == "{" and end:
            first_line = (tokens[first - 1] if first else group).next_line
            is_governed = _GOVERNED.fullmatch(before)
            found = Statement(first_line, end, end if is_governed else group.end)
        group = (
            tokens[at]
            if at < len(tokens) and tokens[at].start < position < tokens[at].end
            else None
        )
        if (
            group
            and group.text == "{"
            and re.search(r"\[\(*$", before)
            and group.end < last_of_function
        ):
            break
    return found
