"""`for` and `while`. A loop is a device loop, unless it can run only in Python.

A loop that starts on constants is first tried in Python, and stays there if it traces nothing. It
is unrolled if its counter or its variables turn out to be needed as Python values.
"""

import ast
import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, NoReturn

import lanewise.dsl as dsl
from lanewise._jit import arithmetic, expressions, library
from lanewise._jit.merges import VALUE, Kind, Merge, forced
from lanewise._jit.passes import Origins, Restart, current, refuse
from lanewise._jit.regions import Loop, branch
from lanewise._jit.scopes import LEAVES, RETURNED, SKIPS, assigned_names
from lanewise._jit.statements import execute, run_block, unless_skipping

#: More rounds than these would take long to compile, or to interpret.
_MAX_UNROLLED = 1024
_MAX_IN_PYTHON = 1 << 16


@contextlib.contextmanager
def _looping(node: ast.For | ast.While) -> Iterator[None]:
    """It clears the flags of `break`, and runs the `else`."""
    frame = current().frame
    frame.loops.append(False)
    yield
    has_break, has_left = frame.loops.pop(), frame.variables[LEAVES]
    frame.set_flags(frame.variables[RETURNED])

    def run_else() -> None:
        frame.set_flags(False)
        run_block(node.orelse)

    if node.orelse and has_break:
        branch(arithmetic.negation(forced(has_left, LEAVES)), run_else, lambda: None)
    else:
        run_block(node.orelse)


def _give_up_python(node: ast.AST) -> NoReturn:
    run = current()
    if isinstance(node, ast.While) and node in run.known.unrolled:
        raise run.known.unrolled[node]  # It cannot be a device loop either.
    run.known.device_loops.add(node)
    run.has_learned = True
    raise Restart


@contextlib.contextmanager
def _while_nothing_is_traced(node: ast.AST) -> Iterator[Callable[[], None]]:
    """Gives a function that ends the attempt if the loop has turned out to be the device's."""
    run, rounds = current(), itertools.count()
    start = run.traced_calls

    def check() -> None:
        if run.traced_calls != start or next(rounds) > _MAX_IN_PYTHON:
            _give_up_python(node)

    try:
        yield check
    finally:
        check()


@functools.lru_cache(maxsize=1024)
def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _may_stay_in_python(node: ast.AST) -> bool:
    """A failed attempt costs a draft, so none is made if the loop names a value of the device."""
    run = current()
    owners = ((name, run.frame.owner_of(name)) for name in _names_in(node))
    values = (owner.variables.get(name) for name, owner in owners if owner)
    return node not in run.known.device_loops and not any(
        isinstance(each, dsl.Val | dsl.View | Merge) for each in values
    )


@contextlib.contextmanager
def _widening_sums(node: ast.For | ast.While) -> Iterator[None]:
    """After `total = 0`, an unrolled loop sums in at least 32 bits, as a device loop does."""
    run, variables = current(), current().frame.variables
    expressions.at(node)
    site = run.next_site()
    numbers = {name: arithmetic.number_of(variables.get(name)) for name in assigned_names([node])}
    firsts = {name: number for name, number in numbers.items() if number is not None}
    for name in firsts.keys() & site.widened.keys():
        variables[name] = arithmetic.converted(firsts[name], site.widened[name])
    yield
    for name, first in firsts.items():
        last = variables[name]
        last = last.form.parts[VALUE] if isinstance(last, Merge) else last
        if isinstance(last, dsl.Val | Kind) and last.dtype.itemsize < 4:
            dtype = arithmetic.promoted(last.dtype, arithmetic.own_dtype(first))
            if dtype is not last.dtype and name not in site.widened:
                site.widened[name], run.has_learned = dtype, True


def _run_unrolled(
    node: ast.For | ast.While, begin_round: Callable[[], bool], after_round: Callable[[], object]
) -> None:
    run, variables = current(), current().frame.variables
    has_ended = False

    def one_round() -> None:
        nonlocal has_ended
        has_ended = not begin_round()
        if not has_ended:
            run_block(node.body)
            variables[SKIPS] = variables[LEAVES]

    with _widening_sums(node):
        while not has_ended and variables[SKIPS] is not True:
            expressions.at(node)
            with run.inside():
                unless_skipping(one_round)
            after_round()


