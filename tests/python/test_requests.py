"""Waiting for requests, cancelling them, callbacks and asyncio."""

import asyncio
import gc
import itertools
import os
import signal
import sys
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import lanewise as lw
from support.checkpoints import config_of, write_folder
from support.engines import held, wait_until, wait_until_idle
from support.python import run_python
from support.texts import write_tokenizer

ENDLESS: Any = {"stop_tokens": []}  # The context below would take minutes to fill.


@pytest.fixture
def model() -> lw.Model:
    return lw.Model(write_tokenizer(write_folder(config_of("qwen2"))), context=200_000)


@pytest.fixture
def engine(model: lw.Model) -> Iterator[lw.Engine]:
    with lw.Engine(model, max_sequences=4, cache_tokens=200_000, warm_up=False) as made:
        yield made


def test_a_cancelled_request_gives_what_it_had(engine: lw.Engine) -> None:
    running = engine.submit([1], **ENDLESS)
    first = list(itertools.islice(running, 3))
    with held(engine):
        queued = engine.submit([2], **ENDLESS)
        assert (running.stop_reason, running.done()) == (None, False)
        queued.cancel()
        running.cancel()
    assert (queued.result(), queued.stop_reason) == ([], "cancelled")
    assert first + list(running) == running.result()
    assert (running.stop_reason, running.done()) == ("cancelled", True)
    wait_until_idle(engine)


def test_an_abandoned_request_stops(engine: lw.Engine) -> None:
    for _ in engine.submit([1], **ENDLESS):
        break
    engine.submit([2], **ENDLESS)
    wait_until_idle(engine)
    assert engine.statistics.requests == 2


def test_closing_cancels_and_then_refuses(engine: lw.Engine) -> None:
    request = engine.submit([1], **ENDLESS)
    engine.close()
    assert request.stop_reason == "cancelled"
    with pytest.raises(lw.UnavailableError, match="closed"):
        engine.submit([1])


def test_a_request_outlives_its_engine_and_its_model(model: lw.Model) -> None:
    request = lw.Engine(lw.Model("model"), warm_up=False).submit([1], max_tokens=30)
    gc.collect()
    assert request.result() == model.generate([1], max_tokens=30)


def test_a_timeout_leaves_the_request_running(engine: lw.Engine) -> None:
    with held(engine):
        request = engine.submit([1], max_tokens=3)
        for timeout in (0, -1, 0.06):
            with pytest.raises(TimeoutError, match="has not ended"):
                request.result(timeout)
        with pytest.raises(TimeoutError, match="has not given a piece"):
            next(request.pieces(timeout=0.01))
    assert len(request.result(float("inf"))) == 3


@pytest.mark.parametrize("way", ["result", "stream", "batch"])
def test_ctrl_c_ends_a_wait(engine: lw.Engine, way: str) -> None:
    waits = {
        "result": lambda: engine.submit([1], max_tokens=1).result(),
        "stream": lambda: list(engine.submit([1], max_tokens=1)),
        "batch": lambda: engine.generate_batch([[1], [2]], **ENDLESS),
    }

    def interrupt() -> None:
        wait_until(lambda: engine.statistics.requests > 1)
        os.kill(os.getpid(), signal.SIGINT)

    with held(engine), pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt).start()
        waits[way]()
    wait_until_idle(engine)


def test_the_engine_runs_while_python_holds_the_gil(engine: lw.Engine) -> None:
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e6)
    try:
        request = engine.submit([1], max_tokens=50, **ENDLESS)
        while not request.done():
            pass
    finally:
        sys.setswitchinterval(interval)
    assert len(request.result()) == 50


def test_a_callback_gets_each_piece_even_of_a_dropped_request(engine: lw.Engine) -> None:
    pieces: list[lw.ReplyPiece] = []
    engine.submit("Hi", max_tokens=9, callback=pieces.append)
    wait_until(lambda: pieces and pieces[-1].stop_reason)
    assert pieces == list(engine.submit("Hi", max_tokens=9).pieces())
    assert "".join(piece.text for piece in pieces) == engine.model.generate("Hi", max_tokens=9)


def test_a_callback_that_raises_fails_its_own_request(engine: lw.Engine) -> None:
    with held(engine):
        bad = engine.submit([1], callback=lambda piece: 1 / 0, **ENDLESS)
        good = engine.submit([1], max_tokens=5)
    for way in (bad.result, bad.result, lambda: list(bad)):
        with pytest.raises(ZeroDivisionError):
            way()
    assert good.result() == engine.model.generate([1], max_tokens=5)
    wait_until_idle(engine)


def test_no_fault_of_a_callback_passes_for_a_whole_reply(engine: lw.Engine) -> None:
    with pytest.raises(RuntimeError, match="the callback raised StopIteration"):
        list(engine.submit([1], max_tokens=3, callback=lambda _: next(iter([]))))
    with pytest.raises(TypeError, match="a callback cannot be async"):
        engine.submit([1], max_tokens=3, callback=lambda _: asyncio.sleep(0)).result()


