"""Ways to catch an engine in a known state."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

import lanewise as lw

PATIENCE = 60  # In seconds. Only a test that fails waits so long.


@contextlib.contextmanager
def held(engine: lw.Engine) -> Iterator[None]:
    """Keeps the engine's thread in a callback, so that what is submitted meanwhile waits."""
    has_arrived, may_leave = threading.Event(), threading.Event()

    def hold(_: lw.ReplyPiece) -> None:
        has_arrived.set()
        may_leave.wait(PATIENCE)

    engine.submit([0], max_tokens=1, callback=hold)
    assert has_arrived.wait(PATIENCE)
    try:
        yield
    finally:
        may_leave.set()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def wait_until_idle(engine: lw.Engine) -> None:
    """Until nothing runs or waits, and every page is free."""

    def is_idle() -> bool:
        now = engine.statistics
        return (now.running, now.waiting, now.used_tokens) == (0, 0, 0)

    wait_until(is_idle)
