"""The comparison as text, Markdown, JSON and a plot."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rows import Row

HEADINGS = ["row", "ours", "TFLOP/s", "reference", "its time", "ratio", "bar", "met", "beside"]
RIGHT_ALIGNED = {"ours", "TFLOP/s", "its time", "ratio", "bar"}


def time_text(seconds: float) -> str:
    return f"{seconds * 1e6:.2f} us" if seconds < 10e-3 else f"{seconds * 1e3:.2f} ms"


def beside(row: Row) -> str:
    """Each other peer at its best."""
    shown = row.reference.peer if row.reference else None
    others = dict.fromkeys(time.peer for time in row.peers if time.peer != shown)
    return "; ".join(
        f"{peer} {time_text(best.seconds)}" for peer in others if (best := row.best(peer))
    )


def cells(row: Row) -> list[str]:
    return [
        row.name,
        time_text(row.seconds),
        f"{row.flops / row.seconds * 1e-12:.4g}" if row.flops else "-",
        row.reference.peer if row.reference else row.bar.reference,
        time_text(row.reference.seconds) if row.reference else "-",
        "-" if row.ratio is None else f"{row.ratio:.3f}",
        "-" if row.bar.ratio is None else f"{row.bar.ratio:.2f}",
        {True: "yes", False: "NO", None: "-"}[row.is_met],
        beside(row),
    ]


def summary(rows: list[Row]) -> str:
    verdicts = [row.is_met for row in rows if row.is_met is not None]
    return f"{sum(verdicts)} of {len(verdicts)} bars met"


def text_table(rows: list[Row]) -> str:
    """Without the other peers, to fit a terminal, but for CUB's radix sort."""
    lines = [HEADINGS[:-1] + ["CUB radix"] * any(row.best("CUB radix") for row in rows)]
    for row in rows:
        radix = row.best("CUB radix")
        lines.append([*cells(row)[:-1], time_text(radix.seconds) if radix else ""])
    columns = []
    for column in zip(*lines, strict=False):
        align = str.rjust if column[0] in {*RIGHT_ALIGNED, "CUB radix"} else str.ljust
        columns.append([align(cell, max(map(len, column))) for cell in column])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def setting(report: dict[str, Any], versions: dict[str, str]) -> str:
    peers = "".join(f", {peer} {version}" for peer, version in versions.items())
    return f"{report['device']['description']}{peers}; {report['date']}"


def write_markdown(path: Path, rows: list[Row], caption: str) -> None:
    rule = ["---:" if heading in RIGHT_ALIGNED else "---" for heading in HEADINGS]
    table = [f"| {' | '.join(line)} |" for line in [HEADINGS, rule, *map(cells, rows)]]
    note = f"The ratio is the reference's time over ours. {summary(rows)}."
    path.write_text("\n".join([caption, "", *table, "", note, ""]))


def write_json(
    path: Path, rows: list[Row], report: dict[str, Any], versions: dict[str, str]
) -> None:
    document = {
        "format": "lanewise-comparison",
        "version": 1,
        "date": report["date"],
        "device": report["device"],
        "peer_versions": versions,
        "rows": [
            {
                **asdict(row),
                "reference": asdict(row.reference) if row.reference else None,
                "ratio": row.ratio,
                "met": row.is_met,
            }
            for row in rows
        ],
    }
    path.write_text(json.dumps(document, indent=1) + "\n")


def write_plot(path: Path, rows: list[Row], caption: str) -> None:
    """A bar from 1 to each row's ratio, with a tick at the ratio that it is held to."""
    from matplotlib.figure import Figure  # Only the plot needs it.

    rated = [(row, row.ratio) for row in rows if row.ratio is not None]
    colors = {True: "#2a7f62", False: "#c8452d", None: "#8a94a0"}
    figure = Figure(figsize=(11, 1.5 + 0.24 * len(rated)), layout="constrained")
    axes = figure.add_subplot()
    for place, (row, ratio) in enumerate(rated):
        axes.barh(place, ratio - 1, left=1, height=0.7, color=colors[row.is_met])
        label_at = max(ratio, 1, row.bar.ratio or 0) * 1.02
        axes.text(label_at, place, f"{ratio:.2f} x {cells(row)[3]}", va="center", fontsize=7)
        if row.bar.ratio is not None:
            axes.vlines(row.bar.ratio, place - 0.45, place + 0.45, color="black")
    ratios = [1.0, *(ratio for _, ratio in rated)]
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(ratios) / 1.25, max(ratios) * 2.5)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_ylim(len(rated), -1)
    axes.set_yticks(range(len(rated)), [row.name for row, _ in rated], fontsize=8)
    axes.axvline(1, color="gray", linewidth=0.8)
    axes.set_xlabel("The reference's time over ours. A black tick marks the bar.")
    figure.suptitle(caption, fontsize=9)
    figure.savefig(path, dpi=110)
