"""What a model's files may not say, and what is said about it."""

import json
import re
from typing import Any

import gguf
import numpy as np
import pytest

import lanewise as lw
from support.checkpoints import YARN, config_of, random_tensors, write_folder
from support.gguf_models import write_model


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"model_type": "mamba"}, "'model_type' is 'mamba'"),
        ({"hidden_act": "gelu"}, "'hidden_act' is 'gelu'"),
        ({"rope_scaling": {"type": "dynamic", "factor": 2}}, "'rope_scaling.type' is 'dynamic'"),
        ({"rope_scaling": {**YARN, "mscale": 0.7}}, "'rope_scaling.mscale' is 0.7"),
        ({"partial_rotary_factor": 0.5}, "'partial_rotary_factor' is 0.5"),
        ({"quantization_config": {"quant_method": "awq"}}, "quant_method' is 'awq'"),
        ({"quantization": {"bits": 4}}, "'quantization' is an object"),
        ({"final_logit_softcapping": 30}, "'final_logit_softcapping' is 30"),
        ({"layer_types": ["full_attention", "linear_attention"]}, "'linear_attention'"),
        ({"num_key_value_heads": 3}, "4 heads cannot share 3 key heads"),
        ({"num_hidden_layers": 1}, "the tensor 'model.layers.1."),
    ],
)
def test_an_unsupported_setting_is_named(changes: dict[str, Any], words: str) -> None:
    folder = write_folder(config_of("llama", **changes), random_tensors(config_of("llama")))
    with pytest.raises(NotImplementedError, match=re.escape(words)):
        lw.Model(folder)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"hidden_size": None}, "'hidden_size' is missing"),
        ({"hidden_size": "64"}, "'hidden_size' is '64', but must be a whole number"),
        ({"num_attention_heads": 0}, "'num_attention_heads' is 0"),
        ({"vocab_size": 1e30}, "'vocab_size' is 1e+30"),
        ({"rms_norm_eps": -1}, "'rms_norm_eps' is -1"),
        ({"rope_scaling": 2}, "'rope_scaling' is 2, but must be an object"),
        ({"intermediate_size": 128}, "has the shape [96, 64], but the settings call for [128, 64]"),
        ({"tie_word_embeddings": False}, "lacks the tensor lm_head.weight"),
    ],
)
def test_a_wrong_setting_is_named(changes: dict[str, Any], words: str) -> None:
    folder = write_folder(config_of("llama", **changes), random_tensors(config_of("llama")))
    with pytest.raises(ValueError, match=re.escape(words)):
        lw.memory_need(folder)


@pytest.mark.parametrize("text", ["", "{", "[]", "[" * 100_000, "<!DOCTYPE html>", '{"a": 1e999}'])
def test_a_damaged_config_is_named(text: str) -> None:
    (write_folder(config_of("llama")) / "config.json").write_text(text)
    with pytest.raises(ValueError, match=r"config\.json: .*JSON"):
        lw.Model("model")


def test_a_config_that_an_editor_has_saved_loads() -> None:
    folder = write_folder(config_of("llama"))
    text = json.dumps(config_of("llama"), indent="\t").replace("\n", "\r\n")
    (folder / "config.json").write_bytes(b"\xef\xbb\xbf" + text.encode())
    assert lw.Model(folder / "config.json").config.width == 64


def test_what_a_gguf_file_may_not_have() -> None:
    config = config_of("llama")
    tensors = random_tensors(config)

    def expect(words: str, **options: Any) -> None:
        with pytest.raises(NotImplementedError, match=words):
            lw.Model(write_model("m.gguf", config, tensors, **options))

    expect("'llama.expert_count' is 8", add_keys=lambda writer: writer.add_expert_count(8))
    expect("'llama.logit_scale' is 2", add_keys=lambda writer: writer.add_logit_scale(2))
    expect("dimension_count' is 8", add_keys=lambda writer: writer.add_rope_dimension_count(8))
    expect("'gemma'", add_keys=lambda writer: writer.add_string("general.architecture", "gemma"))

    def add_extra(writer: gguf.GGUFWriter) -> None:
        writer.add_tensor("blk.0.attn_q_norm.weight", np.ones(16, np.float32))

    joined = np.ones((128, 64), np.float32)
    expect(
        "'blk.0.attn_q.weight'", add_keys=lambda w: w.add_tensor("blk.0.attn_qkv.weight", joined)
    )
    expect("the tensor 'blk.0.attn_q_norm.weight'", add_keys=add_extra)


def test_a_model_without_a_tokenizer_works_on_ids_alone() -> None:
    model = lw.Model(write_folder(config_of("llama")))
    assert len(model.generate([1], max_tokens=2)) == 2
    with pytest.raises(OSError, match=r"tokenizer\.json"):
        model.generate("Hi")


def test_the_need_is_what_is_taken_and_too_much_is_refused_with_the_numbers() -> None:
    config = config_of("llama", num_hidden_layers=16, num_key_value_heads=4, head_dim=512)
    folder = write_folder(config)
    need = lw.memory_need(folder, context=100, dtype="f32")
    assert need.weights == sum(array.nbytes for array in random_tensors(config).values())
    assert need.cache == (128 + 64) * 16 * 2 * 4 * 512 * 4  # Whole pages, and a spare one.
    with pytest.raises(MemoryError, match=r"needs 4398\.\d+ GB \(weights 0\.03, KV cache 4398"):
        lw.Model(folder, context=2**24, progress=lambda done, total: pytest.fail("it loads"))
    with pytest.raises(MemoryError, match="a shorter context"):
        lw.Context(lw.Model(folder, context=1), 2**24)
    with pytest.raises(ValueError, match="context is 0 tokens"):
        lw.Model(folder, context=0)
    with pytest.raises(ValueError, match="'dtype' is i8"):
        lw.Model(folder, dtype="i8")
