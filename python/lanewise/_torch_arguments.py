"""How an op's parameters travel through a custom op, whose schema has no unions and no objects.

A parameter becomes one field of that schema, or a second one where its value needs it: `b` of `add`
is `Tensor? b`, and `Scalar? b_number` for a number. Dynamo traces each `encode`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from lanewise._call import objects_by_token, tokens_by_id
from lanewise._core import DType
from lanewise._schemas import Parameter


class Encoding(NamedTuple):
    #: The type of the field, without its `?`.
    type: str
    #: The type of the second field and the end of its name, if there is one.
    second: tuple[str, str] | None
    #: From a value that is not None to the two fields.
    encode: Callable[[Any], tuple[Any, Any]]
    decode: Callable[[Any, Any], Any]


def _is_list(value: object) -> bool:
    return isinstance(value, (list, tuple, range))


def _plain(type_name: str, convert: Callable[[Any], Any] = lambda value: value) -> Encoding:
    return Encoding(type_name, None, lambda value: (convert(value), None), lambda value, _: value)


def _as_list(value: Any) -> list[Any]:  # noqa: ANN401
    return list(value) if _is_list(value) else [value]


def _name_of_dtype(dtype: object) -> str:
    if isinstance(dtype, DType):
        return dtype.name
    if dtype is float or dtype is int:
        return "f64" if dtype is float else "i64"
    return dtype.__name__ if isinstance(dtype, type) else str(dtype)


def object_with(token: int) -> Any:  # noqa: ANN401
    try:
        return objects_by_token[token]
    except KeyError:
        raise ReferenceError(
            "a traced call uses PackedWeights, a RopeTable, a Formula, an Epilogue or a kernel "
            "that is gone; such a call works only in the process that traced it, while that object "
            "lives"
        ) from None


def _or_tensor(is_object: bool) -> Encoding:
    def encode(value: object) -> tuple[Any, Any]:
        if isinstance(value, torch.Tensor):
            return value, None
        return None, tokens_by_id[id(value)] if is_object else value

    def decode(tensor: object, other: Any) -> object:  # noqa: ANN401
        if tensor is not None or other is None:
            return tensor
        return object_with(other) if is_object else other

    return Encoding(
        "Tensor", ("int", "token") if is_object else ("Scalar", "number"), encode, decode
    )


def _list_of(one: Encoding) -> Encoding:
    """For items that are tensors or something else. The second field has just the others."""
    assert one.second is not None

    def encode(values: list[object]) -> tuple[Any, Any]:
        pairs = [one.encode(value) for value in values]
        return [first for first, _ in pairs], [second for first, second in pairs if first is None]

    def decode(tensors: list[object], others: list[object] | None) -> object:
        rest = iter(others or [])
        return [one.decode(each, next(rest, None) if each is None else None) for each in tensors]

    return Encoding("Tensor?[]", (one.second[0] + "[]", one.second[1] + "s"), encode, decode)


def _encode_nested(value: Any) -> tuple[Any, Any]:  # noqa: ANN401
    """The numbers, and their layout: None for one, and else the length of each item or -1."""
    if not _is_list(value):
        return [value], None
    numbers = [number for item in value for number in _as_list(item)]
    return numbers, [len(item) if _is_list(item) else -1 for item in value]


def _decode_nested(numbers: list[int], layout: list[int] | None) -> object:
    if layout is None:
        return numbers[0] if len(numbers) == 1 else numbers
    rest = iter(numbers)
    return [next(rest) if size < 0 else [next(rest) for _ in range(size)] for size in layout]


_OBJECT = Encoding(
    "int",
    ("str", "text"),
    lambda value: (None, value) if isinstance(value, str) else (tokens_by_id[id(value)], None),
    lambda token, text: text if token is None else object_with(token),
)
_PAIR_OF_OUTPUTS = Encoding(
    "Tensor", ("Tensor(z!)", "second"), lambda pair: (pair[0], pair[1]), lambda a, b: (a, b)
)


def encoding_of(parameter: Parameter, is_pair: bool) -> Encoding:
    kind, is_one = parameter.kind, parameter.items == "one"
    if parameter.takes_tensor:
        one = _or_tensor(kind == "packed_weights")
        return one if is_one else _list_of(one)
    if kind == "tensor":
        if is_pair:
            return _PAIR_OF_OUTPUTS
        return _plain("Tensor") if is_one else _plain("Tensor[]", list)
    if kind == "integer" and parameter.items == "nested":
        return Encoding("SymInt[]", ("int[]", "layout"), _encode_nested, _decode_nested)
    if kind == "integer" and not is_one:
        return _plain("SymInt[]", _as_list)
    if kind == "integer":
        return _plain({DType.i32: "int", DType.i64: "SymInt"}.get(parameter.dtype, "Scalar"))
    if kind == "dtype":
        return _plain("str", _name_of_dtype)
    simple = {"number": "Scalar", "real": "float", "flag": "bool", "axis": "int", "text": "str"}
    return _plain(simple[kind]) if kind in simple else _OBJECT
