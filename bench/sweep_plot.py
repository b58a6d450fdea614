"""The sweep of a matmul's M beside its reference."""

import math
from dataclasses import dataclass
from pathlib import Path

from rows import Row
from svg import BAR, GRID, OURS, THEIRS, line, save, text

WIDTH, HEIGHT = 820, 600
LEFT, RIGHT = 70, 790


@dataclass(frozen=True)
class Panel:
    """M runs along it, on a logarithmic scale. So do the values, if `is_logarithmic`."""

    top: int
    bottom: int
    most_rows: int
    ticks: list[float]
    is_logarithmic: bool = False

    def x(self, m: int) -> float:
        return LEFT + (RIGHT - LEFT) * math.log2(m) / math.log2(max(self.most_rows, 2))

    def y(self, value: float) -> float:
        low, high, at = (
            math.log(number) if self.is_logarithmic else number
            for number in (self.ticks[0], self.ticks[-1], value)
        )
        return self.bottom - (self.bottom - self.top) * (at - low) / (high - low)

    def level(self, value: float, color: str) -> str:
        return line([(LEFT, self.y(value)), (RIGHT, self.y(value))], color)

    def frame(self, title: str) -> list[str]:
        parts = [text(LEFT, self.top - 10, title)]
        for tick in self.ticks:
            parts += [self.level(tick, GRID), text(LEFT - 8, self.y(tick) + 4, f"{tick:g}", "end")]
        for m in (1 << power for power in range(self.most_rows.bit_length())):
            parts.append(line([(self.x(m), self.top), (self.x(m), self.bottom)], GRID))
            parts.append(text(self.x(m), self.bottom + 16, str(m), "middle"))
        return parts

    def curve(self, heights: list[int], values: list[float], color: str) -> list[str]:
        points = [(self.x(m), self.y(value)) for m, value in zip(heights, values, strict=True)]
        dots = [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="{color}"/>' for x, y in points]
        return [line(points, color), *dots]


def write(path: Path, rows: list[Row], caption: str) -> None:
    """TFLOP/s above and the ratio below. `rows` differ only in M, and each has its reference."""
    rows = sorted(rows, key=lambda row: row.shape[0])
    heights = [row.shape[0] for row in rows]
    ratios = [row.ratio or 0 for row in rows]
    ours = [row.flops / row.seconds * 1e-12 for row in rows]
    theirs = [rate / ratio for rate, ratio in zip(ours, ratios, strict=True)]
    first, bar = rows[0], rows[0].bar

    powers = [math.log10(rate) for rate in ours + theirs]
    decades = range(math.floor(min(powers)), math.floor(max(powers)) + 2)
    speed = Panel(60, 330, heights[-1], [10.0**power for power in decades], is_logarithmic=True)
    fifths = range(math.floor(5 * min(*ratios, 0.6)), math.ceil(5 * max(*ratios, 1.2)) + 1)
    ratio = Panel(390, 555, heights[-1], [fifth / 5 for fifth in fifths])

    parts = [
        text(WIDTH / 2, 20, caption, "middle"),
        *speed.frame(f"TFLOP/s in {first.dtype}, N = {first.shape[1]}, K = {first.shape[2]}"),
        *speed.curve(heights, theirs, THEIRS),
        *speed.curve(heights, ours, OURS),
        text(RIGHT - 70, 50, "Lanewise", "end", OURS),
        text(RIGHT, 50, bar.reference, "end", THEIRS),
        *ratio.frame(f"The time of {bar.reference} over ours. The red line is the bar."),
        ratio.level(1, THEIRS),
        ratio.level(bar.ratio or 1, BAR),
        *ratio.curve(heights, ratios, OURS),
        text((LEFT + RIGHT) / 2, HEIGHT - 10, "M", "middle"),
    ]
    save(path, WIDTH, HEIGHT, parts)
