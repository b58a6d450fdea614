"""Every op as a PyTorch custom op, such as `torch.ops.lanewise.softmax`.

Importing this module registers them. `torch.compile` imports it when it meets a Lanewise call, so
only a program that names `torch.ops.lanewise` itself has to. An op has up to three overloads:

- `default` writes no argument, unless the op always does, as `append_kv` writes its cache.
- `writing` also takes the optional arguments that the op writes, such as a norm's `sum`.
- `into` stands for a call with `out`, which it takes first.
"""

from typing import Any

import torch

from lanewise import Epilogue, Formula, RopeTable, _core
from lanewise._kinds import refuse_gradient, torch_dtypes
from lanewise._schemas import Function, Parameter, functions
from lanewise._torch_arguments import encoding_of

_library = torch.library.Library("lanewise", "DEF")
_DTYPES = torch_dtypes(torch)
_ENCODED_TYPES = (
    *(int, float, str, type, torch.Tensor, torch.dtype, torch.SymInt, torch.SymFloat),
    *(_core.DType, _core.PackedWeights, Epilogue, Formula, RopeTable),
)


def _tensors_in(values: Any) -> list[torch.Tensor]:  # noqa: ANN401
    items = [each for value in values for each in _items_of(value)]
    return [each for each in items if isinstance(each, torch.Tensor)]


def _items_of(value: object) -> Any:  # noqa: ANN401
    return value if isinstance(value, (list, tuple)) else [value]


def _can_encode(value: object) -> bool:
    """Not, for example, for another library's arrays or scalars."""
    if isinstance(value, (list, tuple, range)):
        return all([_can_encode(each) for each in value])
    return value is None or isinstance(value, _ENCODED_TYPES)


def _symbolic(value: object) -> object:
    if isinstance(value, (list, tuple)):
        return [_symbolic(each) for each in value]
    if isinstance(value, torch.Tensor):
        return _core.TensorType(_core.as_dtype(value.dtype), value.shape)
    if isinstance(value, torch.SymFloat):
        return 0.0  # No shape depends on a float.
    return _core.Extent(value) if isinstance(value, torch.SymInt) else value


class _Overload:
    """One custom op. Its schema has a field for each parameter, and then any second fields."""

    def __init__(
        self, position: int, function: Function, overload: str, parameters: list[Parameter]
    ) -> None:
        self.position, self.function, self.parameters = position, function, parameters
        self.has_out = overload == "into"
        names = [each.name for each in function.op.parameters]
        self.places = [names.index(each.name) for each in self.parameters]
        self.encodings = [
            encoding_of(each, is_pair=each.name == "out" and len(function.results) == 2)
            for each in self.parameters
        ]
        self.defaults = [each.default if each.name == "axis" else None for each in self.parameters]

        name = f"{function.name}.{overload}".removesuffix(".default")
        tags = [torch.Tag.pt2_compliant_tag]
        if function.draws_afresh:
            tags.append(torch.Tag.nondeterministic_seeded)
        _library.define(f"{name}({', '.join(self._fields())}) -> {self._results()}", tags=tags)
        _library.impl(name, self._run, "CompositeExplicitAutograd")
        torch.library.register_fake(f"lanewise::{name}", self._fake, lib=_library)
        self.operator = getattr(getattr(torch.ops.lanewise, function.name), overload)

    def _fields(self) -> list[str]:
        first, second = [], []
        needed = [each.is_required or each.name == "out" for each in self.parameters]
        for i, (each, encoding) in enumerate(zip(self.parameters, self.encodings, strict=True)):
            name, kind = each.name if each.bundle else each.python_name, encoding.type
            if each.is_written:
                kind = kind.replace("Tensor", f"Tensor({chr(ord('a') + i)}!)")
            if not needed[i] or (encoding.second and not kind.endswith("[]")):
                kind += "?"
            first.append(f"{kind} {name}" + ("" if any(needed[i:]) else f"={self.defaults[i]}"))
            if encoding.second:
                second.append(f"{encoding.second[0]}? {name}_{encoding.second[1]}=None")
        return first + second

    def _results(self) -> str:
        if self.has_out or not self.function.results:
            return "()"
        if self.function.op.gives_list:
            return "Tensor[]"
        return "Tensor" if len(self.function.results) == 1 else "(Tensor, Tensor)"

    def call(self, slots: tuple[Any, ...]) -> Any:  # noqa: ANN401
        """Dynamo traces this."""
        first, second = [], []
        for place, encoding in zip(self.places, self.encodings, strict=True):
            fields = (None, None) if slots[place] is None else encoding.encode(slots[place])
            first.append(fields[0])
            if encoding.second is not None:
                second.append(fields[1])
        return self.operator(*first, *second)

    def _slots(self, fields: tuple[Any, ...]) -> list[Any]:
        """The inverse of `call`. The dispatcher leaves out the last fields if they are defaults."""
        count = len(self.parameters)
        first, second = [*fields[:count], *self.defaults[len(fields) :]], iter(fields[count:])
        op = self.function.op
        slots = [self.function.fixed.get(each.name) for each in op.parameters]
        for place, encoding, value in zip(self.places, self.encodings, first, strict=True):
            other = next(second, None) if encoding.second else None
            if value is not None or other is not None:
                slots[place] = encoding.decode(value, other)
        return [*slots, None] if op.creates else slots

    def _shaped(self, results: Any) -> Any:  # noqa: ANN401
        return tuple(results) if len(self.function.results) == 2 else results

    def _run(self, *fields: Any) -> Any:  # noqa: ANN401
        results = _core.call(self.position, tuple(self._slots(fields)))
        return None if self.has_out else self._shaped(results)

    def _fake(self, *fields: Any) -> Any:  # noqa: ANN401
        slots = self._slots(fields)
        for each, place in zip(self.parameters, self.places, strict=True):
            for tensor in _tensors_in([slots[place]]):
                refuse_gradient(torch, tensor, f"{self.function.name}: '{each.python_name}'")
        if self.has_out or not self.function.results:
            return None
        like = _tensors_in(slots)[0]
        inferred = _core.infer(self.position, tuple(_symbolic(each) for each in slots))
        results = [like.new_empty(shape, dtype=_DTYPES[dtype]) for dtype, shape in inferred]
        return results[0] if self._results() == "Tensor" else self._shaped(results)


