"""Runs `lanewise serve` for a benchmark, on a free loopback port."""

import argparse
import asyncio
import contextlib
import shlex
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from serve_client import fetch
from startup import DEFAULT_COMMAND

START_SECONDS, STOP_SECONDS = 120, 10


class Server(NamedTuple):
    url: str
    process: "subprocess.Popen[bytes]"


def add_server_options(parser: argparse.ArgumentParser, device: str) -> None:
    parser.add_argument("--lanewise", type=Path, default=DEFAULT_COMMAND, help="the command")
    parser.add_argument("--device", default=device, help="cpu, cuda or cuda:N")
    parser.add_argument("--server-flags", default="", help='such as --server-flags="--context 512"')


def is_healthy(url: str) -> bool:
    try:
        return asyncio.run(asyncio.wait_for(fetch(f"{url}/health"), 5)).status == 200
    except (OSError, asyncio.TimeoutError):
        return False


@contextlib.contextmanager
def running_server(arguments: argparse.Namespace, model: str, *flags: str) -> Iterator[Server]:
    """It prints to this process's terminal. Afterwards `process.returncode` is set."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [arguments.lanewise, "serve", model, "--port", str(port), *flags]
    command += ["--device", arguments.device, *shlex.split(arguments.server_flags)]
    server = Server(f"http://127.0.0.1:{port}", subprocess.Popen(command))
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_healthy(server.url):
            if server.process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit("the server did not start")
            time.sleep(0.1)
        yield server
    finally:
        server.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            server.process.wait(STOP_SECONDS)
        server.process.kill()
        server.process.wait()
