"""The architectures in f64, from a checkpoint's own tensors and with no cache."""

from typing import Any

import numpy as np

from support.arrays import Array
from support.checkpoints import Config, has_experts


def plain_frequencies(config: Config) -> Any:
    return config["rope_theta"] ** (-np.arange(0, config["head_dim"], 2) / config["head_dim"])


def frequencies(config: Config) -> tuple[Any, float]:
    """And the factor on the rotated elements."""
    plain, scaling = plain_frequencies(config), config.get("rope_scaling")
    if not scaling:
        return plain, 1.0
    factor = scaling["factor"]
    if scaling["rope_type"] == "linear":
        return plain / factor, 1.0
    turns = plain * scaling["original_max_position_embeddings"] / (2 * np.pi)
    if scaling["rope_type"] == "llama3":
        kept = np.interp(turns, [scaling["low_freq_factor"], scaling["high_freq_factor"]], [0, 1])
        return plain * (kept + (1 - kept) / factor), 1.0
    first, last = np.log(turns[0] / np.array([32, 1])) / np.log(plain[0] / plain[1])
    if scaling.get("truncate", True):
        first, last = np.floor(first), np.ceil(last)
    kept = np.interp(np.arange(len(plain)), [max(first, 0), last], [1, 0])
    return plain * (kept + (1 - kept) / factor), 1 + 0.1 * np.log(factor)


def softmax(x: Any) -> Any:
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


class Reference:
    def __init__(self, config: Config, tensors: dict[str, Array]) -> None:
        self.config = config
        self.w: dict[str, Any] = {name: array.astype(np.float64) for name, array in tensors.items()}

    def logits(self, ids: list[int]) -> Any:
        x = self.w["model.embed_tokens.weight"][ids]
        for layer in range(self.config["num_hidden_layers"]):
            name = f"model.layers.{layer}"
            x = x + self.attention(layer, self.norm(f"{name}.input_layernorm", x))
            normed = self.norm(f"{name}.post_attention_layernorm", x)
            x = x + (self.experts if has_experts(self.config, layer) else self.mlp)(
                f"{name}.mlp", normed
            )
        table = "lm_head" if "lm_head.weight" in self.w else "model.embed_tokens"
        return self.linear(table, self.norm("model.norm", x))

    def linear(self, name: str, x: Any) -> Any:
        return x @ self.w[f"{name}.weight"].T + self.w.get(f"{name}.bias", 0)

    def norm(self, name: str, x: Any) -> Any:
        mean_square = (x * x).mean(-1, keepdims=True)
        return x / np.sqrt(mean_square + self.config["rms_norm_eps"]) * self.w[f"{name}.weight"]

    def heads(self, name: str, x: Any) -> Any:
        """[heads, tokens, size], with a copy of a key head for each head that it serves."""
        size = self.config["head_dim"]
        heads = self.linear(f"{name}_proj", x).reshape(len(x), -1, size).swapaxes(0, 1)
        if f"{name}_norm.weight" in self.w:
            heads = self.norm(f"{name}_norm", heads)
        if not name.endswith(".v"):
            speeds, magnitude = frequencies(self.config)
            turned = heads[..., : size // 2] + 1j * heads[..., size // 2 :]
            turned = turned * magnitude * np.exp(1j * np.outer(np.arange(len(x)), speeds))
            heads = np.concatenate([turned.real, turned.imag], -1)
        return np.repeat(heads, self.config["num_attention_heads"] // len(heads), 0)

    def attention(self, layer: int, x: Any) -> Any:
        name, config = f"model.layers.{layer}.self_attn", self.config
        q, k, v = (self.heads(f"{name}.{part}", x) for part in "qkv")
        distance = np.subtract.outer(np.arange(len(x)), np.arange(len(x)))
        slides = config.get("use_sliding_window") and layer >= config.get("max_window_layers", 0)
        slides = layer % 2 == 0 if config["model_type"] == "gpt_oss" else slides
        is_seen = (distance >= 0) & (distance < (config["sliding_window"] if slides else len(x)))
        scores = np.where(is_seen, q @ k.swapaxes(1, 2) / np.sqrt(q.shape[-1]), -np.inf)
        sinks = self.w.get(f"{name}.sinks", np.full(len(q), -np.inf))
        scores = np.concatenate([scores, np.tile(sinks[:, None, None], (1, len(x), 1))], -1)
        mixed = softmax(scores)[..., :-1] @ v
        return self.linear(f"{name}.o_proj", mixed.swapaxes(0, 1).reshape(len(x), -1))

    def mlp(self, name: str, x: Any) -> Any:
        gate, up = self.linear(f"{name}.gate_proj", x), self.linear(f"{name}.up_proj", x)
        return self.linear(f"{name}.down_proj", gate / (1 + np.exp(-gate)) * up)

    def expert(self, name: str, number: int, x: Any) -> Any:
        if self.config["model_type"] != "gpt_oss":
            return self.mlp(f"{name}.{number}", x)
        both = (
            x @ self.w[f"{name}.gate_up_proj"][number] + self.w[f"{name}.gate_up_proj_bias"][number]
        )
        gate, up = np.minimum(both[:, ::2], 7), np.clip(both[:, 1::2], -7, 7)
        hidden = gate / (1 + np.exp(-1.702 * gate)) * (up + 1)
        return (
            hidden @ self.w[f"{name}.down_proj"][number] + self.w[f"{name}.down_proj_bias"][number]
        )

    def experts(self, name: str, x: Any) -> Any:
        router = f"{name}.router" if self.config["model_type"] == "gpt_oss" else f"{name}.gate"
        shares = softmax(self.linear(router, x))
        shares[shares < np.sort(shares)[:, -self.config["num_experts_per_tok"], None]] = 0
        if self.config.get("norm_topk_prob", True):
            shares /= shares.sum(-1, keepdims=True)
        numbers = range(shares.shape[1])
        return sum(shares[:, [i]] * self.expert(f"{name}.experts", i, x) for i in numbers)


def relative_errors(logits: Any, expected: Any) -> Any:
    """For each token, the root mean square of the difference over that of the logits."""
    return np.sqrt(((np.asarray(logits) - expected) ** 2).mean(-1) / (expected**2).mean(-1))
