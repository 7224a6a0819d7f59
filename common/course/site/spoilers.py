"""A hook of MkDocs that keeps solutions and answers out of the search index.

They are in folds, in walk-throughs and on the pages of source files. Material 8 cannot leave out a
part of a page, so those parts are set aside while the index is made. MkDocs runs this file, perhaps
on another Python.
"""

import re
from typing import Any

_EDGE = re.compile(r"<(/?)details\b[^>]*>")
_GAP = "<!--set aside-->"
_aside: dict[str, list[str]] = {}


def _folds(html: str) -> list[tuple[int, int]]:
    """Where each of the outermost starts and ends."""
    spans, starts = [], []
    for edge in _EDGE.finditer(html):
        if not edge[1]:
            starts.append(edge.start())
        elif starts:
            start = starts.pop()
            if not starts:
                spans.append((start, edge.end()))
    return spans


def on_page_content(html: str, page: Any, **_: object) -> str:
    is_source = page.meta.get("source")
    spans = [(html.index("</h1>") + len("</h1>"), len(html))] if is_source else _folds(html)
    _aside[page.url] = [html[start:end] for start, end in spans]
    for start, end in reversed(spans):
        html = html[:start] + _GAP + html[end:]
    return html


def on_post_page(output: str, page: Any, **_: object) -> str:
    parts = iter(_aside.pop(page.url))
    return re.sub(_GAP, lambda _: next(parts), output)
