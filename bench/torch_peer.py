"""PyTorch's way to do each row, into outputs that exist already wherever it can."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import torch
from rows import PeerTime, Row
from timing import Call, call_seconds, host_batch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.functional import layer_norm, rms_norm, scaled_dot_product_attention, silu

DTYPES = {
    "u8": torch.uint8,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "i64": torch.int64,
}
SORT_BLOCK = 1024
WITHOUT_PEER = ("rope", "append_kv", "expert_linear", "route", "combine_experts")
# The libraries to which PyTorch hands these ops on a GPU.
LIBRARIES = {"matmul": "cuBLAS", "linear": "cuBLAS", "attention": "cuDNN"}

cuda: Any = torch.cuda  # Its streams and events have no type annotations.


def random_input(row: Row, device: str, *shape: int) -> torch.Tensor:
    """Of the row's shape, unless another is given."""
    x = torch.empty(shape or row.shape, dtype=DTYPES[row.dtype], device=device)
    return x.uniform_(-1, 1) if x.is_floating_point() else x.random_()


def filling_call(row: Row, device: str) -> Call:
    out = torch.empty(row.shape, dtype=DTYPES[row.dtype], device=device)
    if row.op == "arange":
        return lambda: torch.arange(row.size, out=out)
    return out.normal_ if row.op == "normal" else out.uniform_


def product_call(row: Row, device: str) -> Call:
    m, n, k = row.shape
    a = random_input(row, device, m, k)
    is_transposed = row.detail("b") == "T" or row.op == "linear"
    b = random_input(row, device, n, k).T if is_transposed else random_input(row, device, k, n)
    out = a.new_empty(m, n)
    torch.backends.cuda.matmul.allow_tf32 = "tf32" in row.details
    if "gelu_tanh" in row.details:
        bias = random_input(row, device, n)
        # The one call that reaches cuBLASLt's fused bias and GELU.
        return lambda: torch._addmm_activation(bias, a, b, use_gelu=True, out=out)
    if "residual" in row.details:
        # In place, or PyTorch would first copy the residual.
        residual = random_input(row, device, m, n)
        return lambda: residual.addmm_(a, b)
    return lambda: torch.matmul(a, b, out=out)


def has_mod(row: Row) -> bool:
    return bool(row.detail("score-mod") or row.detail("mask-mod"))


