"""Drawings that take no library."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

OURS, THEIRS, BAR, GRID = "#2a7f62", "#59636e", "#c8452d", "#dde1e6"


def text(x: float, y: float, words: str, anchor: str = "start", color: str = "black") -> str:
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{color}">'
        f"{escape(words)}</text>"
    )


def line(points: Sequence[tuple[float, float]], color: str) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{color}" stroke-width="1.5"/>'


def save(path: Path, width: int, height: int, parts: list[str]) -> None:
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12">'
    )
    background = '<rect width="100%" height="100%" fill="white"/>'
    path.write_text("\n".join([opening, background, *parts, "</svg>\n"]))
