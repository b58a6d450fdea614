"""What the generated functions of `_ops` call."""

import os
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from lanewise import _core

# A custom op takes only tensors and numbers, so it gets any other object as a token. An `id` would
# not do: PyTorch caches compiled graphs, and another object may get the same address later.
tokens_by_id: dict[int, int] = {}
objects_by_token: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()


def give_token(value: object) -> None:
    token = tokens_by_id[id(value)] = int.from_bytes(os.urandom(7), "little")
    objects_by_token[token] = value
    weakref.finalize(value, tokens_by_id.pop, id(value), None).atexit = False


def is_dynamo_tracing() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def caller() -> Callable[[int, tuple[Any, ...]], Any]:
    """The native call, or while Dynamo is tracing one that goes through a custom op."""
    if not is_dynamo_tracing():
        return _core.call
    from lanewise.torch_ops import traced_call  # Importing it registers the custom ops.

    return traced_call


def fields_of(where: str, value: object, kind: type, count: int) -> tuple[object, ...]:
    """The arguments that a named tuple such as `RmsNorm` stands for."""
    if value is None:
        return (None,) * count
    if not isinstance(value, tuple) or not isinstance(value, kind):
        raise TypeError(f"{where} needs a {kind.__name__}, but got a {type(value).__name__}")
    return tuple(value)


def _with_plain_items(option: object) -> object:
    if isinstance(option, str) or not isinstance(option, Iterable):
        return option
    return [each.item() if hasattr(each, "item") else each for each in option]


class RopeTableBase:
    """All of `RopeTable` but its signature."""

    def __init__(self, *options: object) -> None:
        self._tables = _core.RopeTables(tuple(map(_with_plain_items, options)))
        #: In radians, after scaling.
        self.frequencies = tuple(self._tables.frequencies())
        give_token(self)

    def _native(self) -> _core.RopeTables:
        return self._tables
