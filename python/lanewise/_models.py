"""Language models, as they are downloaded."""

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from lanewise import _core
from lanewise._core import Tensor, as_dtype
from lanewise._devices import as_device
from lanewise._engine import Engine, draft_of
from lanewise._generation import (
    Answer,
    GenerateOptions,
    Prompt,
    ReplyPiece,
    TokenLogprobs,
    ToolCall,
    as_piece,
    as_reply,
    is_text,
    named_options,
    text_prompt,
    token_prompt,
    wants_logprobs,
)
from lanewise._kinds import kind_of
from lanewise._ops import concat
from lanewise._text import Ids, Messages, Source, TextPiece, Tokenizer, Tools, as_text, as_tokens
from lanewise._types import DeviceLike, DTypeLike

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MemoryNeed(NamedTuple):
    """Bytes on the device, for a model and one context."""

    weights: int
    cache: int
    working: int


class ModelConfig(NamedTuple):
    """A model's main sizes."""

    architecture: str
    vocabulary: int
    width: int
    layers: int
    heads: int
    key_heads: int
    head_size: int
    experts: int
    trained_context: int
    stop_tokens: list[int]


class ReplyStatistics(NamedTuple):
    """The work for a reply. A step gives one token after the first."""

    reused_tokens: int
    read_tokens: int
    read_seconds: float
    generated_tokens: int
    steps: int
    step_seconds: float
    step_bytes: int


def memory_need(
    source: Source,
    *,
    device: DeviceLike | None = None,
    dtype: DTypeLike = None,
    context: int | None = None,
) -> MemoryNeed:
    """What `Model` would take. It checks the files, and loads nothing."""
    options = {"dtype": None if dtype is None else as_dtype(dtype), "context": context}
    return MemoryNeed(*_core.memory_need(os.fspath(source), as_device(device), options))


class _Generator:
    """What a model and a context both do."""

    _model: _core.Model

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _generators.add(self)

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self._model.tokenizer())

    def _context(self) -> "Context":
        raise NotImplementedError

    def logits(self, ids: Ids, *, last: int | None = None) -> Any:  # noqa: ANN401
        """The f32 scores of what follows each id, or each of the `last` ones.

        They are [..., ids, vocabulary], as an array of the kind given, or a `Tensor` for a list.
        """
        rows: Any = ids.tolist() if hasattr(ids, "tolist") else ids
        is_batch = isinstance(rows, list | tuple) and any(isinstance(r, list | tuple) for r in rows)
        context = self._context()
        with context._lock:
            each = [context._own.logits(as_tokens(r), last) for r in (rows if is_batch else [rows])]
            context._turn = object()
        logits = concat([one.reshape(1, *one.shape) for one in each]) if is_batch else each[0]
        return logits if isinstance(ids, Tensor | Sequence) else kind_of(type(ids)).adopt(logits)

    def log_probabilities(self, ids: Ids, *, last: int | None = None) -> list[float]:
        """Of each id but the first, or of the `last` ones, given those before it."""
        context = self._context()
        with context._lock:
            scores = context._own.log_probabilities(as_tokens(ids), last)
            context._turn = object()
        return scores

    @overload
    def generate(self, prompt: str | Messages, *, tools: Tools, **options: Any) -> Answer: ...
    @overload
    def generate(self, prompt: str | Messages, **options: "Unpack[GenerateOptions]") -> str: ...
    @overload
    def generate(self, prompt: Ids, **options: "Unpack[GenerateOptions]") -> list[int]: ...
    @overload
    def generate(
        self, prompt: Prompt, *, n: int | None, **options: "Unpack[GenerateOptions]"
    ) -> Any: ...  # noqa: ANN401
    def generate(self, prompt: Any, **options: Any) -> Any:
        """The answer to a str or to messages, without the reasoning; or the ids that follow ids.

        A str is a user's message, unless `raw` is set or the model has no chat template. With
        `logprobs` or `tools`, the result has the attribute `logprobs` or `tool_calls`. A model also
        takes `n`, and if that is more than 1 gives a list of so many replies.
        """
        if isinstance(self, Model) and options.get("n") not in (None, 1):
            return self.generate_batch([prompt], **options)[0]
        context = self._context()
        with context._lock:
            reply: str | list[int]
            if is_text(prompt):
                pieces = self.stream(prompt, **options)
                reply = "".join(piece.text for piece in pieces if not piece.is_reasoning)
            else:
                reply = list(self.stream_ids(prompt, **options))
            calls = None if options.get("tools") is None else context.tool_calls
            return as_reply(reply, context.logprobs, calls)

    def stream(
        self, prompt: str | Messages, **options: "Unpack[GenerateOptions]"
    ) -> Iterator[TextPiece]:
        """The same as it comes, with the reasoning. Calls go to the context's `tool_calls`."""
        rest = dict(options)
        pieces = self._context()._start(text_prompt(self._model, prompt, rest), rest)
        return (TextPiece(piece.text, piece.is_reasoning) for piece in pieces if piece.text)

    def stream_ids(self, prompt: Ids, **options: "Unpack[GenerateOptions]") -> Iterator[int]:
        """Reads the prompt at once, and then gives each id that follows as it comes."""
        pieces = self._context()._start(token_prompt(prompt), dict(options))
        return (piece.token for piece in pieces if piece.token is not None)


