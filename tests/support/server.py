"""Runs `lanewise serve` on a free port of loopback."""

import contextlib
import http.client
import json
import re
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import openai

from support.command import COMMAND
from support.engines import PATIENCE, wait_until


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class Server:
    def __init__(self, process: "subprocess.Popen[bytes]", log: Path, port: int) -> None:
        self.process = process
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self._log = log

    def log(self) -> str:
        return self._log.read_text()

    def client(self, api_key: str = "none") -> openai.OpenAI:
        """The official one, which here also checks each reply against its types."""
        return openai.OpenAI(
            base_url=f"{self.url}/v1",
            api_key=api_key,
            max_retries=0,
            timeout=PATIENCE,
            _strict_response_validation=True,
            http_client=openai.DefaultHttpxClient(trust_env=False),
        )

    def send(self, path: str, body: Any = None, method: str = "", **headers: str) -> Reply:
        """A body that is not bytes goes as JSON."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with contextlib.closing(connection):
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method or ("GET" if body is None else "POST"), path, data, named)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def connect(self, sent: bytes = b"") -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(sent)
        return connection

    def metric(self, name: str) -> float:
        """0 for one that has not been counted yet."""
        text = self.send("/metrics").body.decode()
        found = re.search(rf"^lanewise_{re.escape(name)} (\S+)$", text, re.MULTILINE)
        return float(found[1]) if found else 0


def post_bytes(path: str, body: Any) -> bytes:
    data = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data)}\r\n\r\n"
    return head.encode() + data


@contextlib.contextmanager
def serving(model: Path | str, *options: str, **popen: Any) -> Iterator[Server]:
    """Afterwards, the server must obey SIGTERM with the status 0."""
    with tempfile.NamedTemporaryFile() as file:
        log = Path(file.name)
        words = [COMMAND, "serve", model, "--port", "0", "--shutdown-timeout", "0"]
        if "--shutdown-timeout" in options:
            del words[-2:]
        with subprocess.Popen([*words, *options], stderr=file, **popen) as process:
            try:
                wait_until(lambda: " at http" in log.read_text() or process.poll() is not None)
                found = re.search(r" at http://\S+:(\d+)", log.read_text())
                assert found, log.read_text()
                yield Server(process, log, int(found[1]))
                process.terminate()
                assert process.wait(PATIENCE) == 0, log.read_text()
            finally:
                process.kill()
