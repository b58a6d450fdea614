"""`@lw.autotune`: the configurations of a `@lw.jit` kernel, for the library's tuner."""

# ruff: noqa: ANN401

import inspect
import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from lanewise import _core
from lanewise._call import give_token, is_dynamo_tracing
from lanewise._errors import InvalidKernelError
from lanewise._jit.kernel import Groups, JitKernel
from lanewise._jit.parameters import Declarations, key_of
from lanewise._kernels import Traced
from lanewise._kinds import kind_of

#: What a configuration may set besides constants.
_LAUNCH_OPTIONS = ("threads", "shared_bytes")
#: A kernel keeps so many tuners, in case a constant is new in each launch.
_MAX_TUNERS = 256


class Trial(NamedTuple):
    """What became of one configuration."""

    configuration: dict[str, Any]
    seconds: float | None  #: The median time, if it was timed.
    skipped: str | None  #: Why it could not run, if it could not.


@dataclass(frozen=True, repr=False)
class Ranking:
    """What `tune` has found. It prints as a table."""

    trials: list[Trial]  #: The fastest comes first, and those that were skipped come last.
    is_from_disk: bool
    _table: str

    @property
    def best(self) -> dict[str, Any]:
        return self.trials[0].configuration

    def __repr__(self) -> str:
        return self._table.rstrip()


class _Outdated(Exception):
    """A Python value that a configuration's kernel has read has changed."""


class _Tuner(NamedTuple):
    """The configurations' kernels for one specialization."""

    native: _core.Autotuner
    kernels: list[tuple[Traced[_core.KernelDef], _core.KernelDef]]


