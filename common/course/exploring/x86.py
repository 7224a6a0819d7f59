"""x86-64's instructions, in AT&T's syntax: which of them touch memory, and how."""

import functools
import re

from course.exploring.instructions import (
    ACQUIRE,
    CHECK,
    KINDS,
    RELEASE,
    RESULT,
    SEQ_CST,
    TOP,
    Access,
    Effect,
    Flow,
    Kind,
    Layout,
    Place,
)

COMMENT = "#"
STACK_TOP = "(%rsp)"
LOCAL_ANNOUNCEMENT = (
    r"\tleaq\t-\d+\(%rbp\), (%rax\n\tmovq\t%rax, )?%rdi\n\tcallq?\t__tsan_(read|write)\d+@PLT\n"
)

EXPECTED_OF_CAS = (
    r"\tleaq\t-\d+\(%rbp\), (%rax\n(\tmov\w\t\$.*\n)*\tmovq\t%rax, )?%rsi\n(\tmov.*\n)*"
    r"\tcall\t__tsan_atomic\d+_compare_exchange"
)
LENDING = (
    r"\t(?:leaq\t(?P<offset>-?\d*)\(|movq\t(?=%rsp, %r(?!bp)))%(?P<base>r[bs]p)(?:\), %r(?!sp)|,)"
)

_FENCES = {"mfence": SEQ_CST, "lfence": ACQUIRE, "sfence": RELEASE}
_LOCKED_NOTHING = re.compile(r"lock (add|or)[bwlq]? \$(0x)?0, ?-?\w*\(%rsp\)")
_PARTS = re.compile(r"((?:(?:lock|rep\w*|notrack|data16) )*)(\S+) ?(.*)")
_OPERAND = re.compile(r"(?:[^,( ]|\([^)]*\))+")
_NO_ACCESS = re.compile(r"lea[wlq]?|nop[wlq]?|prefetch\w*|clflush\w*|clwb")
# These reach memory that no operand names, or the kernel, or answer differently each time.
_UNKNOWABLE = re.compile(
    r"sys\w+|int|v?maskmov(q|dqu)|xlatb?|(cmps|scas|lods|ins|outs)[bwlq]?|rd(tscp?|rand.?|seed.?|pid)"
    r"|x(begin|end|abort)|u?m(onitor|wait)x?|clzero|movdir64b|enqcmds?|v\w*(gather|scatter)\w*"
)
_INTEGER = (
    r"mov|movabs|movbe|movnti|add|adc|sub|sbb|and|or|xor|not|neg|inc|dec|i?mul|i?div|cmp|test"
    r"|s[ah][lr]|ro[lr]|bs[fr]|[lt]zcnt|popcnt|bswap|crc32|cmov\w+?"
)
_ARITHMETIC = re.compile(rf"({_INTEGER}|lea|xchg|mov[sz][bwl]|bt)[bwlq]?|set\w+|pause|nop")
_LETTERS = {"b": 1, "w": 2, "l": 4, "d": 4, "q": 8}
_FLOATS = {"s": 4, "l": 8, "d": 8, "t": 10}
# A mnemonic, and the bytes that its one group stands for. With no letter, a register tells.
_SIZES: list[tuple[re.Pattern[str], dict[str, int]]] = [
    (re.compile(pattern), sizes)
    for pattern, sizes in [
        (r"mov[sz]([bwl])[wlq]", _LETTERS),
        (r"cmov\w+()", {}),
        (rf"(?:{_INTEGER})([bwlq]?)", _LETTERS),
        (r"(?:push|pop|call|jmp)q?()", {"": 8}),
        (r"set\w+()", {"": 1}),
        (r"f(?:ld|nst)cw()", {"": 2}),
        (r"fi(?:ld|stt?p?|add|subr?|mul|divr?)(s|l|ll|q)", {"s": 2, "l": 4, "ll": 8, "q": 8}),
        (r"f(?:ld|stp?|add|subr?|mul|divr?|comp?)([slt])", _FLOATS),
        (r"v?cvtsi2s[sd]([lq])", _LETTERS),
        (r"v?cvtt?s([sd])2s\w+", _FLOATS),
        (r"v?(?:mov|add|sub|mul|div|min|max|sqrt|u?comi|cmp\w*|broadcast|fn?m\w+)s([sd])", _FLOATS),
        (r"v?(?:mov|pinsr|pextr|pbroadcast)([bwdq])", _LETTERS),
        (r"v?mov[lh]p[sd]()", {"": 8}),
        (r"v(?:insert|extract)[fi]128()", {"": 16}),
        (r"v?(?:mov(?:nt)?dq[au]?\d*|lddqu|p(?:add|sub|mul|and|x?or|cmp|min|max|shuf)\w*)()", {}),
        (r"v?(?:mov(?:[au]|nt)|add|sub|mul|div|min|max|sqrt|andn?|x?or|shuf|cmp\w*)p[sd]()", {}),
    ]
]
_REGISTERS = [
    (re.compile(pattern), size)
    for pattern, size in [
        (r"%zmm", 64),
        (r"%ymm", 32),
        (r"%xmm", 16),
        (r"%(r[a-z]{2}|r\d+|mm\d)\b", 8),
        (r"%(e[a-z]{2}|r\d+d)\b", 4),
        (r"%([a-d]x|[sd]i|r\d+w)\b", 2),
        (r"%", 1),
    ]
]
_ONLY_READS = re.compile(r"(cmp|test|push|call|jmp|i?mul|i?div)[bwlq]?|f(?!i?st|nst)\w+")


