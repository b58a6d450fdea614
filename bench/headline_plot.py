"""The README's chart: the first row of some groups, beside the read ceiling or a peer."""

from pathlib import Path

from results import time_text
from rows import Row
from svg import GRID, OURS, THEIRS, line, save, text

WIDTH, LEFT, LENGTH, PITCH = 820, 290, 300, 22
OF_CEILING = {
    "decode-1b": "Llama 3.2 1B, bf16",
    "decode-long": "Llama 3.2 1B, at 32,768 tokens",
    "decode-8b-q4": "Llama 3 8B, Q4_0",
    "decode-gpt-oss": "gpt-oss-20b, MXFP4",
}
BESIDE_PEER = {
    "prefill-1b": "Llama 3.2 1B reads 4096 tokens",
    "matmul": "matmul, 4096 x 4096 x 4096 bf16",
    "attention-prefill": "causal attention over 8192 tokens",
    "attention-decode": "one token's attention over 32,768",
    "argmax-vocab": "argmax of 262,144",
    "sort-large": "sort of 2^24",
}


def panel(top: int, title: str, full: float, bars: list[tuple[str, float, str]]) -> list[str]:
    """Each bar has a name, a ratio and a remark. A line marks a ratio of 1."""
    parts = [text(LEFT, top, title)]
    for number, (name, ratio, remark) in enumerate(bars):
        y = top + 12 + number * PITCH
        for share, color in [(1, GRID), (ratio / full, OURS)]:
            size = f'width="{share * LENGTH:.1f}" height="15"'
            parts.append(f'<rect x="{LEFT}" y="{y}" {size} fill="{color}"/>')
        parts += [text(LEFT - 8, y + 12, name, "end"), text(LEFT + LENGTH + 8, y + 12, remark)]
    one = LEFT + LENGTH / full
    return [*parts, line([(one, top + 8), (one, top + 9 + len(bars) * PITCH)], "black")]


def write(path: Path, rows: list[Row], caption: str) -> None:
    """Does nothing unless each of the groups was measured."""
    first = {row.group: (row, row.ratio) for row in reversed(rows) if row.ratio is not None}
    if not first.keys() >= OF_CEILING.keys() | BESIDE_PEER.keys():
        return
    decoding, others = [], []
    for group, name in OF_CEILING.items():
        row, ratio = first[group]
        decoding.append((name, ratio, f"{ratio:.0%}, {1 / row.seconds:.0f} tokens/s"))
    for group, name in BESIDE_PEER.items():
        row, ratio = first[group]
        others.append((name, ratio, f"{ratio:.2f} x {row.bar.reference}, {time_text(row.seconds)}"))
    second = 60 + len(decoding) * PITCH
    height = second + 50 + len(others) * PITCH
    parts = [
        *panel(22, "Generating: the share of the read bandwidth", 1, decoding),
        *panel(
            second, "The peer's time over ours", max(ratio for _, ratio, _ in others) * 1.05, others
        ),
        text(WIDTH / 2, height - 10, caption.partition(";")[0], "middle", THEIRS),
    ]
    save(path, WIDTH, height, parts)
