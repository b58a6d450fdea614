"""Evaluates expressions, and assigns to their targets."""

# ruff: noqa: ANN401

import ast
import builtins
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lanewise._jit import arithmetic, calls, library, subscripts
from lanewise._jit.arithmetic import is_device, truth
from lanewise._jit.merges import forced
from lanewise._jit.passes import current, refuse
from lanewise._jit.regions import choose
from lanewise._jit.scopes import UNBOUND, Frame, assigned_names
from lanewise._jit.state import note_outer

OPERATORS: dict[type, arithmetic.Operator] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod},
    **{ast.Pow: operator.pow, ast.MatMult: operator.matmul},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge},
}
_UNARY: dict[type, Any] = {
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
_CONVERSIONS = {-1: lambda value: value, ord("s"): str, ord("r"): repr, ord("a"): ascii}


def at(node: ast.expr | ast.stmt) -> None:
    """What is traced or refused next has this node's line."""
    current().frame.line = node.lineno


@functools.singledispatch
def evaluate(node: ast.expr) -> Any:
    at(node)
    refuse("a kernel cannot use `yield` or `await`; return a list, or pass a function to the loop")


def test(node: ast.expr) -> Any:
    """The truth of a condition. Its `and` and `or` need no value that covers their operands."""
    if isinstance(node, ast.BoolOp):
        return _short_circuit(node, node.values, test)
    is_negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    value = test(node.operand) if is_negated else evaluate(node)  # type: ignore[attr-defined]
    at(node)
    return arithmetic.negation(value) if is_negated else truth(value)


def _short_circuit(node: ast.BoolOp, operands: list[ast.expr], get: Callable[..., Any]) -> Any:
    first = get(operands[0])
    if len(operands) == 1:
        return first
    at(node)
    holds, rest = truth(first), functools.partial(_short_circuit, node, operands[1:], get)
    if isinstance(node.op, ast.And):
        return choose(holds, rest, lambda: False if holds is first else first)
    return choose(holds, lambda: True if holds is first else first, rest)


@evaluate.register
def _(node: ast.BoolOp) -> Any:
    return _short_circuit(node, node.values, evaluate)


@evaluate.register
def _(node: ast.IfExp) -> Any:
    return choose(test(node.test), lambda: evaluate(node.body), lambda: evaluate(node.orelse))


@evaluate.register
def _(node: ast.Constant) -> Any:
    return node.value


@evaluate.register
def _(node: ast.Name) -> Any:
    frame, name = current().frame, node.id
    frame.line = node.lineno
    if owner := frame.owner_of(name):
        return forced(owner.variables.get(name, UNBOUND), name)
    function = frame.function
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    if name in cells:
        return note_outer(cells[name].cell_contents, name)
    for namespace in (function.__globals__, vars(builtins)):
        if name in namespace:
            return note_outer(namespace[name], name)
    raise NameError(f"name '{name}' is not defined")


@evaluate.register
def _(node: ast.NamedExpr) -> Any:
    value = evaluate(node.value)
    assign(node.target, value)
    return value


@evaluate.register
def _(node: ast.UnaryOp) -> Any:
    if isinstance(node.op, ast.Not):
        return test(node)
    value = evaluate(node.operand)
    at(node)
    return arithmetic.unary(_UNARY[type(node.op)], value)


@evaluate.register
def _(node: ast.BinOp) -> Any:
    left, right = evaluate(node.left), evaluate(node.right)
    at(node)
    return arithmetic.binary(OPERATORS[type(node.op)], left, right)


def _compare(kind: ast.cmpop, a: Any, b: Any) -> Any:
    if isinstance(kind, ast.Is | ast.IsNot):
        if (is_device(a) or is_device(b)) and arithmetic.is_numeric(a) and arithmetic.is_numeric(b):
            refuse("`is` cannot compare a value that only the device will know; write `==`")
        return (a is b) == isinstance(kind, ast.Is)
    if isinstance(kind, ast.In | ast.NotIn):
        found = library.contains(b, a)
        return found if isinstance(kind, ast.In) else arithmetic.negation(found)
    return library.compare(OPERATORS[type(kind)], a, b)


@evaluate.register
def _(node: ast.Compare) -> Any:
    def from_position(position: int, left: object) -> Any:
        right = evaluate(node.comparators[position])
        at(node)
        result = _compare(node.ops[position], left, right)
        if position + 1 == len(node.ops):
            return result
        return choose(truth(result), lambda: from_position(position + 1, right), lambda: False)

    return from_position(0, evaluate(node.left))


@evaluate.register
def _(node: ast.Attribute) -> Any:
    owner = evaluate(node.value)
    at(node)
    return subscripts.get_attribute(owner, node.attr)


@evaluate.register
def _(node: ast.Subscript) -> Any:
    owner, key = evaluate(node.value), evaluate(node.slice)
    at(node)
    return subscripts.get_item(owner, key)


@evaluate.register
def _(node: ast.Slice) -> Any:
    return slice(*(each and evaluate(each) for each in (node.lower, node.upper, node.step)))


def _items(nodes: Sequence[ast.expr]) -> list[Any]:
    items: list[Any] = []
    for node in nodes:
        is_starred = isinstance(node, ast.Starred)
        items += library.items_of(evaluate(node.value)) if is_starred else [evaluate(node)]  # type: ignore[attr-defined]
    return items


def _collected(node: ast.expr, items: list[Any]) -> Any:
    at(node)
    if isinstance(node, ast.Dict | ast.DictComp):
        subscripts.check_key([key for key, _ in items], dict)
        return dict(items)
    if isinstance(node, ast.Set | ast.SetComp):
        subscripts.check_key(items, set)
        return set(items)
    return tuple(items) if isinstance(node, ast.Tuple) else items


@evaluate.register(ast.Tuple)
@evaluate.register(ast.List)
@evaluate.register(ast.Set)
def _(node: Any) -> Any:
    return _collected(node, _items(node.elts))


@evaluate.register
def _(node: ast.Dict) -> Any:
    items: list[Any] = []
    for key, value in zip(node.keys, node.values, strict=True):
        items += evaluate(value).items() if key is None else [(evaluate(key), evaluate(value))]
    return _collected(node, items)


def _comprehension(node: Any) -> Iterator[Any]:
    """It is always unrolled. The first iterable is evaluated at once, and the rest on demand."""
    run, outer = current(), current().frame
    names = assigned_names(each.target for each in node.generators)
    frame = Frame("<comprehension>", outer.function, names, outer)
    item = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt
    ast.copy_location(item, getattr(node, "elt", node))

    def passes(condition: ast.expr) -> bool:
        if is_device(holds := test(condition)):
            instead = "write a `for` statement with an `if`"
            arithmetic.need_constant(holds, "the condition of a comprehension", instead)
        return bool(holds)

    def rounds(values: Iterator[Any], clause: Any, *inner: Any) -> Iterator[Any]:
        for value in values:
            with run.inside(frame):
                assign(clause.target, value)
                if not all(map(passes, clause.ifs)):
                    continue
                result = library.items_of(evaluate(inner[0].iter)) if inner else evaluate(item)
            yield from rounds(result, *inner) if inner else [result]

    return rounds(library.items_of(evaluate(node.generators[0].iter)), *node.generators)


@evaluate.register(ast.GeneratorExp)
@evaluate.register(ast.ListComp)
@evaluate.register(ast.SetComp)
@evaluate.register(ast.DictComp)
def _(node: Any) -> Any:
    items = _comprehension(node)
    return items if isinstance(node, ast.GeneratorExp) else _collected(node, list(items))


@evaluate.register
def _(node: ast.JoinedStr) -> Any:
    return library.joined([evaluate(each) for each in node.values])


@evaluate.register
def _(node: ast.FormattedValue) -> Any:
    value, spec = evaluate(node.value), evaluate(node.format_spec) if node.format_spec else ""
    if is_device(value):
        return library.formatted(value, spec)
    if arithmetic.holds_device(value):
        return library.shown(value)
    return format(_CONVERSIONS[node.conversion](value), spec)


@evaluate.register
def _(node: ast.Lambda) -> Any:
    return calls.Closure.here(node)


def call(node: ast.Call) -> Any:
    """Its result may be a `Merge`, which a statement that drops it need not read."""
    function, arguments = evaluate(node.func), _items(node.args)
    keywords: dict[str, Any] = {}
    for each in node.keywords:
        value = evaluate(each.value)
        keywords = dict(**keywords, **(value if each.arg is None else {each.arg: value}))
    at(node)
    return calls.call_unread(function, arguments, keywords)


@evaluate.register
def _(node: ast.Call) -> Any:
    return forced(call(node), "the result")


def set_variable(name: str, value: object) -> None:
    owner = current().frame.owner_of(name)
    if owner is None:
        refuse(f"`{name}` outlives the kernel, which cannot assign it; write to an array instead")
    owner.variables[name] = value


def _unpack(targets: list[ast.expr], value: object) -> None:
    values = list(library.items_of(value))
    for position, target in enumerate(targets):
        if isinstance(target, ast.Starred) and len(values) >= len(targets) - 1:
            end = position + len(values) - len(targets) + 1
            values[position:end] = [values[position:end]]
    if len(values) != len(targets):
        raise ValueError(f"{len(values)} values cannot be unpacked into {len(targets)} targets")
    for target, item in zip(targets, values, strict=True):
        assign(target.value if isinstance(target, ast.Starred) else target, item)


def place_of(target: ast.expr) -> tuple[Callable[[], Any], Callable[[Any], None]]:
    """How to read and to write a target, whose owner and index are evaluated only here."""
    if isinstance(target, ast.Name):
        return functools.partial(evaluate, target), functools.partial(set_variable, target.id)
    assert isinstance(target, ast.Attribute | ast.Subscript)
    owner = evaluate(target.value)
    key: Any = target.attr if isinstance(target, ast.Attribute) else evaluate(target.slice)
    at(target)
    get, put = subscripts.get_item, subscripts.set_item
    if isinstance(target, ast.Attribute):
        get, put = subscripts.get_attribute, subscripts.set_attribute  # type: ignore[assignment]
    return functools.partial(get, owner, key), functools.partial(put, owner, key)


def assign(target: ast.expr, value: object) -> None:
    if isinstance(target, ast.Tuple | ast.List):
        _unpack(target.elts, value)
    else:
        place_of(target)[1](value)
