"""Builds and runs the CUDA C++ peers in peers/."""

import json
import os
import shutil
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rows import PeerTime, Row

SOURCES = Path(__file__).resolve().parent / "peers"
# Without CUB, these compile in seconds.
CEILING_SOURCES = ("main", "ceilings", "data", "timing")

CUB_OPS = ("argmax", "sort", "argsort", "sort_blocks")

# A ceiling is measured at the nearest multiple of this and scaled, so that neighbours share it.
CEILING_STEP = 256 << 20


def build(folder: Path, only_ceilings: bool) -> Path:
    """Compiles the peers for this machine's GPU, unless the program is newer than their sources."""
    binary = folder / ("cuda-ceilings" if only_ceilings else "cuda-peers")
    newest = max(source.stat().st_mtime for source in SOURCES.iterdir())
    if binary.exists() and binary.stat().st_mtime > newest:
        return binary
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if nvcc is None:
        raise FileNotFoundError("the CUDA peers need nvcc: install it, or pass --peers")
    sources = sorted(SOURCES.glob("*.cu"))
    command = [nvcc, "-std=c++20", "-O3", "-arch=native"]
    if only_ceilings:
        sources = [source for source in sources if source.stem in CEILING_SOURCES]
        command.append("-DONLY_CEILINGS")
    else:
        print(f"Compiling {binary}, which takes a few minutes.", flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as objects, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:

        def compiled(source: Path) -> str:
            path = f"{objects}/{source.stem}.o"
            subprocess.run([*command, "-c", str(source), "-o", path], check=True)
            return path

        paths = list(pool.map(compiled, sources))
        subprocess.run([*command, *paths, "-lcuda", "-o", str(binary)], check=True)
    return binary


@dataclass(frozen=True)
class Request:
    text: str  # WORK:COUNT:SETS
    scale: float = 1.0  # From the peer's time to the row's.


def request_for(row: Row) -> Request | None:
    reference = row.bar.peers[0]
    if row.timing == "host":
        return Request(f"launch:{row.size}:1")
    if reference.endswith(" ceiling") or row.group == "argmax-more":
        if row.timing == "latency":
            return None
        work = "read" if row.op == "argmax" else reference.split()[0]
        moved = max(1, round(row.bytes / CEILING_STEP)) * CEILING_STEP
        count = moved // (8 if work == "copy" else 4)
        return Request(f"{work}:{count}:{row.sets}", row.bytes / moved)
    if row.op in CUB_OPS and row.dtype == "f32" and len(row.shape) == 1:
        return Request(f"{row.op}:{row.size}:{row.sets}")
    return None


def add_times(rows: list[Row], binary: Path | None, folder: Path, device: str) -> bool:
    """Gives each row the times of its peers. Returns whether all of them ran.

    Without a `binary`, it builds what the rows need in `folder`.
    """
    requests = [(row, request) for row in rows if (request := request_for(row))]
    if not requests:
        return True
    works = {request.text.split(":")[0] for _, request in requests}
    binary = binary or build(folder, only_ceilings=works <= {"read", "write", "copy"})
    # The peers use the first card that they see.
    index = int(device.removeprefix("cuda:"))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    card = visible.split(",")[index] if visible else str(index)
    result = subprocess.run(
        [str(binary.resolve()), *dict.fromkeys(request.text for _, request in requests)],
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
