"""The time, bandwidth and arithmetic rate of each launch."""

import os
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType

from lanewise import _core


@dataclass(frozen=True)
class _Measured:
    name: str  #: The kernel's, or "(copy)" or "(zero)".
    device: str
    seconds: float  #: On the device.
    bytes: float | None  #: This and the rest are None where they are unknown.
    flops: float | None
    gb_per_second: float | None
    tflop_per_second: float | None
    registers: int | None  #: Of each thread, on CUDA.
    spilled_bytes: int | None  #: Each thread's local memory, on CUDA.


@dataclass(frozen=True)
class ProfiledLaunch(_Measured):
    """One launch, copy or zeroing."""

    start: float  #: In seconds since the profile began.
    groups: tuple[int, int, int]
    threads: int
    shared_bytes: int


@dataclass(frozen=True)
class KernelTotal(_Measured):
    """The sums over the launches of one name on one device, and the most registers and spills."""

    launches: int


class Profile:
    """What `profile` returns. Printing it gives the launches, if they are few, and the totals."""

    def __init__(self) -> None:
        self._source: _core.Profiler | _core.Profile | None = None

    def __enter__(self) -> "Profile":
        if self._source is not None:
            raise RuntimeError("a profile runs only once; make another")
        self._source = _core.Profiler()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        assert isinstance(self._source, _core.Profiler)
        self._source = self._source.stop()

    def _so_far(self) -> _core.Profile:
        if self._source is None:
            raise RuntimeError("this profile has not begun; write `with lw.profile() as p:`")
        return self._source.profile() if isinstance(self._source, _core.Profiler) else self._source

    @property
    def launches(self) -> list[ProfiledLaunch]:
        """In the order in which they ran."""
        return [ProfiledLaunch(*row) for row in self._so_far().launches()]

    @property
    def totals(self) -> list[KernelTotal]:
        """By kernel, with the one that took longest first."""
        return [KernelTotal(*row) for row in self._so_far().totals()]

    def launch_table(self) -> str:
        """A table with a row for each launch."""
        return self._so_far().launch_table().rstrip()

    def kernel_table(self) -> str:
        """A table of `totals`."""
        return self._so_far().kernel_table().rstrip()

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes a timeline in Chrome's trace-event JSON, which ui.perfetto.dev opens."""
        Path(path).write_text(self._so_far().trace())

    def __repr__(self) -> str:
        if self._source is None:
            return "<a Profile that has not begun>"
        return str(self._so_far()).rstrip()


def profile() -> Profile:
    """Times each launch in a `with` block, by any thread and on any device.

    Inside the block, each call waits for its work, and launches do not overlap.
    """
    return Profile()
