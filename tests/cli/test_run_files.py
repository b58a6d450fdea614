"""`lanewise run` loses no file, and shows progress only to a terminal."""

import os
import pty
import resource
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.command import COMMAND, lanewise, load, npy_bytes, refusal

needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full here")


@pytest.mark.parametrize(
    "line",
    [
        "sort absent.npy",
        "sort damaged.npy",
        "sort x.npy --axis 3",
        "sort x.npy --device cuda:99",
        "sort x.npy --indices-out absent/indices.npy",
        pytest.param("sort x.npy --indices-out /dev/full", marks=needs_full_device),
    ],
)
def test_an_existing_output_survives_a_failed_run(line: str) -> None:
    np.save("x.npy", np.arange(5))
    Path("damaged.npy").write_bytes(npy_bytes(np.arange(5))[:-1])
    Path("out.npy").write_text("old")
    refusal(f"run {line} -o out.npy")
    assert Path("out.npy").read_text() == "old"
    assert sorted(os.listdir()) == ["damaged.npy", "out.npy", "x.npy"]


def test_an_existing_output_survives_running_out_of_space() -> None:
    def limit_file_size() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    Path("out.npy").write_text("old")
    message = refusal("run arange --stop 1000000 -o out.npy", preexec_fn=limit_file_size)
    assert "cannot write out.npy: File too large" in message
    assert Path("out.npy").read_text() == "old"
    assert os.listdir() == ["out.npy"]


def test_a_bad_output_is_noticed_before_any_input_is_read() -> None:
    assert "there is no folder absent" in refusal("run sort absent.npy -o absent/out.npy")


def test_the_output_may_be_the_input() -> None:
    np.save("x.npy", np.array([3, 1, 2]))
    lanewise("run sort x.npy -o x.npy")
    assert list(load("x.npy")) == [1, 2, 3]


def test_one_file_cannot_take_two_results() -> None:
    np.save("x.npy", np.array([3, 1, 2]))
    assert "both results" in refusal("run sort x.npy -o out.npy --indices-out ./out.npy", 2)
    assert os.listdir() == ["x.npy"]


@needs_full_device
def test_a_result_that_cannot_be_printed_is_a_failure() -> None:
    with open("/dev/full", "wb") as full:
        assert "No space left" in refusal("run arange --stop 3", stdout=full)


def test_slow_work_shows_progress_on_a_terminal(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [COMMAND, "run", "argmax", "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=terminal,
    ) as process:
        shown = b""
        # The input is held back, so the work is slow for as long as it takes to be shown.
        while b"reading /dev/stdin" not in shown:
            assert select.select([screen], [], [], 300)[0]
            shown += os.read(screen, 4096)
        output, _ = process.communicate(npy_bytes(np.array([4, 9, 2])))
    while select.select([screen], [], [], 0.1)[0]:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)

    assert output == b"indices (i64): 1\nvalues (i64): 9\n"
    assert shown.endswith(b"\r\x1b[K")
