"""The value that a variable has where the paths through a device branch or loop meet.

A *form* describes such a value: it is the value itself where all paths agree, a `Kind` where a
`Var` must hold it, and a `Tree` of forms for a tuple, a list, a dict or an object.
"""

# ruff: noqa: ANN401

import dataclasses
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeAlias

import lanewise.dsl as dsl
import lanewise.tiles as tiles
from lanewise import _core
from lanewise._core import DType
from lanewise._jit import arithmetic
from lanewise._jit.arithmetic import number_of
from lanewise._jit.passes import Origins, Site, current, refuse
from lanewise._jit.scopes import DEAD, UNBOUND
from lanewise._jit.state import Indirect, parts_of, rebuilt
from lanewise._sameness import is_same

Path: TypeAlias = tuple[Hashable, ...]

#: A slot's form is that of a pair: its value, and whether it has one.
VALUE, IS_BOUND = 0, 1


@dataclasses.dataclass(frozen=True)
class Kind:
    """The type of a `Var`."""

    dtype: DType
    width: int = 1
    origins: Origins = None
    shape: tuple[int, int] = (1, 1)

    @staticmethod
    def of(value: Any) -> "Kind":
        if isinstance(value, Kind):
            return value
        if (number := number_of(value)) is not None:
            return Kind(arithmetic.own_dtype(number), origins=frozenset())
        return Kind(value.dtype, value.width, arithmetic.origins_of(value), value.shape)

    def is_scalar(self) -> bool:
        return self.width == 1 and self.shape == (1, 1)

    def with_extent_of(self, other: "Kind") -> "Kind | None":
        """The kind that both broadcast to, if there is one."""
        pairs = [(self.width, other.width), *zip(self.shape, other.shape, strict=True)]
        if any(a != b and 1 not in (a, b) for a, b in pairs):
            return None
        width, rows, columns = map(max, pairs)
        return dataclasses.replace(self, width=width, shape=(rows, columns))

    def filled(self, value: Any = False) -> dsl.Val:
        """A value of exactly this type, from a number or from one that broadcasts to it."""
        result: dsl.Val = arithmetic.converted(value, self.dtype)
        if self.shape != (1, 1):
            return tiles.full(self.shape, result)
        return result if result.width == self.width else dsl.splat(result, self.width)

    def holds(self, value: object) -> bool:
        if not _is_leaf(value) or arithmetic.common_dtype([self, value]) is not self.dtype:
            return False
        return self.with_extent_of(Kind.of(value)) == self


@dataclasses.dataclass(eq=False)
class Tree:
    model: object
    parts: dict[Any, Any]


@dataclasses.dataclass
class Conflict(Exception):
    """The form of a value that no `Var` can hold. It is a mistake only if something reads it."""

    problem: str
    origins: Origins = None


class Plan(NamedTuple):
    """What an earlier pass has found out about one slot that a branch or loop changes."""

    kinds: dict[Path, Kind]
    keeps_initial: bool = True
    #: Whether the slot gets a copy of a list or the like, which a path may also change in place.
    is_copied: bool = False
    conflict: Conflict | None = None


class Merge(Indirect):
    """What a variable holds after paths have met. It gets a `Var` only if something reads it."""

    def __init__(
        self, site: Site, key: Hashable, form: Tree, variables: dict[Path, dsl.Var] | None
    ) -> None:
        self._site, self._key = site, key
        self.form = form
        self._variables = variables
        self.inputs: list[object] = []
        self._is_wanted = False
        self._reads: dict[Path, dsl.Val] = {}

    def targets(self) -> list[object]:
        return [leaf for _, leaf in leaves_of(self.form)]

    def want(self) -> None:
        pending: list[object] = [self]
        while pending:
            each = pending.pop()
            if isinstance(each, Merge) and not each._is_wanted and kinds_in(each.form):
                each._is_wanted = True
                current().has_learned |= each._key not in each._site.wanted
                each._site.wanted.add(each._key)
                pending += each.inputs

    def read(self) -> tuple[Any, Any]:
        def read_one(path: Path, kind: Kind) -> Any:
            if path not in self._reads or not _core.can_use(self._reads[path]):
                # A draft without the Var goes on with one that has the right type.
                variable = self._variables[path] if self._variables else dsl.Var(kind.filled())
                self._reads[path] = arithmetic.with_origins(variable.get(), kind.origins)
            return self._reads[path]

        self.want()
        pair: tuple[Any, Any] = build(self.form, read_one)
        return pair


def pair_of(value: object) -> tuple[Any, Any]:
    if isinstance(value, Merge):
        return value.read()
    return (DEAD, False) if value is UNBOUND else (value, DEAD if value is DEAD else True)


def forced(held: Any, label: str) -> Any:
    """The value of a slot that holds `held`."""
    value, is_bound = pair_of(held)
    if isinstance(value, Conflict):
        refuse(value.problem, value.origins)
    if value is DEAD:
        refuse(f"`{label}` is read before it has a value; assign it first, outside any device loop")
    if is_bound is not True:
        name = label.replace("{", "{{").replace("}", "}}")
        dsl.assert_that(is_bound, f"`{name}` is read before it has a value")
    return value


