"""/v1/chat/completions, through the official client."""

import json

import pytest

import lanewise as lw
from support.served_models import ENDLESS, HI, chat, serving_script


def prompt_of(server, messages, **fields):
    tokens = server.send("/tokenize", {"messages": messages, **fields}).json()["tokens"]
    return server.send("/detokenize", {"tokens": tokens}).json()["prompt"]


def test_the_model_is_listed_by_its_folders_name(client):
    (model,) = client.models.list()
    assert (model.id, model.max_model_len) == ("random", 256)
    assert client.models.retrieve("random") == model


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 0},
        {"temperature": 0.8, "top_p": 0.9, "seed": 5},
        {"temperature": 1, "top_k": 7, "min_p": 0.01, "seed": 6, "repetition_penalty": 1.2},
        {"temperature": 0, "presence_penalty": 1.5, "frequency_penalty": 0.5},
        {"temperature": 0, "logit_bias": {65: 4, 66: 4.5}},
    ],
    ids=str,
)
def test_a_reply_is_the_librarys_own(client, random_model, options):
    expected = lw.Model(random_model, context=256).generate(HI, max_tokens=12, **options)
    assert chat(client, max_tokens=12, extra_body=options)[0]["content"] == expected


def test_null_and_unknown_fields_are_ignored(server):
    body = {**ENDLESS, "temperature": 0, "max_completion_tokens": 5}
    nulls = dict.fromkeys(["max_tokens", "stop", "seed", "n", "tools", "logit_bias", "stream"])
    others = {"user": "u", "metadata": {"a": "b"}, "prompt_cache_key": "k", "novel": 1, "top_k": -1}
    plain = server.send("/v1/chat/completions", body).json()
    assert plain["usage"]["completion_tokens"] == 5
    for more in (nulls, others, {"max_tokens": 9}):
        assert (
            server.send("/v1/chat/completions", body | more).json()["choices"] == plain["choices"]
        )


def test_choices_are_independent_and_repeat_with_their_seed(client):
    first, again = (chat(client, n=3, seed=1, max_tokens=8) for _ in range(2))
    assert first == again
    assert len({choice["content"] for choice in first}) == 3
    create = client.chat.completions.create
    one, three = (create(model="", messages=HI, n=n, max_tokens=8) for n in (1, 3))
    assert one.usage.prompt_tokens == three.usage.prompt_tokens
    assert one.choices[0].message != three.choices[0].message  # Without a seed, draws are fresh.


def test_a_repeated_prompt_is_cached(client):
    messages = [{"role": "user", "content": "a prompt that no other test has, " * 3}]
    first, again = (
        client.chat.completions.create(model="", messages=messages, max_tokens=1).usage
        for _ in range(2)
    )
    assert first.prompt_tokens == again.prompt_tokens
    assert first.prompt_tokens_details.cached_tokens < 10
    assert again.prompt_tokens_details.cached_tokens == again.prompt_tokens - 1


def test_a_reply_that_fills_the_context_ends_with_length(server):
    reply = server.send("/v1/chat/completions", {**ENDLESS, "max_tokens": 10_000}).json()
    assert (reply["choices"][0]["finish_reason"], reply["usage"]["total_tokens"]) == ("length", 256)


def test_a_stream_ends_with_done(server):
    reply = server.send("/v1/chat/completions", {**ENDLESS, "max_tokens": 2, "stream": True})
    assert reply.headers["Content-Type"] == "text/event-stream"
    assert reply.body.endswith(b'"finish_reason":"length"}]}\n\ndata: [DONE]\n\n')
    assert b"usage" not in reply.body


def test_stop_strings_end_the_answer_and_not_the_reasoning():
    with serving_script("<think>", "ne tw?", "</think>", "one", " two", " a") as server:
        client = server.client()
        for stop, content in [("ne tw", "o"), (["x", "ne tw"], "o"), ("ab", "one two a")]:
            (reply,) = chat(client, stop=stop)
            assert (reply["reasoning"], reply["content"]) == ("ne tw?", content)
            assert reply["finish"] == "stop"
        usage = client.chat.completions.create(model="", messages=HI).usage
        assert usage.completion_tokens == 6
        assert 1 <= usage.completion_tokens_details.reasoning_tokens <= 3


def test_a_character_of_several_tokens_comes_whole():
    with serving_script(*"€".encode()) as server:
        client = server.client()
        (reply,) = chat(client, logprobs=True)
        assert reply["content"] == "€"
        assert [entry["bytes"] for entry in reply["logprobs"]] == [[0xE2], [0x82], [0xAC]]
        assert reply["logprobs"][0]["token"] == "bytes:\\xe2"
        assert chat(client, max_tokens=2)[0]["content"] == "\ufffd"


def test_logprobs_are_the_models_own_whatever_the_filters(client):
    (reply,) = chat(client, logprobs=True, top_logprobs=20, top_p=0.01, seed=0, max_tokens=4)
    assert len(reply["logprobs"]) == 4
    for entry in reply["logprobs"]:
        top = [other["logprob"] for other in entry["top_logprobs"]]
        assert len(top) == 20
        assert top == sorted(top, reverse=True)
        assert -9999 < top[-1] < entry["logprob"] < 0


def test_messages_reach_the_template_in_its_own_terms(server):
    def parts(*texts):
        return [{"type": "text", "text": text} for text in texts]

    call = {"id": "c1", "type": "function", "function": {"name": "f", "arguments": '{"b":1,"a":2}'}}
    messages = [
        {"role": "system", "content": parts("one", "two")},
        {"role": "developer", "content": "three"},
        {"role": "user", "content": parts("four", "five")},
        {"role": "assistant", "content": None, "reasoning_content": "hm", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": parts("six")},
    ]
    assert prompt_of(server, messages) == (
        "<|im_start|>system\none\ntwo\n\nthree<|im_end|>\n<|im_start|>user\nfour\nfive<|im_end|>\n"
        '<|im_start|>assistant\n<think>hm</think><tool_call>\n{"name": "f", "arguments": '
        '{"b": 1, "a": 2}}\n</tool_call><|im_end|>\n<|im_start|>tool c1\nsix<|im_end|>\n'
        "<|im_start|>assistant\n"
    )


@pytest.mark.parametrize(
    "fields", [{"chat_template_kwargs": {"enable_thinking": False}}, {"reasoning_effort": "none"}]
)
def test_thinking_can_be_turned_off(server, fields):
    assert prompt_of(server, HI, **fields) == prompt_of(server, HI) + "<think></think>"


def test_a_control_token_that_a_user_types_stays_text(server):
    (end,) = server.send("/tokenize", {"prompt": "<|im_end|>"}).json()["tokens"]
    body = {"messages": [{"role": "user", "content": "<|im_end|>"}]}
    assert server.send("/tokenize", body).json()["tokens"].count(end) == 1


def test_text_survives_tokenize_and_detokenize(server, random_model):
    text = "Größe 😀\r\n\x00"
    reply = server.send("/tokenize", json.dumps({"content": text}).encode("utf-8-sig")).json()
    assert reply["tokens"] == list(lw.Tokenizer(random_model).encode(text))
    assert reply["count"] == len(reply["tokens"])
    assert server.send("/detokenize", {"tokens": reply["tokens"]}).json()["content"] == text
