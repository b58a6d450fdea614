"""Varied text, and small tokenizers of each kind that the `tokenizers` package trains on it."""

# ruff: noqa: RUF001

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
from tokenizers import decoders, normalizers, pre_tokenizers, processors

SAMPLES = [
    "",
    " ",
    "The lanes' widths DON'T differ; they're 32, and I'll say we've 1234567 or 3.14159.",
    "Größe, déjà vu, smørbrød, e\u0301 and \u00e9, \u212b, ǅ, İstanbul, ſ'ſ",
    "Ядро считает быстро. Ο πυρήνας τρέχει. النواة سريعة ١٢٣ הליבה מהירה",
    "内核很快。カーネルは速い。커널은 빠르다 \u1112\u1161\u11ab कर्नेल तेज़ है เคอร์เนลเร็ว",
    "😀 👩‍👩‍👧‍👦 🇳🇴 👍🏽 ❤️ ½ Ⅷ ² 𝟙𝟚",
    "for (int i = 0; i < n; ++i) {\n\tsum += camelCase[i] * HTTPServer_2;  // a/b//\n}\n",
    "a  b   c\t\td \n \n\n  e\u00a0f\u2003g\u3000h\u180e i\u200bj\u2028k\x85l\x0b\x0c\x1c m   ",
    "first\r\nsecond\r\n\r\n  third \r\n.\r\n\r",
    "\x00\x01\x7f\ufeff\ufffd\U0010ffff",
    "<|im_start|>user\n<think> <|eot_id|><|im_end <|end|><|begin_of_text|>",
]

_ENDINGS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD, _SPACES = r"[^\r\n\p{L}\p{N}]?", r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
#: By their names in GGUF.
SPLITTERS = {
    "llama-bpe": rf"{_ENDINGS}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SIGNS}[\r\n]*|{_SPACES}",
    "qwen2": rf"{_ENDINGS}|{_LEAD}\p{{L}}+|\p{{N}}|{_SIGNS}[\r\n]*|{_SPACES}",
    "gpt-4o": rf"{_LEAD}{_UPPER}*{_LOWER}+{_ENDINGS}?|{_LEAD}{_UPPER}+{_LOWER}*{_ENDINGS}?"
    rf"|\p{{N}}{{1,3}}|{_SIGNS}[\r\n/]*|{_SPACES}",
    "smollm": None,
}
CONTROL_TOKENS = [
    f"<|{name}|>"
    for names in (
        "im_start im_end",
        "begin_of_text start_header_id end_header_id eot_id",
        "start end message channel return",
    )
    for name in names.split()
]
CHATML = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}"
    "{% endfor %}{{ '<|im_start|>assistant\n' }}"
)


def shuffled_texts(count: int) -> list[str]:
    """Scraps of the samples, which meet in ways that nobody would write."""
    random, whole = np.random.default_rng(0), "".join(SAMPLES)
    starts = random.integers(0, len(whole), (count, 12))
    return ["".join(whole[at : at + random.integers(1, 6)] for at in row) for row in starts]


@functools.cache
def trained(splitter: str) -> Any:
    """It has fewer than 600 tokens."""
    whole_words = splitter in ("llama-bpe", "gpt-4o")
    tokenizer: Any = tokenizers.Tokenizer(tokenizers.models.BPE(ignore_merges=whole_words))
    pattern = SPLITTERS[splitter]
    first = (
        pre_tokenizers.Split(tokenizers.Regex(pattern), "isolated")
        if pattern
        else pre_tokenizers.Digits(True)
    )
    letters = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not pattern)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([first, letters])
    tokenizer.decoder = decoders.ByteLevel()
    if splitter == "qwen2":
        tokenizer.normalizer = normalizers.NFC()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=580, initial_alphabet=letters.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(SAMPLES[:-1], trainer)
    tokenizer.add_special_tokens(CONTROL_TOKENS)
    tokenizer.add_tokens(["<think>", "</think>"])
    if splitter == "llama-bpe":
        bos = "<|begin_of_text|>"
        tokenizer.post_processor = processors.TemplateProcessing(
            f"{bos} $A", special_tokens=[(bos, tokenizer.token_to_id(bos))]
        )
    return tokenizer


def write_tokenizer(folder: Path, splitter: str = "qwen2", template: str | None = CHATML) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    trained(splitter).save(str(folder / "tokenizer.json"))
    settings = {
        "chat_template": template,
        "bos_token": "<|begin_of_text|>",
        "eos_token": "<|im_end|>",
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder
