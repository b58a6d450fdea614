"""PyTorch's way to do each row, into outputs that exist already."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from rows import PeerTime, Row
from timing import Call, host_batch, median_seconds

DTYPES = {"u8": torch.uint8, "bf16": torch.bfloat16, "f32": torch.float32, "i64": torch.int64}
SORT_BLOCK = 1024

cuda: Any = torch.cuda  # Its streams and events have no type annotations.


def random_input(row: Row, device: str) -> torch.Tensor:
    x = torch.empty(row.shape, dtype=DTYPES[row.dtype], device=device)
    return x.uniform_(-1, 1) if x.is_floating_point() else x.random_()


def filling_call(row: Row, device: str) -> Call:
    out = torch.empty(row.shape, dtype=DTYPES[row.dtype], device=device)
    if row.op == "arange":
        return lambda: torch.arange(row.size, out=out)
    return out.normal_ if row.op == "normal" else out.uniform_


def call_for(row: Row, device: str) -> Call | None:
    if row.op in ("arange", "fill_random", "uniform", "normal"):
        return filling_call(row, device)
    if row.op == "sort_blocks" and row.size % SORT_BLOCK != 0:
        return None
    x = random_input(row, device)
    if row.op == "argmax":
        axis = row.axes[0] if row.axes else None
        index = torch.argmax(x, axis)
        return lambda: torch.argmax(x, axis, out=index)
    if row.op in ("sort", "argsort", "sort_blocks"):
        keys = x.view(-1, SORT_BLOCK) if row.op == "sort_blocks" else x
        result = (torch.empty_like(keys), torch.empty_like(keys, dtype=torch.int64))
        return lambda: torch.sort(keys, stable=row.op == "argsort", out=result)
    view = x.permute(row.axes)
    out = torch.empty(view.shape, dtype=view.dtype, device=device)
    # Without its axes of extent 1, a transpose takes PyTorch's faster path.
    source, target = view.squeeze(), out.squeeze()
    return lambda: target.copy_(source)


def graph_batch(calls: Sequence[Call]) -> Callable[[int], list[float]]:
    calls[0]()  # Lazy set-up cannot happen during a capture.
    cuda.synchronize()
    graph = cuda.CUDAGraph()
    # `torch.cuda.graph` would also collect garbage and empty the allocator's cache each time.
    with cuda.stream(cuda.Stream()):
        graph.capture_begin()
        try:
            for call in calls:
                call()
        finally:
            graph.capture_end()

    def run(replays: int) -> list[float]:
        events = [cuda.Event(enable_timing=True) for _ in range(replays + 1)]
        events[0].record()
        for event in events[1:]:
            graph.replay()
            event.record()
        cuda.synchronize()
        return [start.elapsed_time(stop) * 1e-3 for start, stop in pairwise(events)]

    return run


def select(device: str, threads: int) -> str:
    """Readies PyTorch for the device, and names its version."""
    if device == "cpu":
        torch.set_num_threads(threads)
    elif not cuda.is_available():
        raise ImportError(f"PyTorch {torch.__version__} cannot use CUDA")
    else:
        cuda.set_device(device)
    return str(torch.__version__)


def times(row: Row, device: str) -> list[PeerTime]:
    sets = [call for _ in range(row.sets) if (call := call_for(row, device))]
    if not sets:
        return []
    seconds = median_seconds(sets, host_batch if device == "cpu" else graph_batch)
    return [PeerTime("PyTorch", row.op, seconds)]
