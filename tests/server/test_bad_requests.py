"""Each refusal is in OpenAI's form, and names its field."""

import json

import numpy as np
import openai
import pytest

from support.checkpoints import config_of, random_tensors, write_folder
from support.served_models import HI, TEMPLATE
from support.server import serving
from support.texts import write_tokenizer

CHAT, COMPLETIONS, RESPONSES = "/v1/chat/completions", "/v1/completions", "/v1/responses"
GOOD = {CHAT: {"messages": HI}, COMPLETIONS: {"prompt": "Hi"}, RESPONSES: {"input": "Hi"}}
TOOL = {"type": "function", "function": {"name": "f"}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}


def error_of(reply, status=400):
    assert reply.status == status, reply.body
    (error,) = reply.json().values()
    assert list(error) == ["message", "type", "param", "code"]
    return error


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("path", "fields", "param"),
    [
        (CHAT, {"messages": None}, "messages"),
        (CHAT, {"messages": []}, "messages"),
        (CHAT, {"messages": "Hi"}, "messages"),
        (CHAT, {"messages": [7]}, "messages[0]"),
        (CHAT, {"messages": [{"role": "king", "content": ""}]}, "messages[0].role"),
        (CHAT, {"messages": [{"role": "user"}]}, "messages[0].content"),
        (CHAT, {"messages": [{"role": "user", "content": [IMAGE]}]}, "messages[0].content[0]"),
        (CHAT, {"temperature": "hot"}, "temperature"),
        (CHAT, {"temperature": -1}, "temperature"),
        (CHAT, {"temperature": 1e300}, "temperature"),
        (CHAT, {"top_p": 1.5}, "top_p"),
        (CHAT, {"max_tokens": -2}, "max_tokens"),
        (CHAT, {"max_completion_tokens": 1.5}, "max_completion_tokens"),
        (CHAT, {"n": 0}, "n"),
        (CHAT, {"n": 129}, "n"),
        (CHAT, {"seed": "1"}, "seed"),
        (CHAT, {"stop": [1]}, "stop[0]"),
        (CHAT, {"stop": list(map(str, range(65)))}, "stop"),
        (CHAT, {"logit_bias": {"600": 1}}, "logit_bias"),
        (CHAT, {"logit_bias": {"Hi": 1}}, "logit_bias"),
        (CHAT, {"logprobs": True, "top_logprobs": 21}, "top_logprobs"),
        (CHAT, {"top_logprobs": 2}, "top_logprobs"),
        (CHAT, {"modalities": ["text", "audio"]}, "modalities"),
        (CHAT, {"functions": [{"name": "f"}]}, "functions"),
        (CHAT, {"mirostat": 2}, "mirostat"),
        (CHAT, {"chat_template": "{{ 1 }}"}, "chat_template"),
        (CHAT, {"chat_template_kwargs": []}, "chat_template_kwargs"),
        (CHAT, {"tools": [{"type": "web_search"}]}, "tools[0].type"),
        (CHAT, {"tools": [TOOL, TOOL]}, "tools[1].function.name"),
        (CHAT, {"tool_choice": "required"}, "tool_choice"),
        (CHAT, {"tools": [TOOL], "tool_choice": {"function": {"name": "g"}}}, "tool_choice"),
        (CHAT, {"response_format": {"type": "yaml"}}, "response_format.type"),
        (CHAT, {"response_format": {"type": "json_object"}, "regex": "a"}, "response_format"),
        (COMPLETIONS, {"prompt": None}, "prompt"),
        (COMPLETIONS, {"prompt": ""}, "prompt"),
        (COMPLETIONS, {"prompt": [1, 600]}, "prompt"),
        (COMPLETIONS, {"prompt": ["a", [-1]]}, "prompt[1]"),
        (COMPLETIONS, {"prompt": ["a"] * 2049}, "prompt"),
        (
            COMPLETIONS,
            {"prompt": [[1] * 200] * 8, "n": 128, "echo": True, "logprobs": 20},
            "prompt",
        ),
        (
            COMPLETIONS,
            {"response_format": {"type": "json_schema", "schema": ""}},
            "response_format.schema",
        ),
        (COMPLETIONS, {"logprobs": 21}, "logprobs"),
        (COMPLETIONS, {"suffix": "end"}, "suffix"),
        (COMPLETIONS, {"best_of": 2}, "best_of"),
        (RESPONSES, {"input": [{"type": "item_reference", "id": "x"}]}, "input[0].type"),
        (RESPONSES, {"background": True}, "background"),
        (RESPONSES, {"conversation": "c"}, "conversation"),
        (RESPONSES, {"text": {"format": {"type": "json_schema"}}}, "text.format.schema"),
    ],
)
def test_a_bad_field_is_named(server, path, fields, param, stream):
    error = error_of(server.send(path, GOOD[path] | fields | {"stream": stream}))
    assert (error["param"], error["type"]) == (param, "invalid_request_error")
    assert error["message"].startswith(f"'{param}' ")


