"""HTTP itself, and clients that are slow, many or gone."""

import contextlib
import http.client
import json
import resource
import socket
import time

import pytest

from support.engines import wait_until
from support.served_models import ENDLESS
from support.server import post_bytes, serving

CHAT, COMPLETIONS = "/v1/chat/completions", "/v1/completions"
SHORT = {"prompt": "Hi", "max_tokens": 2, "temperature": 0}


@pytest.fixture(scope="module")
def narrow(random_model):
    """One reply runs at a time, and could go on for minutes."""
    options = "--max-sequences 1 --max-queue 2 --max-body-bytes 400000 --timeout 1"
    with serving(random_model, *options.split()) as server:
        yield server


def response_from(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def wait_for_load(server, running, waiting):
    names = ("requests_running", "requests_waiting")
    wait_until(lambda: tuple(map(server.metric, names)) == (running, waiting))


def test_a_connection_takes_requests_in_a_row_even_if_they_come_early(server):
    closing = b"GET /health HTTP/1.1\r\nConnection: close\r\n\r\n"
    sent = post_bytes(COMPLETIONS, SHORT) + post_bytes(COMPLETIONS, SHORT | {"stream": True})
    with server.connect(sent + b"HEAD / HTTP/1.1\r\n\r\n" + closing) as connection:
        replies = read_to_end(connection)
    assert replies.count(b"HTTP/1.1 200 OK\r\n") == 4
    assert b"<html" not in replies
    assert replies.endswith(b'{"status":"ok"}')


def test_http_1_0_gets_a_stream_without_chunks(server):
    sent = post_bytes(COMPLETIONS, SHORT | {"stream": True}).replace(b"HTTP/1.1", b"HTTP/1.0")
    with server.connect(sent) as connection:
        head, _, body = read_to_end(connection).partition(b"\r\n\r\n")
    assert b"chunked" not in head
    assert body.startswith(b"data: {") and body.endswith(b"data: [DONE]\n\n")


def test_a_body_may_come_in_chunks_after_100_continue(server):
    head = (
        f"POST {COMPLETIONS} HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"
    )
    with server.connect(head.encode()) as connection:
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        for byte in json.dumps(SHORT).encode():
            connection.sendall(b"1\r\n%c\r\n" % byte)
        connection.sendall(b"0\r\n\r\n")
        assert response_from(connection).status == 200


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"\x16\x03\x01 not HTTP\r\n\r\n", 400),
        (b"POST /tokenize HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\nCookie: " + b"x" * 100_000, 431),
        (b"POST /tokenize HTTP/1.1\r\nContent-Length: 400001\r\n\r\n", 413),
        (post_bytes("/tokenize", "x" * 20_000_000), 413),
        (
            b"POST /tokenize HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffffffff\r\n"
            + b"x" * 500_000,
            413,
        ),
    ],
    ids=range(6),
)
def test_a_request_past_a_limit_is_answered(narrow, sent, status):
    with narrow.connect(sent) as connection:
        response = response_from(connection)
        assert (response.status, response.headers["Connection"]) == (status, "close")
        assert json.load(response)["error"]["message"]


def test_silent_and_slow_clients_are_dropped(narrow):
    whole = post_bytes(COMPLETIONS, SHORT)
    connections = [narrow.connect(sent) for sent in (b"", whole[:20], whole[:-1])]
    with narrow.connect(b"GET / HTTP/1.1\r\nX: ") as dripping, pytest.raises(ConnectionError):
        for _ in range(600):
            dripping.sendall(b"x")
            time.sleep(0.1)
    for connection in connections:
        with connection:
            assert read_to_end(connection) == b""


def test_a_client_that_stops_reading_is_dropped(narrow):
    body = ENDLESS | {"stream": True, "logprobs": True, "top_logprobs": 20}
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        connection.connect(("127.0.0.1", narrow.port))
        connection.sendall(post_bytes(CHAT, body))
        wait_for_load(narrow, 1, 0)
        wait_for_load(narrow, 0, 0)


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_frees_its_place_and_its_pages(narrow, stream):
    sent = post_bytes(CHAT, ENDLESS | {"stream": stream})
    prefilling = post_bytes(COMPLETIONS, {"prompt": [5] * 120_000, "stream": stream})
    cancelled = narrow.metric('requests_total{outcome="cancelled"}')
    with narrow.connect(sent):
        wait_for_load(narrow, 1, 0)
        with narrow.connect(sent):
            wait_for_load(narrow, 1, 1)
        wait_for_load(narrow, 1, 0)
    wait_for_load(narrow, 0, 0)
    computed = narrow.metric("prompt_tokens_total")
    with narrow.connect(prefilling):
        wait_for_load(narrow, 1, 0)
    wait_for_load(narrow, 0, 0)
    assert narrow.metric("prompt_tokens_total") < computed + 120_000
    assert narrow.metric("kv_cache_used_tokens") == 0
    assert narrow.metric('requests_total{outcome="cancelled"}') == cancelled + 3


def test_a_waiting_stream_gets_comments_and_a_full_queue_gets_429(narrow):
    with narrow.connect(post_bytes(CHAT, ENDLESS)) as running:
        wait_for_load(narrow, 1, 0)
        with narrow.connect(post_bytes(COMPLETIONS, SHORT | {"stream": True, "n": 2})) as waiting:
            response = response_from(waiting)
            assert response.readline() == b":\n"
            refused = narrow.send(COMPLETIONS, SHORT)
            assert (refused.status, refused.json()["error"]["code"]) == (429, "queue_full")
            assert narrow.send("/health").status == 200
            running.close()
            assert response.read().endswith(b"data: [DONE]\n\n")


def test_idle_connections_make_way_and_busy_ones_do_not(random_model):
    with serving(random_model, "--max-connections", "3") as server, contextlib.ExitStack() as stack:
        for _ in range(10):
            stack.enter_context(server.connect(b"GET /"))
        for _ in range(3):
            busy = stack.enter_context(server.connect(post_bytes(CHAT, ENDLESS | {"stream": True})))
            assert response_from(busy).status == 200
        assert "limit of 3 connections" in server.send("/health").json()["error"]["message"]
        stack.close()
        wait_until(lambda: server.send("/health").status == 200)


def test_a_thousand_streams_are_open_at_once(random_model):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    body = {"prompt": "Hi", "max_tokens": 4, "stream": True, "ignore_eos": True}
    with serving(random_model, "--context", "64") as server, contextlib.ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in range(1000)]
        wait_until(lambda: server.metric("connections") > 1000)
        for connection in connections:
            connection.sendall(post_bytes(COMPLETIONS, body))
        for connection in connections:
            assert response_from(connection).read().count(b'"finish_reason":"length"') == 1
        assert server.metric("generated_tokens_total") == 4000
