"""The values that a `score_mod` or a `mask_mod` computes with.

FlexAttention gives those functions tensors of one element. So that they run here unchanged, a value
has a tensor's usual methods, and PyTorch's and NumPy's elementwise functions accept it.
"""

# ruff: noqa: ANN401

import functools
import math
import operator
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import lanewise.dsl as dsl
from lanewise import _core
from lanewise._array_contents import is_array
from lanewise._core import DType

#: The arrays that the running function has read, in the order of their numbers.
arrays_read: ContextVar[list[Any]] = ContextVar("lanewise.mod_arrays")


class Element(dsl.Val):
    """One element of the scores, an index, or anything computed from those."""

    device = None  # Functions pass it on to `new_ones`, which ignores it.

    def __getattr__(self, name: str) -> Any:
        if name not in _FUNCTIONS:
            raise AttributeError(f"a value in a score_mod or a mask_mod has no '{name}'")
        if name == "where":  # The method's condition is its second argument.
            return lambda condition, other: _apply(name, condition, self, other)
        return functools.partial(_apply, name, self)

    def __bool__(self) -> bool:
        raise TypeError(
            "a score_mod or a mask_mod cannot branch on a value; choose with where() or select(), "
            "and combine conditions with &, | and ~"
        )

    def __index__(self, *_: object, **__: object) -> int:
        raise TypeError(
            "only the device will know this value; it can index an array that the function "
            "captures, but no list, and no NumPy array that the function makes"
        )

    __array__ = __index__

    @classmethod
    def __torch_function__(cls, function: Any, _: object, args: Any, kwargs: Any = None) -> Any:
        if function.__name__ == "__getitem__":
            return Indexed(args[0])[args[1]]
        return _apply(function.__name__.strip("_"), *args, **kwargs or {})

    def __array_ufunc__(  # type: ignore[override]
        self, function: Any, _: str, *args: Any, **kwargs: Any
    ) -> Any:
        return _apply(function.__name__, *args, **kwargs)

    def __array_function__(self, function: Any, _: object, args: Any, kwargs: Any) -> Any:
        return _apply(function.__name__, *args, **kwargs)


class Indexed:
    """An array with indices for its first axes. With one for every axis, it becomes a value."""

    def __init__(self, array: Any, indices: tuple[Any, ...] = ()) -> None:
        self._array, self._indices = array, indices

    def __getitem__(self, key: Any) -> Any:
        indices = self._indices + tuple(map(operand, key if isinstance(key, tuple) else (key,)))
        shape = tuple(self._array.shape)
        if len(indices) > len(shape):
            raise IndexError(f"an array of the shape {shape} cannot take {len(indices)} indices")
        for index, extent in zip(indices, shape, strict=False):
            if isinstance(index, int) and not -extent <= index < extent:
                raise IndexError(f"the index {index} is out of range for the shape {shape}")
        return Indexed(self._array, indices) if len(indices) < len(shape) else self.read(indices)

    def read(self, indices: tuple[Any, ...]) -> Element:
        arrays = arrays_read.get()
        number = next((i for i, each in enumerate(arrays) if each is self._array), len(arrays))
        arrays[number : number + 1] = [self._array]
        return Element(_core.read_mod_array(number, _core.as_dtype(self._array.dtype), indices))


def operand(value: Any) -> Any:
    """A value or a number. An array of one element stands for that element."""
    if isinstance(value, dsl.Val | dsl.Var | int | float):
        return value
    if is_array(value) and math.prod(value.shape) == 1:
        return Indexed(value).read((0,) * len(value.shape))
    if is_array(value) or isinstance(value, Indexed):
        raise TypeError("a score_mod or a mask_mod must give an array an index for each axis")
    if hasattr(value, "item"):  # One of NumPy's scalars.
        return value.item()
    raise TypeError(f"a score_mod or a mask_mod cannot compute with a {type(value).__name__}")


def authors_line() -> tuple[str, int]:
    """The innermost line outside this module, for errors. The native code asks for it."""
    frame = sys._getframe()
    while frame.f_globals is globals() and frame.f_back is not None:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _apply(name: str, *args: Any, **kwargs: Any) -> Element:
    if name not in _FUNCTIONS:
        raise TypeError(f"a score_mod or a mask_mod cannot call {name}(); see lanewise.dsl")
    if name not in _TAKE_MORE_THAN_VALUES:
        args = tuple(dsl.Val(operand(each)) for each in args)
    return Element(_FUNCTIONS[name](*args, **kwargs))


def _to(x: Any, dtype: object) -> dsl.Val:
    wanted = DType.bool if dtype is bool else _core.as_dtype(dtype)
    return dsl.cast(operand(x), DType.f32 if wanted is DType.f64 else wanted)


def _of_floats(function: Callable[..., dsl.Val]) -> Callable[..., dsl.Val]:
    return lambda *args: function(*(dsl.cast(each, DType.f32) for each in args))


