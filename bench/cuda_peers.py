"""Builds and runs the CUDA C++ peers in peers/."""

import json
import os
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from rows import PeerTime, Row

SOURCES = Path(__file__).resolve().parent / "peers"

# A ceiling is measured at the nearest multiple of this and scaled, so that neighbours share it.
CEILING_STEP = 256 << 20


def build(binary: Path) -> None:
    """Compiles the peers for this machine's GPU, unless `binary` is newer than their sources."""
    newest = max(source.stat().st_mtime for source in SOURCES.iterdir())
    if binary.exists() and binary.stat().st_mtime > newest:
        return
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if nvcc is None:
        raise FileNotFoundError("the CUDA peers need nvcc: install it, or pass --peers")
    print(f"Compiling {binary}, which takes a few minutes.", flush=True)
    sources = sorted(map(str, SOURCES.glob("*.cu")))
    options = ["-std=c++20", "-O3", "-arch=native", "-lcuda"]
    subprocess.run([nvcc, *options, *sources, "-o", str(binary)], check=True)


@dataclass(frozen=True)
class Request:
    text: str  # WORK:COUNT:SETS
    scale: float = 1.0  # From the peer's time to the row's.


def request_for(row: Row) -> Request | None:
    reference = row.bar.peers[0]
    if row.timing == "host":
        return Request(f"launch:{row.size}:1")
    if reference.endswith(" ceiling") or row.group == "argmax-more":
        if row.timing != "throughput":
            return None
        work = "read" if row.op == "argmax" else reference.split()[0]
        moved = max(1, round(row.bytes / CEILING_STEP)) * CEILING_STEP
        count = moved // (8 if work == "copy" else 4)
        return Request(f"{work}:{count}:{row.sets}", row.bytes / moved)
    if row.dtype == "f32" and len(row.shape) == 1:
        return Request(f"{row.op}:{row.size}:{row.sets}")
    return None


def add_times(rows: list[Row], binary: Path, device: str) -> bool:
    """Gives each row the times of its peers. Returns whether all of them ran."""
    requests = [(row, request) for row in rows if (request := request_for(row))]
    if not requests:
        return True
    # The peers use the first card that they see.
    index = int(device.removeprefix("cuda:"))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    card = visible.split(",")[index] if visible else str(index)
    result = subprocess.run(
        [str(binary), *dict.fromkeys(request.text for _, request in requests)],
        env={**os.environ, "CUDA_VISIBLE_DEVICES": card},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    lines = defaultdict(list)
    for line in map(json.loads, result.stdout.splitlines()):
        lines[line["request"]].append(line)
    for row, request in requests:
        row.peers += [
            PeerTime(line["peer"], line["configuration"], line["seconds"] * request.scale)
            for line in lines[request.text]
        ]
    return result.returncode == 0
