"""Python's built-in functions and `math`, for arguments that only the device will know."""

# ruff: noqa: ANN401

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

import lanewise.dsl as dsl
from lanewise import _core
from lanewise._core import DType
from lanewise._jit import arithmetic, calls, subscripts
from lanewise._jit.arithmetic import Message, as_floats, binary, derived, is_device, truth
from lanewise._jit.passes import current, refuse
from lanewise._jit.regions import choose
from lanewise._sameness import package_of

Function = Callable[..., Any]


@dataclasses.dataclass(eq=False)
class DeviceRange:
    """A `range` with a bound that only the device will know."""

    start: Any
    stop: Any
    step: Any = 1

    def __iter__(self, *_: object) -> NoReturn:
        instead = "only a `for` statement can iterate over it, so write one"
        arithmetic.need_constant((self.start, self.stop, self.step), "this range", instead)

    __len__ = __getitem__ = __iter__

    def reversed(self) -> "DeviceRange":
        start, stop, step = arithmetic.unified([self.start, self.stop, self.step], DType.i32)
        last = (
            stop - 1
            if arithmetic.number_of(self.step) == 1
            else start - ((start - stop) // step + 1) * step
        )
        first, end = (
            derived(each, self.start, self.stop, self.step) for each in (last, start - step)
        )
        return DeviceRange(first, end, arithmetic.unary(operator.neg, self.step))


def _check_iterable(iterable: object) -> None:
    if isinstance(iterable, dsl.Range):
        refuse("only a `for` statement can iterate over a device loop, so write one")
    if isinstance(iterable, dsl.View):
        refuse("a view has no items while tracing; write `for i in range(len(x))`")


def items_of(iterable: Any) -> Iterator[Any]:
    """For all that iterates while tracing."""
    _check_iterable(iterable)
    regions = _core.count_open_regions()
    for item in iterable:
        if _core.count_open_regions() != regions:
            refuse("a generator cannot hold a device branch or loop open; write it in the kernel")
        yield item
        regions = _core.count_open_regions()


def joined(parts: Sequence[Any], separator: str = "") -> str | Message:
    text: str | Message = ""
    for position, part in enumerate(parts):
        text = text + (separator if position else "") + part
    return text


def shown(value: Any) -> str | Message:
    """What `str` gives."""
    if is_device(value) or isinstance(value, Message):
        return Message("{}", (value,)) if is_device(value) else value
    if not arithmetic.holds_device(value):
        return str(value)
    opening, closing = "()" if isinstance(value, tuple) else "[]"
    return joined([opening, joined([*map(shown, value)], ", "), closing])


def formatted(value: Any, spec: str = "") -> Message:
    return Message(f"{{:{spec}}}" if spec else "{}", (value,))


def _print(*values: Any, sep: str = " ", flush: bool = False) -> None:
    message = Message.of(joined([*map(shown, values)], sep))
    dsl.print(message.text, *message.values)


def _any(iterable: Iterable[Any], wanted: bool = True) -> Any:
    """Whether an item's truth is `wanted`. Later items are computed only where none was."""
    items = items_of(iterable)

    def rest() -> Any:
        for item in items:
            found = truth(item) if wanted else arithmetic.negation(item)
            if found is not False:
                return choose(found, lambda: True, rest)
        return False

    if isinstance(iterable, tuple | list):
        each = (truth(item) if wanted else arithmetic.negation(item) for item in items)
        return functools.reduce(functools.partial(binary, operator.or_), each, False)
    return rest()


def compare(apply: arithmetic.Operator, a: Any, b: Any) -> Any:
    """Tuples and lists compare item by item."""
    are_sequences = any(isinstance(a, kind) and isinstance(b, kind) for kind in (tuple, list))
    if not (are_sequences and arithmetic.holds_device([a, b])):
        return binary(apply, a, b)
    if not (a and b):
        return apply(len(a), len(b))
    return choose(
        truth(compare(operator.eq, a[0], b[0])),
        lambda: compare(apply, a[1:], b[1:]),
        lambda: compare(apply, a[0], b[0]),
    )


def contains(container: Any, item: Any) -> Any:
    if isinstance(container, range | DeviceRange) and (
        is_device(item) or type(container) is not range
    ):
        start, stop, step, item = arithmetic.unified(
            [container.start, container.stop, container.step, item]
        )
        between = dsl.select(
            step > 0, (start <= item) & (item < stop), (stop < item) & (item <= start)
        )
        return between & ((item - start) % step == 0)
    if not arithmetic.holds_device([container, item]):
        return item in container
    return _any([compare(operator.eq, item, each) for each in items_of(container)])


def _extreme(is_better: arithmetic.Operator, *values: Any, **options: Any) -> Any:
    """As Python's `min` and `max`, it keeps the first of two that do not compare."""
    items = list(items_of(values[0])) if len(values) == 1 else list(values)
    key = options.pop("key", None)
    if not items:
        return min(items, **options)
    best, *others = [(calls.call(key, each) if key else each, each) for each in items]
    for other in others:
        pair = other[0], best[0]
        if key or not all(map(arithmetic.is_numeric, pair)) or not arithmetic.holds_device(pair):
            best = choose(truth(compare(is_better, *pair)), lambda: other, lambda: best)  # noqa: B023
            continue
        new, old = arithmetic.unified(pair)
        if arithmetic.is_float(new.dtype) or new.dtype in (DType.bool, DType.u64):
            value = dsl.select(binary(is_better, *pair), new, old)
        else:
            value = (dsl.min if is_better is operator.lt else dsl.max)(old, new)
        best = (derived(value, *pair),) * 2
    return best[1]


def _fold(function: Function, iterable: Iterable[Any], *first: Any) -> Any:
    return functools.reduce(functools.partial(calls.call, function), items_of(iterable), *first)


def _as_int(value: Any, rounding: Function | None = None) -> Any:
    int_dtype = current().known.int_dtype
    if not arithmetic.is_float(value.dtype):
        return arithmetic.unified([value], int_dtype)[0]
    return dsl.cast(rounding(value) if rounding else value, int_dtype)


def _round(value: Any, digits: object = None) -> Any:
    if digits is not None:
        refuse("the device cannot round to decimal digits; write `round(x * 100) / 100`")
    return _as_int(value, dsl.round)


def _as_float(value: Any) -> Any:
    return arithmetic.unified([value], current().known.float_dtype)[0]


def _is_instance(value: Any, kinds: Any) -> bool:
    """A scalar also counts as Python's own kind of number, as it is if its loop is unrolled."""
    is_whole = not arithmetic.is_float(value.dtype)
    as_number = False if value.dtype.name == "bool" else 0 if is_whole else 0.0
    is_scalar = value.width == 1 and value.shape == (1, 1)
    return isinstance(value, kinds) or (is_scalar and isinstance(as_number, kinds))


def _log(x: Any, base: Any = None) -> Any:
    result = dsl.log(*as_floats(x)) if is_device(x) else math.log(x)
    return result if base is None else binary(operator.truediv, result, _log(base))


def _range(*bounds: Any) -> DeviceRange:
    if arithmetic.is_float(arithmetic.common_dtype(bounds)):
        refuse("range() takes integers; convert a float with int(), or divide with //")
    return DeviceRange(*(bounds if len(bounds) > 1 else (0, *bounds)))


def _of_floats(function: Function) -> Function:
    return lambda *operands: function(*as_floats(*operands))


def _of_one_dtype(function: Function, kept: int = 0) -> Function:
    return lambda *operands: function(*operands[:kept], *arithmetic.unified(operands[kept:]))


_MATH = {"isnan": "is_nan", "isinf": "is_inf", "isfinite": "is_finite", "copysign": "copy_sign"}
_MATH |= {"fabs": "abs"}
_MATH |= {name: name for name in dir(math) if hasattr(dsl, name) and not name.startswith("_")}
_OPERATORS = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift eq ne lt le gt ge"

#: These stand in where an argument is a device value.
_ON_DEVICE: dict[object, Function] = {
    **{getattr(math, name): _of_floats(getattr(dsl, own)) for name, own in _MATH.items()},
    **{
        each: functools.partial(binary, each)
        for each in operator.attrgetter(*_OPERATORS.split())(operator)
    },
    **{each: _of_one_dtype(each) for each in (dsl.min, dsl.max, dsl.clamp, dsl.fma, dsl.ceil_div)},
    dsl.select: _of_one_dtype(dsl.select, kept=1),
    math.floor: lambda x: _as_int(x, dsl.floor),
    math.ceil: lambda x: _as_int(x, dsl.ceil),
    math.trunc: _as_int,
    math.log: _log,
    math.fmod: _of_floats(lambda a, b: dsl.copy_sign(abs(a) % abs(b), a)),
    math.degrees: lambda x: binary(operator.mul, x, 180 / math.pi),
    math.radians: lambda x: binary(operator.mul, x, math.pi / 180),
    abs: functools.partial(arithmetic.unary, abs),
    bool: truth,
    divmod: lambda a, b: (binary(operator.floordiv, a, b), binary(operator.mod, a, b)),
    float: _as_float,
    format: formatted,
    isinstance: _is_instance,
    int: _as_int,
    pow: functools.partial(binary, operator.pow),
    range: _range,
    repr: shown,
    round: _round,
    str: shown,
}

#: These always do, since their arguments may hide device values or call for them.
_ALWAYS: dict[object, Function] = {
    all: lambda items: arithmetic.negation(_any(items, wanted=False)),
    any: _any,
    dsl.break_if: lambda _: refuse("in a @lw.jit kernel, write `if condition: break`"),
    functools.reduce: _fold,
    len: lambda x: x.extent(0) if isinstance(x, dsl.View) else len(x),
    map: lambda function, *items: map(functools.partial(calls.call, function), *items),
    math.prod: lambda items, start=1: _fold(operator.mul, items, start),
    max: functools.partial(_extreme, operator.gt),
    min: functools.partial(_extreme, operator.lt),
    print: _print,
    sum: lambda items, start=0: _fold(operator.add, items, start),
}


def _declare_threads(method: Function, count: int) -> None:
    """The launch has fixed the group size already."""
    threads = current().threads
    if count != threads and (method.__name__ == "threads" or count < threads):
        refuse(f"the launch asks for {threads} threads, but the kernel is written for {count}")


def _reversed(bounds: range | DeviceRange) -> object:
    return bounds[::-1] if isinstance(bounds, range) else bounds.reversed()


def replacement_for(function: Any, arguments: Sequence[Any]) -> Function | None:
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(owner, dsl.Kernel) and name in ("threads", "max_threads") and current().threads:
        return functools.partial(_declare_threads, function)
    if isinstance(owner, dict | set | frozenset | str):
        subscripts.check_key(arguments if isinstance(owner, str) else arguments[:1], type(owner))
    if function is reversed and isinstance(arguments[0], range | DeviceRange):
        return _reversed
    if isinstance(function, type) and package_of(function) in ("builtins", "itertools"):
        for each in arguments if function is not type else ():
            _check_iterable(each)
    if type(function).__hash__ is None:
        return None
    if function in _ON_DEVICE and any(map(is_device, arguments)):
        return lambda *given, **named: derived(_ON_DEVICE[function](*given, **named), *given)
    return _ALWAYS.get(function)
