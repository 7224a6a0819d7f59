"""The textbook analysis of live variables, on one function's assembly, and the heads of its loops.

It follows registers and the frame's own slots, and cannot follow a pointer.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby

from course.exploring.instructions import BLOCK_HOOK, Flow, Place

_ANNOUNCES = re.compile(r"__tsan_(unaligned_)?(read|write)")
_HOOK = re.compile("__tsan_")  # none of them keeps an address
_BLOCK_LABEL = re.compile(r"\.L(BB\d+_|tmp)?\d+")


def _all(sets: Iterable[frozenset[Place]]) -> set[Place]:
    return set().union(*sets)


def _reached(starts: Iterable[int], edges: list[list[int]]) -> set[int]:
    reached, unread = set(), list(starts)
    while unread:
        if (at := unread.pop()) not in reached:
            reached.add(at)
            unread += edges[at]
    return reached


class Function:
    """Each of its lines is known by its number."""

    def __init__(self, flows: list[Flow]) -> None:
        self._flows = flows

    def _landings(self) -> Iterator[int]:
        """An exception leads to code that nothing else does."""
        targets, is_reached = {flow.target for flow in self._flows if flow.target}, True
        for at, flow in enumerate(self._flows):
            if flow.label:
                is_reached |= flow.label in targets
            elif flow != Flow():
                yield from [at] * (not is_reached)
                is_reached = flow.goes_on

    @cached_property
    def _successors(self) -> list[list[int]]:
        labels = {flow.label: at for at, flow in enumerate(self._flows) if flow.label}
        anywhere = [at for label, at in labels.items() if _BLOCK_LABEL.fullmatch(label)]
        landings, successors = list(self._landings()), []
        for at, flow in enumerate(self._flows):
            after = [at + 1] * (flow.goes_on and at + 1 < len(self._flows))
            if flow.target:
                after += [labels[flow.target]] if flow.target in labels else anywhere
            if flow.callee and not flow.callee.startswith(("__tsan_", BLOCK_HOOK)):
                after += landings
            successors.append(after)
        return successors

    @cached_property
    def _predecessors(self) -> list[list[int]]:
        predecessors: list[list[int]] = [[] for _ in self._flows]
        for at, after in enumerate(self._successors):
            for successor in after:
                predecessors[successor].append(at)
        return predecessors

    def _lent(self, but_to: re.Pattern[str]) -> list[frozenset[Place]]:
        """The variable whose address each line takes, unless that is for such a call."""
        written = {flow.overwrites for flow in self._flows}
        variables = {
            start: frozenset().union(*(places for places in written if start in places))
            for start in {flow.lends for flow in self._flows}
        }
        lent, callee = [], ""
        for flow in reversed(self._flows):
            callee = flow.callee or callee
            lent.append(frozenset() if but_to.match(callee) else variables[flow.lends])
        return lent[::-1]

    @cached_property
    def _reads(self) -> list[frozenset[Place]]:
        lent = self._lent(but_to=_ANNOUNCES)
        return [flow.reads | lent[at] for at, flow in enumerate(self._flows)]

    @cached_property
    def _lent_at_all(self) -> set[Place]:
        return _all(self._lent(but_to=_ANNOUNCES))

    @cached_property
    def _given_away(self) -> set[Place]:
        return _all(self._lent(but_to=_HOOK))

    @cached_property
    def _bits(self) -> dict[Place, int]:
        """Sets are too slow for the long functions of C++."""
        return {place: 1 << number for number, place in enumerate(_all(self._reads))}

    @cached_property
    def _live(self) -> list[int]:
        live, overwritten = (
            [sum(self._bits.get(place, 0) for place in places) for places in by_line]
            for by_line in (self._reads, (flow.overwrites for flow in self._flows))
        )
        unsettled = list(range(len(live)))
        while unsettled:
            at = unsettled.pop()
            for before in self._predecessors[at]:
                if news := live[at] & ~overwritten[before] & ~live[before]:
                    live[before] |= news
                    unsettled.append(before)
        return live

    def is_live(self, place: Place, at: int) -> bool:
        """It may be read before it is written, from that line on."""
        return bool(self._live[at] & self._bits.get(place, 0))

    def heads(self) -> set[int]:
        """The targets of back edges in a depth-first search, so that every cycle has one.

        A basic block is known by the call with which the compiler reports it.
        """
        blocks = {at for at, flow in enumerate(self._flows) if flow.callee == BLOCK_HOOK}
        in_block = [[] if at in blocks else after for at, after in enumerate(self._successors)]

        def next_blocks(starts: list[int]) -> Iterator[int]:
            return iter(sorted(_reached(starts, in_block) & blocks))

        heads, seen, path = set(), set(), {-1: next_blocks([0])}
        while path:
            block = next(path[next(reversed(path))], None)
            if block is None:
                path.popitem()
            elif block in path:
                heads.add(block)
            elif block not in seen:
                seen.add(block)
                path[block] = next_blocks(self._successors[block])
        return heads

    def leftovers(self, head: int) -> set[Place]:
        """What lies about there and is never read. A mere computation is said to have none.

        Of what is set before the loop, only temporaries count: the rest may be read by pointer.
        """
        leading_there = _reached([head], self._predecessors)
        loop = [self._flows[at] for at in _reached([head], self._successors) & leading_there]
        if all(f.callee in ("", BLOCK_HOOK) or _ANNOUNCES.match(f.callee) for f in loop):
            return set()
        earlier = [self._flows[at] for at in leading_there]
        read = _all(f.reads for f in earlier) | self._lent_at_all
        temporaries = _all(f.overwrites for f in earlier) & read - self._given_away
        written = _all(flow.overwrites for flow in loop) | temporaries
        return {place for place in written if not self.is_live(place, head)}

    @cached_property
    def _uses(self) -> dict[Place, set[frozenset[Place]]]:
        uses = defaultdict(set)
        for used in {used for flow in self._flows for used in (flow.reads, flow.overwrites)}:
            for place in used:
                uses[place].add(used)
        return uses

    def slots(self, offsets: Iterable[int]) -> list[tuple[int, int]]:
        """Joins neighbouring bytes that are always used together. Each has an offset and a size."""
        runs = groupby(enumerate(sorted(offsets)), lambda n: (n[1] - n[0], self._uses[n[1]]))
        return [(run[0][1], len(run)) for run in (list(run) for _, run in runs)]
