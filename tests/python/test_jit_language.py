"""A function gives the same results as plain Python and in a `@lw.jit` kernel."""

import dataclasses
import functools
import math
import operator
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw
from lanewise import dsl

INTEGERS = np.arange(-20, 44, dtype=np.int32)
CASES = []


@lw.jit
def apply(x: lw.In, y: lw.Out, function: lw.Const):
    y[dsl.thread_id()] = function(x[dsl.thread_id()])


def on_device(function, x=INTEGERS, dtype="f8", device="check"):
    y = np.empty(x.shape, dtype)
    with lw.use_device(device):
        apply.launch(x, y, function, groups=1, threads=x.size)
    return y


def case(function):
    CASES.append(function)
    return function


@case
def early_returns_of_tuples(x):
    def split(value):
        if value < 0:
            return -1, 0.5
        for digit in range(value):
            if digit * digit > value:
                return digit, value / 4
        return value, 7

    whole, part = split(x)
    return whole + part


@case
def return_from_endless_loop(x):
    while True:
        x += 7
        if x % 5 == 0:
            return x


@case
def name_first_assigned_in_both_arms(x):
    if x > 3:  # noqa: SIM108
        y = x * 2
    else:
        y = 0.25
    return y


@case
def name_assigned_under_the_same_condition(x):
    if x > 3:
        y = x * 2
    return y if x > 3 else 0


@case
def name_from_an_earlier_round(x):
    total = 0
    for i in range(abs(x)):
        if i % 3 == 0:
            kept = i
        total += kept
    return total


@case
def counter_after_loop_and_else(x):
    for i in range(2, abs(x) + 3):
        if x % i == 0:
            break
    else:
        return -i
    return i


@case
def temporary_of_another_type(x):
    step = "unused"
    for i in range(x):
        step = (i, i + 1)
        x += step[1] % 2
    return x


@case
def first_value_is_no_constant(x):
    divisor = total = 0
    for i in range(x):
        if i > 0:
            total += 100 // divisor
        divisor = i + 1
    return total


@case
def items_and_attributes(x):
    @lambda function: function
    def bump(record, by):
        record.total += by

    record, table, sums = Record(), {"odd": 0, "even": 0}, [0] * 3
    alias = sums
    for i in range(x):
        bump(record, i)
        if i % 2:
            table["odd"] += 1
        else:
            table["even"] += 0.5
        for j in range(3):
            alias[j] += i * j
    return record.total + record.clamped + table["odd"] + table["even"] + sums[2]


class Record:
    def __init__(self):
        self.total = 0

    @property
    def clamped(self):
        return 100 if self.total > 100 else self.total


class Best(NamedTuple):
    value: float
    position: int


@dataclasses.dataclass(frozen=True, slots=True)
class Interval:
    low: int
    high: int


@case
def records_chosen_by_the_device(x):
    best, interval = Best(-math.inf, -1), Interval(0, 64)
    for i in range(6):
        if (score := (x * i) % 7) > best.value:
            best = Best(score, i)
        middle = (interval.low + interval.high) // 2
        interval = (
            Interval(middle, interval.high) if x >= middle else Interval(interval.low, middle)
        )
    return best.value * 10 + best.position + interval.low * 100


@case
def item_that_the_test_changes_and_the_body_restores(x):
    cell, rounds = [x], 0

    def bumped():
        before = cell[0]
        cell[0] += 1
        return before

    while (old := bumped()) + rounds < 9:
        cell[0] = old
        rounds += 1
    return cell[0] * 100 + rounds


@case
def closures_and_nonlocal(x):
    count = 0

    def note(value, *, by=1):
        nonlocal count
        if value % 3:
            count += by
        return count

    scale = functools.partial(lambda factor, value: factor * value if value > 0 else 0, 3)
    for i in range(x):
        i % 2 == 0 and note(i, by=2)
    return scale(count) + note(x)


@case
def loops_that_must_be_unrolled(x):
    values, weights = [], (5, 3, 2, 7)
    for i in range(4):
        values.append(x * weights[3 - i])
    size, previous = 4, None
    while size > 1:
        size //= 2
        for i in range(size):
            values[i] = max(values[i], values[i + size])
    for i in range(3):
        previous = x + i if previous is None else previous * 2
    return values[0] + previous