class AutotunedKernel:
    """What `autotune` makes of a `jit` kernel."""

    def __init__(
        self,
        kernel: JitKernel,
        configurations: list[dict[str, Any]],
        key: list[str] | None,
        unchecked: list[str],
        tolerance: float | None,
    ) -> None:
        self.kernel = kernel  #: Launch this to choose a configuration yourself.
        self.configurations = configurations
        self.name, self.__doc__ = kernel.name, kernel.__doc__
        self._key, self._unchecked, self._tolerance = key, unchecked, tolerance
        self._tuned = {name for each in configurations for name in each}
        self._check_names()
        defaults = {name: kernel._defaults[name] for name in self._tuned - {*_LAUNCH_OPTIONS}}
        self._settings = [defaults | each for each in configurations]
        self._first_constants = {name: self._settings[0][name] for name in defaults}
        self._other_constants = [name for name in kernel._constant_names if name not in defaults]
        self._unpassed = [*kernel._constant_names, *_LAUNCH_OPTIONS]
        self._tuners: dict[Hashable, _Tuner] = {}
        self._custom_op = _CustomOp(self)

    def launch(
        self,
        /,
        *arguments: Any,
        groups: Groups = None,
        threads: int = 0,
        shared_bytes: int = 0,
        **keywords: Any,
    ) -> None:
        """Runs the fastest configuration, and first tunes if these sizes are new.

        It takes what `JitKernel.launch` does, except for what the configurations set. A function
        for `groups` finds that in its dict.
        """
        bound = self._bind(arguments, keywords, threads, shared_bytes)
        if not is_dynamo_tracing():
            try:
                self._call(_core.launch_tuned, bound, groups)
                return
            except NotImplementedError:
                if not any(kind_of(kind).is_traced for kind in map(type, bound.values())):
                    raise
        self._custom_op.record(bound, groups)

    def tune(
        self,
        /,
        *arguments: Any,
        groups: Groups = None,
        threads: int = 0,
        shared_bytes: int = 0,
        **keywords: Any,
    ) -> Ranking:
        """The ranking that `launch` would use. It tunes if need be, and changes no array."""
        bound = self._bind(arguments, keywords, threads, shared_bytes)
        rows, is_from_disk, table = self._call(_core.tune, bound, groups)
        trials = [Trial(dict(self.configurations[i]), time, why or None) for i, time, why in rows]
        return Ranking(trials, is_from_disk, table)

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        self.kernel()

    def __getitem__(self, grid: object) -> NoReturn:
        self.kernel()

    def _check_names(self) -> None:
        kernel = self.kernel
        settable = [*kernel._constant_names, *_LAUNCH_OPTIONS]
        if unknown := sorted(self._tuned - {*settable}):
            raise TypeError(
                f"{self.name}: autotune sets '{unknown[0]}', but can set only the lw.Const "
                f"parameters and the launch's options, which are {', '.join(settable)}"
            )
        for each, name in itertools.product(self.configurations, sorted(self._tuned)):
            if name not in each and kernel._defaults.get(name) is inspect.Parameter.empty:
                raise TypeError(
                    f"{self.name}: the configuration ({_name_of(each)}) does not set '{name}', "
                    "which has no default"
                )
        for option, names in (("key", self._key or []), ("unchecked", self._unchecked)):
            if unknown := [name for name in names if name not in kernel._defaults]:
                raise TypeError(
                    f"{self.name}: `{option}` names '{unknown[0]}', which is no parameter"
                )

    def _bind(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any], threads: int, shared_bytes: int
    ) -> dict[str, Any]:
        """The arguments and the launch's options by name, with one configuration's constants."""
        tuned = self._tuned
        if threads and "threads" in tuned:
            self._refuse_to_set("threads")
        if shared_bytes and "shared_bytes" in tuned:
            self._refuse_to_set("shared_bytes")
        if keywords and not tuned.isdisjoint(keywords):
            self._refuse_to_set(min(tuned.intersection(keywords)))
        bound = self.kernel._bind(arguments, keywords | self._first_constants)
        bound["threads"], bound["shared_bytes"] = threads, shared_bytes
        return bound

    def _refuse_to_set(self, name: str) -> NoReturn:
        raise TypeError(
            f"{self.name}: '{name}' is tuned, so a launch cannot set it; "
            f"{self.name}.kernel.launch() can"
        )

    def _call(
        self,
        native: Callable[..., Any],
        bound: dict[str, Any],
        groups: Groups,
        grids: list[list[int]] | None = None,
    ) -> Any:
        """`grids` has that of each configuration, in place of `groups`."""
        kernel, tuner = self.kernel, None

        def select(facts: bytes) -> _core.Autotuner:
            nonlocal tuner
            key: tuple[Hashable, ...] = facts, bound["threads"]
            for name in self._other_constants:
                key += (key_of(bound[name]),)
            try:
                tuner = self._tuners[key]
            except (KeyError, TypeError):  # `_traced` explains a constant that cannot be hashed.
                tuner = self._tuners[key] = self._new_tuner(bound, facts)
            return tuner.native

        def shape_of(position: int) -> tuple[list[int], int, int]:
            # The tuner asks for each shape that it uses, so a launch checks only the winner.
            assert tuner is not None
            traced, definition = tuner.kernels[position]
            if traced._native() is not definition:
                raise _Outdated
            named = bound | self._settings[position]
            grid = grids[position] if grids else kernel._grid(groups, named)
            return grid, named["threads"], named["shared_bytes"]

        passed = bound.copy()
        for name in self._unpassed:
            del passed[name]
        try:
            try:
                return native(self.name, kernel._roles, select, shape_of, passed)
            except _Outdated:
                self._tuners.clear()
                return native(self.name, kernel._roles, select, shape_of, passed)
        except InvalidKernelError:
            self._tuners.clear()  # The author may mend a value that the kernels have read.
            raise

    def _new_tuner(self, bound: dict[str, Any], facts: bytes) -> _Tuner:
        kernel, kernels = self.kernel, []
        for settings in self._settings:
            named = bound | settings
            constants = tuple(named[name] for name in kernel._constant_names)
            traced = kernel._traced(constants, named["threads"], facts)
            kernels.append((traced, traced._native()))
        passed_as = Declarations(self.name, kernel._parameters, facts).passed_as
        native = _core.Autotuner(
            [_name_of(each) for each in self.configurations],
            [native for _, native in kernels],
            None if self._key is None else passed_as(self._key),
            passed_as(self._unchecked),
            self._tolerance,
        )
        if len(self._tuners) >= _MAX_TUNERS:
            self._tuners.clear()
        return _Tuner(native, kernels)


