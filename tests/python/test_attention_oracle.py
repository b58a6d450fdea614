"""The usual FlexAttention examples, written with PyTorch's functions, run unchanged."""

from typing import Any

import pytest

import lanewise as lw
from support.frameworks import framework
from support.mirror import torch_device

HEADS, QUERIES, KEYS = 4, 200, 330
DEVICE = torch_device() or "cpu"

pytestmark = pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")


def examples(torch: Any, flex: Any, device: str) -> dict[str, dict[str, Any]]:
    generator = torch.Generator().manual_seed(1)
    bias = torch.randn(2, HEADS, QUERIES, KEYS, generator=generator).to(device)
    relative = torch.randn(QUERIES + KEYS, generator=generator).to(device)
    document = (torch.arange(KEYS) // 70).to(device)
    prefix, offset = torch.tensor([20, 190], device=device), torch.tensor(130, device=device)

    def alibi(score, b, h, q_idx, kv_idx):
        return score + (kv_idx - q_idx) * torch.exp2(-((h + 1) * 8.0 / HEADS))

    def causal(b, h, q_idx, kv_idx):
        return q_idx >= kv_idx

    def neighbourhood(b, h, q_idx, kv_idx):
        x, y = (q_idx // 15).clamp(2, 19), (q_idx % 15).clamp(min=2, max=12)
        return ((x - kv_idx // 15).abs() <= 2) & (torch.abs(y - kv_idx % 15) <= 2)

    def shifted(b, h, q_idx, kv_idx):
        return causal(b, h, offset + q_idx, kv_idx)

    class Learned(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.register_buffer("table", relative)

        def forward(self, score, b, h, q_idx, kv_idx):
            return score + self.table[q_idx - kv_idx + KEYS]

    return {
        "alibi": {"score_mod": alibi, "mask_mod": causal},
        "soft cap": {"score_mod": lambda score, *_: 2 * torch.tanh(score / 2)},
        "bias": {"score_mod": lambda s, b, h, q, kv: s + bias[b][h, q, kv], "mask_mod": shifted},
        "no mask": {"mask_mod": flex.noop_mask},
        "bool arithmetic": {"mask_mod": lambda b, h, q, kv: (q >= kv) * (kv < 90) + (kv == 0)},
        "masked fill": {"score_mod": lambda s, b, h, q, kv: s.masked_fill(q < kv, -3.0)},
        "module": {"score_mod": Learned()},
        "mask in the scores": {
            "score_mod": lambda s, b, h, q, kv: torch.where(q >= kv, s, -float("inf"))
        },
        "window": {"mask_mod": flex.and_masks(causal, lambda b, h, q, kv: q - kv <= 50)},
        "prefix": {"mask_mod": flex.or_masks(causal, lambda b, h, q, kv: kv < prefix[b])},
        "documents": {"mask_mod": lambda b, h, q, kv: document[q] == document[kv]},
        "neighbourhood": {"mask_mod": neighbourhood},
    }


def inputs(torch: Any) -> list[Any]:
    generator = torch.Generator().manual_seed(0)
    shapes = [(HEADS, QUERIES), (2, KEYS), (2, KEYS)]
    return [torch.randn(2, *shape, 32, generator=generator) for shape in shapes]


def test_mods_agree_with_flex_attention() -> None:
    torch, flex = framework("torch"), framework("torch.nn.attention.flex_attention")
    ours, given = examples(torch, flex, DEVICE), inputs(torch)
    for name, mods in examples(torch, flex, "cpu").items():
        mask_mod = mods.get("mask_mod", flex.noop_mask)
        blocks = flex.create_block_mask(mask_mod, 2, HEADS, QUERIES, KEYS, device="cpu")
        wanted = flex.flex_attention(*given, mods.get("score_mod"), blocks, enable_gqa=True)
        result = lw.attention(*(each.to(DEVICE) for each in given), **ours[name])
        torch.testing.assert_close(result.cpu(), wanted, atol=5e-5, rtol=0, msg=name)


def test_a_compiled_function_can_pass_mods() -> None:
    torch, flex = framework("torch"), framework("torch.nn.attention.flex_attention")
    given, mods = [each.to(DEVICE) for each in inputs(torch)], examples(torch, flex, DEVICE)["bias"]

    def layer(q, k, v):
        return lw.attention(q * 2, k, v, **mods) + 1

    assert torch.equal(torch.compile(layer, backend="aot_eager")(*given), layer(*given))
