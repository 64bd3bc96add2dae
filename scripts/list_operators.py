#!/usr/bin/env python3
"""Rewrites the table of operators that ends docs/onnxruntime.md, from the library's registry."""

import argparse
import ctypes
import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs/onnxruntime.md"
HEAD = "| Domain | Opsets | Operators |\n|---|---|---|\n"


def operators(library: Path) -> Iterator[tuple[str, str, int, int]]:
    describe = ctypes.CDLL(str(library.resolve())).anydnn_operator_describe
    domain, name, first, last = ctypes.c_char_p(), ctypes.c_char_p(), ctypes.c_int(), ctypes.c_int()
    for index in itertools.count():
        if describe(ctypes.c_size_t(index), *map(ctypes.byref, (domain, name, first, last))):
            return
        yield (domain.value or b"").decode(), (name.value or b"").decode(), first.value, last.value


def table(library: Path) -> str:
    rows = defaultdict(list)
    for domain, name, first, last in operators(library):
        rows[domain or "ai.onnx", first, last].append(name)
    return HEAD + "".join(
        f"| {domain} | {first}{f' to {last}' * (last > first)} | {', '.join(sorted(names))} |\n"
        for (domain, first, last), names in sorted(rows.items())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that has libanydnn.so")
    parser.add_argument("--check", action="store_true", help="only fail if the page is out of date")
    arguments = parser.parse_args()
    page = PAGE.read_text(encoding="utf-8")
    current = page.partition(HEAD)[0] + table(arguments.build / "libanydnn.so")
    if not arguments.check:
        PAGE.write_text(current, encoding="utf-8")
    elif page != current:
        sys.exit(f"{PAGE.name} is out of date: run scripts/list_operators.py {arguments.build}")


if __name__ == "__main__":
    main()
