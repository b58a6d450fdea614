"""Writes lanewise/_ops.py from the ops' schemas. The build runs it.

Usage: write_ops.py PACKAGE_FOLDER

Each function there has a real signature, annotations and a docstring, for editors, type checkers
and `torch.compile`. Its body is one native call.
"""

import itertools
import math
import sys
import textwrap
import types
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

if __name__ == "__main__":
    # The package's own __init__ imports the file that this script is about to write.
    sys.modules["lanewise"] = types.ModuleType("lanewise")
    sys.modules["lanewise"].__path__ = [sys.argv[1]]

from lanewise._schemas import Function, Parameter, functions, rope_table

HEADER = '''"""The ops. The build writes this file from the schema.cpp in each op's folder."""

from collections.abc import Callable, Sequence
from math import inf
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from lanewise._call import RopeTableBase, caller, fields_of
from lanewise._core import PackedWeights, Tensor
from lanewise._types import Array, ArrayT, DeviceLike, DTypeLike

if TYPE_CHECKING:
    from lanewise._kernels import Epilogue, Formula
'''
ANNOTATIONS = {
    "number": "float",
    "integer": "int",
    "real": "float",
    "flag": "bool",
    "axis": "int | None",
    "text": "str",
    "dtype": "DTypeLike",
    "packed_weights": "PackedWeights",
    "rope_table": "RopeTable",
    "formula": "Formula | str",
    "epilogue": "Epilogue | str",
    "score_mod": "Callable[[Any, Any, Any, Any, Any], Any]",
    "mask_mod": "Callable[[Any, Any, Any, Any], Any]",
}


class Argument(NamedTuple):
    name: str
    annotation: str
    default: str | None
    help: str
    is_positional: bool


def annotation_of(parameter: Parameter, array: str) -> str:
    one = ANNOTATIONS.get(parameter.kind, array)
    if parameter.choices:
        one = f"Literal{parameter.choices}"
    if parameter.takes_tensor:
        one = f"{array} | {one}"
    if parameter.items == "nested":
        return f"{one} | Sequence[{one}] | Sequence[Sequence[{one}]]"
    if parameter.items == "list":
        return f"int | Sequence[{one}]" if one == "int" else f"Sequence[{one}]"
    return one


def default_of(parameter: Parameter) -> str:
    """An f32 is written with the fewest digits that give it back."""
    value = parameter.default
    if isinstance(value, float) and math.isfinite(value):
        return repr(float(f"{value:.7g}"))
    return repr(value)


def argument_of(parameter: Parameter, array: str = "Array") -> Argument:
    annotation = annotation_of(parameter, array)
    if parameter.bundle:
        annotation = f"{parameter.bundle_type} | None"
        return Argument(parameter.bundle, annotation, "None", parameter.help, False)
    if not parameter.is_required and parameter.default is None and parameter.kind != "dtype":
        annotation += " | None"
    text = parameter.help
    if parameter.kind == "axis":
        text += " None stands for all the elements, in row-major order."
    default = None if parameter.is_required else default_of(parameter)
    return Argument(parameter.python_name, annotation, default, text, parameter.is_positional)


def arguments_of(function: Function) -> list[Argument]:
    shown = function.shown_parameters()
    # A result is an array of the same library as the first input, which may be a number instead.
    first = next((each for each in shown if each.can_be_array), None)
    is_pair = len(function.results) == 2
    arguments: dict[str, Argument] = {}
    for each in shown:
        is_like_result = each is first or (first and first.kind == each.kind == "number")
        if each.name == "out":
            if function.op.creates:
                text = "The device of a new result."
                arguments["device"] = Argument("device", "DeviceLike | None", "None", text, False)
            argument = argument_of(each, "Array | None" if is_pair else "ArrayT")
        else:
            argument = argument_of(each, "ArrayT" if is_like_result and not is_pair else "Array")
        arguments.setdefault(argument.name, argument)
    # Python allows no default before a positional parameter that has none.
    listed = list(arguments.values())
    needed = [i for i, each in enumerate(listed) if each.is_positional and each.default is None]
    last = max(needed, default=0)
    return [each._replace(default=None) if i < last else each for i, each in enumerate(listed)]


def signature_of(arguments: list[Argument]) -> str:
    parts = [
        f"{each.name}: {each.annotation!r}" + (f" = {each.default}" if each.default else "")
        for each in arguments
    ]
    positional = sum(each.is_positional for each in arguments)
    if positional < len(parts):
        parts.insert(positional, "*")
    return ", ".join(parts)


