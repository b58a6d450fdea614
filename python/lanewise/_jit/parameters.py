"""The parameters of a `@lw.jit` kernel, and what the arguments of a launch say about them."""

# ruff: noqa: ANN401

import dataclasses
import enum
import inspect
import numbers
import re
import struct
import typing
from collections.abc import Hashable
from types import FunctionType
from typing import Annotated, Any, NamedTuple, TypeAlias

import lanewise.dsl as dsl
from lanewise._core import DType
from lanewise._errors import InvalidKernelError
from lanewise._jit.arithmetic import is_float


class Role(enum.Enum):
    """The value is the method of `dsl.Kernel` that declares such an array."""

    IN = "input"
    OUT = "output"
    IN_OUT = "inout"
    CONST = 0
    INT = 1
    FLOAT = 2
    BOOL = 3
    KERNEL = 4


#: An array that the kernel reads.
In: TypeAlias = Annotated[dsl.View, Role.IN]
#: An array that the kernel writes.
Out: TypeAlias = Annotated[dsl.View, Role.OUT]
#: An array that the kernel reads and writes.
InOut: TypeAlias = Annotated[dsl.View, Role.IN_OUT]
#: Any hashable Python value. Each one gets a kernel of its own.
Const: TypeAlias = Annotated[Any, Role.CONST]

_ROLES = {"In": Role.IN, "Out": Role.OUT, "InOut": Role.IN_OUT, "Const": Role.CONST}
_ROLES |= {"int": Role.INT, "float": Role.FLOAT, "bool": Role.BOOL, "Kernel": Role.KERNEL}
_LETTERS = {Role.IN: "r", Role.OUT: "w", Role.IN_OUT: "w", Role.FLOAT: "f"}
_OWN_STATE = ("__closure__", "__defaults__", "__kwdefaults__", "__dict__")
_LAUNCH_OPTIONS = ("groups", "threads", "shared_bytes")


class Parameter(NamedTuple):
    name: str
    role: Role
    may_be_none: bool

    @property
    def is_array(self) -> bool:
        return isinstance(self.role.value, str)

    @property
    def letter(self) -> str:
        """As python/bindings/specialization.h has it."""
        return _LETTERS.get(self.role, "n")


def _meanings(annotation: Any, function: FunctionType) -> set[Role | str | None]:
    """There is one for each member of a union. A string is one that has no meaning."""
    if isinstance(annotation, str):
        try:
            return _meanings(eval(annotation, function.__globals__), function)
        except NameError:  # Such as for a module that an enclosing function has imported.
            names = re.findall(r"(\w+)\s*(?:$|[|\]])", annotation)
            return {None if each == "None" else _ROLES.get(each, each) for each in names}
    if typing.get_origin(annotation) is Annotated:
        roles = {each for each in annotation.__metadata__ if isinstance(each, Role)}
        return {*roles} or _meanings(annotation.__origin__, function)
    if type(None) in typing.get_args(annotation):
        return {each for arg in typing.get_args(annotation) for each in _meanings(arg, function)}
    if annotation in (int, float, bool, dsl.Kernel):
        return {_ROLES[annotation.__name__]}
    return {None if annotation is type(None) else repr(annotation)}


def parameters_of(function: FunctionType) -> list[Parameter]:
    found = []
    for name, each in inspect.signature(function, follow_wrapped=False).parameters.items():
        meanings = _meanings(each.annotation, function)
        role, *others = [*meanings - {None}] or [None]
        problem = None
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            problem = "takes any number of arguments, but a kernel names each of its parameters"
        elif name in _LAUNCH_OPTIONS:
            problem = "has the name of an option of launch(); choose another"
        elif others or not isinstance(role, Role):
            problem = (
                "needs one of the annotations lw.In, lw.Out, lw.InOut, lw.Const, int, float, bool "
                "and dsl.Kernel. A helper function needs no decorator"
            )
        if problem or not isinstance(role, Role):
            code = function.__code__
            where = f"{code.co_filename}:{code.co_firstlineno}: kernel {function.__name__}"
            raise InvalidKernelError(f"{where}: `{name}` {problem}")
        found.append(Parameter(name, role, None in meanings or each.default is None))
    return found


