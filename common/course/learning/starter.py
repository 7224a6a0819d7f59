"""Makes a starter from a lab's reference source.

A function whose body opens with a comment "// Step N: ..." is one that the learner writes. The
starter keeps that comment and replaces the rest of the body with a call to TODO(). It drops
the first line, in which the reference says that it is the solution.
"""

import re

from course.catalog import Lab

_STEP = re.compile(
    r"(?P<name>\w+)\((?P<parameters>(?:[^()]|\([^()]*\))*)\)\n\{\n"
    r"(?P<task>    // Step (?P<step>\d+):.*\n(?:    //.*\n)*)"
    r"(?P<body>(?:.*\n)*?)(?=\}\n)"
)
_SOLUTION_MARK = re.compile(r"\A// SOLUTION .*\n\n")
_STATIC_FUNCTION = re.compile(r"^static [^=;(]*?(\w+)\(", re.M)
_FUNCTION_POINTER = re.compile(r"\(\*(\w+)\)\([^()]*\)")
_FIRST_INCLUDE = re.compile(r"^#include .*\n", re.M)


def marked_steps(reference: str) -> set[int]:
    return {int(match["step"]) for match in _STEP.finditer(reference)}


def functions_of(reference: str, step: int) -> list[str]:
    return [match["name"] for match in _STEP.finditer(reference) if int(match["step"]) == step]


def make_starter(reference: str, solved: int = 0) -> str:
    """The source as it is for someone who has done the first `solved` steps."""
    helpers = _STATIC_FUNCTION.findall(reference)

    def blank(match: re.Match[str]) -> str:
        if int(match["step"]) <= solved:
            return match[0]
        declared = _FUNCTION_POINTER.sub(r"\1", match["parameters"])
        parameters = re.findall(r"[\s*](\w+)(?:\[\w*\])?\s*(?:,|$)", declared)
        code = re.sub(r"//.*", "", match["body"])
        needed = [name for name in helpers if re.search(rf"\b{name}\(", code)]
        call = ", ".join([match["step"], *parameters, *needed])
        return match[0].removesuffix(match["body"]) + f"    TODO({call});\n"

    starter = _STEP.sub(blank, _SOLUTION_MARK.sub("", reference))
    return _FIRST_INCLUDE.sub(r'\g<0>#include "testing/todo.h"\n', starter, count=1)


def starter_of(lab: Lab) -> str:
    text = lab.reference.read_text(encoding="utf-8")
    return text if lab.withheld else make_starter(text)
