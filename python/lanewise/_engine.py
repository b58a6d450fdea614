"""Continuous batching."""

import contextlib
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from lanewise import _core
from lanewise._generation import (
    GenerateOptions,
    Prompt,
    ReplyPiece,
    is_text,
    named_options,
    text_prompt,
    token_prompt,
    wants_logprobs,
)
from lanewise._request import Request, guarded

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from lanewise._models import Model


class EngineStatistics(NamedTuple):
    """An engine's state, and from `requests` on its totals. The first two count completions."""

    running: int
    waiting: int
    cache_tokens: int  #: The most that the pool holds.
    used_tokens: int  #: The size of the pages that running completions hold.
    requests: int
    steps: int
    prompt_tokens: int  #: Those that were computed, again after a preemption too.
    cached_tokens: int  #: Prompt tokens that were found in the cache.
    generated_tokens: int
    draft_tokens: int
    accepted_tokens: int  #: Of the draft tokens.
    preemptions: int


def _native(name: str, model: object) -> _core.Model:
    own = getattr(model, "_model", None)
    if not isinstance(own, _core.Model):
        raise TypeError(f"'{name}' needs a loaded Model, not a {type(model).__name__}")
    return own


def draft_of(draft: "str | Model | None") -> tuple[_core.Model | None, str | None]:
    """Its model or its name."""
    if draft is None or isinstance(draft, str):
        return None, draft
    return _native("draft", draft), None


class Engine:
    """Generates many replies at once, on a thread of its own. Any thread may use it.

    The KV cache is a pool of pages, and requests with a common prefix share them. The engine runs
    until it is closed, as at the end of a `with`, or until it and its requests have been dropped.

    Args:
        max_sequences: The most completions that run at once: 256 on a GPU, and 32 on a CPU.
        cache_tokens: The size of the pool. By default it takes nine tenths of a GPU's free memory,
            and grows on demand on a CPU.
        draft: For speculative decoding: "ngram", or a smaller model with the same tokenizer.
        reproducible: Makes a GPU's logits the same in any batch, as a CPU's always are.
        step_tokens: The most tokens in a step while replies are running.
        warm_up: Whether to allocate a GPU's pool and compile the kernels now, or on demand.
    """

    def __init__(
        self,
        model: "Model",
        *,
        max_sequences: int | None = None,
        cache_tokens: int | None = None,
        draft: "str | Model | None" = None,
        reproducible: bool | None = None,
        step_tokens: int | None = None,
        warm_up: bool = True,
    ) -> None:
        draft_model, draft_name = draft_of(draft)
        options = {
            "max_sequences": max_sequences,
            "cache_tokens": cache_tokens,
            "draft": draft_name,
            "reproducible": reproducible,
            "step_tokens": step_tokens,
            "warm_up": warm_up,
        }
        self.model = model
        self._own = _core.Engine(_native("model", model), draft_model, options)

    @property
    def context(self) -> int:
        """The most tokens in a prompt and its reply: the model's context, or the pool if less."""
        return self._own.context()

    @property
    def statistics(self) -> EngineStatistics:
        return EngineStatistics(*self._own.statistics())

    def submit(
        self,
        prompt: Prompt,
        *,
        n: int | None = None,
        callback: Callable[[ReplyPiece], object] | None = None,
        **options: "Unpack[GenerateOptions]",
    ) -> Request:
        """Queues what `Model.generate` would do, and returns at once. A bad request raises here.

        Args:
            n: The number of completions, which share the prompt's KV cache.
            callback: Gets each piece on the engine's thread, so every request waits for it. If it
                raises, this request fails with that exception.
        """
        rest: dict[str, Any] = {**options, "n": n}
        given: Any = prompt
        has_text = is_text(prompt)
        tokens = text_prompt(self.model._model, given, rest) if has_text else token_prompt(prompt)
        errors: list[BaseException] = []
        wrapped = None if callback is None else guarded(callback, errors)
        own = self._own.submit(tokens, named_options(rest), wrapped)
        count = 1 if n is None else operator.index(n)
        has_tools = options.get("tools") is not None
        return Request(own, count, has_text, wants_logprobs(rest), has_tools, errors)

    def generate_batch(
        self,
        prompts: Iterable[Prompt],
        *,
        n: int | None = None,
        **options: "Unpack[GenerateOptions]",
    ) -> list[Any]:
        """What `Model.generate` gives for each prompt, in order.

        If a prompt is refused or fails, the error names it, and the others are cancelled.
        """
        if isinstance(prompts, str | bytes | Mapping):
            raise TypeError("prompts come in a list, even if there is one")
        requests: list[Request] = []
        results = []
        try:
            for prompt in prompts:
                with _naming_prompt(len(requests)):
                    requests.append(self.submit(prompt, n=n, **options))
            for index, request in enumerate(requests):
                with _naming_prompt(index):
                    results.append(request.result())
        except BaseException:
            for request in requests:  # The traceback would keep them running.
                request.cancel()
            raise
        return results

    def close(self) -> None:
        """Cancels every request, and frees the pool."""
        self._own.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextlib.contextmanager
def _naming_prompt(index: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"prompt {index}: {error}") from error
