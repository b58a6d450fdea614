"""Python's operators on device values. Unlike the language's own, they convert their operands."""

# ruff: noqa: ANN401

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

import lanewise.dsl as dsl
from lanewise._core import DType, promoted as promoted
from lanewise._jit.passes import Origins, current, refuse
from lanewise._sameness import package_of

Operator = Callable[[Any, Any], Any]
_LARGEST = {DType.f16: 65504.0, DType.bf16: 3.38e38, DType.f32: 3.4028235e38}
_COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
_BITWISE = (operator.and_, operator.or_, operator.xor)


class Message:
    """Text with device values in it, for `print` or `assert`."""

    def __init__(self, text: str, values: tuple[Any, ...]) -> None:
        self.text, self.values = text, values

    @staticmethod
    def of(text: "str | Message") -> "Message":
        if isinstance(text, Message):
            return text
        return Message(text.replace("{", "{{").replace("}", "}}"), ())

    def __add__(self, other: "str | Message") -> "Message":
        rest = Message.of(other)
        return Message(self.text + rest.text, self.values + rest.values)

    def __radd__(self, other: str) -> "Message":
        return Message.of(other) + self

    def _as_text(self, *_: object) -> NoReturn:
        need_constant(self, "this text", "only `print` and `assert` can take it")

    __eq__ = __hash__ = __len__ = __str__ = __getitem__ = _as_text  # type: ignore[assignment, unused-ignore]


def is_device(value: object) -> bool:
    return isinstance(value, (dsl.Val, dsl.Var))


def number_of(value: Any) -> float | None:
    """A bool, an int or a float, from one of those or from one of NumPy's scalars."""
    if package_of(type(value)) == "numpy" and not hasattr(value, "__len__"):
        value = value.item() if hasattr(value, "item") else value
    return value if isinstance(value, (int, float)) else None


def is_numeric(value: object) -> bool:
    return is_device(value) or number_of(value) is not None


def is_float(dtype: DType) -> bool:
    return "f" in dtype.name


def _holds(dtype: DType, number: float) -> bool:
    if is_float(dtype):
        return not _LARGEST.get(dtype, math.inf) < abs(number) < math.inf
    if dtype is DType.bool or isinstance(number, float):
        return isinstance(number, bool)
    half: int = 2 ** (8 * dtype.itemsize - 1)
    return -half <= number < half if dtype.name[0] == "i" else 0 <= number < 2 * half


def own_dtype(number: float) -> DType:
    known = current().known
    if isinstance(number, float):
        return known.float_dtype if _holds(known.float_dtype, number) else DType.f64
    choices = (DType.bool, known.int_dtype, DType.i64)
    return next((each for each in choices if _holds(each, number)), DType.u64)


def common_dtype(operands: Iterable[Any]) -> DType:
    """Of numbers and of things with a dtype. As in NumPy, a number takes a dtype that holds it."""
    pairs = [(each, number_of(each)) for each in operands]
    dtypes = [each.dtype for each, number in pairs if number is None]
    dtype: DType = functools.reduce(promoted, dtypes, DType.bool)
    for _, number in pairs:
        if number is not None and not _holds(dtype, number):
            dtype = promoted(dtype, own_dtype(number))
    return dtype


def converted(value: Any, dtype: DType) -> Any:
    if (number := number_of(value)) is None:
        return value if value.dtype is dtype else derived(dsl.cast(value, dtype), value)
    if is_float(dtype):
        return dsl.Val(number if _holds(dtype, number) else math.copysign(math.inf, number), dtype)
    if dtype is DType.u64 and number < 0:
        number = int(number) % 2**64
    return dsl.Val(bool(number) if dtype is DType.bool else int(number), dtype)


def unified(operands: Sequence[Any], at_least: DType = DType.bool) -> list[Any]:
    dtype = promoted(common_dtype(operands), at_least)
    return [converted(each, dtype) for each in operands]


def as_floats(*operands: Any) -> list[Any]:
    is_whole = not is_float(common_dtype(operands))
    return unified(operands, current().known.float_dtype if is_whole else DType.bool)


def union(*all_origins: Origins) -> Origins:
    known = [each for each in all_origins if each is not None]
    return frozenset().union(*known) if len(known) == len(all_origins) else None


def origins_of(value: object) -> Origins:
    value = value.values if isinstance(value, Message) else value
    if isinstance(value, tuple | list):
        return union(*map(origins_of, value))
    return current().origins.get(id(value), (None, None))[1] if is_device(value) else frozenset()


def with_origins(value: Any, origins: Origins) -> Any:
    if origins is not None and isinstance(value, dsl.Val):
        current().origins[id(value)] = value, origins
    return value


def derived(result: Any, *operands: object) -> Any:
    return with_origins(result, origins_of(operands)) if current().origins else result


def holds_device(value: object) -> bool:
    if isinstance(value, tuple | list):
        return any(map(holds_device, value))
    return is_device(value) or isinstance(value, Message)


def need_constant(value: object, what: str, instead: str) -> NoReturn:
    problem = f"{what} must be known while tracing, but only the device will know it; {instead}"
    refuse(problem, origins_of(value))


