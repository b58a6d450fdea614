"""Executes statements. A jump sets flags, and what follows it runs only where they are false."""

# ruff: noqa: ANN401

import ast
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import lanewise.dsl as dsl
from lanewise._jit import arithmetic, calls, expressions, library
from lanewise._jit.merges import forced
from lanewise._jit.passes import current, refuse
from lanewise._jit.regions import branch
from lanewise._jit.scopes import FLAGS, LEAVES, RESULT, SKIPS, UNBOUND

_INSTEAD = {
    "With": "`with`; for dsl.when() write `if`, and for dsl.loop() write `while True`",
    "Try": "`try`, since the device has no exceptions; test the condition with `if`",
    "Match": "`match`; write `if` and `elif`",
    "Global": "`global`; write to an array instead",
    "ClassDef": "`class`; define the class outside it",
}


def unless_skipping(action: Callable[[], object]) -> None:
    """Runs it for the threads that have not jumped."""
    frame = current().frame
    variables = frame.variables
    if isinstance(variables[SKIPS], bool):
        return branch(not variables[SKIPS], action, lambda: None)
    before = {flag: variables[flag] for flag in FLAGS}
    changed: list[str] = []

    def proceed() -> None:
        frame.set_flags(False)
        action()
        changed.extend(flag for flag in FLAGS if variables[flag] is not False)
        variables.update({flag: before[flag] for flag in FLAGS if flag not in changed})

    def skip() -> None:
        frame.set_flags(True, [flag for flag in changed if flag == SKIPS or not frame.loops])
        if not frame.loops:
            frame.drop_variables()

    branch(arithmetic.negation(forced(variables[SKIPS], SKIPS)), proceed, skip)


def run_block(block: Sequence[ast.stmt]) -> None:
    frame = current().frame
    for position, statement in enumerate(block):
        frame.line = statement.lineno
        if frame.variables[SKIPS] is not False:
            return unless_skipping(functools.partial(run_block, block[position:]))
        if not isinstance(statement, ast.If):
            execute(statement)
        elif _run_if(statement, block[position + 1 :]):
            return


def _always_jumps(block: Sequence[ast.stmt]) -> bool:
    """A kernel's `return` ends the thread by itself, so it does not count."""
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _always_jumps(last.body) and _always_jumps(last.orelse)
    returns = isinstance(last, ast.Return) and not current().frame.is_kernel
    return returns or isinstance(last, ast.Break | ast.Continue)


def _run_if(node: ast.If, rest: Sequence[ast.stmt]) -> bool:
    """If one arm jumps, the rest of the block joins the other and needs no flag. It says if so."""
    condition = expressions.test(node.test)
    if isinstance(condition, bool):
        run_block(node.body if condition else node.orelse)
        return False
    arms = [node.body, node.orelse]
    only = node.body[0] if not node.orelse else None
    if current().frame.is_kernel and isinstance(only, ast.Return) and only.value is None:
        dsl.return_if(condition)
        return False
    takes_rest = any(map(_always_jumps, arms))
    if takes_rest:
        arms[_always_jumps(node.body)] = [*arms[_always_jumps(node.body)], *rest]
    branch(condition, *(functools.partial(run_block, arm) for arm in arms))
    return takes_rest


@functools.singledispatch
def execute(node: ast.stmt) -> None:
    name = type(node).__name__.removesuffix("Star")
    refuse(f"a @lw.jit kernel cannot use {_INSTEAD.get(name, 'this statement')}")


@execute.register(ast.Pass)
@execute.register(ast.Nonlocal)
def _(node: Any) -> None:
    pass


@execute.register
def _(node: ast.Expr) -> None:
    if isinstance(node.value, ast.Call):
        expressions.call(node.value)
    else:
        expressions.evaluate(node.value)


@execute.register
def _(node: ast.Assign) -> None:
    value = expressions.evaluate(node.value)
    for target in node.targets:
        expressions.assign(target, value)


@execute.register
def _(node: ast.AnnAssign) -> None:
    if node.value is not None:
        expressions.assign(node.target, expressions.evaluate(node.value))


@execute.register
def _(node: ast.AugAssign) -> None:
    get, put = expressions.place_of(node.target)
    old, operand = get(), expressions.evaluate(node.value)
    expressions.at(node)
    apply = expressions.OPERATORS[type(node.op)]
    if isinstance(old, dsl.Var):
        if sum(each is old for each in current().frame.variables.values()) > 1:
            refuse("this Var has two names, and both would change; copy its value with get()")
        old.set(arithmetic.binary(apply, old, operand))
    elif arithmetic.is_numeric(old):
        put(arithmetic.binary(apply, old, operand))
    else:
        with arithmetic.in_plain_python([operand]):
            put(getattr(operator, "i" + apply.__name__.rstrip("_"))(old, operand))


@execute.register
def _(node: ast.Delete) -> None:
    for target in node.targets:
        if not isinstance(target, ast.Name):
            refuse("a @lw.jit kernel can `del` only a variable")
        expressions.set_variable(target.id, UNBOUND)


@execute.register
def _(node: ast.Continue) -> None:
    current().frame.set_flags(True, [SKIPS])


@execute.register
def _(node: ast.Break) -> None:
    current().frame.set_flags(True, [SKIPS, LEAVES])
    current().frame.loops[-1] = True


def give_back(value: object) -> None:
    run, frame = current(), current().frame
    if frame.is_kernel and value is not None:
        refuse("a kernel returns nothing; write its results to an `lw.Out` parameter")
    if frame.is_kernel and run.states:
        dsl.return_if(True)
    frame.variables[RESULT] = value
    frame.set_flags(True)
    frame.drop_variables()


@execute.register
def _(node: ast.Return) -> None:
    give_back(node.value and expressions.evaluate(node.value))


@execute.register
def _(node: ast.FunctionDef) -> None:
    decorators = [expressions.evaluate(each) for each in node.decorator_list]
    function: object = calls.Closure.here(node)
    for decorator in reversed(decorators):
        function = calls.call(decorator, function)
    expressions.set_variable(node.name, function)


@execute.register(ast.Import)
@execute.register(ast.ImportFrom)
def _(node: Any) -> None:
    frame, imported = current().frame, dict[str, Any]()
    exec(compile(ast.Module([node], []), frame.file, "exec"), frame.function.__globals__, imported)
    for name, value in imported.items():
        expressions.set_variable(name, value)


@execute.register
def _(node: ast.Assert) -> None:
    holds = expressions.test(node.test) if __debug__ else True
    if holds is True:
        return
    if holds is False and not current().states:
        raise AssertionError(*([expressions.evaluate(node.msg)] if node.msg else []))

    def fail() -> None:
        text = expressions.evaluate(node.msg) if node.msg else ast.unparse(node.test)
        message = arithmetic.Message.of(library.shown(text))
        expressions.at(node)
        dsl.assert_that(False, message.text, *message.values)

    branch(arithmetic.negation(holds), fail, lambda: None)


@execute.register
def _(node: ast.Raise) -> None:
    error = expressions.evaluate(node.exc) if node.exc else RuntimeError("nothing to raise again")
    expressions.at(node)
    if current().states:
        refuse(
            f"{error!r} is raised in a device branch or loop, where it would stop the tracing "
            "whether or not a thread gets there; for a check on the device, write `assert`"
        )
    raise error
