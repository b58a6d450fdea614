"""The rows that `lanewise bench` measured, the peers' times for them, and the bars."""

import math
import re
from dataclasses import dataclass, field, fields
from typing import Any

REPORT_VERSION = 1


@dataclass(frozen=True)
class PeerTime:
    peer: str
    configuration: str
    seconds: float


@dataclass(frozen=True)
class Bar:
    """What a group of rows is held against: the fastest of `peers`, which goes by `reference`."""

    reference: str
    peers: tuple[str, ...]
    ratio: float | None = None


def against(peer: str, ratio: float | None = None) -> Bar:
    return Bar(peer, (peer,), ratio)


def ceiling(kind: str, ratio: float | None = None) -> Bar:
    """A peer that beats the hand-written kernels raises the ceiling."""
    return Bar(f"{kind} ceiling", (f"{kind} ceiling", "CUB", "PyTorch"), ratio)


CUB_SORTS = ("CUB radix", "CUB merge", "CUB block radix", "CUB block merge")
CPU_PEERS = ("NumPy", "PyTorch")
ALIGNED = "our aligned case"
PLAIN = "our plain row"
PREFILL = "our prefill"

#: Tokens per second on an H100 80GB HBM3, for references that do not run beside Lanewise.
STATED = {"batch-8": 1645, "batch-64": 3175, "serve-8b": 8000}

BARS = {
    "arange": ceiling("write", 0.97),
    "arange-more": ceiling("write"),
    "random": ceiling("write", 0.95),
    "random-more": ceiling("write"),
    "argmax-vocab": against("CUB", 1.25),
    "argmax-large": against("CUB", 0.99),
    "argmax-more": against("PyTorch"),
    "sort-blocks": against("CUB block radix", 1.6),
    "sort-1k": Bar("best CUB sort", CUB_SORTS, 1.5),
    "sort-8k": Bar("best CUB sort", CUB_SORTS, 1.2),
    "sort-vocab": Bar("best CUB sort", CUB_SORTS, 1.2),
    "sort-large": against("CUB radix", 1.0),
    "argsort": against("PyTorch", 1.15),
    "sort-more": against("PyTorch"),
    "permute": ceiling("copy", 0.88),
    "permute-more": ceiling("copy"),
    "elementwise": ceiling("copy", 0.95),
    "elementwise-more": ceiling("copy"),
    "reduce": ceiling("read", 0.92),
    "reduce-more": ceiling("read"),
    "scan": against("PyTorch", 1.0),
    "scan-more": against("PyTorch"),
    "softmax": ceiling("copy", 0.9),
    "softmax-more": ceiling("copy"),
    "norm": ceiling("copy", 0.9),
    "norm-more": ceiling("copy"),
    "views": against(ALIGNED, 0.8),
    "topk": against("PyTorch", 4),
    "topk-more": against("PyTorch"),
    "sample": against("PyTorch", 5),
    "sample-more": against("PyTorch"),
    "rope": ceiling("copy"),
    "embedding": ceiling("copy"),
    "kv-cache": ceiling("copy"),
    "matvec": against("cuBLAS", 1.02),
    "matmul": against("cuBLAS", 0.95),
    "linear-few": against("cuBLAS", 0.97),
    "matmul-sweep": against("cuBLAS", 0.8),
    "matmul-more": against("cuBLAS"),
    "attention-prefill": against("cuDNN", 0.95),
    "attention-decode": against("cuDNN", 1.05),
    "paged-prefill": against("cuDNN", 0.95),
    "paged-prefill-more": against("cuDNN"),
    "paged-decode": ceiling("read", 0.92),
    "paged-decode-more": ceiling("read"),
    "score-mod": against("FlexAttention", 1.3),
    "mask-mod": against("FlexAttention"),
    "attention-more": against("cuDNN"),
    "quant-matvec": ceiling("read", 0.8),
    "quant-batch": ceiling("read", 0.55),
    "quant-prefill": against("cuBLAS", 0.7),
    "quant-more": ceiling("read"),
    "quant-formats": ceiling("read"),
    "decode-1b": ceiling("read", 0.78),
    "decode-long": ceiling("read", 0.7),
    "decode-8b-q4": ceiling("read", 0.7),
    "decode-gpt-oss": ceiling("read", 0.62),
    "decode-more": ceiling("read"),
    "prefill-1b": against("transformers", 1.05),
    "prefill-more": against("transformers"),
    "step-8b": against("PyTorch graph", 1.05),
    "batch-8": against("llama.cpp, stated", 1.6),
    "batch-64": against("llama.cpp, stated", 2.5),
    "serve-8b": against("stated target", 1.0),
    "serve-more": against("stated target"),
    "verify": against(PLAIN, 0.8),
    "reproducible": against(PLAIN, 0.85),
    "launch": against("driver launch", 0.7),
    "cpu-argmax": against("NumPy", 1.2),
    "cpu-stream": Bar("best CPU peer", CPU_PEERS, 1.1),
    "cpu-elementwise": Bar("best CPU peer", CPU_PEERS),
    "cpu-sort": against("NumPy", 1.1),
    "cpu-matmul": against("NumPy", 0.9),
    "cpu-matmul-more": Bar("best CPU peer", CPU_PEERS),
    "cpu-quant": against("PyTorch"),
    "cpu-attention": against("PyTorch"),
    "cpu-decode": against("llama.cpp", 1.05),
    "cpu-prefill": against("llama.cpp", 1.0),
    "cpu-step": against(PREFILL, 0.5),
    "cpu-serve": against("stated target"),
    "cpu-tiny": against(PLAIN),
    "cpu-queue": against(PLAIN, 0.9),
    "cpu-more": Bar("best CPU peer", CPU_PEERS),
}
ONE_THREAD_BARS = {**BARS, "cpu-argmax": against("NumPy", 0.8), "cpu-sort": against("NumPy", 0.8)}