@contextlib.contextmanager
def in_plain_python(
    operands: Iterable[object], described: Callable[[], str] = lambda: "this is an operator method"
) -> Iterator[None]:
    """For code that is not interpreted. It may want a Python number for the counter of a loop."""
    try:
        yield
    except TypeError as error:
        for each in operands:
            for item in each if isinstance(each, tuple | list) else [each]:
                current().unroll(origins_of(item), error)
        if not str(error).startswith("only the device will know"):
            raise
        refuse(
            f"{described()}, so it runs while tracing, and cannot decide on a value that only the "
            "device will know; write that step as a plain function"
        )


def truth(value: Any) -> Any:
    """A Python bool, or a device's."""
    if not is_device(value):
        return bool(value)
    if value.dtype is DType.bool and isinstance(value, dsl.Val):
        return value
    return derived(value != 0, value)


def negation(value: Any) -> Any:
    return derived(~truth(value), value) if is_device(value) else not value


def unary(apply: Callable[[Any], Any], value: Any) -> Any:
    if not is_device(value):
        return apply(value)
    if apply is not operator.invert:
        value = converted(value, common_dtype([value, 0]))
    return value if apply is operator.pos else derived(apply(value), value)


def _power(base: Any, exponent: Any) -> Any:
    count = number_of(exponent)
    is_whole = not is_float(common_dtype([base, exponent]))
    if count is None and is_whole:
        need_constant(exponent, "an integer's exponent", "write `1 << n`, or make the base a float")
    if count is None or not (count in range(5) or (is_whole and count >= 0)):
        return dsl.pow(*as_floats(base, exponent))
    square, result = unified([base, 1 if is_whole else 1.0])
    for position, bit in enumerate(reversed(f"{int(count):b}")):
        square = square * square if position else square
        result = result * square if bit == "1" else result
    return result


def _shift(apply: Operator, value: Any, count: Any) -> Any:
    """The device takes a count modulo the width, which a constant one need not suffer."""
    value, known = unified([value, 0])[0], number_of(count)
    bits = 8 * value.dtype.itemsize
    if known is None or 0 <= known < bits:
        return apply(value, unified([count, 0])[0])
    if apply is operator.rshift and known > 0:
        return value >> (bits - 1) >> 1
    if not 0 < known < 64:
        refuse(f"a value of the device cannot be shifted by {known} bits")
    return converted(value, DType[f"{value.dtype.name[0]}64"]) << known


def _compare(apply: Operator, a: Any, b: Any) -> Any:
    left, right = unified([a, b, False if apply in (operator.eq, operator.ne) else 0])[:2]
    result = apply(left, right)
    for each, order in ((a, (-1, 0)), (b, (0, -1))) if left.dtype is DType.u64 else ():
        if not is_device(each) or each.dtype.name[0] == "i":  # No dtype holds both.
            result = dsl.select(each < 0, apply(*order), result)
    return result


def _on_device(apply: Operator, a: Any, b: Any) -> Any:
    if apply in _COMPARISONS:
        return _compare(apply, a, b)
    if apply is operator.truediv:
        return apply(*as_floats(a, b))
    if apply is operator.pow:
        return _power(a, b)
    if apply in (operator.lshift, operator.rshift):
        return _shift(apply, a, b)
    return apply(*unified([a, b, False if apply in _BITWISE else 0])[:2])


def _span_of(apply: Operator, *operands: Any) -> tuple[int, int] | None:
    spans = current().spans
    a, b = ((each, each) if isinstance(each, int) else spans.get(id(each)) for each in operands)
    if a is None or b is None or apply in (*_COMPARISONS, operator.truediv, operator.pow):
        return None
    if apply in (operator.mod, operator.and_) and b[0] > 0:
        return 0, b[1] - (apply is operator.mod)
    is_monotonic = apply in (operator.add, operator.sub, operator.mul)
    if apply in (operator.lshift, operator.rshift):
        b = max(min(b[0], 64), 0), max(min(b[1], 64), 0)
    elif not is_monotonic and not (apply is operator.floordiv and b[0] > 0):  # They add no bit.
        greatest = (1 << max(map(int.bit_length, (*a, *b)))) - 1
        return 0 if min(*a, *b) >= 0 else -greatest - 1, greatest
    corners = [apply(left, right) for left in a for right in b]
    return min(corners), max(corners)


def _as_if_unrolled(apply: Operator, a: Any, b: Any, span: tuple[int, int]) -> Any:
    """What is computed from constants and a constant loop's counter does not overflow."""
    if not all(_holds(DType.i64, end) for end in span):
        need_constant((a, b), "a number that may need more than 64 bits", "make it smaller")
    if not all(_holds(common_dtype([a, 0]), end) for end in span):
        a = converted(a, DType.i64)
    result = _on_device(apply, a, b)
    current().spans[id(result)] = span
    return result


def binary(apply: Operator, a: Any, b: Any) -> Any:
    if apply is not operator.matmul and is_numeric(a) and is_numeric(b):
        if not (is_device(a) or is_device(b)):
            return apply(a, b)
        span = _span_of(apply, a, b)
        result = _as_if_unrolled(apply, a, b, span) if span else _on_device(apply, a, b)
        return with_origins(result, origins_of((a, b)))
    if isinstance(a, str) and apply is operator.mod and is_device(b):
        need_constant(b, "a value for `%` to format", "write an f-string")
    with in_plain_python([a, b]):
        return apply(a, b)
