"""Runs a kernel's function for the library, and hears from `lanewise.dsl` of each body in it."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType
from typing import Any

from lanewise import _core
from lanewise._accesses import accesses_of
from lanewise._aliases import mistake_in_write
from lanewise._author import Author
from lanewise._bodies import ONLY_FOR, Body, Mistake
from lanewise._sameness import is_same
from lanewise._snapshot import Snapshot, Watch


def is_interpreter(frame: FrameType) -> bool:
    """Whether it runs the code of `@lw.jit`."""
    return frame.f_globals.get("__package__") == "lanewise._jit"


class _Trace:
    """One run of a function."""

    def __init__(self, root: FrameType, author: Author) -> None:
        self.root = root
        self.author = author
        #: None stands for one of `@lw.jit`, which needs no checks.
        self.open_bodies: list[Body | None] = []
        self.unread: dict[str, Any] = {}
        #: It is kept, so that a function that catches the exception does not get past it.
        self.mistake: Mistake | None = None

    def frames_from(self, frame: FrameType | None) -> list[FrameType]:
        frames = []
        while frame is not None and frame is not self.root and not is_interpreter(frame):
            frames.append(frame)
            frame = frame.f_back
        return frames

    def reject_any(self, mistake: Mistake | None) -> None:
        self.mistake = self.mistake or mistake
        if self.mistake is not None:
            _core.reject(*self.mistake)


_current: ContextVar[_Trace] = ContextVar("lanewise.trace")


class Dependencies:
    """The globals, captured variables, attributes and items that a function reads, as they are."""

    def __init__(self, function: object) -> None:
        self._function = function
        self._watches, self._ends = self._look()

    def have_changed(self) -> bool:
        """It runs before every launch, so the usual case only compares identities."""
        for watch in self._watches:
            if watch.read() is not watch.value and watch.changes():
                watches, ends = self._look()
                if not is_same(ends, self._ends):
                    return True
                # Such as a new array of which only the shape is read.
                self._watches, self._ends = watches, ends
                break
        return False

    def _look(self) -> tuple[list[Watch], tuple[object, ...]]:
        names: set[str] = set()
        while True:  # A name leads to further values, and those to code with further names.
            snapshot = Snapshot(Author(self._function), names)
            reads = snapshot.whole(self._function, "the function").reads
            if snapshot.names_in_code <= names:
                watches = [watch for watch in snapshot.watches.values() if watch.place in reads]
                return watches, tuple(snapshot.ends)
            names = names | snapshot.names_in_code


def run_checked(author: Author, function: Callable[..., object], *arguments: object) -> object:
    """Calls a function that traces, and checks each body that it opens."""
    trace = _Trace(sys._getframe(), author)
    token = _current.set(trace)
    try:
        result = function(*arguments)
        unfinished = (
            "a `break` or `return` left this device loop or branch while it was traced; use "
            "break_if() or return_if()"
        )
        body = trace.open_bodies[-1] if trace.open_bodies else None
        trace.reject_any(body.mistake(unfinished) if body else None)
        return result
    finally:
        _current.reset(token)
        del trace  # It refers to this frame.


class Tracer:
    """What the library calls in place of a function. It notes the values that each run reads."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        self.dependencies: Dependencies | None = None

    def __call__(self, *arguments: object) -> object:
        try:
            return self._run(*arguments)
        finally:
            self.dependencies = Dependencies(self._function)

    def _run(self, *arguments: Any) -> object:
        return run_checked(Author(self._function), self._function, *arguments)


def enter_body(kind: str) -> None:
    """`kind` is "branch", "loop" or "range". The caller's frame is the author's."""
    trace = _current.get()
    frames = trace.frames_from(sys._getframe(1))
    body = Body(kind, frames, Snapshot(trace.author)) if frames else None
    trace.open_bodies.append(body)
    trace.reject_any(body.mistake_at_start() if body else None)


def check_iteration() -> None:
    """A `for` statement asks for a range's iterator by itself, and `enumerate` within a call."""
    frame = sys._getframe(1)
    if is_interpreter(frame):
        return
    bytecode = accesses_of(frame.f_code).bytecode
    position = bytecode.position_of(frame.f_lasti)
    if bytecode.name_at(position).startswith("GET_") or frame.f_code.co_name == "__iter__":
        return
    callees = {bytecode.instructions[at].argument for at in bytecode.starts_of_value(position + 1)}
    if callees != {"iter"}:
        _current.get().reject_any(Mistake(frame.f_code.co_filename, frame.f_lineno, ONLY_FOR))


def check_write(var: object) -> None:
    trace = _current.get(None)  # Without one, the write itself is refused.
    if trace and not is_interpreter(sys._getframe(1)):
        trace.reject_any(mistake_in_write(sys._getframe(1), var))


def leave_body() -> None:
    trace = _current.get()
    frames = trace.frames_from(sys._getframe(1))
    body = trace.open_bodies.pop()
    trace.reject_any(body.mistake_at_end(frames, trace.unread) if body else None)


def leave_body_by_exception() -> None:
    """That is a mistake only if the function goes on, so nothing is raised here."""
    trace = _current.get()
    if body := trace.open_bodies.pop():
        trace.mistake = trace.mistake or body.mistake(
            "an exception or a jump left this body while it was traced, and so for every thread; "
            "use return_if() or break_if(), or put what it skips under otherwise()"
        )
