"""Between text and a model's tokens."""

import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from lanewise import _core
from lanewise._types import Array

Source: TypeAlias = str | os.PathLike[str]
Ids: TypeAlias = Sequence[int] | Array
#: Each has a "role", which is "system", "user" or "assistant", and a "content".
Messages: TypeAlias = Sequence[Mapping[str, str]]


class TextPiece(NamedTuple):
    """Whole characters of a reply, and whether the model was thinking."""

    text: str
    is_reasoning: bool


def as_tokens(ids: Any) -> list[int]:  # noqa: ANN401
    """From a sequence or an array of rank 1."""
    if isinstance(ids, str | bytes):
        raise TypeError("token ids are needed, not text; a Tokenizer makes them")
    tokens = [operator.index(token) for token in (ids.tolist() if hasattr(ids, "tolist") else ids)]
    if outside := [token for token in tokens if not -(2**31) <= token < 2**31]:
        raise ValueError(f"the token {outside[0]} is outside any vocabulary")
    return tokens


def as_text(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"a str is needed, not a {type(text).__name__}")
    text.encode()  # It names a lone surrogate.
    return text


class Tokenizer:
    """The byte-level BPE of a Hugging Face folder, its JSON file, a GGUF file, or a hub name."""

    def __init__(self, source: Source | _core.Tokenizer) -> None:
        self._own = (
            source
            if isinstance(source, _core.Tokenizer)
            else _core.load_tokenizer(os.fspath(source))
        )

    def __len__(self) -> int:
        return self._own.size()

    @property
    def chat_format(self) -> str | None:
        """One of "chatml", "llama3" and "harmony", or "unknown" for another template."""
        return self._own.chat_format() or None

    def find(self, text: str) -> int | None:
        """The token with exactly this text."""
        return self._own.find(as_text(text))

    def encode(self, text: str, *, control_tokens: bool = True, markers: bool = True) -> list[int]:
        """The ids that the `tokenizers` package gives.

        Args:
            control_tokens: Whether the name of one stands for it. Turn it off for a user's text.
            markers: Whether to add what the model expects around a text, such as a BOS.
        """
        return self._own.encode(as_text(text), control_tokens, markers)

    def encode_chat(self, messages: Messages) -> list[int]:
        """The prompt for the assistant's answer. No content becomes a control token."""
        for message in messages:
            if not isinstance(message, Mapping) or set(message) != {"role", "content"}:
                raise TypeError(f"a message has a 'role' and a 'content' alone, unlike {message!r}")
        return self._own.encode_chat(
            [(as_text(m["role"]), as_text(m["content"])) for m in messages]
        )

    def decode(self, ids: Ids, *, control_tokens: bool = True) -> str:
        """Bytes that are not UTF-8 become U+FFFD."""
        return self._own.decode(as_tokens(ids), control_tokens)

    def decode_stream(self, ids: Iterable[int], *, is_reply: bool = False) -> Iterator[TextPiece]:
        """Decodes ids as they come, and never splits a character.

        Args:
            is_reply: Whether they answer `encode_chat`. The format's own tokens are then left out.
        """
        stream = self._own.stream(is_reply)
        for token in ids:
            if (piece := TextPiece(*stream.add(operator.index(token)))).text:
                yield piece
        if (piece := TextPiece(*stream.finish())).text:
            yield piece
