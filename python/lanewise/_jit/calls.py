"""Calls. The author's functions are interpreted, and all others run as they are."""

# ruff: noqa: ANN401

import ast
import functools
import inspect
import sys
from collections.abc import Sequence
from types import FunctionType, MethodType
from typing import Any

import lanewise.dsl as dsl
from lanewise import _core
from lanewise._jit import arithmetic, expressions, library, statements
from lanewise._jit.merges import forced
from lanewise._jit.passes import current, refuse
from lanewise._jit.scopes import RESULT, Frame, local_names
from lanewise._jit.source import Definition, NoSourceError, definition_of
from lanewise._jit.state import Indirect, State, note_outer
from lanewise._sameness import package_of
from lanewise._tracing import Dependencies

_MAX_DEPTH = 48
_STATEMENTS_OF_PYTHON = {"With": "with", "Try": "try", "TryStar": "try", "Match": "match"}
_STATEMENTS_OF_PYTHON |= {"Yield": "yield", "YieldFrom": "yield", "Global": "global"}
_STATEMENTS_OF_PYTHON |= {"ClassDef": "class", "AsyncFunctionDef": "async"}
_NAMES_OF_PYTHON = {"super", "locals", "eval", "exec", "break_if"}


class Closure(Indirect):
    """A function that the interpreter runs."""

    def __init__(
        self, node: Definition, function: FunctionType, parent: Frame | None, defaults: list[Any]
    ) -> None:
        self.__name__ = getattr(node, "name", "<lambda>")
        self._node, self._function, self._parent, self._defaults = node, function, parent, defaults

    @staticmethod
    def of(function: FunctionType) -> "Closure":
        node = definition_of(function.__code__)
        named = function.__kwdefaults__ or {}
        defaults = [*(function.__defaults__ or ())]
        defaults += [named.get(each.arg, inspect.Parameter.empty) for each in node.args.kwonlyargs]
        label = f"a default of {function.__name__}"
        return Closure(node, function, None, [note_outer(each, label) for each in defaults])

    @staticmethod
    def here(node: Definition) -> "Closure":
        """That of a `def` or a `lambda` in the running function."""
        frame: Frame | None = current().frame
        nodes = [*node.args.defaults, *node.args.kw_defaults]
        defaults = [expressions.evaluate(n) if n else inspect.Parameter.empty for n in nodes]
        closure = Closure(node, current().frame.function, frame, defaults)
        while frame:
            frame.is_captured, frame = True, frame.parent
        return closure

    def targets(self) -> list[object]:
        return [self._parent, *self._defaults]

    def _signature(self) -> inspect.Signature:
        kinds, args = inspect.Parameter, self._node.args
        named = [(each, kinds.POSITIONAL_ONLY) for each in args.posonlyargs]
        named += [(each, kinds.POSITIONAL_OR_KEYWORD) for each in args.args]  # type: ignore[misc]
        named += [(each, kinds.KEYWORD_ONLY) for each in args.kwonlyargs]  # type: ignore[misc]
        defaults = [kinds.empty] * (len(named) - len(self._defaults)) + self._defaults
        found = [
            kinds(each.arg, kind, default=default)
            for (each, kind), default in zip(named, defaults, strict=True)
        ]
        for each, kind in ((args.vararg, kinds.VAR_POSITIONAL), (args.kwarg, kinds.VAR_KEYWORD)):
            found += [kinds(each.arg, kind)] if each else []
        return inspect.Signature(sorted(found, key=lambda parameter: parameter.kind))

    def new_frame(self) -> Frame:
        frame = Frame(self.__name__, self._function, local_names(self._node), self._parent)
        frame.line = self._node.lineno
        return frame

    def run_body(self) -> None:
        """In the current frame, which has the arguments."""
        body = self._node.body
        end = ast.Return(body if isinstance(body, ast.expr) else None)
        end.lineno = self._node.end_lineno or self._node.lineno
        statements.run_block([*body, end] if isinstance(body, list) else [end])

    def interpret(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        run, frame = current(), self.new_frame()
        if len(run.frames) > _MAX_DEPTH:
            refuse("this recursion is too deep, or only the device could end it; write a loop")
        try:
            bound = self._signature().bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.__name__}(): {error}") from None
        bound.apply_defaults()
        frame.variables.update(bound.arguments)
        caller = run.frame
        with run.inside(frame):
            _core.called_from(caller.file, caller.line, self.run_body)
        return frame.variables[RESULT]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """For code that is not interpreted, which may have opened a branch or a loop of its own."""
        run = current()
        state = State(None) if _core.count_open_regions() != run.regions_at_call else None
        run.states += [state] if state else []
        result = forced(self.interpret(arguments, keywords), RESULT)
        for slot in run.states.pop().changes().values() if state else ():
            refuse(
                f"`{slot.label}` changes in {self.__name__}(), which runs in a device branch or "
                "loop that the kernel did not write itself; keep it in a dsl.Var"
            )
        return result