def _size_of(mnemonic: str, registers: str) -> int | None:
    for pattern, sizes in _SIZES:
        if found := pattern.fullmatch(mnemonic):
            by_register = (size for name, size in _REGISTERS if name.search(registers))
            return sizes.get(found[1]) or next(by_register, None)
    return None


def _is_memory(operand: str, mnemonic: str) -> bool:
    if mnemonic.startswith(("j", "call", "loop")):
        return operand.startswith("*") and not operand.startswith("*%")
    return not operand.startswith(("$", "%", "{"))


def _stack_growth(mnemonic: str, source: str) -> Access | None:
    """For an instruction that sets the stack pointer."""
    if mnemonic == "leaq" or source == "%rbp":  # on the way to a return
        return None
    amount = int(source[1:]) if re.fullmatch(r"\$-?\d+", source) else 0
    amount *= {"subq": 1, "addq": -1}.get(mnemonic, 0)
    return Access(Kind.GROWN, STACK_TOP, amount) if amount >= 0 else None


def _string_accesses(mnemonic: str, *, is_repeated: bool) -> tuple[Access, ...]:
    size = _LETTERS[mnemonic[-1]]
    write = Access(Kind.WRITE, "(%rdi)", size, is_repeated)
    read = Access(Kind.READ, "(%rsi)", size, is_repeated)
    return (read, write) if mnemonic.startswith("movs") else (write,)


@functools.cache
def effect_of(instruction: str) -> Effect:
    parts = _PARTS.fullmatch(instruction)
    assert parts
    prefixes, mnemonic, rest = parts.groups()
    if mnemonic in _FENCES or _LOCKED_NOTHING.fullmatch(instruction):
        return Effect(fence=_FENCES.get(mnemonic, SEQ_CST))
    if _UNKNOWABLE.fullmatch(mnemonic) or re.search("%[fg]s:", rest):
        return Effect(is_unknowable=True)
    if re.fullmatch("(movs|stos)[bwlq]", mnemonic):
        return Effect(_string_accesses(mnemonic, is_repeated=bool(prefixes)))
    if re.fullmatch(r"movq %rsp, ?%rbp", instruction):
        return Effect(makes_frame=True, growth=Access(Kind.GROWN, STACK_TOP, 0))
    operands = _OPERAND.findall(re.sub(r"\{[^}]*\}", "", rest))
    if operands[-1:] == ["%rsp"]:
        return Effect(growth=_stack_growth(mnemonic, operands[0]))
    memory = next((operand for operand in operands if _is_memory(operand, mnemonic)), None)
    if not memory or _NO_ACCESS.fullmatch(mnemonic) or "@GOTPCREL" in memory:
        uses_frame = bool(re.search("%r[bs]p", rest)) and not mnemonic.startswith(("push", "pop"))
        return Effect(
            takes_frame_address=uses_frame,
            returns=mnemonic in ("ret", "retq"),
            is_arithmetic=bool(_ARITHMETIC.fullmatch(mnemonic) or _NO_ACCESS.fullmatch(mnemonic)),
        )
    registers = " ".join(operand for operand in operands if operand != memory)
    size = None if prefixes == "lock " or "{" in rest else _size_of(mnemonic, registers)
    writes = operands[-1] == memory and not _ONLY_READS.fullmatch(mnemonic)
    kind = Kind.OPAQUE if size is None else Kind.WRITE if writes else Kind.READ
    return Effect(
        (Access(kind, memory.lstrip("*"), size or 1),),
        is_in_frame=bool(re.search(r"\(%r[bs]p", memory)),
        takes_frame_address=bool(re.search("%r[bs]p", registers) or re.search(r"bp,", memory)),
    )