@case
def constants_stay_in_python(x):
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    mask = 0
    for bit in range(70):
        mask |= 1 << bit
    return x + (mask >> 66) + (1, 2, 3)[factorial(20) // factorial(19) - 18]


@case
def counter_as_text_and_as_a_type(x):
    named = {}
    for i in range(2):
        named["a" + str(i)] = x + i
    for i in range(2):
        x += f"a{i}" == "a1"
    for i in range(2):
        x += len(repr(i)) * x
    for i in range(2):
        x += 1 if isinstance(i, int) else 100
    return x + named["a1"]


@case
def shifts_by_more_than_the_width(x):
    return (x >> 38) + ((x << 32 | 5) >> 30)


@case
def counters_of_constant_loops_do_not_overflow(x):
    for i in range(3):
        x += i * 2_000_000_000 // 1_000_000_000
    for i in range(40):
        x += (1 << i) >> 38
    for i in range(70):
        x += (1 << i) >> 68
    for i in range(1100):
        x += (1 << i % 5) + (1 << (i & 3)) + (1 << i // 100)
    return x


@case
def sliding_window(x):
    window = [0] * 4
    for i in range(x):
        window = [*window[1:], i * i]
    first, *middle, last = window
    return first + sum(middle) * 2 + last * 3


@case
def comprehensions_and_folds(x):
    powers = {n: x**n for n in range(4) if n != 2}
    pairs = [a * b for a, b in zip(powers.values(), (1, 2, 3), strict=True)]
    folded = functools.reduce(max, map(abs, pairs)) + math.prod((x, 0.5))
    checks = any(x % n == 0 for n in (5, 7)) + all([x > 0, x < 9]) + (x not in range(3, 30, 4))
    return folded + checks + min((x, 3), (7, x))[1] + max(x, -x, key=lambda v: v % 3)


@case
def conversions(x):
    quotient, rest = divmod(x * 0.75, -2)
    whole = int(x / 4) + round(x / 2) + math.floor(x / 8) + math.ceil(x / 8) + bool(x)
    return quotient + rest + whole + float(x) + math.copysign(2, x) + math.fmod(x, 3) + (x << 2)


@pytest.mark.parametrize("function", CASES, ids=operator.attrgetter("__name__"))
def test_a_function_means_what_it_does_in_python(function):
    assert on_device(function).tolist() == [function(x) for x in INTEGERS.tolist()]


def test_math_functions():
    def mixed(x):
        return (
            math.exp(x / 9)
            + math.sqrt(abs(x))
            + math.log(x * x + 1, 3)
            + 2 ** (x / 4)
            + math.tanh(x)
        )

    expected = [mixed(x) for x in INTEGERS.tolist()]
    np.testing.assert_allclose(on_device(mixed, dtype="f4", device="cpu"), expected, rtol=1e-6)


def test_min_and_max_treat_nan_as_python_does():
    x = np.array([math.nan, 1, -1])
    for function in (lambda v: max(v, 0), lambda v: max(0, v), lambda v: min(v, 0)):
        np.testing.assert_array_equal(on_device(function, x), [*map(function, x.tolist())])


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, "f2", "u1", "i1"])
def test_a_sum_that_starts_as_a_number_has_32_bits(dtype):
    def repeated(x):
        total = 0
        for _ in range(3001):
            total += x
        return total

    assert on_device(repeated, np.array([1, 99], dtype), "f4").tolist() == [3001, 297099]


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, "u1"])
def test_unrolling_a_loop_does_not_narrow_its_sum(dtype):
    weights = (1,) * 300

    def weighted(x):
        total = 0
        for i in range(len(weights)):
            total += x * weights[i]
        return total

    assert on_device(weighted, np.array([1, 99], dtype), "f4").tolist() == [300, 29700]


def test_a_hash_takes_the_dtype_of_its_words():
    def fnv(x):
        state = 2166136261
        for _ in range(3):
            state = (state ^ x) * 16777619
            state ^= state >> 15
        return state

    x = np.array([0, 7, 2**32 - 1], "u4")
    assert on_device(fnv, x, "i8").tolist() == fnv(x).tolist()


def test_mixed_integers_compare_exactly():
    @lw.jit
    def below(a: lw.In, b: lw.In, y: lw.Out):
        i = dsl.thread_id()
        y[i] = (a[i] < b[i]) + 2 * (b[i] > -1) + 4 * (a[i] == b[i])

    for dtype in ("u4", "u8"):
        b, y = np.array([0, np.iinfo(dtype).max, 3], dtype), np.zeros(3, "i4")
        below.launch(np.array([-1, -1, 5], "i4"), b, y, groups=1, threads=3)
        assert y.tolist() == [3, 3, 2]


