"""Between text and a model's tokens."""

import dataclasses
import json
import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from lanewise import _core
from lanewise._types import Array

Source: TypeAlias = str | os.PathLike[str]
Ids: TypeAlias = Sequence[int] | Array
#: As in transformers and OpenAI's API: each has a "role", and a "content" or "tool_calls".
Messages: TypeAlias = Sequence[Mapping[str, Any]]
#: The JSON schema of each.
Tools: TypeAlias = Sequence[Mapping[str, Any]]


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
    _core.check_text(text)
    return text


def _plain(value: Any) -> Any:  # noqa: ANN401
    """What JSON can hold of a value that is not a dict, a list or a scalar."""
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    for method in ("model_dump", "tolist"):  # Of pydantic, and of NumPy.
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"a chat holds only what JSON can, and not a {type(value).__name__}")


def as_json(value: object) -> str:
    return as_text(json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain))


def _as_message(given: object) -> tuple[str, str]:
    message = _plain(given) if not isinstance(given, str) else None
    if not isinstance(message, dict) or "role" not in message:
        raise TypeError(f"a message is a dict with a 'role', unlike {given!r:.80}")
    return as_text(message["role"]), as_json({**message, "content": message.get("content")})


def as_chat(
    messages: Messages, tools: Tools | None, opens_turn: bool, variables: Mapping[str, Any]
) -> _core.Chat:
    if isinstance(messages, str | Mapping):
        raise TypeError("messages come in a list, even if there is one")
    listed_tools = "" if tools is None else as_json(tools)
    all_messages = [_as_message(message) for message in messages]
    return _core.Chat(all_messages, listed_tools, bool(opens_turn), as_json(variables))


class Tokenizer:
    """That of a Hugging Face folder, its JSON file, a GGUF file, or a hub name.

    Args:
        chat_template: In place of the model's default: a file, Jinja source, or the name of another
            of the model's templates.
    """

    def __init__(
        self, source: Source | _core.Tokenizer, *, chat_template: Source | None = None
    ) -> None:
        if not isinstance(source, _core.Tokenizer):
            source = _core.load_tokenizer(os.fspath(source))
        self._own = _with_template(source, chat_template)

    def __len__(self) -> int:
        return self._own.size()

    @property
    def chat_template(self) -> str | None:
        """The Jinja source of the default chat template, if there is one."""
        return self._own.chat_template() or None

    def find(self, text: str) -> int | None:
        """The token with exactly this text in the vocabulary."""
        return self._own.find(as_text(text))

    def encode(self, text: str, *, control_tokens: bool = True, markers: bool = True) -> list[int]:
        """The ids that the `tokenizers` package gives.

        Args:
            control_tokens: Whether the name of one stands for it. Turn it off for a user's text.
            markers: Whether to add what the model expects around a text, such as a BOS.
        """
        return self._own.encode(as_text(text), control_tokens, markers)

    def render_chat(
        self,
        messages: Messages,
        tools: Tools | None = None,
        add_generation_prompt: bool = True,
        *,
        chat_template: Source | None = None,
        **template_variables: Any,
    ) -> str:
        """The prompt that the chat template makes, as transformers' `apply_chat_template` gives it.

        Args:
            add_generation_prompt: Whether it ends by opening the assistant's turn.
            chat_template: Another template, for this call.
            template_variables: Further variables, such as `enable_thinking`.
        """
        chat = as_chat(messages, tools, add_generation_prompt, template_variables)
        return _with_template(self._own, chat_template).render_chat(chat)

    def encode_chat(
        self,
        messages: Messages,
        tools: Tools | None = None,
        add_generation_prompt: bool = True,
        *,
        chat_template: Source | None = None,
        **template_variables: Any,
    ) -> list[int]:
        """The ids of `render_chat`. Only what the template itself wrote becomes a control token."""
        chat = as_chat(messages, tools, add_generation_prompt, template_variables)
        return _with_template(self._own, chat_template).encode_chat(chat)

    def decode(self, ids: Ids, *, control_tokens: bool = True) -> str:
        """Bytes that are not UTF-8 become U+FFFD."""
        return self._own.decode(as_tokens(ids), control_tokens)

    def decode_stream(
        self, ids: Iterable[int], *, is_reply: bool = False, prompt: Ids = ()
    ) -> Iterator[TextPiece]:
        """Decodes ids as they come, and never splits a character.

        Args:
            is_reply: Whether they answer `encode_chat`. Control tokens and the tags around
                reasoning are then left out.
            prompt: The ids that they follow, which may have opened the reasoning. For a reply, the
                default is the template's usual prompt.
        """
        stream = self._own.stream(is_reply, as_tokens(prompt))
        for token in ids:
            if (piece := TextPiece(*stream.add(operator.index(token)))).text:
                yield piece
        if (piece := TextPiece(*stream.finish())).text:
            yield piece


def _with_template(tokenizer: _core.Tokenizer, choice: Source | None) -> _core.Tokenizer:
    return tokenizer if choice is None else tokenizer.with_chat_template(os.fspath(choice))
