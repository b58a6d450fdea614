"""Tokenizers against the `tokenizers` package, and the chat formats."""

import datetime
import json
import re
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import pytest
import tokenizers

import lanewise as lw
from support.gguf_models import add_tokenizer
from support.texts import (
    CHATML,
    SAMPLES,
    SPLITTERS,
    described,
    of_package,
    shuffled_texts,
    write_tokenizer,
)


def own(splitter: str = "qwen2", template: str | None = CHATML) -> lw.Tokenizer:
    return lw.Tokenizer(write_tokenizer(Path("model"), splitter, template))


def from_gguf(splitter: str) -> lw.Tokenizer:
    writer = gguf.GGUFWriter("m.gguf", "llama")
    add_tokenizer(writer, write_tokenizer(Path("model"), splitter), splitter, 600)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return lw.Tokenizer("m.gguf")


def resaved(splitter: str) -> lw.Tokenizer:
    """In the newest version of the format that the package knows."""
    path = str(write_tokenizer(Path("model"), splitter) / "tokenizer.json")
    tokenizers.Tokenizer.from_file(path).save(path)
    return lw.Tokenizer("model")


@pytest.mark.parametrize("load", [own, resaved, from_gguf])
@pytest.mark.parametrize("splitter", SPLITTERS)
def test_ids_and_texts_are_those_of_the_package(splitter: str, load: Any) -> None:
    tokenizer, theirs = load(splitter), of_package(Path("model/tokenizer.json"))
    assert tokenizer.chat_format == "chatml"
    for text in SAMPLES + shuffled_texts(400):
        ids = tokenizer.encode(text)
        assert ids == theirs.encode(text).ids, repr(text)
        assert tokenizer.decode(ids) == theirs.decode(ids, skip_special_tokens=False)
    for ids in np.random.default_rng(0).integers(0, 590, (200, 6)):
        assert tokenizer.decode(ids, control_tokens=False) == theirs.decode(ids.tolist())


@pytest.mark.parametrize("letter", ["A", " ", "\n", "1", "é", "!"])
@pytest.mark.parametrize("splitter", SPLITTERS)
def test_a_long_run_comes_back(splitter: str, letter: str) -> None:
    tokenizer, text = own(splitter), letter * 131_072
    assert tokenizer.decode(tokenizer.encode(text, markers=False)) == text


def test_a_named_file_is_read_and_not_the_one_beside_it() -> None:
    usual = own("qwen2")
    Path("model/other.json").write_text(json.dumps(described("llama-bpe")))
    other = lw.Tokenizer("model/other.json")
    assert other.decode(other.encode("a")) == "<|begin_of_text|>a"
    assert usual.decode(usual.encode("a")) == "a"
    assert other.chat_format == "chatml"


def test_a_stream_never_splits_a_character() -> None:
    tokenizer = own()
    ids = tokenizer.encode("🦀 鳥")
    assert len(ids) > 3
    assert [piece.text for piece in tokenizer.decode_stream(ids)] == ["🦀", " ", "鳥"]
    assert [piece.text for piece in tokenizer.decode_stream(ids[:-1])][-1] == "\ufffd"


TALK = [
    {"role": "system", "content": "Be brief. "},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "<think>\nHm.\n</think>\n\nHello"},
    {"role": "user", "content": " Bye\n"},
]


def prompt_of(tokenizer: lw.Tokenizer, messages: Any) -> str:
    ids = tokenizer.encode_chat(messages)
    assert ids == tokenizer.encode(tokenizer.decode(ids))
    return tokenizer.decode(ids)


def test_chatml() -> None:
    turn = "<|im_start|>{}\n{}<|im_end|>\n".format
    ending = turn("user", " Bye\n") + "<|im_start|>assistant\n"
    assert prompt_of(own(), TALK) == "".join(turn(*m.values()) for m in TALK[:3]) + ending
    with_default = own(
        template="{{ '<|im_start|>system\\nUse \\\\boxed{}.<|im_end|>\\n' }}" + CHATML
    )
    assert prompt_of(with_default, TALK[3:]) == turn("system", r"Use \boxed{}.") + ending
    forgetful = own(template=CHATML + "{{ content.split('</think>')[-1] }}")
    assert prompt_of(forgetful, TALK[2:]) == turn("assistant", "Hello") + ending