def _of_bools(function: Callable[..., dsl.Val]) -> Callable[..., dsl.Val]:
    return lambda *args: function(*(dsl.cast(each, DType.bool) for each in args))


def _or_for_bools(usual: Callable[..., Any], logical: Callable[..., Any]) -> Callable[..., Any]:
    """As in PyTorch, the sum of two bools is their `or`, and the product is their `and`."""
    return lambda a, b: (logical if a.dtype is b.dtype is DType.bool else usual)(a, b)


def _divide(a: dsl.Val, b: dsl.Val, rounding_mode: str | None = None) -> dsl.Val:
    if rounding_mode not in (None, "floor"):
        raise TypeError(f"a score_mod or a mask_mod cannot divide with {rounding_mode=}")
    return a // b if rounding_mode else dsl.cast(a, DType.f32) / b


def _power(base: Any, exponent: Any) -> dsl.Val:
    """A small whole power is a product, which keeps an integer exact."""
    if isinstance(exponent, int) and 1 <= exponent <= 4:
        return math.prod([dsl.Val(operand(base))] * (exponent - 1), start=dsl.Val(operand(base)))
    return dsl.pow(dsl.cast(operand(base), DType.f32), operand(exponent))


def _clamp(x: Any, min: Any = None, max: Any = None) -> Any:
    raised = operand(x) if min is None else dsl.max(operand(x), operand(min))
    return raised if max is None else dsl.min(raised, operand(max))


def _filled(number: int) -> Callable[..., dsl.Val]:
    """Such as `new_ones` and `new_zeros`, with which `and_masks` and `or_masks` start."""
    return lambda like, *_size, dtype=None, **_: _to(number, dtype or like.dtype)


_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": _or_for_bools(operator.add, operator.or_),
    "sub subtract": operator.sub,
    "mul multiply": _or_for_bools(operator.mul, operator.and_),
    "truediv div divide true_divide": _divide,
    "floordiv floor_divide": operator.floordiv,
    "mod remainder": operator.mod,
    "pow power": _power,
    "and bitwise_and": operator.and_,
    "or bitwise_or": operator.or_,
    "xor bitwise_xor": operator.xor,
    "lshift left_shift": operator.lshift,
    "rshift right_shift": operator.rshift,
}
_UNREFLECTED_OPERATORS: dict[str, Callable[..., Any]] = {
    "eq equal": operator.eq,
    "ne not_equal": operator.ne,
    "lt less": operator.lt,
    "le less_equal": operator.le,
    "gt greater": operator.gt,
    "ge greater_equal": operator.ge,
    "neg negative": operator.neg,
    "abs absolute": operator.abs,
    "invert bitwise_not": operator.invert,
}
_MATH = (
    "exp exp2 expm1 log log2 log10 log1p sqrt rsqrt sin cos tan tanh erf sigmoid silu floor ceil"
)
_OTHERS: dict[str, Callable[..., Any]] = {
    **{name: _of_floats(getattr(dsl, name)) for name in _MATH.split()},
    "minimum min": dsl.min,
    "maximum max": dsl.max,
    "relu": lambda x: dsl.max(x, 0),
    "sign": lambda x: dsl.cast(x > 0, x.dtype) - (x < 0),
    "square": lambda x: x * x,
    "where": dsl.select,
    "logical_and": _of_bools(operator.and_),
    "logical_or": _of_bools(operator.or_),
    "logical_xor": _of_bools(operator.xor),
    "logical_not": _of_bools(operator.invert),
    "clamp clip": _clamp,
    "to astype": _to,
    "float double": lambda x: dsl.cast(x, DType.f32),
    "int": lambda x: dsl.cast(x, DType.i32),
    "long": lambda x: dsl.cast(x, DType.i64),
    "bool": lambda x: dsl.cast(x, DType.bool),
    "new_ones ones_like": _filled(1),
    "new_zeros zeros_like": _filled(0),
    "masked_fill": lambda x, mask, value: dsl.select(mask, value, x),
}
_TAKE_MORE_THAN_VALUES = {"pow", "power", "clamp", "clip", "to", "astype", "new_ones", "new_zeros"}
#: By each name that Python, PyTorch or NumPy has for it.
_FUNCTIONS = {
    name: function
    for names, function in (_OPERATORS | _UNREFLECTED_OPERATORS | _OTHERS).items()
    for name in names.split()
}


def _add_operator(name: str, is_reflected: bool) -> None:
    def method(*args: Any) -> Element:
        return _apply(name, *(reversed(args) if is_reflected else args))

    setattr(Element, f"__{'r' * is_reflected}{name}__", method)


for _names in _OPERATORS | _UNREFLECTED_OPERATORS:
    _add_operator(_names.split()[0], False)
for _names in _OPERATORS:
    _add_operator(_names.split()[0], True)