@dataclass
class Row:
    name: str
    group: str
    op: str
    dtype: str
    shape: list[int]
    axes: list[int]
    timing: str
    bytes: int
    sets: int
    seconds: float
    bar: Bar
    details: list[str] = field(default_factory=list)
    flops: int = 0
    peers: list[PeerTime] = field(default_factory=list)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def detail(self, name: str) -> str | None:
        """The value of a detail such as "key-heads=8"."""
        values = (word.partition("=") for word in self.details)
        return next((value for key, _, value in values if key == name), None)

    @property
    def second_shape(self) -> list[int]:
        """Of an elementwise row's second input, which a detail such as "in=plain&[8]" gives."""
        listed = re.search(r"&\[([\dx]+)\]", self.detail("in") or "")
        return [int(extent) for extent in listed[1].split("x")] if listed else self.shape

    def best(self, *peers: str) -> PeerTime | None:
        times = [time for time in self.peers if time.peer in peers]
        return min(times, key=lambda time: time.seconds, default=None)

    @property
    def reference(self) -> PeerTime | None:
        """A bar needs its first peer: the others alone could make it too easy."""
        if self.bar.ratio is not None and self.best(self.bar.peers[0]) is None:
            return None
        return self.best(*self.bar.peers)

    @property
    def ratio(self) -> float | None:
        return self.reference.seconds / self.seconds if self.reference else None

    @property
    def is_met(self) -> bool | None:
        """None if the row has no bar. A bar whose reference is missing is not met."""
        if self.bar.ratio is None:
            return None
        return self.ratio is not None and self.ratio >= self.bar.ratio


def add_aligned_cases(rows: list[Row]) -> None:
    """Holds each row of views against the row that does the same work on contiguous tensors."""
    for view in (row for row in rows if row.group == "views"):
        view.peers += [
            PeerTime(ALIGNED, row.name, row.seconds)
            for row in rows
            if row.bar.ratio is not None
            and row.group != "views"
            and (row.op, row.dtype, row.shape) == (view.op, view.dtype, view.shape)
        ]


def add_engine_references(rows: list[Row]) -> None:
    """Holds the engine's rows against stated figures, and against our own other rows."""
    for row in rows:
        tokens = row.shape[0] if row.op == "step" else 1
        if row.group in STATED:
            row.peers.append(PeerTime(row.bar.reference, "H100", tokens / STATED[row.group]))
        for other in rows:
            if other is row or other.details[:2] != row.details[:2]:  # The model and its weights.
                continue
            if row.bar.reference == PLAIN and (other.shape, other.details[2:]) == (row.shape, []):
                row.peers.append(PeerTime(PLAIN, other.name, other.seconds))
            if row.bar.reference == PREFILL and other.op == "prefill":
                row.peers.append(PeerTime(PREFILL, other.name, other.seconds / other.size * tokens))


def rows_of(report: dict[str, Any]) -> list[Row]:
    """Raises ValueError if the report has another format version."""
    if report.get("version") != REPORT_VERSION:
        raise ValueError(
            f"lanewise wrote format version {report.get('version')}, not {REPORT_VERSION}"
        )
    on_cpu = report["device"]["name"] == "cpu"
    bars = ONE_THREAD_BARS if on_cpu and report["device"]["processors"] == 1 else BARS
    copied = [member.name for member in fields(Row)]
    return [
        Row(**{key: row[key] for key in copied if key in row}, bar=bars[row["group"]])
        for row in report["rows"]
        if not (on_cpu and row["timing"] == "host")  # A CPU has no driver launch to compare with.
    ]
