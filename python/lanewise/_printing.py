"""A tensor's values as text. It needs no NumPy, and reads only the elements that it shows."""

from collections.abc import Iterator
from typing import TypeAlias

from lanewise._core import Tensor

#: A larger tensor shows only the ends of each axis.
_MOST_ELEMENTS = 1000
_AT_EACH_END = 3
_GAP = "..."

_Cells: TypeAlias = "str | list[_Cells]"


def _number(value: float) -> str:
    return f"{value:.6}" if isinstance(value, float) else str(value)


def _cells(tensor: Tensor, abridges: bool) -> list[_Cells]:
    if abridges and len(tensor) > 2 * _AT_EACH_END:
        first, last = tensor[:_AT_EACH_END], tensor[-_AT_EACH_END:]
        return [*_cells(first, abridges), _GAP, *_cells(last, abridges)]
    if tensor.ndim == 1:
        return [_number(value) for value in tensor.tolist()]
    return [_cells(row, abridges) for row in tensor]


def _widths(cells: _Cells) -> Iterator[int]:
    if isinstance(cells, list):
        for each in cells:
            yield from _widths(each)
    elif cells != _GAP:
        yield len(cells)


def _laid_out(cells: _Cells, width: int, rank: int, indent: int) -> str:
    if isinstance(cells, str):
        return cells if cells == _GAP else cells.rjust(width)
    separator = " " if rank == 1 else "\n" * (rank - 1) + " " * indent
    return f"[{separator.join(_laid_out(each, width, rank - 1, indent + 1) for each in cells)}]"


def text_of(tensor: Tensor) -> str:
    if tensor.ndim == 0:
        return _number(tensor.item())
    if tensor.size == 0:
        return "[]"
    cells = _cells(tensor, abridges=tensor.size > _MOST_ELEMENTS)
    return _laid_out(cells, max(_widths(cells)), tensor.ndim, indent=1)
