"""A request that an engine has taken."""

import math
import time
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Generic, TypeVar

from lanewise import _core
from lanewise._generation import (
    Completion,
    ReplyPiece,
    TokenLogprobs,
    as_completion,
    as_piece,
    as_reply,
)
from lanewise._text import TextPiece

Item = TypeVar("Item")

_SIGNAL_PERIOD = 0.05  # In seconds. Python runs its signal handlers between two native waits.


def guarded(
    function: Callable[[ReplyPiece], object], errors: list[BaseException]
) -> Callable[["_core._Piece"], bool]:
    """A user's callback, as the engine's thread calls it. What it raises goes to `errors`."""
    if not callable(function):
        raise TypeError(f"'callback' must be a function, not a {type(function).__name__}")

    def call(piece: "_core._Piece") -> bool:
        try:
            if isinstance(returned := function(as_piece(piece)), Coroutine):
                returned.close()
                raise TypeError("a callback cannot be async; use `async for` on the request")
        except (StopIteration, StopAsyncIteration) as error:
            # A loop over the request would take these for the end of the reply.
            errors.append(RuntimeError(f"the callback raised {type(error).__name__}"))
            errors[-1].__cause__ = error
        except BaseException as error:
            errors.append(error)
        return not errors

    return call


class Request:
    """A reply that an `Engine` is generating. Any thread may use it.

    `result()` or `await` gives what `generate` would. `for` or `async for` gives what `stream`
    would, or for a prompt of ids `stream_ids`; if `n` is more than 1, they give the `pieces`. If
    the request fails, all of these raise its error.

    Dropping a request cancels it, unless it has a callback. So does cancelling an asyncio task
    while that waits for it.
    """

    def __init__(
        self,
        own: _core.Request,
        count: int,
        is_text: bool,
        has_logprobs: bool,
        has_tools: bool,
        callback_errors: list[BaseException],
    ) -> None:
        self._own = own
        self._count = count
        self._is_text = is_text
        self._has_logprobs = has_logprobs
        self._has_tools = has_tools
        self._callback_errors = callback_errors

    def result(self, timeout: float | None = None) -> Any:  # noqa: ANN401
        """Waits for the answer or the ids, or if `n` is more than 1 for a list of them.

        After `timeout` seconds it raises `TimeoutError`, and the request goes on.
        """
        replies = [
            as_reply(
                each.text if self._is_text else each.tokens,
                each.logprobs,
                each.tool_calls if self._has_tools else None,
            )
            for each in self.completions(timeout)
        ]
        return self._one_or_all(replies)

    def completions(self, timeout: float | None = None) -> list[Completion]:
        """The same with each completion's tokens, reasoning, calls and stop reason."""
        self._wait(True, timeout)
        return [as_completion(each, self._has_logprobs) for each in self._checked(self._own.result)]

    def pieces(self, timeout: float | None = None) -> "Stream[ReplyPiece]":
        """Each token of each completion as it comes, for `for` or `async for`.

        A `for` raises `TimeoutError` once it has waited `timeout` seconds for one.
        """
        return Stream(self, lambda piece: piece, timeout)

    def done(self) -> bool:
        """Whether it has ended or failed."""
        return self._own.has_happened(True)

    def cancel(self) -> None:
        """Stops the work. The result is then what had been generated."""
        self._own.cancel()

    @property
    def stop_reason(self) -> Any:  # noqa: ANN401
        """Why it ended, or None so far; a list of those if `n` is more than 1.

        It is "stop_token", "stop_string", "max_tokens", "context_full" or "cancelled".
        """
        reasons = map(self._own.stop_reason, range(self._count))
        return self._one_or_all([None if each == "none" else each for each in reasons])

    @property
    def logprobs(self) -> list[TokenLogprobs] | Any:  # noqa: ANN401
        """Those of each token, if they were asked for; a list of such lists if `n` is more than 1.

        It waits for the end.
        """
        if not self._has_logprobs:
            return None
        return self._one_or_all([each.logprobs for each in self.completions()])

    @property
    def prompt_tokens(self) -> int:
        return self._own.prompt_tokens()

    @property
    def cached_tokens(self) -> int:
        """The prompt tokens that were found in the KV cache. It is 0 until the first piece."""
        return self._own.cached_tokens()

    def __iter__(self) -> "Stream[Any]":
        if self._count > 1:
            return self.pieces()
        return Stream(self, _text_of if self._is_text else lambda piece: piece.token, None)

    def __aiter__(self) -> "Stream[Any]":
        return self.__iter__()

    def __await__(self) -> Generator[Any, None, Any]:
        if not self.done():
            yield from self._wait_in_loop(True).__await__()
        return self.result()

    def _one_or_all(self, each: list[Any]) -> Any:  # noqa: ANN401
        return each if self._count > 1 else each[0]

    def _checked(self, call: Callable[[], Item]) -> Item:
        """Raises the callback's own exception in place of the engine's report of it."""
        try:
            return call()
        except ValueError:
            if not self._callback_errors:
                raise
        raise self._callback_errors[0]

    def _wait(self, is_end: bool, timeout: float | None) -> None:
        left = math.inf if timeout is None else timeout
        if math.isnan(left):
            raise ValueError("'timeout' is nan, but must be a number of seconds")
        deadline = time.monotonic() + left
        while not self._own.wait(is_end, max(min(left, _SIGNAL_PERIOD), 0)):
            if (left := deadline - time.monotonic()) <= 0:
                wanted = "ended" if is_end else "given a piece"
                raise TimeoutError(f"the request has not {wanted} within {timeout} seconds")

    async def _wait_in_loop(self, is_end: bool) -> None:
        from lanewise import _waking  # Importing asyncio is slow.

        await _waking.wait(self._own, is_end)


def _text_of(piece: ReplyPiece) -> TextPiece | None:
    return TextPiece(piece.text, piece.is_reasoning) if piece.text else None


class Stream(Generic[Item]):
    """Takes a request's pieces, and gives what `select` makes of each, unless that is None."""

    def __init__(
        self, request: Request, select: Callable[[ReplyPiece], Item | None], timeout: float | None
    ) -> None:
        self._request = request
        self._select = select
        self._timeout = timeout

    def __iter__(self) -> "Stream[Item]":
        return self

    def __aiter__(self) -> "Stream[Item]":
        return self

    def __next__(self) -> Item:
        while (item := self._take(StopIteration)) is None:
            self._request._wait(False, self._timeout)
        return item

    async def __anext__(self) -> Item:
        while (item := self._take(StopAsyncIteration)) is None:
            await self._request._wait_in_loop(False)
        return item

    def _take(self, end: type[Exception]) -> Item | None:
        """It gives None if no item is ready."""
        while taken := self._request._checked(self._request._own.take):
            if (item := self._select(as_piece(taken))) is not None:
                return item
        if taken is None:
            raise end
        return None
