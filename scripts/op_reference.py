"""Writes docs/reference/ops.md to standard output, from the ops' schemas.

`make reference` runs it with the built Python package on the path.
"""

import inspect
import itertools
import textwrap
from collections.abc import Iterable

import lanewise
from lanewise._schemas import Function, Op, Parameter, functions, rope_table

INTRODUCTION = """\
<!-- `make reference` writes this page from the schema.cpp in each op's folder. -->

# Ops

This page lists every op with its arguments. [Op semantics](op-semantics.md), [layers](layers.md),
[sampling](sampling.md) and [weights](weights.md) give the edge cases and the error bounds.

An op's name and the **Argument** column are those of [C](c.md) and of the C++ function and its
options. [Python](python.md) uses the same names unless its column gives another, and
[`lanewise run`](cli.md#run) takes what the **Command** column shows. An argument in bold is
required. Every op with a result also takes `out`, to write in place of a new result.
"""
KINDS = {
    "real": "float",
    "score_mod": "[function](../guides/attention-hooks.md)",
    "mask_mod": "[function](../guides/attention-hooks.md)",
    "axis": "integer or none",
    "packed_weights": "packed weights",
    "rope_table": "[rope table](#ropetable)",
}


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)


def plain(text: str) -> str:
    """Text with formulas, whose asterisks and brackets are no Markdown."""
    return text.replace("*", "\\*").replace("[", "\\[")


def kind_of(parameter: Parameter) -> str:
    one = KINDS.get(parameter.kind, parameter.kind)
    if parameter.takes_tensor:
        one += " or tensor"
    return {"one": one, "list": f"list: {one}", "nested": f"{one} or lists"}[parameter.items]


def default_of(parameter: Parameter) -> str:
    value = parameter.default
    if value is None or parameter.is_required:
        return ""
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def in_python(parameter: Parameter, forms: list[Function]) -> str:
    if forms and all(parameter.name in each.fixed for each in forms):
        return "the function's name"
    if parameter.bundle:
        return f"`{parameter.bundle_type}.{parameter.python_name}`".replace(".`", "`")
    return "" if parameter.python_name == parameter.name else f"`{parameter.python_name}`"


def in_command(parameter: Parameter) -> str:
    if parameter.kind == "rope_table":
        return "its options"
    if parameter.is_mod:
        return "not available"
    options = [f"`{each}`" for each in (parameter.option, parameter.output_option) if each]
    return ", ".join(["by position"] * parameter.is_file + options)


def parameter_table(op: Op, forms: list[Function]) -> str:
    rows = []
    for each in op.parameters:
        if each.name == "out":
            continue
        choices = ", ".join(f"`{choice}`" for choice in each.choices)
        name = f"**`{each.name}`**" if each.is_required else f"`{each.name}`"
        meaning = plain(each.help) + (f" One of {choices}." if choices else "")
        spellings = [in_python(each, forms), in_command(each)]
        rows.append([name, kind_of(each), default_of(each), meaning, *spellings])
    return table(["Argument", "Takes", "Default", "Meaning", "Python", "Command"], rows)


def signature_of(name: str) -> str:
    signature = inspect.signature(getattr(lanewise, name))
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return f"`lw.{name}{inspect.Signature(bare)}`"


def results_of(op: Op) -> str:
    if not op.results:
        return "It has no result."
    if op.gives_list:
        return "Its result is a list of tensors, and the command takes one `-o` for each."
    if len(op.results) == 1:
        return ""
    first, second = zip(op.results, op.result_options, strict=True)
    return f"Its results are the {first[0]} (`{first[1]}`) and the {second[0]} (`{second[1]}`)."


def section(op: Op, forms: list[Function]) -> str:
    about = [plain(op.summary), plain(op.details), results_of(op)]
    if forms[0].drops_second_result:
        about.append("Python gives only the first.")
    python = "In Python: " + signature_of(forms[0].name)
    if len(forms) > 1:
        python = table(
            ["In Python", "Result"],
            ([signature_of(each.name), plain(each.summary)] for each in forms),
        )
    text = paragraph(" ".join(filter(None, about)))
    return "\n\n".join([f"### {op.name}", text, python, parameter_table(op, forms)])


def page() -> str:
    index, sections = [], []
    for family, members in itertools.groupby(functions(), lambda each: each.op.family):
        sections.append(f"## {family}")
        links = []
        for name, group in itertools.groupby(members, lambda each: each.op.name):
            forms = list(group)
            sections.append(section(forms[0].op, forms))
            links.append(f"[`{name}`](#{name})")
        index.append([family, ", ".join(links)])
    frequencies = rope_table()
    sections += [
        "## RopeTable",
        paragraph(
            f"{frequencies.summary} `lanewise_rope_table_create` and `lw.RopeTable` make one from "
            "these arguments. In the command, `--size` defaults to the whole row."
        ),
        parameter_table(frequencies, []),
    ]
    return "\n\n".join([INTRODUCTION.rstrip(), table(["Family", "Ops"], index), *sections]) + "\n"


if __name__ == "__main__":
    print(page(), end="")
