"""An SVG chart with a bar for each suite's mean and a dot for each of its cases."""

import math
from statistics import geometric_mean
from xml.sax.saxutils import escape

WIDTH, LEFT, RIGHT, TOP, ROW, BOTTOM = 760, 150, 70, 64, 28, 36
INK, GRID, BAR, DOT = "#24292f", "#d8dee4", "#9ecbf5", "#0a4f9e"


def label(x: float, y: float, anchor: str, text: str, weight: str = "normal") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-weight="{weight}">{escape(text)}</text>'


def draw_chart(title: str, ratios: dict[str, list[float]]) -> str:
    step = 0.5
    # One case in which a peer does very badly would squeeze all others, so it stands at the edge.
    largest = max([1.0, *(min(max(v), 2.5 * geometric_mean(v)) for v in ratios.values())])
    while largest > 10 * step:
        step *= 2
    ticks = math.ceil(largest / step)
    scale = (WIDTH - LEFT - RIGHT) / (ticks * step)
    floor = TOP + ROW * len(ratios)

    def rule(value: float, colour: str) -> str:
        return f'<path d="M{LEFT + value * scale:.1f} {TOP}V{floor}" stroke="{colour}"/>'

    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        label(16, 24, "start", f"anydnn on {title}", "bold"),
        label(16, 44, "start", "The peer's time over ours. Bars are geometric means, dots cases."),
    ]
    for value in (tick * step for tick in range(ticks + 1)):
        parts += [
            rule(value, GRID),
            label(LEFT + value * scale, floor + 18, "middle", f"{value:g}"),
        ]
    for row, (suite, values) in enumerate(ratios.items()):
        middle, mean = TOP + ROW * (row + 0.5), geometric_mean(values)
        parts += [
            label(LEFT - 10, middle + 4, "end", suite),
            f'<path d="M{LEFT} {middle}h{mean * scale:.1f}" stroke="{BAR}" stroke-width="18"/>',
            label(WIDTH - 16, middle + 4, "end", f"{mean:.2f}", "bold"),
        ]
        for x in (LEFT + min(value, ticks * step) * scale for value in values):
            parts.append(f'<circle cx="{x:.1f}" cy="{middle}" r="2.5" fill="{DOT}" opacity=".6"/>')
    size = f'width="{WIDTH}" height="{floor + BOTTOM}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, *parts, rule(1, INK), "</svg>\n"])