_generators: "weakref.WeakSet[_Generator]" = weakref.WeakSet()


def _renew_locks() -> None:
    """A thread that held one does not exist in the child of a fork, and would never release it."""
    for generator in _generators:
        generator._lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)


class Model(_Generator):
    """A Hugging Face folder, a GGUF file or a hub name, loaded on a device.

    Its calls share `default_context`, which is made on their first use.

    Args:
        dtype: Of the activations and the KV cache. f32 on a CPU, and on a GPU that of the weights.
        exact_activations: Forbids rounding them to int8 beside quantized weights.
        context: The most tokens in a prompt and its reply. By default it is the length that the
            model was trained for, or less if memory is short.
        chat_template: In place of the model's own, as for `Tokenizer`.
        progress: Is told the bytes that have been loaded, and their total.
    """

    def __init__(
        self,
        source: Source,
        *,
        device: DeviceLike | None = None,
        dtype: DTypeLike = None,
        exact_activations: bool = False,
        context: int | None = None,
        chat_template: Source | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> None:
        options = {
            "dtype": None if dtype is None else as_dtype(dtype),
            "exact_activations": exact_activations,
            "context": context,
            "chat_template": None if chat_template is None else os.fspath(chat_template),
        }
        super().__init__()
        self._default_context: Context | None = None
        self.device = as_device(device)
        self._model = _core.load_model(os.fspath(source), self.device, options, progress)
        self.config = ModelConfig(*self._model.config())
        self.dtype = self._model.dtype()
        self.context = self._model.context_size()

    @property
    def default_context(self) -> "Context":
        with self._lock:
            if self._default_context is None:
                self._default_context = Context(self)
            return self._default_context

    def _context(self) -> "Context":
        return self.default_context

    def generate_batch(
        self,
        prompts: Iterable[Prompt],
        *,
        n: int | None = None,
        **options: "Unpack[GenerateOptions]",
    ) -> list[Any]:
        """What `generate` gives for each prompt, from a temporary `Engine` that batches them."""
        with Engine(self, warm_up=False) as engine:
            return engine.generate_batch(prompts, n=n, **options)

    def perplexity(self, text: str, *, window: int = 512) -> float:
        """By llama.cpp's method: the second half of each whole window of the text is scored."""
        return self._model.perplexity(as_text(text), window)


class Context(_Generator):
    """The KV cache of one sequence, of `size` tokens.

    Each call takes the whole sequence, and computes only what follows its longest cached prefix.
    `draft` and `reproducible` are as for an `Engine`.
    """

    def __init__(
        self,
        model: Model,
        size: int | None = None,
        *,
        draft: str | Model | None = None,
        reproducible: bool | None = None,
    ) -> None:
        super().__init__()
        self._model = model._model
        draft_model, draft_name = draft_of(draft)
        options = {"draft": draft_name, "reproducible": reproducible}
        self._own = self._model.context(size, draft_model, options)
        #: Those of the latest reply's tokens so far, if it asked for them.
        self.logprobs: list[TokenLogprobs] | None = None
        #: Those of the latest reply so far.
        self.tool_calls: list[ToolCall] = []
        self._turn = object()  # Stands for the latest sequence.

    @property
    def size(self) -> int:
        return self._own.size()

    @property
    def stop_reason(self) -> str | None:
        """Why the latest reply ended, as for a `Request`."""
        reason = self._own.stop_reason()
        return None if reason == "none" else reason

    @property
    def statistics(self) -> ReplyStatistics:
        with self._lock:
            return ReplyStatistics(*self._own.statistics())

    def clear(self) -> None:
        """Forgets the sequence, so that nothing is reused."""
        with self._lock:
            self._turn = object()
            self._own.clear()

    def _context(self) -> "Context":
        return self

    def _start(self, prompt: _core.Prompt, options: dict[str, Any]) -> Iterator[ReplyPiece]:
        turn = object()
        logprobs: list[TokenLogprobs] = []
        calls: list[ToolCall] = []
        with self._lock:
            self._own.start(prompt, named_options(options))
            self._turn = turn
            self.logprobs = logprobs if wants_logprobs(options) else None
            self.tool_calls = calls

        def next_piece() -> ReplyPiece | None:
            with self._lock:
                if self._turn is not turn:
                    raise RuntimeError(
                        "the context has gone on to another sequence since this reply began"
                    )
                if (taken := self._own.next()) is None:
                    return None
            piece = as_piece(taken)
            if piece.logprobs is not None:
                logprobs.append(piece.logprobs)
            for index, name, arguments in piece.calls:
                so_far = calls.pop() if index < len(calls) else ToolCall(name, "")
                calls.append(ToolCall(so_far.name, so_far.arguments + arguments))
            return piece

        return iter(next_piece, None)
