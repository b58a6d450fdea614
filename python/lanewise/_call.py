"""The way from a Python function to an op. An argument of None counts as left out."""

from collections.abc import Sequence
from typing import Any, TypeVar

from lanewise import _core
from lanewise._devices import chosen_device

Result = TypeVar("Result")


def run(op: str, out: Result | None, /, **arguments: Any) -> Result:
    """Runs an op of one result, which is `out` if that is given."""
    arguments["out"] = out
    results: list[Result] = _core.call(op, arguments, chosen_device.get())
    return results[0] if out is None else out


def run_many(op: str, out: Sequence[object] | None, /, **arguments: Any) -> list[Any]:
    """The same for an op with two results, or none."""
    arguments["out"] = out
    results = _core.call(op, arguments, chosen_device.get())
    return results if out is None else list(out)