def check(access: Access) -> str:
    lines = ["pushq %rdi", "pushq %rsi", f"leaq {access.operand}, %rdi"]
    if "(%rsp" in access.operand:
        lines.append("leaq 16(%rdi), %rdi")
    if access.is_repeated:
        lines += [f"leaq (,%rcx,{access.size}), %rsi", f"leaq {access.kind:d}(,%rsi,{KINDS}), %rsi"]
    else:
        lines.append(f"movq ${access.size * KINDS + access.kind}, %rsi")
    return "\n".join([*lines, f"call *{CHECK}@GOTPCREL(%rip)", "popq %rsi", "popq %rdi"])


def layout_of(function: str) -> Layout:
    return Layout(call_frame=16, top=TOP)


def offset_lent_by(lending: re.Match[str]) -> int:
    return int(lending["offset"] or 0)


def operand_for(label: str) -> str:
    return f"{label}(%rip)"


def _registers_in(text: str) -> set[Place]:
    names = re.findall(r"%(?:[re]?([ab])[xlh]|(r1[2-5])[dwb]?)\b", text)
    return {numbered or {"a": RESULT, "b": "rbx"}[letter] for letter, numbered in names}


@functools.cache
def _flow_of(statement: str) -> Flow:
    if not statement or statement[0] == ".":
        return Flow()
    mnemonic, _, rest = statement.removeprefix("notrack ").partition(" ")
    reads, overwrites = _registers_in(rest), set[Place]()
    if re.fullmatch("c[lwq]t[dlqo]|i?(div|mul).?|rep.*|lock|ret.?", mnemonic):
        reads.add(RESULT)
    sources, _, last = rest.rpartition(", ")
    only_sets = bool(re.fullmatch(r"v?mov\w*|lea.?|pop.?|set\w+|fi?stp?\w", mnemonic))
    if only_sets and ";" not in rest and re.fullmatch(r"%([er]\wx|r\d+d?)", last):
        reads, overwrites = _registers_in(sources), _registers_in(last)
    slot = re.search(r"(?:^|[ *,])(-\d+)\(%rbp([,)])", rest)
    effect = effect_of(statement)
    if slot and effect.accesses:
        access = effect.accesses[0]
        start, is_exact = int(slot[1]), slot[2] == ")" and access.kind != Kind.OPAQUE
        is_set = only_sets and is_exact and access.kind == Kind.WRITE
        (overwrites if is_set else reads).update(range(start, start + access.size))
    is_call = "call" in statement.split(" ", 1)[0] or " call " in statement
    return Flow(
        frozenset(reads),
        frozenset(overwrites | {RESULT} if is_call else overwrites),
        lends=int(slot[1]) if slot and not effect.accesses else None,
        is_indexed=bool(slot and effect.accesses and slot[2] == ","),
        target=rest if mnemonic.startswith("j") else "",
        callee=rest.removesuffix("@PLT") if is_call else "",
        goes_on=not re.fullmatch("jmpq?|retq?|ud2", mnemonic),
    )


def flows_of(statements: list[str]) -> list[Flow]:
    return [_flow_of(statement) for statement in statements]


def prepare_head(dead_registers: list[str], table: str) -> list[str]:
    return [*(f"xorq %{name}, %{name}" for name in dead_registers), f"leaq {table}(%rip), %rdi"]