def test_a_callback_may_submit_and_cancel_but_not_wait(engine: lw.Engine) -> None:
    later = []

    def go_on(_: lw.ReplyPiece) -> None:
        later.append(engine.submit([2], max_tokens=2))
        first.cancel()

    with held(engine):
        first = engine.submit([1], callback=go_on, **ENDLESS)
    assert (len(first.result()), first.stop_reason) == (1, "cancelled")
    assert len(later[0].result()) == 2
    for wait in (engine.close, lambda: engine.submit([2]).result()):
        with pytest.raises(RuntimeError, match="a callback runs on the engine's thread"):
            engine.submit([1], callback=lambda _, wait=wait: wait()).result()


def test_a_callback_may_hold_the_last_reference_to_its_engine(model: lw.Model) -> None:
    def start() -> "weakref.ref[lw.Engine]":
        own = lw.Engine(model, warm_up=False)
        with held(own):
            request = own.submit([1], max_tokens=5, callback=lambda _: (own, request))
        return weakref.ref(own)

    engine = start()
    wait_until(lambda: engine() is None)


def test_asyncio_streams_and_awaits_many_requests(engine: lw.Engine) -> None:
    async def stream(prompt: Any) -> list[Any]:
        return [item async for item in engine.submit(prompt, max_tokens=6)]

    async def main() -> list[Any]:
        awaited = (engine.submit([i], max_tokens=2) for i in range(300))
        return await asyncio.gather(stream("Hi"), stream([1]), *awaited)

    text, ids, *rest = asyncio.run(main())
    assert text == list(engine.model.stream("Hi", max_tokens=6))
    assert ids == engine.model.generate([1], max_tokens=6)
    assert rest == engine.generate_batch([[i] for i in range(300)], max_tokens=2)


@pytest.mark.parametrize("streams", [False, True])
def test_a_cancelled_task_stops_its_request(engine: lw.Engine, streams: bool) -> None:
    request = engine.submit([1], **ENDLESS)

    async def use() -> object:
        return [token async for token in request] if streams else await request

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(use(), 0.05))
    wait_until_idle(engine)
    assert request.stop_reason == "cancelled"


def test_a_failure_reaches_a_task_and_loops_leave_no_pipes(engine: lw.Engine) -> None:
    async def main() -> None:
        with held(engine):
            request = engine.submit([1], callback=lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await request
        await engine.submit([1], max_tokens=20)

    def open_files() -> int:
        asyncio.run(main())
        gc.collect()
        return len(list(Path("/dev/fd").iterdir()))

    assert open_files() == open_files()


START = """
import os, signal, threading, time
import lanewise as lw

model = lw.Model("model", device="cpu", context=200_000)
engine = lw.Engine(model, warm_up=False)
"""


@pytest.mark.parametrize(
    "callback", ["None", "lambda piece: None", "lambda piece: time.sleep(999)"]
)
@pytest.mark.parametrize("wait", ["", "next(iter(plain))"], ids=["compiling", "running"])
def test_the_interpreter_ends_with_a_live_engine(model: lw.Model, callback: str, wait: str) -> None:
    code = f"""
plain = engine.submit([1], stop_tokens=[])
{wait}
other = engine.submit([2], stop_tokens=[], callback={callback})
time.sleep(0.02)
"""
    assert run_python(START + code, LANEWISE_CACHE_MB="500" if wait else "0") == ""


def test_a_child_makes_its_own_engine_and_the_parent_goes_on(model: lw.Model) -> None:
    code = """
expected = engine.submit([3], max_tokens=4).result()
running = [engine.submit([i], stop_tokens=[], callback=f) for i, f in enumerate([None, repr])]
for _ in range(8):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        for use in (lambda: engine.submit([1]), running[0].result, lambda: list(running[1])):
            try:
                use()
                os._exit(2)
            except lw.UnavailableError:
                pass
        del running, engine, use
        raise SystemExit(model.generate_batch([[3]], max_tokens=4) != [expected])
    assert os.waitpid(child, 0)[1] == 0
assert engine.submit([3], max_tokens=4).result() == expected
"""
    assert run_python(START + code) == ""


def test_forks_amid_callbacks_and_closing_engines(model: lw.Model) -> None:
    code = """
def churn():
    while not has_forked.is_set():
        with lw.Engine(model, warm_up=False) as own:
            next(iter(own.submit([1], stop_tokens=[], callback=lambda _: lw.arange(2))))

has_forked = threading.Event()
threading.Thread(target=churn).start()
running = engine.submit([1], stop_tokens=[], n=8, callback=repr)
for _ in range(int(os.environ["FORKS"])):
    if (child := os.fork()) == 0:
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
has_forked.set()
"""
    forks = 3000 if os.environ.get("LANEWISE_TEST_FULL") else 100
    assert run_python(START + code, FORKS=str(forks)) == ""
