"""The object that `@lw.jit` makes, and its specializations."""

import functools
import inspect
import operator
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import Any, NoReturn, TypeAlias

import lanewise.dsl as dsl
from lanewise import _core
from lanewise._author import Author
from lanewise._call import give_token, is_dynamo_tracing
from lanewise._errors import InvalidKernelError

# isort: split
# The interpreter's modules refer to each other. `loops` adds its statements to `statements`.
from lanewise._jit import loops  # noqa: F401

# isort: split
from lanewise._jit.calls import Closure
from lanewise._jit.parameters import Declarations, Role, key_of, parameters_of
from lanewise._jit.passes import Knowledge, current, trace_in_passes
from lanewise._jit.source import NoSourceError, definition_of
from lanewise._jit.state import note_outer
from lanewise._kernels import Traced, grid_of, identifier_of
from lanewise._kinds import kind_of
from lanewise._tracing import Tracer

#: The grid, or a function of the launch's arguments by name that gives it.
Groups: TypeAlias = int | Sequence[int] | Callable[[dict[str, Any]], int | Sequence[int]] | None

#: A kernel keeps so many, in case a constant is new in each launch.
_MAX_SPECIALIZATIONS = 1024


class _Interpreter(Tracer):
    """Traces one specialization. `function` has its constants, so a change in those is seen."""

    def __init__(
        self,
        function: "functools.partial[object]",
        declarations: Declarations,
        kernel_names: list[str],
        threads: int,
    ) -> None:
        super().__init__(function)
        assert isinstance(function.func, FunctionType)
        self._definition, self._constants = function.func, function.keywords
        self._declarations, self._kernel_names, self._threads = declarations, kernel_names, threads

    def _run(self, *arguments: Any) -> None:
        declared, code = self._declarations, self._definition.__code__
        known = Knowledge(Author(self._definition), declared.int_dtype, declared.float_dtype)
        interpret = functools.partial(self._interpret, *arguments)
        trace_in_passes(known, interpret, (code.co_filename, code.co_firstlineno))

    def _interpret(self, kernel: dsl.Kernel) -> None:
        run, closure = current(), Closure.of(self._definition)
        frame = closure.new_frame()
        frame.is_kernel, run.threads = True, self._threads
        with run.inside(frame):
            if self._threads:
                kernel.threads(self._threads)
            frame.variables |= self._declarations.declare(kernel)
            frame.variables |= dict.fromkeys(self._kernel_names, kernel)
            frame.variables |= {name: note_outer(v, name) for name, v in self._constants.items()}
            closure.run_body()


