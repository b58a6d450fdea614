"""The ops' schemas, from which `_ops`, `torch_ops` and the reference page are made.

src/schema says what each field means.
"""

from typing import Any, NamedTuple

from lanewise import _core


class Parameter(NamedTuple):
    name: str
    help: str
    kind: str
    dtype: _core.DType
    items: str  #: "one", "list" or "nested".
    takes_tensor: bool
    default: object
    is_required: bool
    is_positional: bool
    is_written: bool
    updating_flag: str
    choices: list[str]
    python_name: str
    bundle: str
    bundle_type: str
    is_file: bool
    option: str
    output_option: str

    @property
    def can_be_array(self) -> bool:
        return self.kind == "tensor" or self.takes_tensor

    @property
    def is_mod(self) -> bool:
        """Whether it is one of attention's functions."""
        return self.kind in ("score_mod", "mask_mod")


class Op(NamedTuple):
    name: str
    family: str
    summary: str
    details: str
    results: list[str]
    result_options: list[str]
    gives_list: bool
    creates: bool
    parameters: list[Parameter]


class Function(NamedTuple):
    """A Python function of an op."""

    op: Op
    name: str
    summary: str
    positional: list[str]
    fixed: dict[str, object]
    defaults: dict[str, object]
    result_tuple: str
    drops_second_result: bool
    draws_afresh: bool

    @property
    def results(self) -> list[str]:
        return self.op.results[:1] if self.drops_second_result else self.op.results

    def shown_parameters(self) -> list[Parameter]:
        """Those that the caller can give, in Python's order and with Python's defaults."""
        shown = {
            each.name: each._replace(default=self.defaults.get(each.name, each.default))
            for each in self.op.parameters
            if each.name not in self.fixed
        }
        if self.drops_second_result:
            help_of_one = "A tensor to write, in place of a new result."
            shown["out"] = shown["out"]._replace(items="one", help=help_of_one)
        first = self.positional or [name for name, each in shown.items() if each.is_positional]
        return [shown.pop(name) for name in first] + list(shown.values())


def _op(described: dict[str, Any]) -> Op:
    fields = {name: value for name, value in described.items() if name != "functions"}
    fields["parameters"] = [Parameter(**each) for each in described["parameters"]]
    return Op(**fields)


def functions() -> list[Function]:
    """The native module knows each by its position in this list."""
    return [
        Function(_op(described), **function)
        for described in _core.describe_ops()
        for function in described["functions"]
    ]


def rope_table() -> Op:
    return _op(_core.describe_rope_table())
