#!/usr/bin/env python3
"""Times any OpenAI-compatible server under streamed chat completions.

Each client sends its next request when its last one has ended. Prompts are random words, so that
they share no prefix. The requests set `ignore_eos`, so that each reply has the same length.
Exit status: 0 if every request succeeded, and 1 otherwise.
"""

import argparse
import asyncio
import dataclasses
import itertools
import json
import multiprocessing
import os
import random
import re
import sys
import threading
import time
from collections import Counter, deque
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from serve_client import Connection, allow_many_sockets, fetch, request_bytes

# Each is one token in the usual vocabularies.
WORDS = re.findall(
    r"\w+",
    """air bank bird boat book box bread car cat city cloud cold dark day dog door dream earth field
    fire fish food game glass gold green hand heart hill home horse house ice king lake land leaf
    light line map milk moon music night paper rain red river road rock room salt sea ship sky snow
    song star stone sun table tree water wind""",
)
HAS_TEXT = re.compile(rb'"(?:content|reasoning_content|reasoning)": ?"[^"]')
CLIENTS_PER_PROCESS = 32


@dataclasses.dataclass(frozen=True)
class Load:
    clients: int
    requests: int
    prompt_words: int
    reply_tokens: int
    schema: object = None
    seed: int = 0
    timeout: float = 600  # In seconds, for the whole run.

    def chats(self) -> list[list[dict[str, str]]]:
        draw = random.Random(self.seed)
        return [
            [{"role": "user", "content": " ".join(draw.choices(WORDS, k=self.prompt_words))}]
            for _ in range(self.requests)
        ]

    def bodies(self, model: str) -> list[dict[str, Any]]:
        fields = {
            "model": model,
            "max_tokens": self.reply_tokens,
            "temperature": 1,
            "ignore_eos": True,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if self.schema is not None:
            described = {"name": "reply", "strict": True, "schema": self.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": described}
        return [fields | {"messages": chat, "seed": i} for i, chat in enumerate(self.chats())]


@dataclasses.dataclass
class Reply:
    start: float
    end: float = 0
    times: list[float] = dataclasses.field(default_factory=list)  # Of the events with text.
    prompt_tokens: int = 0
    output_tokens: int = 0
    failure: str = ""


@dataclasses.dataclass
class Report:
    replies: list[Reply]
    client_load: float  # The share of a core that the busiest process of clients took.

    @property
    def seconds(self) -> float:
        return max(each.end for each in self.replies) - min(each.start for each in self.replies)

    @property
    def prompt_tokens(self) -> int:
        return sum(each.prompt_tokens for each in self.replies)

    @property
    def output_tokens(self) -> int:
        return sum(each.output_tokens for each in self.replies)

    @property
    def failures(self) -> Counter[str]:
        return Counter(each.failure for each in self.replies if each.failure)

    def __str__(self) -> str:
        timed = [each for each in self.replies if each.times]
        waits = [each.times[0] - each.start for each in timed]
        gaps = [b - a for each in timed for a, b in itertools.pairwise(each.times)]
        lines = {
            "output tokens/s": f"{self.output_tokens / self.seconds:.1f}",
            "events/s": f"{(len(waits) + len(gaps)) / self.seconds:.1f}",
            "tokens": f"{self.prompt_tokens} in, {self.output_tokens} out, in {self.seconds:.2f} s",
            "first token": percentiles(waits),
            "between tokens": percentiles(gaps),
            "client load": f"{self.client_load:.0%} of a core in the busiest process",
            "failures": f"{self.failures.total()} of {len(self.replies)}",
        }
        reasons = [f"    {count} x {reason}" for reason, count in self.failures.most_common(5)]
        return "\n".join([*(f"  {name:16}{text}" for name, text in lines.items()), *reasons])


def percentiles(seconds: list[float]) -> str:
    if not seconds:
        return "none"
    ordered = sorted(seconds)
    median, p99 = (1e3 * ordered[int(share * len(ordered))] for share in (0.5, 0.99))
    return f"median {median:.2f} ms, p99 {p99:.2f} ms"


async def stream(url: str, request: bytes, reply: Reply) -> None:
    """Only the end of a stream is parsed as JSON."""
    last: deque[bytes] = deque(maxlen=2)

    def on_event(data: bytes) -> None:
        last.append(data)
        if HAS_TEXT.search(data):
            reply.times.append(time.monotonic())

    with await Connection.open(url) as connection:
        response = await connection.send(request, on_event)
    if response.status != 200:
        raise ValueError(f"status {response.status}: {response.body[:300]!r}")
    usage = len(last) == 2 and last[1] == b"[DONE]" and json.loads(last[0]).get("usage")
    if not usage:
        raise ValueError(f"the stream did not end with the usage: {b' '.join(last)[-300:]!r}")
    reply.prompt_tokens, reply.output_tokens = usage["prompt_tokens"], usage["completion_tokens"]


async def run_client(url: str, requests: list[bytes], deadline: float) -> list[Reply]:
    replies = []
    for request in requests:
        replies.append(reply := Reply(start=time.monotonic()))
        try:
            await asyncio.wait_for(stream(url, request, reply), deadline - reply.start)
        except asyncio.TimeoutError:
            reply.failure = "not finished when the time was up"
        except (OSError, ValueError) as error:
            reply.failure = str(error)
        reply.end = time.monotonic()
    return replies


def run_process(
    url: str, clients: list[list[bytes]], timeout: float, barrier: threading.Barrier
) -> Report:
    async def run_clients() -> list[list[Reply]]:
        return await asyncio.gather(*(run_client(url, each, start + timeout) for each in clients))

    allow_many_sockets()
    barrier.wait(60)
    start, busy = time.monotonic(), time.process_time()
    replies = list(itertools.chain(*asyncio.run(run_clients())))
    return Report(replies, (time.process_time() - busy) / (time.monotonic() - start))


def first_model(base_url: str, key: str) -> str:
    response = asyncio.run(asyncio.wait_for(fetch(f"{base_url}/models", key=key), 30))
    if response.status != 200:
        raise ConnectionError(f"status {response.status}: {response.body[:300]!r}")
    return str(response.json()["data"][0]["id"])


def measure(base_url: str, load: Load, model: str = "", key: str = "") -> Report:
    url = f"{base_url}/chat/completions"
    bodies = load.bodies(model or first_model(base_url, key))
    requests = [request_bytes(url, body, key) for body in bodies]
    clients = [requests[i :: load.clients] for i in range(min(load.clients, load.requests))]
    # Half of the cores are left to a server on the same machine.
    count = max(1, min(len(clients) // CLIENTS_PER_PROCESS, (os.cpu_count() or 1) // 2))
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(count, context) as pool:
        barrier = manager.Barrier(count)
        jobs = [
            pool.submit(run_process, url, clients[i::count], load.timeout, barrier)
            for i in range(count)
        ]
        parts = [job.result() for job in jobs]
    replies = [reply for part in parts for reply in part.replies]
    return Report(replies, max(part.client_load for part in parts))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def add_sizes(parser: argparse.ArgumentParser, clients: int, reply_tokens: int) -> None:
    parser.add_argument("--clients", type=positive, default=clients, help="streams at once")
    parser.add_argument("--requests", type=positive, help="by default two for each client")
    parser.add_argument("--prompt-words", type=positive, default=128, help="each is about a token")
    parser.add_argument("--reply-tokens", type=positive, default=reply_tokens)


def load_of(arguments: argparse.Namespace) -> Load:
    requests = arguments.requests or 2 * arguments.clients
    sizes = arguments.clients, requests, arguments.prompt_words, arguments.reply_tokens
    return Load(*sizes, seed=random.getrandbits(32), timeout=arguments.timeout)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "url", help="the base URL, as OpenAI's clients take it: http://HOST:PORT/v1"
    )
    add_sizes(parser, clients=16, reply_tokens=128)
    parser.add_argument("--schema", type=Path, help="a file with a JSON schema for the replies")
    parser.add_argument("--model", default="", help="by default the first that the server lists")
    parser.add_argument("--api-key", default="")
    parser.add_argument("--timeout", type=positive, default=600, help="seconds for the whole run")
    arguments = parser.parse_args()
    if not re.match(r"https?://[^/:]", arguments.url):
        parser.error("the URL must begin with http:// or https://, and a host")

    try:
        schema = json.loads(arguments.schema.read_text()) if arguments.schema else None
        load = dataclasses.replace(load_of(arguments), schema=schema)
        report = measure(arguments.url.rstrip("/"), load, arguments.model, arguments.api_key)
    except (OSError, ValueError, asyncio.TimeoutError) as error:
        sys.exit(f"cannot time {arguments.url}: {str(error) or 'it does not answer'}")
    print(report)
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
