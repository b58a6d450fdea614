"""The launch of a `@lw.jit` kernel as the custom op `torch.ops.lanewise.launch`."""

from typing import Any

import torch

from lanewise._call import give_token, tokens_by_id
from lanewise._jit.kernel import JitKernel
from lanewise._jit.parameters import Role, key_of
from lanewise._kinds import refuse_gradient
from lanewise._torch_arguments import object_with

_library = torch.library.Library("lanewise", "FRAGMENT")
# `sources` has a letter for each argument, which names the list that it is in.
_library.define(
    "launch(int kernel, str sources, Tensor[] read, Tensor(a!)[] written, SymInt[] integers, "
    "float[] floats, int[] objects, SymInt[] groups, int threads, int shared_bytes) -> ()",
    tags=[torch.Tag.pt2_compliant_tag],
)


class _Constant:
    """It gives a token to a value that may not have one itself."""

    def __init__(self, value: object) -> None:
        self.value = value
        give_token(self)


_constants: dict[object, _Constant] = {}


@torch.compiler.assume_constant_result
def _token_of(value: object) -> int:
    return tokens_by_id[id(_constants.setdefault(key_of(value), _Constant(value)))]


def _run(token: int, sources: str, *fields: Any) -> None:
    *lists, objects, groups, threads, shared_bytes = fields
    kernel = object_with(token)
    values = [*map(iter, lists), (object_with(each).value for each in objects)]
    arguments = [next(values["rwifo".index(letter)]) for letter in sources]
    named = dict(zip(kernel._defaults, arguments, strict=True))
    kernel.launch(**named, groups=groups, threads=threads, shared_bytes=shared_bytes)


def _fake(token: int, _sources: str, read: list[Any], written: list[Any], *_: object) -> None:
    for tensor in read + written:
        refuse_gradient(torch, tensor, f"{object_with(token).name}: an argument")


_library.impl("launch", _run, "CompositeExplicitAutograd")
torch.library.register_fake("lanewise::launch", _fake, lib=_library)


def traced_launch(
    kernel: JitKernel, bound: dict[str, Any], groups: list[Any], threads: int, shared_bytes: int
) -> None:
    """Dynamo traces this."""
    lists: dict[str, list[Any]] = {letter: [] for letter in "rwifo"}
    written = [each.name for each in kernel._parameters if each.role in (Role.OUT, Role.IN_OUT)]
    sources = ""
    for name, value in bound.items():
        if isinstance(value, torch.Tensor):
            letter = "w" if name in written else "r"
        elif isinstance(value, (int, torch.SymInt)) and not isinstance(value, bool):
            letter = "i"
        else:
            letter = "f" if isinstance(value, (float, torch.SymFloat)) else "o"
        lists[letter].append(_token_of(value) if letter == "o" else value)
        sources += letter
    token = tokens_by_id[id(kernel)]
    torch.ops.lanewise.launch(token, sources, *lists.values(), groups, threads, shared_bytes)
