"""What interpreted code can change: variables, and the items and attributes that they lead to."""

# ruff: noqa: ANN401

import copy
import functools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import lanewise.dsl as dsl
from lanewise._jit.passes import Origins, current, refuse
from lanewise._jit.scopes import UNBOUND, Frame
from lanewise._sameness import ATOMS, contents_reader, differences, is_same

_LEAVES = (*ATOMS, dsl.Val, dsl.Var, dsl.View, ModuleType, FunctionType, type)


class Indirect:
    """An object of the interpreter's through which the author's code can reach others."""

    def targets(self) -> list[object]:
        raise NotImplementedError


def _is_record(value: object) -> bool:
    return isinstance(value, SimpleNamespace) or current().known.author.wrote(type(value))


def parts_of(value: Any) -> dict[Any, Any] | None:
    """The variables, items or attributes, if the interpreter can merge them one by one."""
    if isinstance(value, _LEAVES):
        return None
    if isinstance(value, Frame):
        return dict(value.variables)
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return dict(value)
    if not _is_record(value):
        return None
    slots = [name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ())]
    named = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return named | getattr(value, "__dict__", {})


def _put(owner: Any, part: Any, value: object) -> None:
    if isinstance(owner, Frame | list | dict):
        (owner.variables if isinstance(owner, Frame) else owner)[part] = value
    else:
        object.__setattr__(owner, part, value)


def rebuilt(model: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(model, tuple):
        return tuple.__new__(type(model), parts.values())
    result = copy.copy(model)
    for part, value in parts.items():
        _put(result, part, value)
    return result


def _label_of(owner: object, label: str, part: object) -> str:
    if isinstance(owner, Frame):
        return str(part)
    return f"{label}[{part!r}]" if isinstance(owner, list | tuple | dict) else f"{label}.{part}"


def _hidden_in(value: object) -> list[object]:
    if isinstance(value, Indirect):
        return value.targets()
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType | BuiltinMethodType):
        return [value.__self__]
    return [value.parent] if isinstance(value, Frame) else []


def _reach(
    value: object, key: tuple[Hashable, ...], label: str, seen: Counter[int]
) -> Iterator[tuple[object, tuple[Hashable, ...], str, dict[Any, Any] | None]]:
    """Gives each object once, with the first path to it. `seen` counts the references."""
    if isinstance(value, _LEAVES):
        return
    seen[id(value)] += 1
    if seen[id(value)] > 1 and not isinstance(value, tuple):
        return
    parts = parts_of(value)
    if not isinstance(value, tuple):
        yield value, key, label, parts
    for part, item in (parts or {}).items():
        if not isinstance(item, _LEAVES):
            yield from _reach(item, (*key, part), _label_of(value, label, part), seen)
    for position, target in enumerate(_hidden_in(value)):
        yield from _reach(target, (*key, ("via", position)), label, seen)


def count_references() -> Counter[int]:
    """By `id`. An object that outlives the kernel has more than one."""
    run, seen = current(), Counter[int]()
    outer = tuple(value for value, _ in run.outer.values())
    for _ in _reach((*run.frames, outer, outer), (), "", seen):
        pass
    return seen


class Slot(NamedTuple):
    """One variable, item or attribute."""

    owner: object
    part: Any
    label: str
    initial: Any

    def get(self) -> Any:
        if isinstance(self.owner, Frame):
            return self.owner.variables.get(self.part, UNBOUND)
        return (parts_of(self.owner) or {})[self.part]

    def set(self, value: object) -> None:
        _put(self.owner, self.part, value)


class _Holder(NamedTuple):
    owner: object
    label: str
    parts: dict[Any, Any]


class State:
    """All that the running function can change, as it is when a device branch or loop begins."""

    def __init__(self, origins: Origins) -> None:
        """Unrolling `origins` would do away with the branch or loop."""
        run = current()
        self._origins = origins
        self._line = run.frame.line
        self._seen = Counter[int]()
        self._holders: dict[Hashable, _Holder] = {}
        self._fixed: list[tuple[str, Callable[[], object], object, bool]] = []
        for value, label in run.outer.values():
            self.add(value, label, is_outer=True)
        self.add(run.frame, "", is_outer=False)

    def add(self, root: object, name: str, is_outer: bool) -> None:
        for value, key, label, parts in _reach(root, (), name, self._seen):
            if parts is not None and not is_outer:
                self._holders[key] = _Holder(value, label, parts)
            elif parts is not None:
                self._fixed.append((label, functools.partial(parts_of, value), parts, True))
            elif read := contents_reader(value, not is_outer, ()):
                self._fixed.append((label, read, read(), is_outer))

    def slot(self, key: Any) -> Slot | None:
        holder, part = self._holders.get(key[0]), key[1]
        if holder is None or not (part in holder.parts or isinstance(holder.owner, Frame)):
            return None
        label = _label_of(holder.owner, holder.label, part)
        return Slot(holder.owner, part, label, holder.parts.get(part, UNBOUND))

    def changes(self) -> dict[Hashable, Slot]:
        for label, read, before, is_outer in self._fixed:
            if differences(before, read()):
                self._refuse(label, is_outer)
        keys = []
        for key, (owner, label, before) in self._holders.items():
            now = parts_of(owner) or {}
            if not isinstance(owner, Frame) and list(now) != list(before):
                self._refuse(label, is_outer=False)
            for part, value in now.items():
                old = before.get(part, UNBOUND)
                if old is not value and not is_same(old, value):
                    keys.append((key, part))
        return {key: slot for key in keys if (slot := self.slot(key))}

    def _refuse(self, label: str, is_outer: bool) -> NoReturn:
        run = current()
        run.frame.line = self._line
        if is_outer:
            run.has_learned = False  # Another pass would take the change for the start.
            refuse(
                f"`{label}` outlives the kernel, so this device branch or loop cannot change it; "
                "write to an array instead, or for a memo use functools.cache"
            )
        refuse(
            f"`{label}` changes in this device branch or loop, where a list, a dict or an object "
            "may have its items assigned, but nothing may grow, shrink or advance; give it all its "
            "items first, or use a private_array()",
            self._origins,
        )


def note_outer(value: Any, label: str) -> Any:
    """For a value that the kernel did not make, such as a global's."""
    run = current()
    if not isinstance(value, _LEAVES) and id(value) not in run.outer:
        run.outer[id(value)] = value, label
        for state in run.states:
            state.add(value, label, is_outer=True)
    return value
