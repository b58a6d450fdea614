"""What differs between the libraries whose arrays a call takes and gives back."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from lanewise._core import DType, Tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Kind(NamedTuple):
    #: Makes a result one of the library's arrays, without a copy.
    adopt: Callable[[Tensor], Any]
    #: Whether no array may be written, though DLPack does not say so.
    is_immutable: bool = False
    #: Whether an array holds bf16 and has to be passed as its bits.
    hides_bf16: Callable[[Any], bool] = lambda array: False
    #: Says why, if an array stands for other values than those in its memory.
    objection: Callable[[Any], str | None] = lambda array: None


def to_numpy(tensor: Tensor) -> "NDArray[Any]":
    """Shares the memory if the host can reach it."""
    import numpy  # Only its users need it.

    if tensor.dtype is DType.bf16:
        try:
            bfloat16 = importlib.import_module("ml_dtypes").bfloat16
        except ModuleNotFoundError:
            raise TypeError("NumPy has no bf16 without `pip install ml_dtypes`") from None
        array: NDArray[Any] = to_numpy(tensor.view(DType.u16)).view(bfloat16)
        return array
    is_on_gpu = tensor.device.name.startswith("cuda")
    return numpy.from_dlpack(tensor._exported_copy() if is_on_gpu else tensor._exported())


@functools.cache
def kind_of(array_type: type) -> Kind:
    packages = [base.__module__.partition(".")[0] for base in array_type.__mro__]
    if "numpy.ma" in sys.modules and issubclass(array_type, sys.modules["numpy.ma"].MaskedArray):
        return Kind(to_numpy, objection=lambda array: "has a mask; call its filled() first")
    if "numpy" in packages:
        return Kind(to_numpy, hides_bf16=lambda array: array.dtype.name == "bfloat16")
    if "jax" in packages or "jaxlib" in packages:
        return Kind(importlib.import_module("jax.dlpack").from_dlpack, is_immutable=True)
    if "torch" in packages:
        negated = "is negated lazily; call its resolve_neg() first"
        adopt = sys.modules["torch"].from_dlpack
        return Kind(adopt, objection=lambda array: negated if array.is_neg() else None)
    for package in reversed(packages):
        if from_dlpack := getattr(sys.modules.get(package), "from_dlpack", None):
            return Kind(from_dlpack)
    return Kind(lambda tensor: tensor)
