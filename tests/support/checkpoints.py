"""Small models of each architecture with random weights, as Hugging Face folders."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from support.arrays import Array

Config = dict[str, Any]

WINDOW = 8
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
COMMON = {
    "vocab_size": 600,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1000.0,
    "tie_word_embeddings": False,
    "bos_token_id": None,
    "eos_token_id": None,
}
ARCHITECTURES: dict[str, Config] = {
    "llama": {"rope_scaling": LLAMA3, "tie_word_embeddings": True},
    "qwen2": {"use_sliding_window": True, "sliding_window": WINDOW, "max_window_layers": 1},
    "qwen3": {"head_dim": 32, "rope_scaling": YARN},
    "qwen3_moe": {
        "num_experts": 6,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 40,
        "mlp_only_layers": [0],
        "norm_topk_prob": False,
    },
    "gpt_oss": {
        "num_local_experts": 6,
        "num_experts_per_tok": 3,
        "sliding_window": WINDOW,
        "rope_scaling": {**YARN, "truncate": False},
    },
}


def config_of(architecture: str, **changes: Any) -> Config:
    return {**COMMON, "model_type": architecture, **ARCHITECTURES[architecture], **changes}


def has_experts(config: Config, layer: int) -> bool:
    return "num_experts_per_tok" in config and layer not in config.get("mlp_only_layers", [])


def _layer_shapes(config: Config, layer: int) -> dict[str, tuple[int, ...]]:
    kind, width, size = config["model_type"], config["hidden_size"], config["head_dim"]
    queries, keys = config["num_attention_heads"] * size, config["num_key_value_heads"] * size
    shapes: dict[str, tuple[int, ...]] = {
        "input_layernorm.weight": (width,),
        "post_attention_layernorm.weight": (width,),
    }

    def add(name: str, rows: int, columns: int, has_bias: bool = False) -> None:
        shapes[f"{name}.weight"] = (rows, columns)
        if has_bias:
            shapes[f"{name}.bias"] = (rows,)

    def add_mlp(name: str, inner: int) -> None:
        add(f"{name}.gate_proj", inner, width, config.get("mlp_bias", False))
        add(f"{name}.up_proj", inner, width, config.get("mlp_bias", False))
        add(f"{name}.down_proj", width, inner, config.get("mlp_bias", False))

    has_bias = config.get("attention_bias", kind == "gpt_oss")
    for name, rows in {"q": queries, "k": keys, "v": keys}.items():
        add(f"self_attn.{name}_proj", rows, width, has_bias or kind == "qwen2")
    add("self_attn.o_proj", width, queries, has_bias)
    if kind.startswith("qwen3"):
        shapes |= {"self_attn.q_norm.weight": (size,), "self_attn.k_norm.weight": (size,)}
    if kind == "gpt_oss":
        experts, inner = config["num_local_experts"], config["intermediate_size"]
        add("mlp.router", experts, width, True)
        shapes["self_attn.sinks"] = (config["num_attention_heads"],)
        for name, shape in {"gate_up": (width, 2 * inner), "down": (inner, width)}.items():
            shapes[f"mlp.experts.{name}_proj"] = (experts, *shape)
            shapes[f"mlp.experts.{name}_proj_bias"] = (experts, shape[1])
    elif has_experts(config, layer):
        add("mlp.gate", config["num_experts"], width)
        for expert in range(config["num_experts"]):
            add_mlp(f"mlp.experts.{expert}", config["moe_intermediate_size"])
    else:
        add_mlp("mlp", config["intermediate_size"])
    return {f"model.layers.{layer}.{name}": shape for name, shape in shapes.items()}


def random_tensor(random: np.random.Generator, name: str, shape: tuple[int, ...]) -> Array:
    """So large that each tensor, and each position, shows in the logits."""
    values = random.standard_normal(shape, np.float32)
    if name.endswith("norm.weight"):
        return 1 + np.float32(0.3) * values
    if len(shape) == 1 or name.endswith("_bias"):
        return np.float32(0.5) * values
    scaled: Array = values / np.float32(shape[-1] ** 0.5)
    return 3 * scaled if "gate_up_proj" in name else scaled  # So that SwiGLU's limit is reached.


def random_tensors(config: Config) -> dict[str, Array]:
    table = (config["vocab_size"], config["hidden_size"])
    shapes = {"model.embed_tokens.weight": table, "model.norm.weight": table[1:]}
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = table
    for layer in range(config["num_hidden_layers"]):
        shapes |= _layer_shapes(config, layer)
    random = np.random.default_rng(0)
    return {name: random_tensor(random, name, shape) for name, shape in shapes.items()}


def write_folder(
    config: Config, tensors: dict[str, Array] | None = None, name: str = "model"
) -> Path:
    folder = Path(name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    stored = random_tensors(config) if tensors is None else tensors
    safetensors.numpy.save_file(stored, folder / "model.safetensors", {"format": "pt"})
    return folder


def random_ids(count: int, seed: int = 0) -> list[int]:
    return [int(token) for token in np.random.default_rng(seed).integers(0, 500, count)]
