"""The results as JSON, Markdown and SVG. `report.py FILE.json` writes the last two again."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from chart import draw_chart

Case = dict[str, Any]

VERSION = 1


def ratio(case: Case) -> float | None:
    """The peer's time over ours."""
    return case["peer_us"] / case["us"] if "us" in case and "peer_us" in case else None


def best_implementation(case: Case) -> Case:
    timed = [entry for entry in case["implementations"] if "us" in entry]
    return min(timed, key=lambda entry: entry["us"])


def number(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def remarks(case: Case) -> list[str]:
    notes = [f"FAILED: {case['error']}"] if "error" in case else []
    if "us" in case and (best := best_implementation(case))["us"] < 0.97 * case["us"]:
        notes.append(f"best: {best['name']} {best['us']:.1f}")
    if "host_us" in case:
        notes.append(f"host {case['host_us']:.2f} us")
    if "device_bytes" in case:
        notes += [f"{peer['name']} {peer['us']:.0f} us" for peer in case["peers"] if "us" in peer]
        notes.append(f"{case['device_bytes'] / 1e6:.0f} MB")
    others = case.get("implementations", [])[1:] + case.get("peers", [])
    if failed := [entry for entry in others if "error" in entry]:
        notes.append(f"{len(failed)} others failed, as {failed[0]['name']}: {failed[0]['error']}")
    return notes


def case_cells(case: Case) -> list[str]:
    figures = [number(case.get("us"), 1), number(case.get("peer_us"), 1), number(ratio(case), 2)]
    return [case["case"], *figures, case.get("implementation", ""), "; ".join(remarks(case))]


def case_line(case: Case) -> str:
    return " ".join(cell for cell in case_cells(case) if cell)


def has_failed(case: Case) -> bool:
    return any("error" in entry for entry in [case, *case.get("implementations", [])])


def summary_cells(suite: str, cases: list[Case]) -> list[str]:
    rated = [(value, case) for case in cases if (value := ratio(case))]
    counts = [suite, str(len(cases)), str(sum(map(has_failed, cases)))]
    if not rated:
        return [*counts, "", "", "", ""]
    worst, worst_case = min(rated, key=lambda pair: pair[0])
    mean = geometric_mean(value for value, _ in rated)
    best = geometric_mean(case["peer_us"] / best_implementation(case)["us"] for _, case in rated)
    chose = any(len(case["implementations"]) > 1 for _, case in rated)
    figures = [number(mean, 2), number(worst, 2), worst_case["case"]]
    return [*counts, *figures, number(best if chose else None, 2)]


def table(header: list[str], rows: list[list[str]]) -> str:
    """In Markdown, aligned so that it reads in a terminal too, and without empty columns."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    lines = []
    for column in columns:
        cells = [cell.replace("|", "\\|").replace("<", "\\<") for cell in column]
        width = max(3, *map(len, cells))
        lines.append([cell.ljust(width) for cell in [cells[0], "-" * width, *cells[1:]]])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*lines, strict=True))


@dataclass
class Report:
    path: Path
    devices: dict[str, dict[str, str]] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    stops: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "Report":
        stored = json.loads(path.read_text(encoding="utf-8"))
        if (version := stored.pop("version", None)) != VERSION:
            raise ValueError(f"{path} has version {version}, not {VERSION}")
        return cls(path, **stored)

    def save(self) -> None:
        stored = {"devices": self.devices, "cases": self.cases, "stops": self.stops}
        partial = self.path.with_suffix(".partial")
        partial.write_text(json.dumps({"version": VERSION} | stored), encoding="utf-8")
        partial.replace(self.path)

    def add(self, case: Case) -> None:
        self.cases.append(case)
        self.save()

    def stop(self, reason: str) -> None:
        self.stops.append(reason)
        self.save()

    def suites(self) -> dict[str, list[Case]]:
        suites: dict[str, list[Case]] = {}
        for case in self.cases:
            suites.setdefault(case["suite"], []).append(case)
        return suites

    def setting(self) -> list[str]:
        return [
            f"{facts['name']} ({device})"
            + "".join(f", {key} {value}" for key, value in facts.items() if key != "name" and value)
            for device, facts in self.devices.items()
        ]

    def summary(self) -> str:
        header = ["Suite", "Cases", "Failed", "Mean", "Worst", "Worst case", "Mean of the best"]
        rows = [summary_cells(suite, cases) for suite, cases in self.suites().items()]
        caption = "The peer's time over ours: above 1, anydnn is faster. Means are geometric."
        extras = [
            f"- {case['suite']}, {case['case']}: {case['us']:.1f} us; {'; '.join(remarks(case))}"
            for case in self.cases
            if "us" in case and case.keys() & {"host_us", "device_bytes"}
        ]
        parts = [*self.setting(), caption, table(header, rows), "\n".join(extras), *self.stops]
        return "\n\n".join(part for part in parts if part)

    def publish(self) -> None:
        """Writes the Markdown and the chart beside the JSON."""
        header = ["Case", "anydnn, us", "Peer, us", "Ratio", "Implementation", "Remarks"]
        parts, ratios = [self.summary()], {}
        for suite, cases in self.suites().items():
            parts += [f"## {suite}", table(header, [case_cells(case) for case in cases])]
            if values := [value for case in cases if (value := ratio(case))]:
                ratios[suite] = values
        self.path.with_suffix(".md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
        title = next((facts["name"] for facts in self.devices.values()), "")
        self.path.with_suffix(".svg").write_text(draw_chart(title, ratios), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        Report.load(Path(sys.argv[1])).publish()
    except (OSError, ValueError) as error:
        sys.exit(f"report.py: {error}")
