"""Writes a Hugging Face folder with random bf16 weights in the shapes of a Llama."""

import json
from pathlib import Path
from typing import Any

import lanewise as lw

LLAMA_3_8B: dict[str, Any] = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "vocab_size": 128256,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": False,
}
LLAMA_3_2_1B = LLAMA_3_8B | {
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "tie_word_embeddings": True,
}


def shapes_of(config: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    width, mlp_width = config["hidden_size"], config["intermediate_size"]
    kv_width = width // config["num_attention_heads"] * config["num_key_value_heads"]
    layer = {
        "input_layernorm": (width,),
        "post_attention_layernorm": (width,),
        "self_attn.q_proj": (width, width),
        "self_attn.k_proj": (kv_width, width),
        "self_attn.v_proj": (kv_width, width),
        "self_attn.o_proj": (width, width),
        "mlp.gate_proj": (mlp_width, width),
        "mlp.up_proj": (mlp_width, width),
        "mlp.down_proj": (width, mlp_width),
    }
    layers = range(config["num_hidden_layers"])
    shapes = {f"model.layers.{i}.{name}": layer[name] for i in layers for name in layer}
    shapes |= {"model.embed_tokens": (config["vocab_size"], width), "model.norm": (width,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head"] = shapes["model.embed_tokens"]
    return shapes


def write_model(folder: Path, config: dict[str, Any], device: str) -> None:
    (folder / "config.json").write_text(json.dumps(config))
    shapes = shapes_of(config)
    with lw.use_device(device):
        values = {each: lw.normal(each, dtype="bf16", seed=0) * 0.02 for each in {*shapes.values()}}
        tensors = {f"{name}.weight": values[shape] for name, shape in shapes.items()}
        lw.save(folder / "model.safetensors", tensors)