def flex_call(row: Row, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> Call:
    """For the rows with ALiBi or with a causal `mask_mod`. The `BlockMask` is made beforehand."""
    _, heads, queries, keys, _ = row.shape
    slopes = torch.exp2(-8 * torch.arange(1, heads + 1, device=q.device) / heads)

    def alibi(score: Any, _b: Any, h: Any, q_idx: Any, kv_idx: Any) -> Any:  # noqa: ANN401
        return score + slopes[h] * (kv_idx - q_idx)

    blocks = create_block_mask(lambda _b, _h, i, j: i >= j, None, None, queries, keys, q.device)
    score_mod = alibi if row.detail("score-mod") else None
    compiled = torch.compile(flex_attention, dynamic=False)
    return lambda: compiled(q, k, v, score_mod, blocks, enable_gqa=True)


def attention_call(row: Row, device: str) -> Call | None:
    sequences, heads, queries, keys, size = row.shape
    is_causal = "causal" in row.details
    if row.group.startswith("paged-prefill"):
        # PyTorch has no pages, so it gets one dense causal sequence with the same FLOPs.
        sequences = 1
        queries = keys = math.isqrt(row.flops // (2 * heads * size))
    elif row.detail("page") or (is_causal and queries != keys):
        # PyTorch aligns causal queries with the first keys.
        return None
    key_heads = int(row.detail("key-heads") or heads)
    q = random_input(row, device, sequences, heads, queries, size)
    k, v = (random_input(row, device, sequences, key_heads, keys, size) for _ in range(2))
    if has_mod(row):
        return flex_call(row, q, k, v)
    backend = SDPBackend.FLASH_ATTENTION if device == "cpu" else SDPBackend.CUDNN_ATTENTION

    def attend() -> torch.Tensor:
        with sdpa_kernel(backend):
            return scaled_dot_product_attention(q, k, v, is_causal=is_causal, enable_gqa=True)

    return attend


def elementwise_call(row: Row, device: str) -> Call:
    x = random_input(row, device)
    out = torch.empty_like(x)
    if row.op == "unary":
        function = getattr(torch.ops.aten, row.details[0]).out
        return lambda: function(x, out=out)
    y = random_input(row, device, *row.second_shape)
    return lambda: silu(torch.add(x, y, out=out), inplace=True).mul_(0.5)


def folding_call(row: Row, device: str) -> Call:
    x = random_input(row, device)
    if row.op == "scan":
        sums = torch.empty_like(x)
        return lambda: torch.cumsum(x, row.axes[0], out=sums)
    function: Any = {"sum": torch.sum, "max": torch.amax}[row.details[0]]
    axes = row.axes or list(range(x.dim()))
    out = function(x, axes)
    return lambda: function(x, axes, out=out)


def normalising_call(row: Row, device: str) -> Call:
    x = random_input(row, device)
    if row.op.endswith("softmax"):
        out = torch.empty_like(x)
        function = getattr(torch.ops.aten, f"_{row.op}").out
        return lambda: function(x, -1, False, out=out)
    size = row.shape[-1]
    weight, bias = (random_input(row, device, size) for _ in range(2))
    if row.op == "layer_norm":
        return lambda: layer_norm(x, [size], weight, bias, 1e-6)
    if row.detail("residual"):
        residual = random_input(row, device)
        return lambda: rms_norm(residual.add_(x), [size], weight, 1e-6)
    return lambda: rms_norm(x, [size], weight, 1e-6)


def embedding_call(row: Row, device: str) -> Call:
    table = random_input(row, device)
    ids = torch.randint(row.shape[0], [int(row.detail("indices") or 0)], device=device)
    out = table[ids]
    return lambda: torch.index_select(table, 0, ids, out=out)


def topk_call(row: Row, device: str) -> Call:
    x = random_input(row, device)
    k = int(row.detail("k") or 1)
    out = tuple(torch.topk(x, k))
    return lambda: torch.topk(x, k, out=out)


def sampling_call(row: Row, device: str) -> Call:
    logits = random_input(row, device)
    temperature, top_k, top_p = (row.detail(name) for name in ("temperature", "top-k", "top-p"))

    def draw(weights: torch.Tensor) -> torch.Tensor:
        """As `multinomial` does, but without its checks, which a graph cannot hold."""
        return (weights / torch.empty_like(weights).exponential_()).argmax(-1, keepdim=True)

    def sample() -> torch.Tensor:
        scores = logits / float(temperature) if temperature else logits
        if not top_k and not top_p:
            return draw(scores.softmax(-1))
        scores, ids = scores.topk(int(top_k)) if top_k else scores.sort(descending=True)
        weights = scores.softmax(-1)
        if top_p:
            weights = weights.masked_fill(weights.cumsum(-1) - weights >= float(top_p), 0)
        return ids.gather(-1, draw(weights))

    return sample


CALLS: dict[str, Callable[[Row, str], Call | None]] = {
    **dict.fromkeys(("arange", "fill_random", "uniform", "normal"), filling_call),
    **dict.fromkeys(("unary", "elementwise"), elementwise_call),
    **dict.fromkeys(("reduce", "scan"), folding_call),
    **dict.fromkeys(("softmax", "log_softmax", "rms_norm", "layer_norm"), normalising_call),
    "embedding": embedding_call,
    "topk": topk_call,
    "sample": sampling_call,
    "matmul": product_call,
    "linear": product_call,  # With weights that are not quantized.
    "attention": attention_call,
}


def call_for(row: Row, device: str) -> Call | None:
    if row.group == "views" or row.op in WITHOUT_PEER:
        return None
    if row.op in CALLS:
        return CALLS[row.op](row, device)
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


@cache
def capturing_stream() -> object:
    """One for all graphs, as cuBLAS keeps a workspace for each stream."""
    return cuda.Stream()


def graph_batch(calls: Sequence[Call]) -> Callable[[int], list[float]]:
    cuda.synchronize()
    graph = cuda.CUDAGraph()
    # `torch.cuda.graph` would also collect garbage and empty the allocator's cache each time.
    with cuda.stream(capturing_stream()):
        calls[0]()  # Lazy set-up cannot happen during a capture.
        cuda.synchronize()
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
    seconds = call_seconds(sets, row.timing, host_batch if device == "cpu" else graph_batch)
    peer = "PyTorch" if device == "cpu" else LIBRARIES.get(row.op, "PyTorch")
    return [PeerTime("FlexAttention" if has_mod(row) else peer, row.op, seconds)]
