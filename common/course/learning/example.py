"""A lab's example program: the cc line that builds it, and the files that it is made of."""

import re
import textwrap
from collections.abc import Mapping
from pathlib import Path

from course.catalog import Lab

CFLAGS = ["-O2", "-pthread", "-D_GNU_SOURCE"]
_INCLUDE = re.compile(rb'^([ \t]*#[ \t]*include[ \t]*)["<]([^">\n]+)[">]', re.M)
# Above finished code, the exercise's task would read as work that is left to do.
_TASK = re.compile(rb"\A// SOLUTION .*\n\n|^    // Step \d+:.*\n(?:    //.*\n)*\n?", re.M)


def compiled_sources(lab: Lab) -> list[Path]:
    """From the root of the course. A source that example.c includes is not compiled again."""
    included = {name for _, name in _INCLUDE.findall((lab.folder / "example.c").read_bytes())}
    return [source for source in lab.example_sources if source.name.encode() not in included]


def cc_line(lab: Lab) -> str:
    """As the lesson shows it, to be run at the root of the course."""
    words = ["cc", *CFLAGS, *(f"-I{folder}" for folder in lab.example_includes)]
    words += [*map(str, compiled_sources(lab)), *lab.example.flags, "-o\0example"]
    lines = textwrap.wrap(" ".join(words), 96, subsequent_indent="   ", break_on_hyphens=False)
    return " \\\n".join(lines).replace("\0", " ")


class FlatFiles:
    """The example's sources and all that they include, rewritten to stand in one folder."""

    def __init__(
        self,
        root: Path,
        lab: Lab,
        answer: bytes | None,
        earlier: Mapping[Path, bytes] | None = None,
    ) -> None:
        """`earlier` has the answers that stand in for other labs' references."""
        self._earlier = earlier or {}
        self._root, self._exercise, self._answer = root, lab.reference, answer
        self._search = [lab.folder, *(root / folder for folder in lab.example_includes)]
        self._names: dict[Path, str] = {}
        self.contents: dict[str, bytes] = {}
        self.compiled = [self._add(root / source) for source in compiled_sources(lab)]

    def _text_of(self, path: Path) -> bytes:
        if path == self._exercise and self._answer is not None:
            return self._answer
        if path in self._earlier:
            return self._earlier[path]
        return _TASK.sub(b"", path.read_bytes())

    def _add(self, path: Path) -> str:
        if path in self._names:
            return self._names[path]
        taken = path.name in self._names.values()
        name = self._names[path] = f"{path.parent.name[:3]}-{path.name}" if taken else path.name

        def flattened(include: re.Match[bytes]) -> bytes:
            for folder in (path.parent, *self._search):
                found = (folder / include[2].decode(errors="replace")).resolve()
                if found.is_file() and found.is_relative_to(self._root):
                    return include[1] + f'"{self._add(found)}"'.encode()
            return include[0]  # one of the system's

        self.contents[name] = _INCLUDE.sub(flattened, self._text_of(path))
        return name
