"""What the clients of serve_soak.py do. Each visit raises `Fault` if the server answers wrongly."""

import asyncio
import json
import random
from collections.abc import Awaitable, Callable
from typing import Any

from serve_client import Connection, Response, fetch, request_bytes
from serve_load import WORDS

CHAT, COMPLETIONS, RESPONSES = "/v1/chat/completions", "/v1/completions", "/v1/responses"
BAD_FIELDS: list[dict[str, Any]] = [
    {"messages": []},
    {"messages": "text"},
    {"messages": [{"role": "user", "content": "\ud800"}]},
    {"messages": [{"role": "user", "content": [{"type": "image_url"}]}]},
    {"max_tokens": -1},
    {"temperature": "hot"},
    {"logit_bias": {"99999999": 1}},
    {"logprobs": True, "top_logprobs": 21},
    {"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "colour"}}}},
]
BAD_BODIES = [b"", b"{", b"[]", b'{"messages": "\xff"}', b"[" * 100_000]


class Fault(Exception):
    pass


def expect(condition: object, what: str, found: object) -> None:
    if not condition:
        raise Fault(f"expected {what}, but got {found!r:.300}")


def good_json(response: Response) -> Any:  # noqa: ANN401
    expect(response.status == 200, "status 200", (response.status, response.body))
    return response.json()


def check_stream(path: str, events: list[bytes], tokens: int) -> None:
    if path == RESPONSES:
        parsed = [json.loads(each) for each in events]
        numbers = [each["sequence_number"] for each in parsed]
        expect(numbers == [*range(len(parsed))], "events in sequence", numbers)
        check_reply(path, parsed[-1]["response"], tokens)
        return
    expect(events[-1:] == [b"[DONE]"], "[DONE]", events[-1:])
    chunks = [json.loads(each) for each in events[:-1]]
    expect(len({each["id"] for each in chunks}) == 1, "one id", chunks)
    ends = [choice for each in chunks for choice in each["choices"] if choice["finish_reason"]]
    check_reply(path, {"choices": ends, "usage": chunks[-1]["usage"]}, tokens)


def check_reply(path: str, reply: dict[str, Any], tokens: int) -> None:
    usage = reply["usage"]
    if path == RESPONSES:
        expect(reply["status"] in ("completed", "incomplete"), "an ended response", reply)
        expect(0 < usage["output_tokens"] <= tokens, f"up to {tokens} tokens", usage)
        return
    reasons = [choice["finish_reason"] for choice in reply["choices"]]
    expect(reasons == ["length"], "one choice that ends by length", reasons)
    expect(usage["completion_tokens"] == tokens, f"{tokens} tokens", usage)


class Visitor:
    """One client. The methods that `visits` lists are its kinds of visit."""

    def __init__(self, url: str, model: str, seed: int) -> None:
        self.url, self.model, self.draw = url, model, random.Random(seed)

    def visits(self) -> dict[Callable[[], Awaitable[None]], int]:
        """Each with its weight."""
        return {
            self.stream: 6,
            self.plain_replies: 3,
            self.schema: 2,
            self.small_endpoints: 2,
            self.bad_request: 3,
            self.disconnect: 5,
            self.slow_client: 1,
        }

    def body(self, path: str, tokens: int, is_stream: bool = False) -> dict[str, Any]:
        text = " ".join(self.draw.choices(WORDS, k=self.draw.choice([1, 8, 8, 30, 120])))
        fields: dict[str, Any] = {"model": self.model, "stream": is_stream}
        if path == RESPONSES:
            return fields | {"input": text, "max_output_tokens": tokens}
        fields |= {"max_tokens": tokens, "ignore_eos": True}
        if is_stream:
            fields["stream_options"] = {"include_usage": True}
        if path == COMPLETIONS:
            return fields | {"prompt": text}
        return fields | {"messages": [{"role": "user", "content": text}]}

    def any_request(self, is_stream: bool, longest: int = 32) -> tuple[str, int, bytes]:
        path = self.draw.choice([CHAT, CHAT, COMPLETIONS, RESPONSES])
        tokens = self.draw.randint(1, longest)
        return path, tokens, request_bytes(self.url + path, self.body(path, tokens, is_stream))

    async def stream(self) -> None:
        path, tokens, request = self.any_request(is_stream=True)
        events: list[bytes] = []
        with await Connection.open(self.url) as connection:
            response = await connection.send(request, events.append)
        expect(response.status == 200, "status 200", (response.status, response.body))
        check_stream(path, events, tokens)

    async def plain_replies(self) -> None:
        """They share a connection."""
        with await Connection.open(self.url) as connection:
            for _ in range(self.draw.randint(1, 3)):
                path, tokens, request = self.any_request(is_stream=False)
                check_reply(path, good_json(await connection.send(request)), tokens)

    async def schema(self) -> None:
        """Most schemas are new, so that a cache of grammars has to forget some."""
        name, words = self.draw.choice(WORDS), self.draw.sample(WORDS, 2)
        schema = {"type": "object", "properties": {name: {"enum": words}}, "required": [name]}
        described = {"name": "word", "schema": schema | {"additionalProperties": False}}
        body = self.body(CHAT, 64) | {"ignore_eos": False}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
        choice = good_json(await fetch(self.url + CHAT, body))["choices"][0]
        if choice["finish_reason"] != "length":
            value = json.loads(choice["message"]["content"])
            expect(value in [{name: word} for word in words], f"one of {words}", value)

    async def small_endpoints(self) -> None:
        for path in ("/", "/health", "/metrics", "/v1/models"):
            status = (await fetch(self.url + path)).status
            expect(status == 200, f"status 200 from {path}", status)
        text = " ".join(self.draw.choices(WORDS, k=20))
        tokens = good_json(await fetch(f"{self.url}/tokenize", {"prompt": text}))["tokens"]
        decoded = good_json(await fetch(f"{self.url}/detokenize", {"tokens": tokens}))["prompt"]
        expect(decoded.endswith(text), repr(text), decoded)

    async def bad_request(self) -> None:
        good = self.body(CHAT, 1, is_stream=self.draw.random() < 0.5)
        bad = self.draw.choice([*BAD_BODIES, *BAD_FIELDS])
        path, status = self.draw.choice([(CHAT, 400)] * 9 + [("/v1/nothing", 404)])
        response = await fetch(self.url + path, good | bad if isinstance(bad, dict) else bad)
        expect(response.status == status, f"status {status} for {bad!r:.100}", response.status)
        error = response.json()["error"]
        expect(error.keys() == {"message", "type", "param", "code"}, "OpenAI's error form", error)

    async def disconnect(self) -> None:
        """It leaves within the request, in the queue or the prefill, or within the reply."""
        stage = self.draw.choice(["request", "wait", "reply"])
        *_, request = self.any_request(stage == "reply" or self.draw.random() < 0.5, longest=300)
        if stage == "request":
            request = request[: self.draw.randrange(len(request))]
        arrivals: asyncio.Queue[object] = asyncio.Queue()
        with await Connection.open(self.url) as connection:
            response = connection.send(request, arrivals.put_nowait)
            response.add_done_callback(arrivals.put_nowait)
            await asyncio.sleep(self.draw.choice([0, 0.002, 0.05, 0.5]))
            for _ in range(self.draw.randint(2, 8) if stage == "reply" else 0):
                if not response.done():
                    await arrivals.get()
            if response.done():
                expect(response.result().status == 200, "status 200", response.result().body)

    async def slow_client(self) -> None:
        """It sends its request in pieces, and waits before it reads."""
        path, tokens, request = self.any_request(is_stream=True)
        events: list[bytes] = []
        with await Connection.open(self.url) as connection:
            connection.transport.pause_reading()
            response = connection.send(b"", events.append)
            step = len(request) // 8 + 1
            for start in range(0, len(request), step):
                connection.transport.write(request[start : start + step])
                await asyncio.sleep(0.2)
            await asyncio.sleep(2)
            connection.transport.resume_reading()
            await response
        check_stream(path, events, tokens)