@pytest.mark.parametrize("device", ["cpu", "check"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_floor_division_of_floats_has_pythons_bits(dtype, device):
    info, generator = np.finfo(dtype), np.random.default_rng(0)
    edges = [0, 0.1, 1, 3, 7.5, info.max, info.smallest_subnormal, math.inf, math.nan]
    any_bits = generator.integers(0, 256, 15 * info.bits // 8, dtype="u1").view(dtype)
    values = np.concatenate([np.array(edges, dtype), any_bits])
    a, b = (each.flatten() for each in np.meshgrid(*[np.concatenate([values, -values])] * 2))
    with np.errstate(all="ignore"), lw.use_device(device):
        for function in (operator.floordiv, operator.mod):
            actual, expected = lw.Formula(lambda p, q, f=function: f(p, q))(a, b), function(a, b)
            np.testing.assert_array_equal(actual, expected)
            assert (np.signbit(actual) == np.signbit(expected))[~np.isnan(expected)].all()


def test_a_number_becomes_a_vector():
    def total(x):
        sums = 0
        for i in range(x):
            sums += dsl.iota(lw.i32, 4) * i
        return dsl.sum(sums)

    assert on_device(total).tolist() == [6 * sum(range(x)) for x in INTEGERS]


def test_short_circuits_guard_loads():
    @lw.jit
    def guarded(x: lw.In, y: lw.Out):
        i, n = dsl.thread_id(), len(x)
        y[i] = (i < n and x[i] > 0) + (i >= n or x[i] > 1) + (x[i] if i < n else 0)
        y[i] += (0 <= i < n > x[i]) + all(i + j < n and x[i + j] for j in range(2))

    x, y = np.array([1, 2, 0], "i4"), np.zeros(5, "i4")
    with lw.use_device("check"):
        guarded.launch(x, y, groups=1, threads=5)
    assert y.tolist() == [4, 5, 1, 1, 1]


def test_negative_indices_that_can_be_seen_count_from_the_end():
    @lw.jit
    def backward(x: lw.In, y: lw.Out):
        i = dsl.thread_id()
        y[i] = x[-1 - i]
        for j in range(-2, 1):
            y[i] += 100 * x[j]

    x, y = np.arange(4, dtype="i4"), np.zeros(4, "i4")
    with lw.use_device("check"):
        backward.launch(x, y, groups=1, threads=4)
    assert y.tolist() == [503, 502, 501, 500]


def test_print_and_assert_run_on_the_device(capfd):
    def noisy(x):
        if x == 3:
            print("x {is}", x, f"or {x / 2:.2f}", (x, 1))
        assert x != 43, f"{x} is too large"
        return x

    with pytest.raises(lw.KernelFaultError, match="43 is too large"):
        on_device(noisy)
    assert "x {is} 3 or 1.50 (3, 1)" in capfd.readouterr().out


def test_helpers_that_were_written_for_define_kernel():
    def triangle(x):
        total = dsl.Var(0)
        for i in dsl.range(x):
            with dsl.when(i % 2 == 0):
                total += i
        return total.get()

    assert on_device(triangle).tolist() == [sum(range(0, x, 2)) for x in INTEGERS]


def ir_of(function):
    return apply.ir("sm_90a", INTEGERS, INTEGERS.copy(), function, threads=64)


def test_a_loop_has_a_var_only_for_what_it_carries():
    def total_of(x):
        total = square = 0
        for i in range(x):
            square = i * i
            if square == x:
                continue
            total += square
        return total

    def plain(x):
        total = square = 0
        for i in range(1000):
            square = i * x
            total += square
        return total

    words = ir_of(plain).split()
    assert [words.count(each) for each in ("range", "var", "write", "read")] == [1, 1, 1, 2]
    assert "bool = var" not in ir_of(total_of) and "break_if" not in ir_of(total_of)


def test_conditions_on_constants_and_static_range_leave_no_trace():
    def unrolled(x, mode="twice"):
        for _ in lw.static_range(3):
            x = x * 2 if mode == "twice" else undefined  # noqa: F821
        return x

    assert not {"when", "range", "var"} & set(ir_of(unrolled).split())
    assert on_device(unrolled).tolist() == (INTEGERS * 8).tolist()
