#!/usr/bin/env python3
"""Compares `lanewise run matmul` and `attention` with PyTorch on ragged shapes.

Both are held against PyTorch in f64. Exit status: 1 if a command fails, or if our largest error is
more than twice PyTorch's plus 1e-5 of the largest element.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention

COMMAND = Path(__file__).resolve().parents[1] / "build/bin/lanewise"
DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Trial:
    op: str
    dtype: str
    shapes: tuple[Shape, ...]
    causal: bool = False
    window: int | None = None
    scale: float | None = None
    softcap: float | None = None

    def flags(self) -> list[str]:
        values = {"window": self.window, "scale": self.scale, "softcap": self.softcap}
        given = [f"--{name}={value}" for name, value in values.items() if value is not None]
        return ["--causal"] * self.causal + given

    def name(self) -> str:
        shapes = ("x".join(map(str, shape)) for shape in self.shapes)
        return " ".join([self.op, self.dtype, *shapes, *self.flags()])


def with_cache(q: Shape, key_heads: int, keys: int) -> tuple[Shape, ...]:
    cache = (q[0], key_heads, keys, q[3])
    return (q, cache, cache)


TRIALS = [
    Trial("matmul", "bf16", ((1001, 1032), (1032, 776))),
    Trial("matmul", "bf16", ((50, 1057), (1057, 97))),
    Trial("matmul", "bf16", ((4099,), (4099, 1000))),
    Trial("matmul", "f16", ((3, 1, 129, 72), (2, 72, 264))),
    Trial("matmul", "f32", ((257, 515), (515, 131))),
    Trial("attention", "bf16", with_cache((2, 8, 777, 128), 2, 777), causal=True),
    Trial("attention", "bf16", with_cache((3, 8, 1, 128), 2, 5003)),
    Trial("attention", "bf16", with_cache((1, 6, 131, 96), 3, 1001), causal=True, window=300),
    Trial("attention", "f16", with_cache((1, 4, 257, 80), 4, 301), scale=0.3, softcap=5),
    Trial("attention", "f32", with_cache((2, 3, 67, 40), 1, 211), causal=True),
]


def attention(trial: Trial, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    keys = torch.arange(k.shape[2], device=q.device)
    distances = keys[-q.shape[2] :, None] - keys
    is_seen = distances.abs() < (trial.window or len(keys))
    if trial.causal:
        is_seen &= distances >= 0
    if trial.softcap is None:
        return scaled_dot_product_attention(q, k, v, is_seen, scale=trial.scale, enable_gqa=True)
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], dim=1) for x in (k, v))
    scores = q @ k.mT * (trial.scale or q.shape[3] ** -0.5)
    scores = trial.softcap * torch.tanh(scores / trial.softcap)
    return scores.masked_fill(~is_seen, -torch.inf).softmax(-1) @ v


def with_torch(trial: Trial, inputs: list[torch.Tensor]) -> torch.Tensor:
    result = inputs[0] @ inputs[1] if trial.op == "matmul" else attention(trial, *inputs)
    return result.double().cpu()


def with_lanewise(command: list[str], trial: Trial, inputs: list[torch.Tensor]) -> torch.Tensor:
    # NumPy has no bf16, so a file holds it as two raw bytes.
    is_raw = trial.dtype == "bf16"
    with TemporaryDirectory() as folder:
        paths = [f"{folder}/{number}.npy" for number in range(len(inputs))]
        for path, x in zip(paths, inputs, strict=True):
            np.save(path, x.view(torch.int16).numpy().view("V2") if is_raw else x.numpy())
        out = f"{folder}/out.npy"
        subprocess.run([*command, trial.op, *paths, *trial.flags(), "-o", out], check=True)
        result = np.load(out)
    return torch.from_numpy(result.view("i2") if is_raw else result).view(inputs[0].dtype).double()


def agrees(trial: Trial, inputs: list[torch.Tensor], ours: torch.Tensor, device: str) -> bool:
    exact = with_torch(trial, [x.to(device).double() for x in inputs])
    theirs = with_torch(trial, [x.to(device) for x in inputs])
    if ours.shape != exact.shape:
        print(f"FAIL  {trial.name()}: the result has the shape {tuple(ours.shape)}")
        return False
    our_error, their_error = (float((result - exact).abs().max()) for result in (ours, theirs))
    is_close = our_error <= 2 * their_error + 1e-5 * float(exact.abs().max())
    errors = f"our error {our_error:.2e}, PyTorch's {their_error:.2e}"
    print(f"{'ok  ' if is_close else 'FAIL'}  {trial.name()}: {errors}")
    return is_close


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: cuda if PyTorch has it)")
    parser.add_argument("--lanewise", type=Path, default=COMMAND, help="the command to compare")
    arguments = parser.parse_args()
    device = arguments.device or ("cuda" if torch.cuda.is_available() else "cpu")
    command = [str(arguments.lanewise.resolve()), "run", "--device", device]

    torch.manual_seed(0)
    inputs = [
        [torch.randn(shape).to(DTYPES[trial.dtype]) for shape in trial.shapes] for trial in TRIALS
    ]
    agreeing = 0
    # Each command spends most of its time opening the device and compiling, so they overlap well.
    with ThreadPoolExecutor() as pool:
        pairs = list(zip(TRIALS, inputs, strict=True))
        runs = [pool.submit(with_lanewise, command, *pair) for pair in pairs]
        for (trial, tensors), run in zip(pairs, runs, strict=True):
            try:
                agreeing += agrees(trial, tensors, run.result(), device)
            except (OSError, subprocess.CalledProcessError) as error:
                print(f"FAIL  {trial.name()}: {error}")
    print(f"{agreeing} of {len(TRIALS)} agree with PyTorch {torch.__version__} on {device}")
    return 0 if agreeing == len(TRIALS) else 1


if __name__ == "__main__":
    sys.exit(main())