@pytest.mark.parametrize("stream", [False, True])
def test_a_prompt_must_leave_room_in_the_context(server, stream):
    error = error_of(server.send(COMPLETIONS, {"prompt": [5] * 300, "stream": stream}))
    assert error["code"] == "context_length_exceeded"
    assert "256" in error["message"] and "300" in error["message"]
    assert server.send(COMPLETIONS, {"prompt": [5] * 256}).status == 400
    assert server.send(COMPLETIONS, {"prompt": [5] * 255}).status == 200
    long = [{"role": "user", "content": "x " * 300}]
    for path, body in ((CHAT, {"messages": long}), (RESPONSES, {"input": long})):
        assert error_of(server.send(path, body | {"stream": stream}))["code"] == error["code"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "is not JSON"),
        (b'{"prompt": "Hi"} {}', "is not JSON"),
        (b'{"prompt": "\\ud800"}', "surrogate"),
        (b'{"prompt": "\xff"}', "UTF-8"),
        (b'{"prompt": "Hi", "temperature": NaN}', "is not JSON"),
        (b'{"prompt": "Hi", "temperature": 1e999}', "overflow"),
        (b"[]", "must be a JSON object"),
        (b"[" * 1_000_000, "more than 64 levels"),
        (b"[" + b"0," * 4_000_001, "more than 4000000 values"),
    ],
    ids=lambda value: str(value[:30]),
)
def test_a_body_must_be_json_within_limits(server, body, words):
    assert words in error_of(server.send(COMPLETIONS, body))["message"]


def test_an_object_may_have_very_many_keys_and_the_last_of_a_name_counts(server):
    keys = json.dumps(dict.fromkeys(map(str, range(200_000)), 0))[1:-1]
    body = f'{{"max_tokens": -1, "prompt": "Hi", {keys}, "max_tokens": 1}}'
    assert server.send(COMPLETIONS, body.encode()).status == 200


def test_an_unknown_path_or_method_says_what_to_use(server):
    assert "ends in /v1" in error_of(server.send("/chat/completions", {}), 404)["message"]
    assert error_of(server.send("/page/../../etc/passwd"), 404)["code"] == "unknown_url"
    reply = server.send(CHAT)
    assert "POST" in error_of(reply, 405)["message"]
    assert reply.headers["Allow"] == "POST"


def test_a_failure_in_a_reply_is_never_a_silent_end(tmp_path):
    config = config_of("llama", tie_word_embeddings=False)
    tensors = random_tensors(config)
    tensors["model.embed_tokens.weight"][ord("Z")] = np.nan
    write_tokenizer(tmp_path / "model", template=TEMPLATE)
    with serving(write_folder(config, tensors)) as server:
        client = server.client()
        options = {"model": "", "extra_body": {"logit_bias": {ord("Z"): 100}}}
        for create, prompt in (
            (client.chat.completions.create, {"messages": HI}),
            (client.responses.create, {"input": "Hi"}),
        ):
            with pytest.raises(openai.InternalServerError, match="NaN"):
                create(**options, **prompt)
            stream = create(**options, **prompt, stream=True)
            with pytest.raises(openai.APIError, match="NaN"):
                list(stream)
        scored = {"prompt": "aZb", "echo": True, "logprobs": 0, "max_tokens": 0}
        assert "NaN" in error_of(server.send(COMPLETIONS, scored), 500)["message"]
        assert server.send(COMPLETIONS, {"prompt": "a", "max_tokens": 1}).status == 200
        assert server.metric('requests_total{outcome="failed"}') == 5
