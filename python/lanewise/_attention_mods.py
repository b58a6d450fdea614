"""Traces attention's `score_mod` and `mask_mod`.

A function runs on every call, and kernels are cached by the program that it yields. So nothing that
it reads can go stale, and a new lambda that computes the same needs no compile.

PyTorch hands `slopes[h]` over to the index, but NumPy and the others do not. So what runs is a copy
of the function in which each such array that it can reach is replaced by one that does.
"""

# ruff: noqa: ANN401

import functools
import numbers
import sys
from collections.abc import Callable, Iterator
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from lanewise import _core, dsl
from lanewise._accesses import accesses_of
from lanewise._array_contents import is_array
from lanewise._author import Author
from lanewise._mod_values import Element, Indexed, arrays_read, operand
from lanewise._sameness import ATOMS, package_of


def trace(function: Any, name: str) -> tuple[object, ...]:
    """The function's program, and then the arrays that it reads. The native call asks for this."""
    if not callable(function):
        raise TypeError(
            f"attention: '{name}' needs a function, but got a {type(function).__name__}"
        )
    exposed = _Exposer(function)(function)
    arrays: list[Any] = []
    token = arrays_read.set(arrays)
    try:
        program = _core.ModProgram(
            name == "mask_mod", lambda *inputs: operand(exposed(*map(Element, inputs)))
        )
    finally:
        arrays_read.reset(token)
    return program, *arrays


def _picks_element(key: object, rank: int) -> bool:
    """A constant index counts too, so that a new value at `offsets[0]` needs no compile."""
    indices = key if isinstance(key, tuple) else (key,)
    if any(isinstance(each, dsl.Val) for each in indices):
        return True
    return len(indices) == rank and all(isinstance(each, numbers.Integral) for each in indices)


@functools.cache
def _numpy_subclass(ndarray: Any) -> type:
    """NumPy is optional, so this is made when one of its arrays is met."""

    def get_item(array: Any, key: Any) -> Any:
        if _picks_element(key, array.ndim):
            return Indexed(array)[key]
        return ndarray.__getitem__(array, key)

    return type("ndarray", (ndarray,), {"__getitem__": get_item})


class _Exposed:
    """Stands for an object, and exposes whatever is taken from it."""

    def __init__(self, value: object, expose: "_Exposer") -> None:
        vars(self).update(_lanewise_value=value, _lanewise_expose=expose)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # For `isinstance` and `super`.
        return type(self._lanewise_value)

    def __getattr__(self, name: str) -> Any:
        return self._lanewise_expose(getattr(self._lanewise_value, name))

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._lanewise_value, name, value)

    def __getitem__(self, key: Any) -> Any:
        value = self._lanewise_value
        if is_array(value) and _picks_element(key, len(value.shape)):
            return Indexed(value)[key]
        return self._special("__getitem__", key)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._special("__call__", *args, **kwargs)

    def __iter__(self) -> Iterator[Any]:
        return map(self._lanewise_expose, self._lanewise_value)

    def __len__(self) -> int:
        return len(self._lanewise_value)

    def __bool__(self) -> bool:
        return bool(self._lanewise_value)

    def _special(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        method = getattr(type(self._lanewise_value), name)
        is_ours = isinstance(method, FunctionType) and not is_array(self._lanewise_value)
        receiver = self if is_ours else self._lanewise_value
        return self._lanewise_expose(self._lanewise_expose(method)(receiver, *args, **kwargs))


class _Exposer:
    """Maps a value to one in which all arrays take traced indices, or to itself if it has none."""

    def __init__(self, function: object) -> None:
        self._author = Author(function)
        self._done: dict[int, tuple[object, object]] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, ATOMS):
            return value
        if id(value) not in self._done:
            self._done[id(value)] = value, value  # This ends a cycle, and keeps the id in use.
            self._done[id(value)] = value, self._expose(value)
        return self._done[id(value)][1]

    def _expose(self, value: Any) -> Any:
        if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.ndarray):
            return value.view(_numpy_subclass(numpy.ndarray))
        if is_array(value):
            takes_indices = hasattr(value, "__torch_function__") or not value.shape
            return value if takes_indices else _Exposed(value, self)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, MethodType):
            return MethodType(self(value.__func__), self(value.__self__))
        if isinstance(value, functools.partial):
            return functools.partial(self(value.func), *self(value.args), **self(value.keywords))
        if isinstance(value, dict):
            changed = self._changed(value, value)
            return {**value, **changed} if changed else value
        if isinstance(value, list | tuple):
            items = list(map(self, value))
            is_same = all(new is old for new, old in zip(items, value, strict=True))
            return value if is_same else getattr(value, "_make", type(value))(items)
        if isinstance(value, type) and not any(map(is_array, vars(value).values())):
            return value
        is_authors = self._wrote(value if isinstance(value, ModuleType | type) else type(value))
        return _Exposed(value, self) if is_authors or isinstance(value, SimpleNamespace) else value

    def _wrote(self, definition: Any) -> bool:
        """The function may be PyTorch's, from `and_masks`, but its package holds no arrays."""
        is_module = isinstance(definition, ModuleType)
        package = definition.__name__.partition(".")[0] if is_module else package_of(definition)
        return package != "torch" and self._author.wrote(definition)

    def _changed(self, values: dict[Any, Any], names: Any) -> dict[Any, Any]:
        exposed = ((name, self(values[name])) for name in names if name in values)
        return {name: value for name, value in exposed if value is not values[name]}

    def _cell(self, name: str, cell: CellType) -> CellType:
        if name == "__class__":  # `super()` needs the class itself.
            return cell
        try:
            value = cell.cell_contents
        except ValueError:  # The variable has no value yet.
            return cell
        return cell if self(value) is value else CellType(self(value))

    def _function(self, function: FunctionType) -> Callable[..., Any]:
        names = accesses_of(function.__code__).names if self._wrote(function) else ()
        changed = self._changed(function.__globals__, names)
        copy = FunctionType(
            function.__code__,
            {**function.__globals__, **changed} if changed else function.__globals__,
            function.__name__,
            self(function.__defaults__),
            tuple(map(self._cell, function.__code__.co_freevars, function.__closure__ or ())),
        )
        copy.__kwdefaults__ = self(function.__kwdefaults__)
        vars(copy).update(vars(function))
        return copy
