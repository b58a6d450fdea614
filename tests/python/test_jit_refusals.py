"""What `@lw.jit` cannot express is refused at the author's line, which a comment here marks."""

# ruff: noqa: B007, F821, F841

import inspect
import itertools
import operator
import re
import traceback

import numpy as np
import pytest

import lanewise as lw
from lanewise import dsl

X = np.arange(8, dtype=np.int32)
LOG = [0]
CASES = []


@lw.jit
def apply(x: lw.In, y: lw.Out, function: lw.Const):
    y[dsl.thread_id()] = function(x, x[dsl.thread_id()])  # the call


def run(function):
    with lw.use_device("check"):
        apply.launch(X, X.copy(), function, groups=1, threads=8)


def marked(function):
    """The line that has a comment, and the comment."""
    lines, first = inspect.getsourcelines(function)
    [found] = [
        (n, text.split("  # ")[1].strip()) for n, text in enumerate(lines, first) if "  # " in text
    ]
    return found


def case(function):
    CASES.append(function)
    return function


@case
def list_that_grows(x, v):
    found = []
    for i in range(v):  # `found` changes in this device branch or loop
        found.append(i)
    return len(found)


@case
def iterator_that_advances(x, v):
    items = iter((1, 2))
    if v > 2:  # `items` changes
        next(items)
    return next(items)


@case
def set_that_changes(x, v):
    seen = set()
    if v > 2:  # `seen` changes
        seen.add(1)
    return len(seen)


@case
def global_that_changes(x, v):
    if v > 2:  # `LOG` outlives the kernel
        LOG[0] += 1
    return v


def count_natively():
    global CALLS
    CALLS += 1


CALLS = 0


@case
def helper_with_a_side_effect(x, v):
    if v > 2:
        count_natively()  # count_natively() changes something that outlives the kernel
    return v


@case
def choice_between_aliased_lists(x, v):
    a, b = [1], [2]
    chosen = a if v > 2 else b  # no second name
    chosen[0] = 5
    return a[0]


@case
def choice_between_strings(x, v):
    mode = "a"
    if v > 2:
        mode = "b"
    return mode == "a"  # `mode` is 'b' on one path through the branch


@case
def none_in_a_device_loop(x, v):
    best = None
    for i in range(v):
        best = i if best is None else best + 1  # `best` is None on one path through the loop
    return 0


@case
def missing_return(x, v):
    def half(value):
        if value > 2:
            return value // 2

    return half(v)  # the result is a number on one path


@case
def read_before_assignment(x, v):
    for i in range(v):
        if i > 0:
            v += previous  # `previous` is read before it has a value
        previous = i
    return v


@case
def tuple_indexed_by_the_device(x, v):
    return (1, 2, 3)[v]  # an index or a key of a tuple must be known while tracing


@case
def dict_asked_by_the_device(x, v):
    return {1: 2}.get(v, 0)  # a key of a dict must be known


@case
def comprehension_over_a_device_range(x, v):
    return sum(x[i] for i in range(v))  # only a `for` statement can iterate


@case
def enumerate_of_a_device_loop(x, v):
    for position, i in enumerate(dsl.range(v)):  # only a `for` statement can iterate
        v += position * i
    return v


@case
def iteration_over_a_view(x, v):
    for item in x:  # write `for i in range(len(x))`
        v += item
    return v


@case
def slice_of_a_view(x, v):
    return x[1:3]  # a view takes integers as indices


@case
def write_to_an_input(x, v):
    x[v] = 1  # annotated lw.In


@case
def identity_of_a_value(x, v):
    return (v > 1) is True  # write `==`


@case
def raise_in_a_branch(x, v):
    if v > 100:
        raise ValueError("too large")  # write `assert`
    return v


@case
def sorting(x, v):
    return sorted([v, 3])[0]  # sorted() is not a function in Python


@case
def truth_of_a_device_range(x, v):
    return 1 if range(v) else 0  # this range must be known while tracing


@case
def endless_loop(x, v):
    while True:  # would never end
        v += x[0]


@case
def endless_items(x, v):
    for i in itertools.count():  # write `while`
        if v:
            break
    return i


@case
def recursion_on_the_device(x, v):
    def down(n):
        return 0 if n == 0 else down(n - 1)  # write a loop

    return down(v)


@case
def generator_with_a_device_loop(x, v):
    for i in counted(v):  # a generator cannot hold a device branch or loop open
        v += i
    return v


def counted(n):
    yield from dsl.range(n)


@case
def callback_in_a_loop_of_define_kernel(x, v):
    total = 0

    def add(i):
        nonlocal total
        total += i

    each_even(v, add)  # `total` changes in add()
    return total


def each_even(n, body):
    for i in dsl.range(n):
        with dsl.when(i % 2 == 0):
            body(i)


@case
def var_with_two_names(x, v):
    total = dsl.Var(v)
    old = total
    total += 1  # copy its value with get()
    return old.get()


@case
def mistake_in_the_language(x, v):
    return dsl.sqrt(v)  # sqrt


@pytest.mark.parametrize("function", CASES, ids=operator.attrgetter("__name__"))
def test_a_refusal_has_the_line_and_the_reason(function):
    line, reason = marked(function)
    with pytest.raises(lw.InvalidKernelError, match=rf"refusals\.py:{line}: .*{re.escape(reason)}"):
        run(function)


def test_statements_that_a_kernel_cannot_have():
    @lw.jit
    def guarded(y: lw.Out):
        with dsl.when(dsl.thread_id() == 0):  # for dsl.when() write `if`
            y[0] = 1

    line, reason = marked(guarded._function)
    with pytest.raises(lw.InvalidKernelError, match=rf"py:{line}: .*{re.escape(reason)}"):
        guarded.launch(X.copy(), groups=1, threads=1)


def test_pythons_own_errors_have_the_authors_traceback():
    def misspelled(x, v):
        if v > 1:
            return v.dtyp  # here

    with pytest.raises(AttributeError) as caught:
        run(misspelled)
    last = [(each.name, each.lineno) for each in traceback.extract_tb(caught.tb)[-2:]]
    assert last == [("apply", marked(apply._function)[0]), ("misspelled", marked(misspelled)[0])]


def beyond_the_end(x, v):
    return x[v + 1] if v > 2 else 0  # 8


def unassigned(x, v):
    if v > 2:
        y = v
    return y  # `y` is read before it has a value


@pytest.mark.parametrize("function", [beyond_the_end, unassigned])
def test_a_fault_has_the_helpers_line_and_its_callers(function):
    with pytest.raises(lw.KernelFaultError) as caught:
        run(function)
    line, reason = marked(function)
    for part in (f"refusals.py:{line}", reason, f"refusals.py:{marked(apply._function)[0]}"):
        assert part in str(caught.value)


def test_a_function_that_never_settles():
    calls = itertools.count()

    def restless(x, v):
        values = [0] * (next(calls) + 1)
        for i in range(v):
            values[-1] += i
        return values[-1]

    with pytest.raises(lw.InvalidKernelError, match="something else each time"):
        run(restless)
