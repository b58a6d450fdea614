"""Runs Python in another process, with the package that is being tested."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from support.command import BUILD


def start_python(*arguments: str | Path, **variables: str) -> "subprocess.CompletedProcess[str]":
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")} | variables
    command = [sys.executable, *arguments]
    result = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=False, timeout=300
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def run_python(code: str, **variables: str) -> str:
    """The output of code that must end without a word on standard error, about leaks or else."""
    result = start_python("-W", "ignore", "-c", textwrap.dedent(code), **variables)
    assert result.stderr == ""
    return result.stdout
