"""Lets asyncio wait for requests, with no thread and one pipe for each event loop."""

import asyncio
import itertools
import weakref

from lanewise import _core


class _Waiters:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.waker = _core.Waker()
        self.keys = itertools.count()
        self.futures: dict[int, asyncio.Future[None]] = {}
        # The loop keeps this object alive, until it is closed.
        loop.add_reader(self.waker.fileno(), self._wake)

    def _wake(self) -> None:
        for key in self.waker.take():
            future = self.futures.get(key)
            if future is not None and not future.done():
                future.set_result(None)


# Both references are weak, since the futures of the waiters refer to their loop.
_waiters: "weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, weakref.ref[_Waiters]]"
_waiters = weakref.WeakKeyDictionary()


def _waiters_of(loop: asyncio.AbstractEventLoop) -> _Waiters:
    waiters = _waiters[loop]() if loop in _waiters else None
    if waiters is None:
        waiters = _Waiters(loop)
        _waiters[loop] = weakref.ref(waiters)
    return waiters


async def wait(request: _core.Request, is_end: bool) -> None:
    """Waits for the request's next piece or its end. Cancelling this cancels the request."""
    loop = asyncio.get_running_loop()
    waiters = _waiters_of(loop)
    key = next(waiters.keys)
    waiters.futures[key] = loop.create_future()
    try:
        request.notify(is_end, waiters.waker, key)
        await waiters.futures[key]
    except asyncio.CancelledError:
        request.cancel()
        raise
    finally:
        del waiters.futures[key]
