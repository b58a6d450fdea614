"""Functions in the kernel language. Each object compiles its own kernels, so keep it."""

import functools
import inspect
import operator
import re
import weakref
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import lanewise.dsl as dsl
from lanewise import _core
from lanewise._call import give_token
from lanewise._ops import elementwise
from lanewise._tracing import Tracer
from lanewise._types import Array, ArrayT, DTypeLike

Native = TypeVar("Native")


def identifier_of(function: object, otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) else otherwise


def _input_count(function: Callable[..., object]) -> int:
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        raise TypeError("a formula's function must name each of its inputs")
    return sum(each.default is each.empty for each in parameters)


def _is_symbolic(number: object) -> bool:
    """Whether `operator.index` would fix one of PyTorch's sizes. Dynamo shows those as ints."""
    return isinstance(number, int) or type(number).__name__ == "SymInt"


def grid_of(name: str, groups: int | Sequence[int] | None) -> list[int]:
    """The number of groups along each of the three axes."""
    if groups is None:
        return _core.automatic_grid
    if type(groups) is int:
        return [groups, 1, 1]
    axes = groups if isinstance(groups, Sequence) else [groups]
    grid = [each if _is_symbolic(each) else operator.index(each) for each in axes]
    if not 1 <= len(grid) <= 3:
        raise ValueError(f"{name}: a grid has 1 to 3 axes, but got {groups}")
    return grid + [1] * (3 - len(grid))


class Traced(Generic[Native]):
    """A function, and the native object that owns its kernels."""

    def __init__(
        self,
        function: Callable[..., object],
        make: Callable[[Tracer], Native],
        tracer: Tracer | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"a function is needed, but got a {type(function).__name__}")
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            raise TypeError("calling a function with `yield` or `async` would not run its body")
        self.__doc__ = function.__doc__
        self._make = make
        self._tracer = tracer or Tracer(function)  # A native object refers to it only weakly.
        self._renew()
        give_token(self)

    def _renew(self) -> None:
        self._latest = self._make(self._tracer)
        self._tracer.dependencies = None
        # The garbage collector clears this and the native one before it calls any `__del__`.
        self._weak_tracer = weakref.ref(self._tracer)

    def _native(self) -> Native:
        """Kernels hold the Python values that were traced, so a change to one takes new kernels."""
        dependencies = self._tracer.dependencies
        if self._weak_tracer() is None or (dependencies and dependencies.have_changed()):
            self._renew()
        return self._latest


class KernelDef(Traced[_core.KernelDef]):
    """What `define_kernel` makes of a function."""

    def __init__(self, function: Callable[[dsl.Kernel], object], name: str | None = None) -> None:
        self.name = name or identifier_of(function, "kernel")
        super().__init__(function, functools.partial(_core.KernelDef, self.name))

    def launch(
        self,
        /,
        groups: int | Sequence[int] | None = None,
        threads: int = 0,
        shared_bytes: int = 0,
        **arguments: Array | float,
    ) -> None:
        """Runs the kernel where its arrays live, with an argument for each parameter by name.

        `groups` has up to three axes, and is needed unless the kernel loops over a `tiles.grid`.
        `threads` is needed unless the kernel fixes it or has tiles.
        """
        _core.launch(self._native(), grid_of(self.name, groups), threads, shared_bytes, arguments)

    def source(self, target: str) -> str:
        """CUDA C++, Metal or LLVM IR, for a target such as "sm_90a", "metal" or "cpu"."""
        return self._native().source(target)

    def ir(self, target: str) -> str:
        """The kernel as it is traced for a target."""
        return self._native().ir(target)

    def resources(self, target: str) -> str:
        """The registers, spills and occupancy on a CUDA target, which needs NVRTC but no GPU."""
        return self._native().resources(target)


def define_kernel(function: Callable[[dsl.Kernel], object], name: str | None = None) -> KernelDef:
    """The kernel that a function builds by running. It is a decorator.

    The function runs once for each device, and again if a Python value that it reads has changed.
    """
    return KernelDef(function, name)


class Formula(Traced[_core.Formula]):
    """An elementwise op from a function of values, as one fused kernel. It is a decorator.

    The function gets vectors, with f16 and bf16 as f32, and must compute each element by itself.
    `dtype` is that of the result, which by default follows the inputs.
    """

    def __init__(self, function: Callable[..., object], dtype: DTypeLike = None) -> None:
        name = identifier_of(function, "formula")
        result = None if dtype is None else _core.as_dtype(dtype)
        super().__init__(
            function, lambda tracer: _core.Formula(name, _input_count(function), tracer, result)
        )

    def __call__(self, *inputs: ArrayT | float, out: ArrayT | None = None) -> ArrayT:
        """Inputs are arrays, which broadcast, or numbers."""
        return elementwise(self, inputs, out=out)


class Epilogue(Traced[_core.Epilogue]):
    """A step that a matrix product fuses. It maps f32 sums, and the same elements of each operand.

    It is a decorator, for a function that computes each element by itself.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function, lambda tracer: _core.Epilogue(tracer, False, False, False))

    @classmethod
    def at_site(
        cls, *, halves: bool = False, stores: bool = False
    ) -> Callable[[Callable[..., object]], "Epilogue"]:
        """The decorator for a function that takes a `dsl.EpilogueSite` before the sums.

        With `halves`, each pair of adjacent columns gives one result. With `stores`, the function
        returns nothing and writes `out` through its site.
        """

        def decorate(function: Callable[..., object]) -> Epilogue:
            epilogue = cls.__new__(cls)
            Traced.__init__(
                epilogue, function, lambda tracer: _core.Epilogue(tracer, True, halves, stores)
            )
            return epilogue

        return decorate
