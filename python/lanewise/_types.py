"""The names that annotations use."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias, TypeVar

from lanewise._core import Device


class Array(Protocol):
    """A `Tensor`, or an array of NumPy, PyTorch, JAX or any other library with DLPack."""

    @property
    def shape(self) -> Sequence[int]: ...

    # NumPy declares `__dlpack__` itself only for some dtypes.
    def __dlpack_device__(self) -> tuple[int, int]: ...


ArrayT = TypeVar("ArrayT", bound=Array)

#: A `DType`, a name such as "bf16" or "float32", or a dtype of NumPy, PyTorch or JAX.
DTypeLike: TypeAlias = object
DeviceLike: TypeAlias = Device | str
Shape: TypeAlias = int | Sequence[int]
