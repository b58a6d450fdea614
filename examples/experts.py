"""A layer of quantized experts in the form of gpt-oss's, saved to a file and run from it."""

import tempfile
from pathlib import Path

import numpy as np

import lanewise as lw

EXPERTS, WIDTH, TOKENS = 8, 64, 5

with tempfile.TemporaryDirectory() as folder, lw.use_device("cpu"):
    path = Path(folder) / "model.safetensors"
    tensors = {"router": lw.normal((EXPERTS, WIDTH), seed=1)}
    for seed, (name, rows) in enumerate([("gate_up", 2 * WIDTH), ("down", WIDTH)]):
        matrices = lw.normal((EXPERTS, rows, WIDTH), std=0.1, seed=seed)
        tensors[f"{name}_blocks"], tensors[f"{name}_scales"] = lw.quantize(matrices, "mxfp4_split")
    lw.save(path, tensors)

    stored = lw.load(path)
    gate_up = lw.pack_weights("mxfp4_split", stored["gate_up_blocks"], stored["gate_up_scales"])
    down = lw.pack_weights("mxfp4_split", stored["down_blocks"], stored["down_scales"])

    x = lw.normal((TOKENS, WIDTH), seed=2)
    experts, shares = lw.route(lw.matmul(x, stored["router"].transpose(1, 0)), 2)
    hidden = lw.expert_linear(x, gate_up, experts, swiglu=lw.Swiglu(7, 1.702, 1))
    y = lw.combine_experts(lw.expert_linear(hidden, down, experts), shares, residual=x)

# The same in NumPy. The difference is the rounding of the activations.
chosen = experts.numpy()
both = np.einsum("tenk,tk->ten", lw.dequantize(gate_up).numpy()[chosen], x.numpy())
gate, up = np.minimum(both[..., ::2], 7), np.clip(both[..., 1::2], -7, 7)
gated = gate / (1 + np.exp(-1.702 * gate)) * (up + 1)
change = np.einsum("tenk,tek,te->tn", lw.dequantize(down).numpy()[chosen], gated, shares.numpy())
np.testing.assert_allclose(y.numpy(), x.numpy() + change, atol=0.05)