def form_of(held: object, references: Callable[[], Counter[int]]) -> Tree:
    """A copy of an object can stand for it only if nothing else refers to it."""

    def of_value(value: object) -> object:
        parts = parts_of(value)
        if parts is None or not (isinstance(value, tuple) or references()[id(value)] <= 1):
            return value
        return Tree(value, {part: of_value(item) for part, item in parts.items()})

    if isinstance(held, Merge):
        return held.form
    value, is_bound = pair_of(held)
    return Tree((), {VALUE: of_value(value), IS_BOUND: is_bound})


def leaves_of(form: object, path: Path = ()) -> Iterable[tuple[Path, Any]]:
    if isinstance(form, Tree):
        for part, inner in form.parts.items():
            yield from leaves_of(inner, (*path, part))
    else:
        yield path, form


def kinds_in(form: object) -> dict[Path, Kind]:
    return {path: leaf for path, leaf in leaves_of(form) if isinstance(leaf, Kind)}


def is_mutable(form: object) -> bool:
    if not isinstance(form, Tree):
        return False
    return not isinstance(form.model, tuple) or any(map(is_mutable, form.parts.values()))


def build(form: object, read: Callable[[Path, Kind], object], path: Path = ()) -> Any:
    if isinstance(form, Tree):
        parts = {part: build(inner, read, (*path, part)) for part, inner in form.parts.items()}
        return rebuilt(form.model, parts)
    return read(path, form) if isinstance(form, Kind) else form


def overlaid(form: object, kinds: dict[Path, Kind], path: Path = ()) -> Any:
    if isinstance(form, Tree) and path not in kinds:
        parts = {part: overlaid(inner, kinds, (*path, part)) for part, inner in form.parts.items()}
        return Tree(form.model, parts)
    return kinds.get(path, form)


def _is_leaf(form: object) -> bool:
    return isinstance(form, dsl.Val | Kind) or number_of(form) is not None


def _is_usable(leaf: object) -> bool:
    return isinstance(leaf, dsl.Val) and _core.can_use(leaf)


def _described(form: Any) -> str:
    if isinstance(form, Tree):
        return f"a {type(form.model).__name__} of {len(form.parts)}"
    if callable(form):
        return "a function"
    if not _is_leaf(form):
        return repr(form) if isinstance(form, str | DType | None) else f"a {type(form).__name__}"
    kind = Kind.of(form)
    if kind.shape != (1, 1):
        return f"a {kind.shape[0]} x {kind.shape[1]} tile"
    return "a number" if kind.is_scalar() else repr(kind.filled())


class Joiner(NamedTuple):
    """Finds the forms that cover both of two, once their branch or loop has ended."""

    origins: Origins
    is_loop: bool

    def of_slot(self, label: str, forms: list[Tree]) -> Tree:
        value: Any = DEAD
        is_bound: Any = DEAD
        for form in forms:
            is_bound = self.join(is_bound, form.parts[IS_BOUND])
        try:
            for form in forms:
                value = self.join(value, form.parts[VALUE])
            if is_mutable(value) and is_bound is not True:
                raise Conflict("{} has a value on only some paths through {}; assign it before")
        except Conflict as conflict:
            where = f"the {'loop' if self.is_loop else 'branch'} of line {current().frame.line}"
            name = label if " " in label else f"`{label}`"
            problem = conflict.problem.replace("{}", name, 1).replace("{}", where, 1)
            origins = self.origins if conflict.origins is None else conflict.origins
            return Tree((), {VALUE: Conflict(problem, origins), IS_BOUND: True})
        return Tree((), {VALUE: value, IS_BOUND: is_bound})

    def join(self, a: Any, b: Any) -> Any:
        a, b = (b if a is DEAD else a), (a if b is DEAD else b)
        for each in (a, b):
            if isinstance(each, Conflict):
                raise Conflict(each.problem, each.origins)
        if isinstance(a, Tree) and isinstance(b, Tree):
            if type(a.model) is type(b.model) and list(a.parts) == list(b.parts):
                parts = {part: self.join(a.parts[part], b.parts[part]) for part in a.parts}
                return Tree(a.model, parts)
        elif is_same(a, b) and (not isinstance(a, dsl.Val | Kind) or _is_usable(a)):
            return a
        if _is_leaf(a) and _is_leaf(b) and (kind := self.kind_of(a, b)):
            return kind
        first, second = _described(a), _described(b)
        raise Conflict(
            f"{{}} is {first} on one path through {{}}, and "
            f"{'another' if first == second else second} on the other. The device can choose only "
            "between numbers, and between tuples, lists or objects of numbers that have one shape "
            "and no second name; move its use into the branches, or choose an index instead"
        )

    def kind_of(self, a: Any, b: Any) -> Kind | None:
        first, second = Kind.of(a), Kind.of(b)
        dtype = arithmetic.common_dtype([a, b])
        if self.is_loop and number_of(a) is not None and dtype.itemsize < 4:
            dtype = arithmetic.promoted(dtype, first.dtype)  # `total = 0` must not sum in 8 bits.
        origins = arithmetic.union(first.origins, second.origins, self.origins)
        kind = first.with_extent_of(second)
        return kind and dataclasses.replace(kind, dtype=dtype, origins=origins)
