"""A model whose greedy reply is a script, for tests of what becomes of a reply's text."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import lanewise as lw
from support.checkpoints import config_of, random_tensors, write_folder
from support.texts import CHATML, write_tokenizer

WORDS = ["one", " two", " three"]  # Each is one token.


def scripted_folder(
    *script: str | int, name: str = "scripted", words: Sequence[str] = WORDS, template: str = CHATML
) -> Path:
    """It follows each token of the script with the next, and any other token with the first.

    So no token may occur twice. A str stands for its tokens, and the last is followed by the EOS.
    Each of `words` is one token.
    """
    config = config_of("llama", tie_word_embeddings=False, vocab_size=600 - len(WORDS) + len(words))
    folder = write_tokenizer(Path(name), template=template)
    described = json.loads((folder / "tokenizer.json").read_text())
    last = described["added_tokens"][-1]
    described["added_tokens"] += [
        last | {"id": number, "content": word} for number, word in enumerate(words, last["id"] + 1)
    ]
    (folder / "tokenizer.json").write_text(json.dumps(described))

    tokenizer = lw.Tokenizer(folder)
    parts = [*script, "<|im_end|>"]
    tokens = [t for p in parts for t in (tokenizer.encode(p) if isinstance(p, str) else [p])]
    assert len(set(tokens)) == len(tokens)
    tensors = random_tensors(config)
    for key, array in tensors.items():
        if key.endswith(("o_proj.weight", "down_proj.weight", "lm_head.weight")):
            array[:] = 0
    states = np.zeros(config["vocab_size"], int)
    states[tokens[:-1]] = range(1, len(tokens))
    tensors["model.embed_tokens.weight"][:] = np.eye(config["hidden_size"])[states]
    tensors["model.norm.weight"][:] = 1
    tensors["lm_head.weight"][tokens, range(len(tokens))] = 1
    return write_folder(config, tensors, name)
