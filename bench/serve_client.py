"""A small HTTP/1.1 client for the server's benchmarks, which handles an event in microseconds."""

import asyncio
import json
import resource
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit


def allow_many_sockets() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 16384 if hard == resource.RLIM_INFINITY else min(hard, 16384)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def request_bytes(url: str, body: object = None, key: str = "") -> bytes:
    """A POST of bytes or of JSON, or without a body a GET."""
    parts = urlsplit(url)
    head = f"{'GET' if body is None else 'POST'} {parts.path} HTTP/1.1\r\nHost: {parts.netloc}\r\n"
    if key:
        head += f"Authorization: Bearer {key}\r\n"
    if body is None:
        return f"{head}\r\n".encode()
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    head += f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
    return head.encode() + data


class Response:
    """Parses a response as it comes. The data of each server-sent event goes to `on_event`."""

    def __init__(self, on_event: Callable[[bytes], object]) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        self.body = b""  # Of a stream, only its unfinished line.
        self.is_whole = False
        self._on_event = on_event
        self._unread = b""
        self._is_chunked = self._is_stream = False
        self._left: int | None = None

    @property
    def ends_with_connection(self) -> bool:
        return self.status != 0 and not self._is_chunked and self._left is None

    def json(self) -> Any:  # noqa: ANN401
        return json.loads(self.body)

    def add(self, data: bytes | memoryview) -> None:
        self._unread += data
        if not self.status and not self._read_head():
            return
        if self._is_chunked:
            self._read_chunks()
            return
        if self._left is not None:
            self._left -= len(self._unread)
            self.is_whole = self._left <= 0
        self._add_to_body(self._unread)
        self._unread = b""

    def _read_head(self) -> bool:
        head, is_ended, rest = self._unread.partition(b"\r\n\r\n")
        if not is_ended:
            return False
        first, *lines = head.decode("latin-1").lower().split("\r\n")
        self.status, self._unread = int(first[9:12]), rest
        self.headers = {name: value.strip() for name, value in (x.split(":", 1) for x in lines)}
        self._is_chunked = self.headers.get("transfer-encoding") == "chunked"
        self._is_stream = self.headers.get("content-type", "").startswith("text/event-stream")
        if "content-length" in self.headers:
            self._left = int(self.headers["content-length"])
        return True

    def _read_chunks(self) -> None:
        data, position = self._unread, 0
        while (line_end := data.find(b"\r\n", position)) >= 0:
            start, size = line_end + 2, int(data[position:line_end], 16)
            if len(data) < start + size + 2:
                break
            self._add_to_body(data[start : start + size])
            self.is_whole = size == 0
            position = start + size + 2
        self._unread = data[position:]

    def _add_to_body(self, data: bytes) -> None:
        self.body += data
        if self._is_stream:
            *lines, self.body = self.body.split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    self._on_event(line[5:].strip())


class Connection(asyncio.BufferedProtocol):
    """Sends one request at a time. It closes at the end of a `with`."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self._buffer = memoryview(bytearray(1 << 16))
        self._pending: tuple[Response, asyncio.Future[Response]] | None = None

    @classmethod
    async def open(cls, url: str) -> "Connection":
        parts = urlsplit(url)
        is_secure = parts.scheme == "https"
        _, connection = await asyncio.get_running_loop().create_connection(
            cls, parts.hostname or "", parts.port or (443 if is_secure else 80), ssl=is_secure
        )
        return connection

    def send(
        self, request: bytes, on_event: Callable[[bytes], object] = lambda data: None
    ) -> "asyncio.Future[Response]":
        """A response that is cut off or is not HTTP raises `ConnectionError`."""
        if self.transport.is_closing():
            raise ConnectionError("the server closed the connection")
        self._pending = Response(on_event), asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return self._pending[1]

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pending:
            self._pending[1].cancel()
        self.transport.abort()

    def connection_made(self, transport: Any) -> None:  # noqa: ANN401
        self.transport = transport

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        if not self._pending or self._pending[1].done():
            return
        response, future = self._pending
        try:
            response.add(self._buffer[:nbytes])
        except ValueError as error:
            future.set_exception(ConnectionError(f"the response is not HTTP: {error}"))
        else:
            if response.is_whole:
                future.set_result(response)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._pending or self._pending[1].done():
            return
        response, future = self._pending
        if exc is None and response.ends_with_connection:
            future.set_result(response)
        else:
            future.set_exception(ConnectionError("the connection ended before the response"))


async def fetch(url: str, body: object = None, key: str = "") -> Response:
    with await Connection.open(url) as connection:
        return await connection.send(request_bytes(url, body, key))