class _CustomOp:
    """The overloads of one Python function."""

    def __init__(self, position: int, function: Function) -> None:
        names = [each.name for each in function.op.parameters]
        shown = [each for each in function.shown_parameters() if not each.is_mod]
        self.mod_places = [i for i, each in enumerate(function.op.parameters) if each.is_mod]
        inputs = [each for each in shown if each.name != "out"]
        # Inductor fails on an op that could write an argument and gets none, so the arguments that
        # make a call write have an overload of their own.
        switches = [each.updating_flag or each.name for each in inputs if each.is_written]
        if any(each.is_written and each.is_required for each in inputs):
            switches = []
        self.switch_places = [names.index(name) for name in switches]
        self.out_place = names.index("out") if function.results else None

        forms = {}
        if any(each.can_be_array for each in inputs):
            forms["default"] = [
                each._replace(is_written=each.is_written and not switches)
                for each in inputs
                if each.name not in switches
            ]
        if switches:
            forms["writing"] = inputs
        if function.results:
            forms["into"] = [shown[-1], *inputs]
        self.overloads = {
            name: _Overload(position, function, name, parameters)
            for name, parameters in forms.items()
        }

    def call(self, slots: tuple[Any, ...]) -> Any:  # noqa: ANN401
        """Dynamo traces this."""
        for place in self.mod_places:
            if slots[place] is not None:
                raise TypeError("a custom op cannot take a score_mod or a mask_mod")
        if self.out_place is not None and slots[self.out_place] is not None:
            self.overloads["into"].call(slots)
            return slots[self.out_place]
        for place in self.switch_places:
            if isinstance(slots[place], torch.Tensor) or slots[place]:
                return self.overloads["writing"].call(slots)
        return self.overloads["default"].call(slots)


_CUSTOM_OPS = [_CustomOp(position, function) for position, function in enumerate(functions())]


def call_custom_op(position: int, slots: tuple[Any, ...]) -> Any:  # noqa: ANN401
    """`_core.call` hands a call over to this when it meets one of PyTorch's fake tensors."""
    return _CUSTOM_OPS[position].call(slots)


# The graph breaks at this call. Dynamo also leaves alone the functions that the call traces.
_untraced_call = torch.compiler.disable(lambda position, slots: _core.call(position, slots))


def traced_call(position: int, slots: tuple[Any, ...]) -> Any:  # noqa: ANN401
    """Stands in for `_core.call` while Dynamo is tracing."""
    if _tensors_in(slots) and _can_encode(slots):
        return call_custom_op(position, slots)
    return _untraced_call(position, slots)
