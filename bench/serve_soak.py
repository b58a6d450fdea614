#!/usr/bin/env python3
"""Puts `lanewise serve` under mixed load, with disconnects, bad requests and slow clients.

Every reply is checked. Afterwards the server must hold no request, page or connection, and must
exit with 0. Its resident memory is printed along the way, from Linux's /proc.
Exit status: 0 if there was no fault, and 1 otherwise.
"""

import argparse
import asyncio
import contextlib
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Awaitable
from pathlib import Path

from serve_client import Connection, allow_many_sockets, fetch, request_bytes
from serve_load import first_model, positive
from serve_process import Server, add_server_options, running_server
from serve_visits import COMPLETIONS, Fault, Visitor, check_stream

GAUGES = {
    "running": "lanewise_requests_running",
    "waiting": "lanewise_requests_waiting",
    "KV tokens": "lanewise_kv_cache_used_tokens",
}
LOST_SECONDS = 300  # A reply that takes longer counts as lost.
SETTLING_SECONDS = 10
HELD_TOKENS = 16


class Soak:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.model = first_model(f"{server.url}/v1", "")
        self.visits: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.start = time.monotonic()
        self.folder = Path(f"/proc/{server.process.pid}")

    def sockets(self) -> int:
        count = 0
        for link in (self.folder / "fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                count += os.readlink(link).startswith("socket:")
        return count

    async def state(self) -> dict[str, int]:
        sockets = self.sockets()
        response = await asyncio.wait_for(fetch(f"{self.server.url}/metrics"), SETTLING_SECONDS)
        values = dict(re.findall(r"^(\w+)\S* (\S+)$", response.body.decode(), re.MULTILINE))
        return {name: int(float(values[GAUGES[name]])) for name in GAUGES} | {"sockets": sockets}

    async def print_state(self) -> None:
        pages = int((self.folder / "statm").read_text().split()[1])
        columns = {
            "seconds": round(time.monotonic() - self.start),
            "resident MB": pages * os.sysconf("SC_PAGE_SIZE") // 10**6,
            **await self.state(),
            "visits": self.visits.total(),
            "faults": self.faults.total(),
        }
        print("  ".join(f"{name} {value:<5}" for name, value in columns.items()), flush=True)

    async def record(self, name: str, visit: Awaitable[None]) -> None:
        try:
            await asyncio.wait_for(visit, LOST_SECONDS)
        except (Fault, OSError, ValueError, LookupError, TypeError, asyncio.TimeoutError) as error:
            self.faults[f"{name}: {type(error).__name__}: {error}"] += 1
        self.visits[name] += 1

    async def mixed_client(self, seed: int, seconds: float) -> None:
        visitor = Visitor(self.server.url, self.model, seed)
        visits = visitor.visits()
        while time.monotonic() < self.start + seconds and self.server.process.poll() is None:
            [visit] = visitor.draw.choices([*visits], [*visits.values()])
            await self.record(visit.__name__, visit())

    async def hold_streams(self, count: int) -> None:
        """All are connected before any asks, and none closes before all have been answered."""
        body = Visitor(self.server.url, self.model, 0).body(COMPLETIONS, HELD_TOKENS, True)

        async def stream(connection: Connection, number: int) -> None:
            request = request_bytes(self.server.url + COMPLETIONS, body | {"prompt": str(number)})
            events: list[bytes] = []
            if (response := await connection.send(request, events.append)).status != 200:
                raise Fault(f"status {response.status}: {response.body!r}")
            check_stream(COMPLETIONS, events, HELD_TOKENS)

        with contextlib.ExitStack() as stack:
            url = self.server.url
            held = [stack.enter_context(await Connection.open(url)) for _ in range(count)]
            await asyncio.gather(*(self.record("held", stream(c, i)) for i, c in enumerate(held)))

    async def run(self, arguments: argparse.Namespace) -> None:
        await asyncio.sleep(0.2)  # The connection that asked for the model is still closing.
        idle = await self.state()
        await self.print_state()
        clients = [self.mixed_client(i, arguments.seconds) for i in range(arguments.clients)]
        work = asyncio.gather(self.hold_streams(arguments.hold), *clients)
        while not work.done():
            await asyncio.wait([work], timeout=max(2, arguments.seconds / 20))
            await self.print_state()
        await work

        deadline = time.monotonic() + SETTLING_SECONDS
        while (state := await self.state()) != idle and time.monotonic() < deadline:
            await asyncio.sleep(0.2)
        await self.print_state()
        if state != idle:
            self.faults[f"the idle server has {state}, but had {idle}"] += 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="as `lanewise serve` takes it")
    add_server_options(parser, device="cpu")
    parser.add_argument("--seconds", type=positive, default=600)
    parser.add_argument("--clients", type=int, default=24, help="of the mixed load")
    parser.add_argument("--hold", type=int, default=0, help="further streams, all open at once")
    arguments = parser.parse_args()

    with running_server(arguments, arguments.model) as server:
        allow_many_sockets()  # The server has not inherited this, and must see to its own limit.
        soak = Soak(server)
        try:
            asyncio.run(soak.run(arguments))
        except (OSError, asyncio.TimeoutError) as error:
            soak.faults[f"the server stopped answering: {error!r}"] += 1
    if server.process.returncode != 0:
        soak.faults[f"the server's exit status was {server.process.returncode}"] += 1
    print("Visits:", ", ".join(f"{count} {name}" for name, count in soak.visits.most_common()))
    print("Faults:", soak.faults.total())
    for fault, count in soak.faults.most_common(20):
        print(f"  {count} x {fault}")
    return 1 if soak.faults else 0


if __name__ == "__main__":
    sys.exit(main())
