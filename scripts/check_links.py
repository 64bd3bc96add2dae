#!/usr/bin/env python3
"""Checks that the relative links of Markdown files lead to files and headings that exist.

Usage: scripts/check_links.py FILE...
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

FENCED_CODE = re.compile(r"^ *(`{3,}|~{3,}).*?^ *\1", re.MULTILINE | re.DOTALL)
INLINE_CODE = re.compile(r"(`+)[^`]+\1")
HEADING = re.compile(r"^#{1,6} +(.*?)[ #]*$", re.MULTILINE)
# An inline link or image, or the definition of a reference.
LINK = re.compile(r"(?:\]\(|^ *\[[^\]^]+\]: *)<?([^\s)>]+)", re.MULTILINE)


def without(pattern: re.Pattern[str], text: str) -> str:
    """The line numbers stay."""
    return pattern.sub(lambda match: "\n" * match[0].count("\n"), text)


@cache
def anchors(page: Path) -> set[str]:
    """As GitHub makes them: no punctuation, hyphens for spaces, and a number on each repeat."""
    headings = HEADING.findall(without(FENCED_CODE, page.read_text()))
    counts = Counter(
        re.sub(r"\]\([^)]*\)|[^\w -]", "", heading.lower()).replace(" ", "-")
        for heading in headings
    )
    return {f"{name}-{i}" if i else name for name, count in counts.items() for i in range(count)}


def broken_links(page: Path) -> Iterator[str]:
    text = without(INLINE_CODE, without(FENCED_CODE, page.read_text()))
    for link in LINK.finditer(text):
        url = urlsplit(link[1])
        if url.scheme or url.netloc:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        line = text.count("\n", 0, link.start()) + 1
        if not target.exists():
            yield f"{page}:{line}: {link[1]}: there is no such file"
        elif url.fragment and target.suffix == ".md" and url.fragment not in anchors(target):
            yield f"{page}:{line}: {link[1]}: there is no such heading"


if __name__ == "__main__":
    errors = [error for name in sys.argv[1:] for error in broken_links(Path(name))]
    sys.exit("\n".join(errors) or None)
