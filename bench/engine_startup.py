#!/usr/bin/env python3
"""Times a new process until its engine has given a first token, with Llama 3 8B's shapes in bf16.

The weights are random, and in the page cache. The first run has an empty kernel cache.
Exit status: 0 if both bars are met, and 1 otherwise.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lanewise as lw

WIDTH, MLP_WIDTH, KV_WIDTH, VOCABULARY = 4096, 14336, 1024, 128256
BARS = {"empty": 20.0, "warm": 5.0}
LAYER = {
    "input_layernorm": (WIDTH,),
    "post_attention_layernorm": (WIDTH,),
    "self_attn.q_proj": (WIDTH, WIDTH),
    "self_attn.k_proj": (KV_WIDTH, WIDTH),
    "self_attn.v_proj": (KV_WIDTH, WIDTH),
    "self_attn.o_proj": (WIDTH, WIDTH),
    "mlp.gate_proj": (MLP_WIDTH, WIDTH),
    "mlp.up_proj": (MLP_WIDTH, WIDTH),
    "mlp.down_proj": (WIDTH, MLP_WIDTH),
}
CHILD = """
import sys, time
import lanewise as lw
model = lw.Model(sys.argv[1], device=sys.argv[2])
print(time.monotonic())
engine = lw.Engine(model)
print(time.monotonic())
engine.submit(range(100), max_tokens=1).result()
print(time.monotonic())
"""


def write_model(folder: Path, layers: int) -> None:
    config = {
        "model_type": "llama",
        "hidden_size": WIDTH,
        "intermediate_size": MLP_WIDTH,
        "vocab_size": VOCABULARY,
        "num_hidden_layers": layers,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "max_position_embeddings": 8192,
    }
    (folder / "config.json").write_text(json.dumps(config))
    shapes = {f"model.layers.{i}.{name}": LAYER[name] for i in range(layers) for name in LAYER} | {
        "model.embed_tokens": (VOCABULARY, WIDTH),
        "model.norm": (WIDTH,),
        "lm_head": (VOCABULARY, WIDTH),
    }
    values = {shape: lw.normal(shape, dtype="bf16", seed=0) * 0.02 for shape in {*shapes.values()}}
    tensors = {f"{name}.weight": values[shape] for name, shape in shapes.items()}
    lw.save(folder / "model.safetensors", tensors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu, cuda or cuda:N")
    parser.add_argument("--folder", type=Path, default=Path(), help="with room for 16 GB")
    parser.add_argument("--layers", type=int, default=32, help="fewer make a smaller model")
    arguments = parser.parse_args()

    is_met = True
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        with lw.use_device(arguments.device):
            write_model(Path(folder), arguments.layers)
        settings = {"LANEWISE_CACHE_DIR": f"{folder}/kernels", "CUDA_CACHE_DISABLE": "1"}
        print("Seconds from the start of the process")
        print(f"{'kernel cache':12} {'loaded':>7} {'ready':>7} {'token':>7} {'bar':>5}")
        for cache in ("empty", "warm", "warm"):
            start = time.monotonic()
            output = subprocess.check_output(
                [sys.executable, "-c", CHILD, folder, arguments.device], env=os.environ | settings
            )
            loaded, ready, token = (float(line) - start for line in output.split())
            print(f"{cache:12} {loaded:7.2f} {ready:7.2f} {token:7.2f} {BARS[cache]:5.0f}")
            is_met &= token <= BARS[cache]
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
