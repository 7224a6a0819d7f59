"""arm64's instructions: which of them touch memory, and how."""

import functools
import re

from course.exploring.instructions import (
    ACQUIRE,
    CHECK,
    KINDS,
    RELEASE,
    RESULT,
    SEQ_CST,
    Access,
    Effect,
    Flow,
    Kind,
    Layout,
    Place,
)

COMMENT = "//"
STACK_TOP = "sp"
LOCAL_ANNOUNCEMENT = r"\tadd\tx0, sp, \d+\n\tbl\t__tsan_(read|write)\d+\n"
EXPECTED_OF_CAS = (
    r"\tadd\tx0, sp, \d+\n(\tmov\t[wx][2-4], (?!x0).*\n)*\tmov\tx1, x0\n\tldr\tx0, .*\n"
    r"\tbl\t__tsan_atomic\d+_compare_exchange"
)
# A large offset takes two instructions.
LENDING = (
    r"\t(add|sub)\t(?!x29)(?P<to>x\d+), (?P<base>sp|x29), #?\d.*"
    r"(\n\t(add|sub)\t(?P=to), (?P=to), #?\d.*)?"
)

_FENCE = re.compile(r"d[ms]b (?:sy|[io]sh)?(ld|st|)")
_FENCES = {"": SEQ_CST, "ld": ACQUIRE, "st": RELEASE}
# These reach memory that no operand names, or the kernel, or answer differently each time.
_UNKNOWABLE = re.compile(r"(svc|dc|d[ms]b|sys|mrs(?!.*(fpcr|fpsr|nzcv))|cpy\w+|set[pme]\w*) .*")
_ARITHMETIC = re.compile(
    r"yield|nop|isb|prfu?m|mov[knz]?|mvn|neg|(add|sub|and|adc|sbc)s?|orr|eor|bic|ls[lr]|asr|ror"
    r"|[su]?mulh?|[su]div|cl[sz]|rbit|rev\d*|cmp|tst|cset|csel|crc32\w+"
)
_PLAIN = re.compile(r"(ld|st)(u?r|n?p)(?:s?([bhw]))?")
_SIZES = {"b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8, "q": 16}
_FRAME_RECORD = 16


def _number(text: str) -> int | None:
    found = re.fullmatch(r"#?(-?(?:0x[\da-f]+|\d+))(, lsl #?12)?", text)
    return int(found[1], 0) << 12 * bool(found[2]) if found else None


def _without_access(mnemonic: str, rest: str) -> Effect:
    target, _, sources = rest.partition(", ")
    if target == "x29":
        return Effect(makes_frame=True)
    if target == "sp" and mnemonic != "add" and "x29" not in sources:
        amount = _number(sources.removeprefix("sp, ")) if mnemonic == "sub" else 0
        return Effect(growth=Access(Kind.GROWN, STACK_TOP, amount or 0))
    return Effect(
        takes_frame_address=target != "sp" and bool(re.search(r"\b(sp|x29)\b", sources)),
        returns=mnemonic.startswith("ret"),
        is_arithmetic=target != "sp" and bool(_ARITHMETIC.fullmatch(mnemonic)),
    )


@functools.cache
def effect_of(instruction: str) -> Effect:
    if fence := _FENCE.fullmatch(instruction):
        return Effect(fence=_FENCES[fence[1]])
    if _UNKNOWABLE.fullmatch(instruction):
        return Effect(is_unknowable=True)
    mnemonic, _, rest = instruction.partition(" ")
    memory = re.search(r"\[((?:sp|x\d+)[^\]]*)\](!?)", rest)
    if not memory or mnemonic.startswith("prf") or ":got" in rest:
        return _without_access(mnemonic, rest)
    operand = re.sub(r", *", ", ", memory[1])
    base, _, offset = operand.partition(", ")
    if base == "sp" and memory[2]:  # it saves a pair of registers at the bottom of a new frame
        above = max(-(_number(offset) or 0) - _FRAME_RECORD, 0)
        return Effect(growth=Access(Kind.GROWN, f"sp, {_FRAME_RECORD}", above))
    if rest.startswith("x29, x30"):
        return Effect()
    if re.search(r"\b[zp]\d+\.", operand):
        return Effect(is_unknowable=True)
    access = Access(Kind.OPAQUE, operand if "vl" not in offset else base, 1)
    if (plain := _PLAIN.fullmatch(mnemonic)) and (size := _SIZES.get(plain[3] or rest[0])):
        kind = Kind.READ if plain[1] == "ld" else Kind.WRITE
        access = Access(kind, operand, size * (1 + plain[2].endswith("p")))
    is_in_frame = base in ("sp", "x29")
    is_indexed = is_in_frame and offset.startswith(("x", "w"))
    return Effect((access,), is_in_frame=is_in_frame, takes_frame_address=is_indexed)


def _set_x1(number: int) -> list[str]:
    higher = [(shift, number >> shift & 0xFFFF) for shift in (16, 32)]
    return [f"mov x1, {number & 0xFFFF}", *(f"movk x1, {n}, lsl {at}" for at, n in higher if n)]


def _address_in_x0(operand: str) -> list[str]:
    base, _, offset = operand.partition(", ")
    if base.startswith("."):
        return [f"adrp x0, {base}", f"add x0, x0, :lo12:{base}"]
    if (number := _number(offset or "0")) is None:
        lines = [f"add x0, {base}, {offset}"]
    else:
        lines = [f"mov x0, {base}", *[f"mov x1, {number}", "add x0, x0, x1"] * bool(number)]
    return lines + ["add x0, x0, 32"] * (base == "sp")


def check(access: Access) -> str:
    lines = ["stp x0, x1, [sp, -32]!", "str x30, [sp, 16]", *_address_in_x0(access.operand)]
    lines += _set_x1(access.size * KINDS + access.kind)
    lines += [f"adrp x30, :got:{CHECK}", f"ldr x30, [x30, :got_lo12:{CHECK}]", "blr x30"]
    return "\n".join([*lines, "ldr x30, [sp, 16]", "ldp x0, x1, [sp], 32"])


def operand_for(label: str) -> str:
    return label


def _registers_in(text: str) -> set[Place]:
    numbers = re.findall(r"\b[xw](0|19|2[0-8])\b", text)
    return {RESULT if number == "0" else f"x{number}" for number in numbers}


def _flow_of(statement: str, bases: dict[str, int]) -> Flow:
    if not statement or statement[0] == ".":
        return Flow()
    mnemonic, _, rest = statement.partition(" ")
    reads, overwrites = _registers_in(rest), set[Place]()
    if re.fullmatch("mov|adrp|add|sub|ldu?rs?[bhw]?|ldp", mnemonic):
        *targets, sources = rest.split(", ", 1 + (mnemonic == "ldp"))
        reads, overwrites = _registers_in(sources), _registers_in(" ".join(targets))
    for access in effect_of(statement).accesses:
        base, _, offset = access.operand.partition(", ")
        if base in bases and (start := _number(offset or "0")) is not None:
            used = range(bases[base] + start, bases[base] + start + access.size)
            (overwrites if access.kind == Kind.WRITE else reads).update(used)
    lent = re.fullmatch(r"(add|sub) x\d+, (sp|x29), #?(\d+)", statement)
    is_call = mnemonic in ("bl", "blr")
    if (is_call and not rest.startswith(("__sanitizer_", "__tsan_func_exit"))) or mnemonic == "ret":
        reads.add(RESULT)  # it may be the first argument
    jumps = not is_call and re.fullmatch(r"br?|b\.?(?!ic|f[imx]|rk|sl|ti)\w\w|[ct]bn?z", mnemonic)
    return Flow(
        frozenset(reads),
        frozenset(overwrites | {RESULT} if is_call else overwrites),
        lends=bases[lent[2]] + int(lent[3]) * (1 if lent[1] == "add" else -1)
        if lent and lent[2] in bases
        else None,
        is_indexed=bool(re.search(r"\[(sp|x\d+), [xw]\d+", rest)),
        target=rest.rpartition(" ")[2] if jumps else "",
        callee=rest if is_call else "",
        goes_on=mnemonic not in ("b", "br", "ret", "brk"),
    )


def layout_of(function: str) -> Layout:
    saved = re.search(r"\.cfi_offset w?29, -(\d+)", function)
    made = re.search(r"\b(?:mov|add)\sx29, sp(?:, #?(\d+))?", function)
    if not (saved and made):
        return Layout()
    top = -int(made[1] or 0)
    for mnemonic, sources in re.findall(
        r"\b(sub|and|mov)\ssp, ([\w ,#]*\w)", function[made.end() :]
    ):
        if mnemonic != "sub" or (amount := _number(sources.removeprefix("sp, "))) is None:
            return Layout(call_frame=int(saved[1]))
        top -= amount
    return Layout(call_frame=int(saved[1]), top=top)


def offset_lent_by(lending: re.Match[str]) -> int:
    steps = re.findall(r"(add|sub)\t\w+, \w+, (#?\d+(?:, lsl #?12)?)", lending[0])
    return sum((_number(amount) or 0) * (1 if way == "add" else -1) for way, amount in steps)


def flows_of(statements: list[str]) -> list[Flow]:
    """A slot may be named by way of either pointer, so both must be known, or neither counts."""
    top = layout_of("\n".join(statements)).top
    bases = {} if top is None else {"x29": 0, "sp": top}
    return [_flow_of(statement, bases) for statement in statements]


def prepare_head(dead_registers: list[str], table: str) -> list[str]:
    return [*(f"mov {name}, 0" for name in dead_registers), *_address_in_x0(table)]
