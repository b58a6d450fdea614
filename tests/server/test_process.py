"""The server's start, its end, and what it reports."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import openai
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.command import COMMAND, refusal
from support.engines import PATIENCE, wait_until
from support.served_models import ENDLESS, HI
from support.server import Server, post_bytes, serving


def test_a_port_in_use_is_reported_before_the_model_is_looked_for(server):
    message = refusal(f"serve no-such-model --port {server.port}")
    assert f"port {server.port}: it is already in use" in message


def test_a_bad_default_is_reported_at_the_start(random_model):
    assert "vocabulary" in refusal(f"serve {random_model} --port 0 --logit-bias 999=1")


def test_defaults_apply_unless_a_request_has_its_own(random_model):
    options = "--name mine --max-tokens 3 --temperature 0 --context 64"
    with serving(random_model, *options.split()) as server:
        create = server.client().chat.completions.create
        first, second, longer = (
            create(model="", messages=HI, **own) for own in ({}, {}, {"max_tokens": 4})
        )
    assert (first.model, first.choices) == ("mine", second.choices)
    assert (first.usage.completion_tokens, longer.usage.completion_tokens) == (3, 4)


def test_it_answers_503_while_loading_and_obeys_sigterm(random_model):
    os.mkfifo("template")  # Loading waits for it for ever.
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    words = [COMMAND, "serve", random_model, "--port", str(port), "--chat-template", "template"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        try:
            with open("template", "w"):
                server = Server(process, Path(), port)
                for path, body in (("/health", None), ("/v1/models", None), ("/v1/responses", {})):
                    reply = server.send(path, body)
                    assert (reply.status, reply.json()["error"]["code"]) == (503, "loading")
                assert server.send("/").status == server.send("/metrics").status == 200
                process.terminate()
                assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def test_sigterm_lets_accepted_requests_finish(random_model):
    with serving(random_model, "--max-sequences", "1", "--shutdown-timeout", "600") as server:
        with server.connect(post_bytes("/v1/chat/completions", ENDLESS)), server.connect() as idle:
            wait_until(lambda: server.metric("requests_running") == 1)
            idle = idle.dup()
            waiting = server.client().chat.completions.create(
                model="", messages=HI, max_tokens=50, stream=True, extra_body=ENDLESS
            )
            server.process.terminate()
            wait_until(lambda: server.send("/health").status == 503)
            assert server.send("/v1/completions", {"prompt": "Hi"}).status == 503
        with idle:
            assert list(waiting)[-1].choices[0].finish_reason == "length"
            assert server.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("seconds", ["0.1", "600"])
def test_the_time_limit_or_a_second_signal_ends_replies_with_an_error(random_model, seconds):
    with serving(random_model, "--shutdown-timeout", seconds) as server:
        stream = server.client().chat.completions.create(
            model="", messages=HI, stream=True, extra_body=ENDLESS
        )
        server.process.send_signal(signal.SIGINT)
        if seconds == "600":
            wait_until(lambda: server.send("/health").status == 503)
            server.process.terminate()
        with pytest.raises(openai.APIError, match="shut down"):
            list(stream)
        assert server.process.wait(PATIENCE) == 0


def test_prometheus_reads_the_metrics(server):
    def samples():
        families = text_string_to_metric_families(server.send("/metrics").body.decode())
        return {
            (sample.name.removeprefix("lanewise_"), *sample.labels.values()): sample.value
            for family in families
            for sample in family.samples
        }

    before = samples()
    server.send("/v1/chat/completions", ENDLESS | {"max_tokens": 7})
    server.send('/a"b', {})
    grown = {key: value - before.get(key, 0) for key, value in samples().items()}
    assert grown["generated_tokens_total",] == 7
    assert grown["requests_total", "completed"] == 1
    assert grown["http_responses_total", "/v1/chat/completions", "200"] == 1
    assert grown["http_responses_total", "other", "404"] == 1
    for name in ("time_to_first_token", "time_per_output_token", "request_duration"):
        assert grown[f"{name}_seconds_bucket", "+Inf"] == grown[f"{name}_seconds_count",] == 1
