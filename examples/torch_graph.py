"""Ops on PyTorch's CUDA tensors, captured in a graph. It needs an NVIDIA GPU."""

import torch

import lanewise as lw

logits = torch.randn(8, 151_936, device="cuda")
draws = torch.zeros(1, dtype=torch.int64, device="cuda")  # Each replay advances it.
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    tokens = lw.sample(logits, top_p=0.9, offset=draws, advance_offset=True)
graph.replay()

first = tokens.clone()
graph.replay()
assert not torch.equal(tokens, first)
assert torch.equal(first, lw.sample(logits, top_p=0.9, offset=0))