@functools.lru_cache(maxsize=1024)
def _python_only_part(definition: Definition) -> str | None:
    for node in ast.walk(definition):
        name = getattr(node, "id", None) or getattr(node, "attr", None)
        word = name if name in _NAMES_OF_PYTHON else _STATEMENTS_OF_PYTHON.get(type(node).__name__)
        if word:
            return f"uses `{word}`"
    return None


def _obstacle(function: Any, arguments: Sequence[Any]) -> str | None:
    """Why a function runs as it is."""
    if not isinstance(function, FunctionType):
        return "is not a function in Python"
    is_library = package_of(function) in ("lanewise", "numpy", "torch", *sys.stdlib_module_names)
    takes_device = any(isinstance(each, dsl.Val | dsl.Var | dsl.View) for each in arguments)
    if not current().known.author.wrote(function) and (is_library or not takes_device):
        return "is a library's"
    try:
        return _python_only_part(definition_of(function.__code__))
    except NoSourceError as error:
        return str(error)


def _call_native(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    run, everything = current(), [*arguments, *keywords.values()]
    name = getattr(function, "__name__", type(function).__name__)
    is_authors = isinstance(function, FunctionType) and run.known.author.wrote(function)
    watched = Dependencies(function) if is_authors and run.states else None
    outer, run.regions_at_call = run.regions_at_call, _core.count_open_regions()
    with arithmetic.in_plain_python(
        everything, lambda: f"{name}() {_obstacle(function, everything)}"
    ):
        result = function(*arguments, **keywords)
    if _core.count_open_regions() != run.regions_at_call:
        refuse(f"{name}() leaves a device branch or loop open; write `if` or `for` in the kernel")
    run.regions_at_call = outer
    if watched and watched.have_changed():
        run.has_learned = False  # Another pass would take the change for the start.
        refuse(f"{name}() changes something that outlives the kernel, in a device branch or loop")
    return result


def call_unread(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """The result may be a `Merge`."""
    if isinstance(function, Closure):
        return function.interpret(arguments, keywords)
    if isinstance(function, MethodType):
        return call_unread(function.__func__, [function.__self__, *arguments], keywords)
    if isinstance(function, functools.partial):
        keywords = function.keywords | keywords
        return call_unread(function.func, [*function.args, *arguments], keywords)
    if replacement := library.replacement_for(function, arguments):
        return _call_native(replacement, arguments, keywords)
    author, kind = current().known.author, type(function)
    if kind is type and author.wrote(function) and function.__new__ is object.__new__:
        instance = object.__new__(function)
        call_unread(instance.__init__, arguments, keywords)
        return instance
    if isinstance(inspect.getattr_static(kind, "__call__", None), FunctionType) and author.wrote(
        kind
    ):
        return call_unread(function.__call__, arguments, keywords)
    if _obstacle(function, [*arguments, *keywords.values()]) is None:
        return Closure.of(function).interpret(arguments, keywords)
    return _call_native(function, arguments, keywords)


def call(function: Any, *arguments: Any) -> Any:
    return forced(call_unread(function, arguments, {}), RESULT)
