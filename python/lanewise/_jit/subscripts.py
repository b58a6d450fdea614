"""Items and attributes, of views and of Python's own objects."""

# ruff: noqa: ANN401

import operator
from types import FunctionType, ModuleType
from typing import Any

import lanewise.dsl as dsl
from lanewise import _core
from lanewise._errors import InvalidKernelError
from lanewise._jit import arithmetic, calls
from lanewise._jit.passes import current, refuse
from lanewise._jit.state import note_outer, parts_of


def _from_end_if_negative(view: dsl.View, index: Any) -> Any:
    """It costs instructions, so it is only for `-1 - i`, and for what unrolling makes constant."""
    if not arithmetic.is_numeric(index):
        refuse(f"a view takes integers as indices, but got a {type(index).__name__}")
    if not isinstance(index, dsl.Val) or index.dtype.name[0] != "i":
        return index
    may_be_negative, may_be_positive = _core.possible_signs(index)
    if not may_be_negative or (may_be_positive and arithmetic.origins_of(index) is None):
        return index
    index, extent = arithmetic.unified([index, view.extent(0)])
    return dsl.select(index < 0, index + extent, index)


def _last_step(view: dsl.View, key: Any) -> tuple[dsl.View, Any]:
    indices = key if isinstance(key, tuple) else (key,)
    if not 1 <= len(indices) <= view.rank:
        refuse(f"a view of rank {view.rank} cannot take {len(indices)} indices")
    for index in indices[:-1]:
        view = view.at(_from_end_if_negative(view, index))
    return view, _from_end_if_negative(view, indices[-1])


def check_key(key: Any, owner: type) -> None:
    bounds = (key.start, key.stop, key.step) if isinstance(key, slice) else key
    if arithmetic.holds_device(bounds):
        instead = "pass the table as an array, or copy it to a private_array()"
        arithmetic.need_constant(bounds, f"an index or a key of a {owner.__name__}", instead)


def _is_device_indexable(owner: object) -> bool:
    return arithmetic.is_device(owner) or current().known.author.wrote(type(owner))


def get_item(owner: Any, key: Any) -> Any:
    if isinstance(owner, dsl.View):
        row, index = _last_step(owner, key)
        return row[index] if row.rank == 1 else row.at(index)
    if isinstance(owner, tuple) or not _is_device_indexable(owner):
        check_key(key, type(owner))
    with arithmetic.in_plain_python([key]):
        return owner[key]


def _check_changeable(owner: object) -> None:
    if current().states and parts_of(owner) is None:
        refuse(
            f"a {type(owner).__name__} cannot be changed in a device branch or loop; use a "
            "variable, a list or a private_array()"
        )


def set_item(owner: Any, key: Any, value: Any) -> None:
    if isinstance(owner, dsl.View):
        row, index = _last_step(owner, key)
        if row.rank != 1 or not arithmetic.is_numeric(value):
            refuse("a view is assigned one number at a time, with an index for each axis")
        try:
            row[index] = arithmetic.converted(value, row.dtype)
        except InvalidKernelError as error:
            if not str(error).partition("\n")[0].endswith("declared with in()"):
                raise
            refuse("this array is annotated lw.In, so it cannot be written; use lw.Out or lw.InOut")
        return
    if not _is_device_indexable(owner):
        check_key(key, type(owner))
    _check_changeable(owner)
    with arithmetic.in_plain_python([key]):
        operator.setitem(owner, key, value)


def get_attribute(owner: Any, name: str) -> Any:
    declared = getattr(type(owner), name, None)
    if isinstance(declared, property) and isinstance(declared.fget, FunctionType):
        return calls.call(declared.fget, owner)
    try:
        value = getattr(owner, name)
    except AttributeError as error:  # As for `i.bit_length()`.
        current().unroll(arithmetic.origins_of(owner), error)
        raise
    is_outer = isinstance(owner, ModuleType | type | FunctionType) or value is declared
    return note_outer(value, name) if is_outer else value


def set_attribute(owner: object, name: str, value: object) -> None:
    _check_changeable(owner)
    setattr(owner, name, value)
