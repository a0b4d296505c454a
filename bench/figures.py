"""Carries the figures of docs/performance.md to the README: python3 -m bench.figures

It draws docs/speed.svg, and rewrites the README's lines between the two marks.
"""

import math
import re
import textwrap
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "docs" / "performance.md"
CHART = ROOT / "docs" / "speed.svg"
README = ROOT / "README.md"
BETWEEN_MARKS = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)

BASELINE = "ONNX Runtime"

# The chart has no background, so each colour must stand out from both white and black.
COLOURS = {"Plait": "#2f81f7", BASELINE: "#9aa0a8", "OpenVINO": "#d08a2e"}
INK = "#7b828b"
WIDTH, HEIGHT, TOP, FLOOR, BAR = 840, 200, 46, 164, 28

Table = dict[str, dict[str, str]]  # the cells, by row and then by column


def table_with(column: str) -> Table:
    """The first table of the page that has this heading."""
    for text in re.findall(r"(?:^\|.*\n)+", SOURCE.read_text(), re.MULTILINE):
        headings, _, *rows = (re.split(r" *\| *", line)[1:-1] for line in text.splitlines())
        if column in headings:
            return {row[0]: dict(zip(headings, row, strict=True)) for row in rows}
    raise SystemExit(f"{SOURCE} has no table with the column '{column}'")


def ratios(table: Table, above: str, below: str) -> list[float]:
    return [float(row[above]) / float(row[below]) for row in table.values()]


def label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{text}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}"'
    return f'<rect {place} fill="{colour}"/>'


def chart() -> str:
    times = table_with("ms for a run")
    speeds = {engine: ratios(times, BASELINE, engine) for engine in COLOURS}
    scale = (FLOOR - TOP) / max(map(max, speeds.values()))
    title = f"Speed over {BASELINE}'s, at batch 1 on two cores. Taller is faster."
    parts = [f"<title>{title}</title>", label(0, 16, title, "start")]

    x = WIDTH - 300
    for engine, colour in COLOURS.items():
        parts += [box(x, 6, 11, 11, colour), label(x + 16, 16, engine, "start")]
        x += 30 + 8 * len(engine)

    for place, model in enumerate(times):
        middle = (place + 0.5) * WIDTH / len(times)
        for order, (engine, colour) in enumerate(COLOURS.items()):
            left, speed = middle + (order - len(COLOURS) / 2) * BAR, speeds[engine][place]
            top = round(FLOOR - speed * scale)
            parts.append(box(left, top, BAR - 2, FLOOR - top, colour))
            if engine != BASELINE:
                parts.append(label(left + BAR / 2 - 1, top - 5, f"{speed:.2f}"))
        for line, words in enumerate(textwrap.wrap(model.replace("_", " "), 14)):
            parts.append(label(middle, FLOOR + 17 + 14 * line, words))

    size = f'width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}"'
    style = f'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"]
    )


def headlines() -> str:
    mean, least = re.findall(r"[\d.]+", table_with("2 threads")[f"over {BASELINE}"]["2 threads"])
    costs = table_with("Plait, MB")
    start, memory = (
        math.ceil(100 * geometric_mean(ratios(costs, f"Plait, {unit}", f"{BASELINE}, {unit}")))
        for unit in ("ms", "MB")
    )
    training = table_with("geometric mean")["Plait's speed over PyTorch's"]["geometric mean"]
    return (
        f"- **{mean} times {BASELINE}'s speed**, and at least {least} times on each model.\n"
        f"- {start}% of its time from the file to the first answer, and {memory}% of its memory.\n"
        f"- {training} times PyTorch eager's speed at forward plus backward, on four of them.\n"
    )


if __name__ == "__main__":
    CHART.write_text(chart())
    README.write_text(BETWEEN_MARKS.sub(headlines(), README.read_text()))