def docstring_of(summary: str, details: str, arguments: list[Argument]) -> str:
    lines = textwrap.wrap(summary, 92)
    if details:
        lines += ["", *textwrap.wrap(details, 96)]
    if arguments:
        lines += ["", "Args:"]
    for each in arguments:
        text = f"{each.name}: {each.help}"
        lines += textwrap.wrap(text, 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
    return textwrap.indent('"""' + "\n".join(lines) + '\n"""', " " * 4)


def bundles_of(parameters: list[Parameter]) -> Iterator[list[Parameter]]:
    """Each parameter alone, but those of one named tuple together."""
    for _, members in itertools.groupby(parameters, lambda each: each.bundle or each.name):
        yield list(members)


def slots_of(function: Function) -> Iterator[str]:
    """The native call takes a value for each of the op's parameters, in the op's order."""
    for members in bundles_of(function.op.parameters):
        first = members[0]
        if first.name in function.fixed:
            yield repr(function.fixed[first.name])
        elif not first.bundle:
            yield first.python_name
        else:
            if first.kind == "flag":
                yield f"{first.bundle} is not None"
            count = sum(each.kind != "flag" for each in members)
            where = f"{function.name}: '{first.bundle}'"
            yield f"*fields_of({where!r}, {first.bundle}, {first.bundle_type}, {count})"
    if function.op.creates:
        yield "device"


def function_source(position: int, function: Function) -> str:
    call = f"caller()({position}, ({', '.join(slots_of(function))},))"
    returns, body = "ArrayT", f"return {call}  # type: ignore[no-any-return]"
    if not function.results:
        returns, body = "None", call
    elif function.result_tuple:
        returns, body = function.result_tuple, f"return {function.result_tuple}(*{call})"
    elif len(function.results) == 2:
        returns, body = "tuple[Any, Any]", f"return tuple({call})"
    elif function.op.gives_list:
        returns, body = "list[ArrayT]", f"return list({call})"
    elif not any(each.can_be_array for each in function.op.parameters[:-1]):
        returns = "Tensor | ArrayT"
    arguments = arguments_of(function)
    return (
        f"def {function.name}({signature_of(arguments)}) -> {returns}:\n"
        f"{docstring_of(function.summary, function.op.details, arguments)}\n    {body}\n"
    )


def named_tuples(every: list[Function]) -> dict[str, str]:
    fields: dict[str, tuple[str, list[str]]] = {}
    for function in every:
        if function.result_tuple:
            names = function.op.results
            fields[function.result_tuple] = (
                f"The {' and the '.join(names)} that an op gives.",
                [f"{name}: Any" for name in names],
            )
        for members in bundles_of(function.op.parameters):
            declared = [
                f"{each.python_name}: {annotation_of(each, 'Array')}"
                + ("" if each.default is None else f" = {default_of(each)}")
                for each in members
                if each.kind != "flag"
            ]
            if members[0].bundle:
                fields.setdefault(members[0].bundle_type, (members[0].help, declared))
    return {
        name: f"class {name}(NamedTuple):\n{docstring_of(text, '', [])}\n\n"
        + "".join(f"    {line}\n" for line in lines)
        for name, (text, lines) in fields.items()
    }


def rope_table_source() -> str:
    """A scaling refuses the parameters of another, so those cannot show their defaults."""
    table = rope_table()
    of_any_table = [each.name for each in table.parameters].index("scaling")
    arguments = [
        argument_of(
            each._replace(default=None, help=f"{each.help} The default is {default_of(each)}.")
            if each.default is not None and position > of_any_table
            else each
        )
        for position, each in enumerate(table.parameters)
    ]
    return (
        "class RopeTable(RopeTableBase):\n"
        f"{docstring_of(table.summary, 'Make one and keep it. It serves any device.', arguments)}"
        f"\n\n    def __init__(self, {signature_of(arguments)}) -> None:\n"
        f"        super().__init__({', '.join(each.name for each in arguments)})\n"
    )


def module_source() -> str:
    every = functions()
    definitions = named_tuples(every) | {"RopeTable": rope_table_source()}
    definitions |= {each.name: function_source(i, each) for i, each in enumerate(every)}
    return "\n\n".join([HEADER, f"__all__ = {sorted(definitions)}\n", *definitions.values()])


if __name__ == "__main__":
    Path(sys.argv[1], "_ops.py").write_text(module_source())
