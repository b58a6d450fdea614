"""bench/compare.py, with programs that stand in for a GPU's measurements."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

from support.command import ROOT


def write_program(name: str, body: str) -> None:
    Path(name).write_text(f"#!{sys.executable}\nimport json, sys\n{body}\n")
    Path(name).chmod(0o755)


def row(group: str, op: str, size: int, seconds: float) -> dict[str, Any]:
    work = {"op": op, "dtype": "f32", "shape": [size], "axes": [], "bytes": 4 * size}
    timing = {"timing": "throughput", "sets": 1, "seconds": seconds}
    return {"name": f"{group}: {op} {size}", "group": group, **work, **timing}


def compare(
    rows: list[dict[str, Any]], peers: dict[str, list[tuple[str, float]]], version: int = 1
) -> "subprocess.CompletedProcess[str]":
    device = {"name": "cuda:0", "description": "a card", "processors": 132}
    report = {"version": version, "date": "today", "device": device, "rows": rows}
    write_program("ours", f"json.dump({report}, open(sys.argv[3], 'w'))")
    line = "dict(request=request, peer=peer, configuration='', seconds=seconds)"
    write_program(
        "theirs",
        f"for request in sys.argv[1:]:\n"
        f"    for peer, seconds in {peers}[request]: print(json.dumps({line}))",
    )
    options = ["--lanewise", "ours", "--peers", "theirs", "--out", "out", "--no-torch"]
    command = [sys.executable, str(ROOT / "bench/compare.py"), *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def compared_rows() -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(Path("out/comparison.json").read_text())["rows"]
    return rows


def test_a_row_is_held_against_the_fastest_of_its_peers() -> None:
    sorts = [("CUB radix", 9e-6), ("CUB block merge", 6e-6), ("CUB block merge", 7e-6)]
    result = compare([row("sort-1k", "sort", 1024, 5e-6)], {"sort:1024:1": sorts})
    assert result.returncode == 1
    assert "0 of 1 bars met" in result.stdout
    assert compared_rows()[0]["ratio"] == pytest.approx(1.2)
    table = Path("out/comparison.md").read_text()
    assert "| CUB block merge | 6.00 us | 1.200 | 1.50 | NO | CUB radix 9.00 us |" in table


def test_a_ceiling_is_scaled_to_the_bytes_of_the_row() -> None:
    rows = [row("arange", "arange", 1 << 28, 1.0), row("arange", "arange", 63 << 22, 63 / 64)]
    result = compare(rows, {f"write:{1 << 28}:1": [("write ceiling", 0.98)]})
    assert result.returncode == 0, result.stderr
    assert [found["ratio"] for found in compared_rows()] == pytest.approx([0.98, 0.98])


def test_a_bar_without_its_reference_is_not_met() -> None:
    result = compare([row("argmax-vocab", "argmax", 262144, 1e-6)], {"argmax:262144:1": []})
    assert result.returncode == 1
    assert compared_rows()[0]["met"] is False


def test_a_report_of_another_version_is_refused() -> None:
    result = compare([], {}, version=2)
    assert result.returncode == 1
    assert "format version 2" in result.stderr