def key_of(constant: Any) -> Hashable:
    """Python takes 1, 1.0 and True for equal, and 0.0 and -0.0, but their kernels differ."""
    kind: Any = type(constant)
    if kind is int or kind is str:
        return constant  # type: ignore[no-any-return]
    if isinstance(constant, numbers.Real):
        return kind, repr(constant)
    if isinstance(constant, tuple | frozenset):
        return kind, *map(key_of, constant)
    if kind is FunctionType and not any(getattr(constant, name) for name in _OWN_STATE):
        # Each run of a `lambda` in a call of launch() makes a new function of the same code.
        return id(constant.__code__), id(constant.__globals__)
    if dataclasses.is_dataclass(kind) and kind.__hash__ is not None:
        compared = (each.name for each in dataclasses.fields(kind) if each.compare)
        fields = [
            key_of(getattr(constant, name)) for name in compared if kind.__eq__ is not object.__eq__
        ]
        return constant, *fields
    return kind, constant


class _Category(enum.IntEnum):
    NONE = 0
    NUMBER = 1
    ARRAY = 2
    OTHER = 3


class _Facts(NamedTuple):
    """Those of one argument, as python/bindings/specialization.cpp writes them."""

    category: int
    dtype: int
    rank: int
    layout: int
    is_aligned: int
    is_large: int
    same_as: int


class Declarations:
    """The parameters of one specialization, without its constants."""

    def __init__(self, name: str, parameters: list[Parameter], key: bytes) -> None:
        facts = [_Facts(*each) for each in struct.iter_unpack("7B", key)]
        self._all = list(zip(parameters, facts, strict=True))
        for parameter, each in self._all:
            if wanted := self._unmet_need(parameter, each):
                raise TypeError(f"{name}: '{parameter.name}' needs {wanted}")
        arrays = [each for each in facts if each.category == _Category.ARRAY]
        self.int_dtype = DType.i64 if any(each.is_large for each in arrays) else DType.i32
        has_f64 = any(DType(each.dtype) is DType.f64 for each in arrays)
        self.float_dtype = DType.f64 if has_f64 else DType.f32

    @staticmethod
    def _unmet_need(parameter: Parameter, facts: _Facts) -> str | None:
        dtype = DType(facts.dtype)
        if facts.category == _Category.NONE and parameter.may_be_none:
            return None
        if parameter.is_array:
            return None if facts.category == _Category.ARRAY else "an array"
        fits = {
            Role.INT: not is_float(dtype),
            Role.FLOAT: is_float(dtype),
            Role.BOOL: dtype is DType.bool,
        }[parameter.role]
        if fits and facts.category in (_Category.NUMBER, _Category.ARRAY):
            return None
        return f"a Python {parameter.role.name.lower()}, or an array of one such element"

    def passed_as(self, names: list[str]) -> list[str]:
        """The kernel's parameters that stand for those of these names. An absent one has none."""
        return [
            self._all[facts.same_as - 1][0].name if facts.same_as else parameter.name
            for parameter, facts in self._all
            if parameter.name in names and facts.category != _Category.NONE
        ]

    def declare(self, kernel: dsl.Kernel) -> dict[str, Any]:
        kernel.index_type(self.int_dtype)
        repeated = {facts.same_as for _, facts in self._all}
        values = {
            parameter.name: self._declare(kernel, parameter, facts, position + 1 in repeated)
            for position, (parameter, facts) in enumerate(self._all)
            if not facts.same_as
        }
        for parameter, facts in self._all:
            if facts.same_as:
                values[parameter.name] = values[self._all[facts.same_as - 1][0].name]
        return values

    def _declare(self, kernel: dsl.Kernel, each: Parameter, facts: _Facts, is_shared: bool) -> Any:
        dtype = DType(facts.dtype)
        if facts.category == _Category.NONE:
            return None
        if each.is_array:
            return getattr(kernel, "inout" if is_shared else each.role.value)(
                each.name,
                dtype,
                rank=max(facts.rank, 1),
                layout=dsl.Layout(facts.layout),
                alignment=16 if facts.is_aligned else 0,
            )
        if facts.category == _Category.NUMBER and each.role is Role.FLOAT:
            dtype = self.float_dtype
        elif facts.category == _Category.NUMBER and each.role is Role.INT and dtype.itemsize < 8:
            dtype = self.int_dtype
        return kernel.scalar(each.name, dtype)