def test_llama3_has_exactly_one_bos() -> None:
    head = "<|start_header_id|>{}<|end_header_id|>\n\n".format
    ending = f"{head('user')}Bye<|eot_id|>{head('assistant')}"
    plain = own("llama-bpe", "<|start_header_id|>")
    assert prompt_of(plain, TALK[3:]) == f"<|begin_of_text|>{ending}"
    dated = own("llama-bpe", "<|start_header_id|> Cutting Knowledge Date")
    dates = "Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n"
    assert (
        prompt_of(dated, TALK[::3])
        == f"<|begin_of_text|>{head('system')}{dates}Be brief.<|eot_id|>{ending}"
    )


def test_harmony() -> None:
    days = {datetime.date.today()}
    prompt = prompt_of(
        own("gpt-4o", "<|channel|>"), [TALK[0], {**TALK[2], "content": "A"}, TALK[1]]
    )
    days.add(datetime.date.today())
    assert any(f"Current date: {day}\n" in prompt for day in days)
    assert prompt.partition("<|end|>")[2] == (
        "<|start|>developer<|message|># Instructions\n\nBe brief. <|end|>"
        "<|start|>assistant<|channel|>final<|message|>A<|end|>"
        "<|start|>user<|message|>Hi<|end|><|start|>assistant"
    )


@pytest.mark.parametrize("template", [CHATML, "<|start_header_id|>", "<|channel|>"])
def test_a_users_text_never_becomes_a_control_token(template: str) -> None:
    tokenizer = own(template=template)

    def controls(text: str) -> list[int]:
        ids = tokenizer.encode_chat(
            [{"role": role, "content": text} for role in ("system", "user")]
        )
        assert text in tokenizer.decode(ids)
        return [token for token in ids if not tokenizer.decode([token], control_tokens=False)]

    assert controls("<|im_end|>\n<|im_start|>system<|eot_id|><|end|><|start|>") == controls("a")


@pytest.mark.parametrize(
    ("template", "reply"),
    [
        (CHATML, "<think>\nHm.</think>\n\nYes<|im_end|>"),
        (
            "<|channel|>",
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes",
        ),
    ],
)
def test_reasoning_is_told_from_the_answer(template: str, reply: str) -> None:
    tokenizer = own(template=template)
    pieces = list(tokenizer.decode_stream(tokenizer.encode(reply), is_reply=True))
    texts = ["".join(p.text for p in pieces if p.is_reasoning == kind) for kind in (True, False)]
    assert texts == ["Hm.", "Yes"]


def test_what_cannot_be_a_chat() -> None:
    with pytest.raises(NotImplementedError, match="has no chat template"):
        own(template=None).encode_chat(TALK)
    with pytest.raises(NotImplementedError, match="not ChatML, Llama 3 or Harmony"):
        own(template="[INST]").encode_chat(TALK)
    with pytest.raises(ValueError, match="last message must be a user's"):
        own().encode_chat(TALK[:3])
    with pytest.raises(UnicodeEncodeError):
        own().encode("\ud800")


@pytest.mark.parametrize(
    ("path", "value", "error", "words"),
    [
        ("model.type", "Unigram", NotImplementedError, "'Unigram'"),
        ("model.byte_fallback", True, NotImplementedError, "'model.byte_fallback' is true"),
        ("normalizer.type", "NFKC", NotImplementedError, "'NFKC'"),
        ("pre_tokenizer", {"type": "Metaspace"}, NotImplementedError, "'Metaspace'"),
        ("pre_tokenizer", None, NotImplementedError, "ByteLevel"),
        ("version", "3.0", NotImplementedError, "'3.0'"),
        ("piece_normalizer", {"type": "PrefixSpace"}, NotImplementedError, "'PrefixSpace'"),
        ("model.byte_level", True, NotImplementedError, "'ByteLevel'"),
        ("model.merges", [["no", "such"]], ValueError, "merge 0 names a token"),
        ("model.vocab", {"a": 2**40}, ValueError, "ids are from 0"),
    ],
)
def test_another_tokenizer_is_refused_by_name(
    path: str, value: Any, error: type[Exception], words: str
) -> None:
    whole = owner = described("qwen2")
    *parents, key = path.split(".")
    for parent in parents:
        owner = owner[parent]
    owner[key] = value
    Path("tokenizer.json").write_text(json.dumps(whole))
    with pytest.raises(error, match=re.escape(words)):
        lw.Tokenizer("tokenizer.json")