class JitKernel:
    """What `jit` makes of a function."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = _checked(function)
        self.name = identifier_of(function, "kernel")
        self.__doc__ = function.__doc__
        parameters = parameters_of(self._function)
        self._kernel_names = [each.name for each in parameters if each.role is Role.KERNEL]
        self._constant_names = [each.name for each in parameters if each.role is Role.CONST]
        self._parameters = [
            each for each in parameters if each.role not in (Role.KERNEL, Role.CONST)
        ]
        self._roles = "".join(each.letter for each in self._parameters)
        declared = inspect.signature(function, follow_wrapped=False).parameters.values()
        passed = [each for each in declared if each.name not in self._kernel_names]
        self._signature = inspect.Signature(passed)
        self._defaults = {each.name: each.default for each in passed}
        #: By the number of positional arguments, the keywords that a call needs, and may have.
        self._by_name = {
            count: (
                {each.name for each in passed[count:] if each.default is each.empty},
                {each.name for each in passed[count:]},
            )
            for count in range(1 + sum(each.kind is not each.KEYWORD_ONLY for each in passed))
        }
        self._specializations: dict[Hashable, Traced[_core.KernelDef]] = {}
        give_token(self)

    def launch(
        self,
        /,
        *arguments: Any,
        groups: Groups = None,
        threads: int = 0,
        shared_bytes: int = 0,
        **keywords: Any,
    ) -> None:
        """Runs the kernel where its arrays live. It takes its arguments as the function would.

        `groups` has up to three axes, or is a function that gives them from a dict of the
        arguments. It is needed unless the kernel loops over a `tiles.grid`. `threads` is needed
        unless the kernel fixes it or has tiles.
        """
        bound = self._bind(arguments, keywords)
        grid = self._grid(groups, bound)
        if is_dynamo_tracing():
            return self._launch_as_custom_op(bound, grid, threads, shared_bytes)
        passed = bound.copy()
        constants = tuple(map(passed.pop, self._constant_names))
        select = functools.partial(self._select, constants, threads)
        try:
            _core.launch_specialized(
                self.name, self._roles, select, grid, threads, shared_bytes, passed
            )
        except NotImplementedError:
            if not any(kind_of(kind).is_traced for kind in map(type, passed.values())):
                raise
            self._launch_as_custom_op(bound, grid, threads, shared_bytes)

    def source(self, target: str, /, *arguments: Any, threads: int = 0, **keywords: Any) -> str:
        """CUDA C++, Metal or LLVM IR for such arguments, and a target such as "sm_90a" or "cpu"."""
        return self._specialize(self._bind(arguments, keywords), threads).source(target)

    def ir(self, target: str, /, *arguments: Any, threads: int = 0, **keywords: Any) -> str:
        """The kernel as it is traced for a target and such arguments."""
        return self._specialize(self._bind(arguments, keywords), threads).ir(target)

    def resources(self, target: str, /, *arguments: Any, threads: int = 0, **keywords: Any) -> str:
        """The registers, spills and occupancy on a CUDA target, which needs NVRTC but no GPU."""
        return self._specialize(self._bind(arguments, keywords), threads).resources(target)

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError(
            f"{self.name} is a kernel: run it with {self.name}.launch(..., groups=, threads=). A "
            "function that kernels call needs no decorator"
        )

    def __getitem__(self, grid: object) -> NoReturn:
        self()

    def _bind(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        """All the arguments by name, with the defaults, in the order of the parameters."""
        if not keywords and len(arguments) == len(self._defaults) in self._by_name:
            return dict(zip(self._defaults, arguments))  # noqa: B905
        bound = self._defaults.copy()
        bound.update(zip(self._defaults, arguments), **keywords)  # noqa: B905
        by_name = self._by_name.get(len(arguments))
        given = set(keywords)  # The Dynamo of PyTorch 2.11 cannot compare a set with a dict's keys.
        if by_name is None or by_name[0] - given or given - by_name[1]:
            try:
                self._signature.bind(*arguments, **keywords)
            except TypeError as error:
                raise TypeError(f"{self.name}: {error}") from None
        return bound

    def _grid(self, groups: Groups, bound: dict[str, Any]) -> list[int]:
        return grid_of(self.name, groups(dict(bound)) if callable(groups) else groups)

    def _launch_as_custom_op(self, *arguments: Any) -> None:
        from lanewise._torch_launch import traced_launch  # Importing it registers the op.

        traced_launch(self, *arguments)

    def _specialize(self, bound: dict[str, Any], threads: int = 0) -> _core.KernelDef:
        """The kernel that a launch with these arguments would run. Nothing is traced yet."""
        passed = {each.name: bound[each.name] for each in self._parameters}
        facts = _core.specialization_key(self.name, self._roles, passed)
        return self._select(tuple(bound[name] for name in self._constant_names), threads, facts)

    def _select(self, constants: tuple[Any, ...], threads: int, facts: bytes) -> _core.KernelDef:
        return self._traced(constants, threads, facts)._native()

    def _traced(
        self, constants: tuple[Any, ...], threads: int, facts: bytes
    ) -> Traced[_core.KernelDef]:
        key = facts, threads, *map(key_of, constants)
        try:
            return self._specializations[key]
        except KeyError:
            pass
        except TypeError:
            raise TypeError(
                f"{self.name}: the value of an lw.Const must be hashable, as a tuple is and a list "
                "or an array is not"
            ) from None
        named = dict(zip(self._constant_names, constants, strict=True))
        function = functools.partial(self._function, **named)
        declarations = Declarations(self.name, self._parameters, facts)
        tracer = _Interpreter(function, declarations, self._kernel_names, operator.index(threads))
        made = Traced(function, functools.partial(_core.KernelDef, self.name), tracer)
        if len(self._specializations) >= _MAX_SPECIALIZATIONS:
            self._specializations.clear()
        return self._specializations.setdefault(key, made)


def _checked(function: object) -> FunctionType:
    if not isinstance(function, FunctionType):
        raise TypeError(f"lw.jit needs a function, but got a {type(function).__name__}")
    code = function.__code__
    where = f"{code.co_filename}:{code.co_firstlineno}: kernel {function.__name__}"
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise InvalidKernelError(f"{where}: a kernel cannot use `yield` or `async`")
    try:
        definition_of(code)
    except NoSourceError as error:
        raise InvalidKernelError(
            f"{where}: the function {error}. Define it in a file or a notebook's cell, or use "
            "define_kernel, which needs no source"
        ) from None
    return function


def jit(function: Callable[..., object]) -> JitKernel:
    """The kernel in which each thread runs this Python function. It is a decorator.

    Each parameter is annotated `In`, `Out`, `InOut`, `Const`, `int`, `float` or `bool`. One that is
    annotated `dsl.Kernel` is not passed, and declares shared arrays or gives the target.
    """
    return JitKernel(function)


def static_range(*bounds: int) -> tuple[int, ...]:
    """As `range`, for a loop in a `jit` kernel that is to be unrolled."""
    return tuple(range(*bounds))