class _CustomOp:
    """What PyTorch's op `launch` takes for a kernel. Its `groups` has all configurations' grids."""

    def __init__(self, tuned: AutotunedKernel) -> None:
        self._tuned = tuned
        self.name = tuned.name
        self._defaults, self._parameters = tuned.kernel._defaults, tuned.kernel._parameters
        give_token(self)

    def record(self, bound: dict[str, Any], groups: Groups) -> None:
        from lanewise._torch_launch import traced_launch  # Importing it registers the op.

        counts = []
        for settings in self._tuned._settings:
            counts += self._tuned.kernel._grid(groups, bound | settings)
        named = {name: bound[name] for name in self._defaults}
        traced_launch(self, named, counts, bound["threads"], bound["shared_bytes"])  # type: ignore[arg-type]

    def launch(self, /, groups: list[int], **bound: Any) -> None:
        grids = [groups[first : first + 3] for first in range(0, len(groups), 3)]
        self._tuned._call(_core.launch_tuned, bound, None, grids)


def _name_of(configuration: Mapping[str, Any]) -> str:
    """It is part of the key on disk, so a function stands as its name and not its address."""
    texts = (
        f"{name}={getattr(value, '__name__', None) or repr(value)}"
        for name, value in configuration.items()
    )
    return ", ".join(texts) or "the defaults"


def _listed(name: str, values: object, items: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"autotune: `{name}` needs a list of {items}, but got {values!r}")
    return list(values)


def autotune(
    configurations: Iterable[Mapping[str, Any]] = ({},),
    /,
    *,
    key: Iterable[str] | None = None,
    unchecked: Iterable[str] = (),
    tolerance: float | None = None,
    **choices: Iterable[Any],
) -> Callable[[JitKernel], AutotunedKernel]:
    """A decorator, above `@jit`, by which each launch takes the fastest of several configurations.

    A configuration sets `Const` parameters, `threads` and `shared_bytes`. Give a list of dicts, or
    a list of values for each name, or both, and every combination is tried.

    `key` names the arguments whose sizes call for a new tuning, by default all arrays and integers.
    The configurations' outputs must agree within `tolerance`, except for those in `unchecked`.
    """
    if isinstance(configurations, JitKernel) or inspect.isfunction(configurations):
        raise TypeError("autotune needs configurations, as in @lw.autotune(threads=[128, 256])")
    bases = _listed("configurations", configurations, "dicts")
    if not all(isinstance(each, Mapping) for each in bases):
        raise TypeError(f"autotune: `configurations` needs a list of dicts, but got {bases!r}")
    if twice := [name for name in choices for each in bases if name in each]:
        raise TypeError(f"autotune: '{twice[0]}' is set both in a dict and by a list of values")
    lists = [_listed(name, values, "values") for name, values in choices.items()]
    combined = [
        {**base, **dict(zip(choices, values, strict=True))}
        for base in bases
        for values in itertools.product(*lists)
    ]
    if not any(combined):
        raise ValueError("autotune: there is no configuration to choose from")
    key_names = None if key is None else _listed("key", key, "names")
    unchecked_names = _listed("unchecked", unchecked, "names")

    def decorate(kernel: JitKernel) -> AutotunedKernel:
        if not isinstance(kernel, JitKernel):
            raise TypeError(
                f"autotune needs a kernel, but got a {type(kernel).__name__}; put @lw.jit below it"
            )
        return AutotunedKernel(kernel, combined, key_names, unchecked_names, tolerance)

    return decorate
