"""Runs the built `lanewise` command as a user would."""

import io
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from support.arrays import Array

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LANEWISE_BUILD_DIR", ROOT / "build")).resolve()
COMMAND = BUILD / "bin" / "lanewise"


def start(line: str, **options: Any) -> "subprocess.CompletedProcess[bytes]":
    """Runs the command with the words of `line`. `options` go to `subprocess.run`."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([COMMAND, *line.split()], check=False, timeout=600, **options)


def lanewise(line: str, **options: Any) -> str:
    """The output of a command that must succeed without a word on standard error."""
    result = start(line, **options)
    assert (result.returncode, result.stderr.decode()) == (0, "")
    return result.stdout.decode()


def refusal(line: str, status: int = 1, **options: Any) -> str:
    """The message of a command that must end with `status` and print no result."""
    result = start(line, **options)
    assert result.returncode == status, result.stderr
    assert not result.stdout
    return result.stderr.decode()


def load(path: str) -> Array:
    array: Array = np.load(path)
    return array


def npy_bytes(array: Array) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def run(line: str, *inputs: Array) -> Array:
    """The first result of `lanewise run` on arrays that NumPy has saved."""
    names = [f"in{i}.npy" for i in range(len(inputs))]
    for name, array in zip(names, inputs, strict=True):
        np.save(name, array)
    assert lanewise(f"run {line} {' '.join(names)} -o out.npy") == ""
    return load("out.npy")
