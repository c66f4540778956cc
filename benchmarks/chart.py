"""Draws the ratios as bars on a logarithmic axis, in SVG."""

import math
from collections.abc import Sequence
from html import escape

from contest import Result

WIDTH, LEFT, RIGHT, TOP, STEP = 820, 170, 150, 70, 22
WIN, LOSS, INK, GRID = "#2b7bba", "#d1603d", "#222", "#ddd"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(results: Sequence[Result], caption: str) -> str:
    rated = [(result.ratio, result) for result in results if result.ratio]
    marks = [1.0, 2.0, *(ratio for ratio, _ in rated)]
    low, high = math.floor(math.log2(min(marks))), math.ceil(math.log2(max(marks)))
    height = TOP + STEP * len(rated) + 10

    def place(ratio: float) -> float:
        return LEFT + (math.log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    shapes = [
        box(0, 0, WIDTH, height, "white"),
        text(10, 20, "The fastest peer's time over Sporadic's."),
        text(10, 38, caption),
    ]
    for ratio in (2.0**power for power in range(low, high + 1)):
        shapes.append(box(place(ratio), TOP - 4, 1, height - TOP, INK if ratio == 1 else GRID))
        shapes.append(text(place(ratio), TOP - 9, f"{ratio:g}x", "middle"))
    for index, (ratio, result) in enumerate(rated):
        y, (start, end) = TOP + STEP * index, sorted([place(1), place(ratio)])
        peer = next(iter(result.peers_ms)).partition(" (")[0]
        shapes += [
            text(LEFT - 10, y + 15, result.name, "end"),
            box(start, y + 4, end - start, 14, WIN if ratio >= 1 else LOSS),
            text(WIDTH - RIGHT + 55, y + 15, f"{ratio:.2f}x", "end"),
            text(WIDTH - RIGHT + 63, y + 15, peer),
        ]
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([head, *shapes, "</svg>\n"])
