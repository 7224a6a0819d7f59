"""What goes around an answer on its way to the compiler, and what comes back."""

import os
import re

_FAULT = re.compile(
    r":\d+:\d+: (error: |fatal error: .*(No such file|file not found))"
    r"|undefined (reference|symbol)|multiple definition|is already defined"
)


def named(source: bytes, name: str) -> bytes:
    """Messages and stacks will call the file `name`, wherever it is compiled."""
    literal = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
    return f'#line 1 "{literal}"\n'.encode() + source + b"\n"


def blames_the_source(output: str) -> bool:
    """A compiler that is killed, or short of something, fails too, but in other words."""
    return bool(_FAULT.search(output))


def needs_gcc(output: str) -> bool:
    """Whether clang has refused one of gcc's extensions. A missing brace reads much like one."""
    refusals = r"error: (function definition is not allowed here|.*will never be supported)"
    return bool(re.search(refusals, output)) and "expected '}'" not in output


def diagnostics(output: str) -> str:
    """What the compiler said, without colours or ninja's own lines."""
    plain = re.sub(r"\x1b\[[0-9;]*[mK]", "", output)
    plain = re.sub(r"^FAILED: .*\n.*\n", "", plain, flags=re.M)
    return re.sub(r"^(ninja: |\[\d+/\d+\] ).*\n", "", plain, flags=re.M).strip()