def _end_round(loop: Loop, node: ast.For | ast.While) -> None:
    variables = current().frame.variables
    expressions.at(node)
    variables[SKIPS] = False
    variables[LEAVES] = forced(variables[LEAVES], LEAVES)
    loop.end_path(variables[LEAVES])


def _for_in_python(node: ast.For, iterable: Iterable[Any], check: Callable[[], object]) -> None:
    items = library.items_of(iterable)

    def begin_round() -> bool:
        for item in items:
            expressions.assign(node.target, item)
            return True
        return False

    _run_unrolled(node, begin_round, check)


def _for_on_device(
    node: ast.For, rounds: dsl.Range, origins: Origins = None, known: range | None = None
) -> None:
    loop = Loop(origins)
    for item in rounds:
        if known:
            current().spans[id(item)] = min(known[0], known[-1]), max(known[0], known[-1])
        with loop.round(lambda: assigned_names([node])):
            expressions.assign(node.target, arithmetic.with_origins(item, origins))
            run_block(node.body)
            _end_round(loop, node)
    loop.finish(has_a_round=bool(known))


def _for_in_range(node: ast.For, bounds: range | library.DeviceRange) -> None:
    known = current().known
    ends = bounds.start, bounds.stop, bounds.step
    origins = arithmetic.union(arithmetic.origins_of(ends), frozenset([node]))
    if isinstance(bounds, range):
        is_short = not bounds[_MAX_UNROLLED:]
        if not bounds[1:] or (is_short and node in known.unrolled):
            return _for_in_python(node, bounds, lambda: None)
        if _may_stay_in_python(node) and not bounds[_MAX_IN_PYTHON:]:
            with _while_nothing_is_traced(node) as check:
                return _for_in_python(node, bounds, check)
    rounds = dsl.range(*arithmetic.unified(ends, known.int_dtype))
    _for_on_device(node, rounds, origins, bounds if isinstance(bounds, range) else None)


def _limit_on_guarded_rounds() -> Callable[[], None]:
    rounds = itertools.count()

    def check() -> None:
        if current().frame.variables[SKIPS] is not False and next(rounds) > _MAX_UNROLLED:
            refuse("only the device can end this loop over Python's items; write `while`")

    return check


@execute.register
def _(node: ast.For) -> None:
    iterable = expressions.evaluate(node.iter)
    expressions.at(node)
    with _looping(node):
        if isinstance(iterable, dsl.Range):
            _for_on_device(node, iterable)
        elif isinstance(iterable, range | library.DeviceRange):
            _for_in_range(node, iterable)
        else:
            is_finite = isinstance(iterable, Sized)
            _for_in_python(node, iterable, bool if is_finite else _limit_on_guarded_rounds())


def _while_in_python(node: ast.While, check: Callable[[], None]) -> None:
    def begin_round() -> bool:
        holds = expressions.test(node.test)
        if not isinstance(holds, bool):
            _give_up_python(node)
        return holds

    _run_unrolled(node, begin_round, check)


def _while_on_device(node: ast.While) -> None:
    run, frame = current(), current().frame
    loop = Loop(frozenset([node]))
    with dsl.loop(), loop.round(functools.partial(assigned_names, [node])):
        holds = expressions.test(node.test)
        loop.end_path(arithmetic.negation(holds))
        if holds is not False:
            run_block(node.body)
            _end_round(loop, node)
        if holds is True and not frame.loops[-1]:
            dsl.break_if(False)  # The language refuses a loop without one, as a draft's may be.
    loop.finish(has_a_round=holds is True)
    if holds is True and not frame.loops[-1] and not run.has_learned:
        if frame.variables[RETURNED] is False and not frame.is_kernel:
            refuse("this loop has no `break` or `return`, and would never end")
        frame.set_flags(True)


@execute.register
def _(node: ast.While) -> None:
    known, rounds = current().known, itertools.count()
    with _looping(node):
        if node in known.unrolled:
            _while_in_python(
                node, lambda: _give_up_python(node) if next(rounds) > _MAX_UNROLLED else None
            )
        elif _may_stay_in_python(node):
            with _while_nothing_is_traced(node) as check:
                _while_in_python(node, check)
        else:
            _while_on_device(node)
