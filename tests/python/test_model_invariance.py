"""On a CPU, a token's logits have the same bits however its sequence was split."""

from typing import Any

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw
from support.checkpoints import ARCHITECTURES, config_of, random_ids, random_tensors, write_folder
from support.gguf_models import write_model
from support.weight_files import Kind

LENGTH = 600  # More than a chunk, and than two of attention's segments.
SIZES = {"hidden_size": 160, "intermediate_size": 160, "moe_intermediate_size": 32}


def bits(logits: Any) -> Any:
    values = logits.numpy()
    assert np.isfinite(values).all()
    return values.view(np.uint32)


def expect_invariance(model: lw.Model) -> None:
    random = np.random.default_rng(0)
    start = int(random.integers(480, 510))
    ids = random_ids(start)
    stepped = lw.Context(model)
    ids += stepped.generate(ids, max_tokens=LENGTH - start, temperature=0, stop_tokens=[])
    whole = lw.Context(model, LENGTH).logits(ids)
    assert ids[start:] == whole.numpy()[start - 1 : -1].argmax(-1).tolist()
    assert np.array_equal(bits(stepped.logits(ids, last=1)), bits(whole)[-1:])

    context, end = lw.Context(model, 2 * LENGTH), 0
    while end < LENGTH:
        more = min(int(random.choice([1, 2, 4, 30, 170])), LENGTH - end)
        end += more
        last = int(random.choice([1, more, min(end, 2 * more)]))
        logits = context.logits(ids[:end], last=last)
        assert np.array_equal(bits(logits), bits(whole)[end - last : end]), (end, more, last)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_architecture(architecture: str) -> None:
    config = config_of(architecture, sliding_window=100, **SIZES)
    expect_invariance(lw.Model(write_folder(config), device="cpu", context=4096))


@pytest.mark.parametrize(
    ("stored", "dtype"), [(ml_dtypes.bfloat16, "f32"), (np.float16, "f16"), (np.float32, "bf16")]
)
def test_each_dtype(stored: Any, dtype: str) -> None:
    config = config_of("llama", **SIZES)
    tensors = {name: array.astype(stored) for name, array in random_tensors(config).items()}
    expect_invariance(
        lw.Model(write_folder(config, tensors), device="cpu", context=4096, dtype=dtype)
    )


@pytest.mark.parametrize("exact", [False, True])
def test_quantized_weights(exact: bool) -> None:
    def kind_of(name: str) -> Kind:
        return Kind.MXFP4 if "_exps" in name else Kind.Q4_1 if "attn_v" in name else Kind.Q8_0

    config = config_of("gpt_oss", hidden_size=160)
    path = write_model("m.gguf", config, random_tensors(config), kind_of)
    expect_invariance(lw.Model(path, device="cpu", context=4096, exact_activations=exact))


def test_a_seeded_reply_does_not_depend_on_the_cache() -> None:
    config = config_of("llama")
    path = write_model("m.gguf", config, random_tensors(config), lambda name: Kind.Q8_0)
    model, ids = lw.Model(path, device="cpu", context=4096), random_ids(300)
    reply = model.generate(ids, max_tokens=60, seed=1)
    for kept in (1, 29):
        again = lw.Context(model).generate(ids + reply[:kept], max_tokens=60 - kept, seed=1)
        assert again == reply[kept:]
