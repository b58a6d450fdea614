"""Runs the interpreter until it knows what the kernel's branches and loops need.

A `Var` is declared before its branch or loop, but only the body shows which variables change, to
which types, and whether anything reads them. So the kernel is first traced in drafts, which are
thrown away. Each draft uses what the last one learned, and the first to learn nothing is repeated
as the real trace.
"""

import ast
import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from types import TracebackType
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import lanewise.dsl as dsl
from lanewise import _core
from lanewise._author import Author
from lanewise._core import DType
from lanewise._errors import InvalidKernelError
from lanewise._jit.scopes import Frame
from lanewise._tracing import is_interpreter, run_checked

if TYPE_CHECKING:
    from lanewise._jit.merges import Plan
    from lanewise._jit.state import State

#: The loops whose unrolling would make a value a Python constant, or None if that cannot be done.
Origins: TypeAlias = frozenset[ast.AST] | None

_MAX_DRAFTS = 300


class Site:
    """One branch, loop, call or unrolled round, which each pass finds again."""

    def __init__(self) -> None:
        self.inner: dict[tuple[int, int], Site] = {}
        self.plans: dict[Hashable, Plan] = {}
        #: The slots whose merged value something reads. Only those get a `Var`.
        self.wanted: set[Hashable] = set()
        #: For an unrolled loop: the variables that start as numbers, and need this wider dtype.
        self.widened: dict[str, DType] = {}


class Knowledge:
    """What the passes over one kernel share."""

    def __init__(self, author: Author, int_dtype: DType, float_dtype: DType) -> None:
        self.author = author
        self.int_dtype = int_dtype
        self.float_dtype = float_dtype
        self.root = Site()
        #: The loops on constants whose rounds trace something.
        self.device_loops: set[ast.AST] = set()
        #: Those that cannot be device loops, with the error that says why.
        self.unrolled: dict[ast.AST, Exception] = {}


class Restart(Exception):
    """Ends a draft that has nothing more to learn."""


class Pass:
    def __init__(self, known: Knowledge) -> None:
        self.known = known
        self.frames: list[Frame] = []
        #: That at the start of each open device branch and loop.
        self.states: list[State] = []
        #: The objects that outlive the kernel, such as globals, with their names.
        self.outer: dict[int, tuple[object, str]] = {}
        self.origins: dict[int, tuple[dsl.Val, Origins]] = {}
        #: By `id`, the least and the greatest value of what comes of a constant loop's counter.
        self.spans: dict[int, tuple[int, int]] = {}
        #: The group size, if the launch gives it.
        self.threads = 0
        self.has_learned = False
        self.traced_calls = 0
        #: The number of open regions when the interpreter last called other code.
        self.regions_at_call = 0
        self.failure: tuple[BaseException, list[tuple[str, int, str]]] | None = None
        self._context = known.root
        self._visits: Counter[tuple[Site, int]] = Counter()

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def next_site(self) -> Site:
        place = self._context, self.frame.line
        self._visits[place] += 1
        return self._context.inner.setdefault((self.frame.line, self._visits[place]), Site())

    @contextlib.contextmanager
    def inside(self, frame: Frame | None = None) -> Iterator[None]:
        """For a call, or without a frame for an unrolled round."""
        outer, depth = self._context, len(self.frames)
        self._context = self.next_site() if self.frames else outer
        self.frames += [frame] if frame else []
        try:
            yield
        except Exception as error:
            if self.failure is None or self.failure[0] is not error:
                self.failure = error, [(each.file, each.line, each.name) for each in self.frames]
            raise
        finally:
            self._context = outer
            del self.frames[depth:]

    def unroll(self, loops: Origins, reason: Exception) -> None:
        for loop in loops or ():
            if loop not in self.known.unrolled:
                self.known.unrolled[loop] = reason
                self.has_learned = True


_current: ContextVar[Pass] = ContextVar("lanewise.jit")


def current() -> Pass:
    return _current.get()


def authors_line() -> tuple[str, int]:
    """Each function of the language asks for it."""
    run = current()
    run.traced_calls += 1
    return run.frame.file, run.frame.line


def refuse(problem: str, unless_unrolled: Origins = None) -> NoReturn:
    run = current()
    try:
        _core.reject(run.frame.file, run.frame.line, problem)
    except InvalidKernelError as error:
        run.unroll(unless_unrolled, error)
        raise


def _entry_at(file: str, line: int, name: str, then: TracebackType | None) -> TracebackType:
    """An entry of a traceback needs a real frame, so this runs a statement that claims the line."""
    statement = ast.parse("1 / 0")
    for node in ast.walk(statement):
        vars(node).update(lineno=line, end_lineno=line, col_offset=-1, end_col_offset=-1)
    try:
        exec(compile(statement, file, "exec").replace(co_name=name), {})
    except ZeroDivisionError as error:
        entry = error.__traceback__ and error.__traceback__.tb_next
    assert entry is not None
    return TracebackType(then, entry.tb_frame, entry.tb_lasti, line)


def _with_authors_traceback(error: Exception, run: Pass) -> Exception:
    """The interpreted functions take the place of the interpreter."""
    if run.failure is None or run.failure[0] is not error:
        return error
    entry = rest = error.__traceback__
    while entry is not None:
        rest = entry.tb_next if is_interpreter(entry.tb_frame) else rest
        entry = entry.tb_next
    for place in reversed(run.failure[1][-20:]):
        rest = _entry_at(*place, rest)
    return error.with_traceback(rest)


def _run(run: Pass, interpret: Callable[[], Any]) -> None:
    token = _current.set(run)
    try:
        run_checked(run.known.author, interpret)
    finally:
        _current.reset(token)


def trace_in_passes(known: Knowledge, interpret: Callable[[], Any], where: tuple[str, int]) -> None:
    for _ in range(_MAX_DRAFTS):
        run = Pass(known)
        try:
            _core.draft(functools.partial(_run, run, interpret))
        except Exception as error:
            if not run.has_learned:  # Otherwise it may come of what the draft did not know.
                raise _with_authors_traceback(error, run)  # noqa: B904
        if not run.has_learned:
            run = Pass(known)
            _run(run, interpret)
            if not run.has_learned:
                return
            break
    _core.reject(
        *where,
        "this function does something else each time that it is traced; pass values such as a "
        "count of calls or a random number as arguments",
    )
