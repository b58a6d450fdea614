"""One decode step of Llama-3-8B from PyTorch's own ops, replayed as one CUDA graph."""

from functools import cache

import torch
from rows import PeerTime, Row
from timing import call_seconds
from torch.nn import functional
from torch_peer import graph_batch

LAYERS, WIDTH, MLP_WIDTH, VOCABULARY = 32, 4096, 14336, 128256
HEADS, KV_HEADS, HEAD_SIZE = 32, 8, 128


def normal(device: str, *shape: int) -> torch.Tensor:
    return torch.empty(shape, device=device, dtype=torch.bfloat16).normal_(std=0.02)


@cache
def layer_weights(device: str) -> list[list[torch.Tensor]]:
    """Q, K and V are one matrix, and so are the gate and up projections."""
    shapes = [
        ((HEADS + 2 * KV_HEADS) * HEAD_SIZE, WIDTH),
        (WIDTH, WIDTH),
        (2 * MLP_WIDTH, WIDTH),
        (WIDTH, MLP_WIDTH),
    ]
    return [[normal(device, *shape) for shape in shapes] for _ in range(LAYERS)]


def times(row: Row, device: str) -> list[PeerTime]:
    """It leaves out RoPE and the append to its dense KV cache, so it does less than Lanewise."""
    if row.group != "step-8b":
        return []
    sequences, length = row.shape
    table, norm = normal(device, VOCABULARY, WIDTH), normal(device, WIDTH) + 1
    caches = [normal(device, 2, sequences, KV_HEADS, length, HEAD_SIZE) for _ in range(LAYERS)]
    tokens = torch.randint(VOCABULARY, (sequences,), device=device)

    def step() -> object:
        x = table[tokens]
        for (qkv, out, gate_up, down), (k, v) in zip(layer_weights(device), caches, strict=True):
            q = functional.linear(functional.rms_norm(x, (WIDTH,), norm), qkv)[:, :WIDTH]
            heads = functional.scaled_dot_product_attention(
                q.view(sequences, HEADS, 1, HEAD_SIZE), k, v, enable_gqa=True
            )
            x = x.addmm_(heads.reshape(sequences, WIDTH), out.T)
            both = functional.linear(functional.rms_norm(x, (WIDTH,), norm), gate_up)
            x = x.addmm_(functional.silu(both[:, :MLP_WIDTH]) * both[:, MLP_WIDTH:], down.T)
        return functional.linear(functional.rms_norm(x, (WIDTH,), norm), table).argmax(-1)

    return [PeerTime("PyTorch graph", "step", call_seconds([step], row.timing, graph_batch))]
