"""What contexts and engines are asked to generate, and what they give back."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypedDict

from lanewise import _core
from lanewise._text import Ids, Messages, Tools, as_chat, as_json, as_text, as_tokens

Prompt: TypeAlias = str | Messages | Ids


class GenerateOptions(TypedDict, total=False):
    """What `generate` and `submit` take. Where one is left out, the model's own setting stands."""

    max_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    logit_bias: Mapping[int, float] | None  #: Is added to the logits of these tokens.
    seed: int | None
    stop: str | Sequence[str] | None  #: The text ends before the first of these.
    stop_tokens: Sequence[int] | None
    logprobs: int | None  #: Asks for them, with this many of the most likely tokens in each place.
    raw: bool  #: Continues a str, and does not take it as a user's message.
    system: str | None
    tools: Tools | None  #: In OpenAI's form. The answer has the model's `tool_calls`.
    tool_choice: str | Mapping[str, Any] | None  #: "auto", "none", "required" or a tool's name.
    parallel_tool_calls: bool | None
    json_schema: Mapping[str, Any] | str | type | None  #: Or a pydantic model. The answer fits it.
    regex: str | None
    grammar: str | None  #: In GBNF.
    chat_template_kwargs: Mapping[str, Any] | None  #: Such as {"enable_thinking": False}.


class TokenLogprobs(NamedTuple):
    """A reply's token with its log-probability, and the most likely tokens with theirs."""

    token: int
    logprob: float
    top: list[tuple[int, float]]


class ToolCall(NamedTuple):
    """The arguments are the text of a JSON object, unless the reply was cut short."""

    name: str
    arguments: str


class ToolCallPiece(NamedTuple):
    """The next part of a call's arguments. Only a call's first piece has its name."""

    index: int  # type: ignore[assignment]
    name: str
    arguments: str


class ReplyPiece(NamedTuple):
    """The next token of a completion, with the text that it completes.

    One more piece ends the completion. It has the stop reason, any text that was held back, and no
    token.
    """

    index: int  # type: ignore[assignment]  # Which of the `n` completions it belongs to.
    token: int | None
    text: str
    is_reasoning: bool
    logprobs: TokenLogprobs | None
    stop_reason: str | None
    calls: tuple[ToolCallPiece, ...] = ()


class Completion(NamedTuple):
    """All the pieces of one completion, joined. The text is without the reasoning."""

    tokens: list[int]
    text: str
    reasoning: str
    logprobs: list[TokenLogprobs] | None
    stop_reason: str
    tool_calls: list[ToolCall]


class Answer(str):
    """A reply's text, with its calls and, if they were asked for, its log-probabilities."""

    logprobs: list[TokenLogprobs] | None
    tool_calls: list[ToolCall]


class ScoredIds(list[int]):
    """Token ids with their log-probabilities."""

    logprobs: list[TokenLogprobs]


def is_text(prompt: object) -> bool:
    """Whether it is a str or messages, and not ids."""
    if isinstance(prompt, Mapping):
        raise TypeError("messages come in a list, even if there is one")
    return isinstance(prompt, str) or (
        isinstance(prompt, Sequence) and any(isinstance(item, Mapping) for item in prompt)
    )


def token_prompt(ids: object) -> _core.Prompt:
    return _core.Prompt(as_tokens(ids))


def text_prompt(
    model: _core.Model, prompt: str | Messages, options: dict[str, Any]
) -> _core.Prompt:
    """It removes the options that it uses."""
    is_raw, system = options.pop("raw", False), options.pop("system", None)
    variables = options.pop("chat_template_kwargs", None) or {}
    tools = options.pop("tools", None)
    wants_chat = system is not None or bool(variables or tools) or not isinstance(prompt, str)
    if is_raw and wants_chat:
        raise ValueError("a raw prompt is a str, with no system message, tools or variables")
    tokenizer = model.tokenizer()
    if not wants_chat and (is_raw or not tokenizer.chat_template()):
        return tokenizer.text_prompt(as_text(prompt))
    opening = [] if system is None else [{"role": "system", "content": system}]
    rest = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return tokenizer.chat_prompt(as_chat([*opening, *rest], tools, True, variables))


def named_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options as the native module takes them."""
    stop, biases = options.get("stop"), options.get("logit_bias")
    if (schema := options.get("json_schema")) is not None:
        schema = schema.model_json_schema() if hasattr(schema, "model_json_schema") else schema
        options = options | {"json_schema": schema if isinstance(schema, str) else as_json(schema)}
    if isinstance(choice := options.get("tool_choice"), Mapping):
        if "name" not in (function := choice.get("function", choice)):
            raise ValueError(f"'tool_choice' must name a function, unlike {choice!r:.80}")
        options = options | {"tool_choice": function["name"]}
    for text in stop if isinstance(stop, list | tuple) else [stop]:
        if isinstance(text, str):
            as_text(text)
    if biases is None:
        return options
    if not isinstance(biases, Mapping):
        raise TypeError(f"'logit_bias' maps tokens to numbers, unlike a {type(biases).__name__}")
    return options | {"logit_bias": [x for key in biases for x in (_as_token(key), biases[key])]}


def _as_token(key: Any) -> int:  # noqa: ANN401
    """The keys of JSON are strings, so those of OpenAI's `logit_bias` are."""
    if isinstance(key, str) and not key.isdecimal():
        raise TypeError(f"'logit_bias' has the key {key!r:.80}, but needs token ids")
    return int(key) if isinstance(key, str) else operator.index(key)


def wants_logprobs(options: Mapping[str, Any]) -> bool:
    count = options.get("logprobs")
    return count is not None and count is not False


def as_piece(own: "_core._Piece") -> ReplyPiece:
    index, token, text, is_reasoning, scores, stop_reason, calls = own
    logprobs = None if scores is None or token is None else TokenLogprobs(token, *scores)
    pieces = tuple(map(ToolCallPiece._make, calls)) if calls else ()
    return ReplyPiece(index, token, text, is_reasoning, logprobs, stop_reason, pieces)


def as_completion(own: "_core._Completion", has_logprobs: bool) -> Completion:
    tokens, text, reasoning, scores, stop_reason, calls = own
    logprobs = [TokenLogprobs(token, *each) for token, each in zip(tokens, scores, strict=False)]
    return Completion(
        tokens,
        text,
        reasoning,
        logprobs if has_logprobs else None,
        stop_reason,
        list(map(ToolCall._make, calls)),
    )


def as_reply(
    plain: str | list[int], logprobs: list[TokenLogprobs] | None, calls: list[ToolCall] | None
) -> str | list[int]:
    """What `generate` gives. `calls` is None for a request without tools."""
    if logprobs is None and calls is None:
        return plain
    if isinstance(plain, str):
        answer = Answer(plain)
        answer.logprobs, answer.tool_calls = logprobs, calls or []
        return answer
    scored = ScoredIds(plain)
    scored.logprobs = logprobs or []
    return scored
