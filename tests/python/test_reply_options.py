"""Stop strings, log-probabilities, biases and penalties, by each way to generate."""

import json
import math
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import lanewise as lw
from support.checkpoints import config_of, random_ids, random_tensors, write_folder
from support.reference_model import Reference, softmax
from support.scripted import scripted_folder

CONFIG = config_of("qwen2")
REFERENCE = Reference(CONFIG, random_tensors(CONFIG))
PROMPT = random_ids(12)

Way = Callable[..., Any]
WAYS: dict[str, Way] = {
    "generate": lambda model, prompt, **options: model.generate(prompt, **options),
    "batch": lambda model, prompt, **options: model.generate_batch([prompt] * 2, **options)[1],
    "submit": lambda model, prompt, **options: (
        lw.Engine(model, warm_up=False).submit(prompt, **options).result()
    ),
}
each_way = pytest.mark.parametrize("generate", WAYS.values(), ids=WAYS)


@pytest.fixture
def model() -> lw.Model:
    return lw.Model(write_folder(CONFIG))


def streams(model: lw.Model, **options: Any) -> tuple[list[lw.TextPiece], str | None]:
    """The pieces and the stop reason, on which a context, an engine and a plain reply agree."""
    pieces = list(model.stream("Hi", **options))
    reason = model.default_context.stop_reason
    request = lw.Engine(model, warm_up=False).submit("Hi", **options)
    assert (list(request), request.stop_reason) == (pieces, reason)
    answer = "".join(piece.text for piece in pieces if not piece.is_reasoning)
    assert request.result() == model.generate("Hi", **options) == answer
    return pieces, reason


@pytest.mark.parametrize(
    ("options", "texts", "reason"),
    [
        ({}, ["one", " two", " three"], "stop_token"),
        ({"stop": "ne tw"}, ["o"], "stop_string"),
        ({"stop": ["absent", "ne tw"]}, ["o"], "stop_string"),
        ({"stop": ("three", "wo")}, ["one", " t"], "stop_string"),
        ({"stop": "one"}, [], "stop_string"),
        ({"stop": "ne th"}, ["o", "ne two", " three"], "stop_token"),
        ({"stop": "ee!"}, ["on", "e two", " thr", "ee"], "stop_token"),
        ({"stop": "o!", "max_tokens": 2}, ["one", " tw", "o"], "max_tokens"),
        ({"stop": [], "max_tokens": 1}, ["one"], "max_tokens"),
    ],
)
def test_no_part_of_a_stop_string_is_given_out(options: Any, texts: list[str], reason: str) -> None:
    pieces, found = streams(lw.Model(scripted_folder("one two three")), **options)
    assert ([piece.text for piece in pieces], found) == (texts, reason)


def test_ids_end_with_the_token_that_completes_a_stop_string() -> None:
    model = lw.Model(scripted_folder("one two three"))
    expected = model.tokenizer.encode("one two")
    assert model.generate([0], stop="ne tw") == expected
    assert model.generate_batch([[0]], stop="ne tw") == [expected]


def test_a_stop_string_does_not_apply_to_reasoning() -> None:
    model = lw.Model(scripted_folder("<think>one</think>qe"))
    pieces, reason = streams(model, stop="e")
    assert (pieces, reason) == ([("one", True), ("q", False)], "stop_string")
    (completion,) = lw.Engine(model).submit("Hi", stop="e").completions()
    assert (completion.reasoning, completion.text) == ("one", "q")


def test_a_character_of_several_tokens() -> None:
    model = lw.Model(scripted_folder(*"鳥".encode(), "one"))  # A byte's token is its value.
    assert streams(model)[0] == [("鳥", False), ("one", False)]
    assert streams(model, max_tokens=2) == ([("\ufffd", False)], "max_tokens")
    assert streams(model, stop="鳥o") == ([], "stop_string")
    scored = list(lw.Engine(model).submit("Hi", max_tokens=3, logprobs=0).pieces())[:-1]
    assert [piece.text for piece in scored] == ["", "", "鳥"]
    assert bytes(piece.logprobs.token for piece in scored if piece.logprobs) == "鳥".encode()


@each_way
def test_logprobs_are_the_models_own_whatever_the_sampling(model: lw.Model, generate: Way) -> None:
    options = {"top_p": 0.05, "temperature": 2, "logit_bias": {5: 4}, "presence_penalty": 1}
    reply = generate(model, PROMPT, max_tokens=6, seed=1, logprobs=20, **options)
    assert reply == model.generate(PROMPT, max_tokens=6, seed=1, **options)
    assert [entry.token for entry in reply.logprobs] == reply
    expected = np.log(softmax(REFERENCE.logits(PROMPT + reply)))[len(PROMPT) - 1 : -1]
    for (token, logprob, top), row in zip(reply.logprobs, expected, strict=True):
        assert logprob == pytest.approx(row[token], abs=1e-4)
        assert [other for other, _ in top] == np.argsort(-row)[:20].tolist()
        np.testing.assert_allclose([score for _, score in top], np.sort(row)[:-21:-1], atol=1e-4)


def test_where_logprobs_are_found() -> None:
    model = lw.Model(scripted_folder("one two"))
    reply: Any = model.generate("Hi", logprobs=True)
    assert json.dumps(reply) == '"one two"'
    assert [entry.top for entry in reply.logprobs] == [[], []]
    assert pickle.loads(pickle.dumps(reply)).logprobs == reply.logprobs
    assert lw.Engine(model).submit("Hi", logprobs=0).logprobs == reply.logprobs
    stream = model.stream("Hi", logprobs=0)
    next(stream)
    assert model.default_context.logprobs == reply.logprobs[:1]
    assert type(model.generate("Hi", logprobs=False)) is str
    assert model.default_context.logprobs is None
    assert lw.Engine(model).submit("Hi").logprobs is None


@each_way
def test_a_bias_and_penalties_change_the_logits(model: lw.Model, generate: Way) -> None:
    first = int(REFERENCE.logits(PROMPT)[-1].argmax())
    biases = {first: -math.inf, PROMPT[0]: 6.0, 7: 5.0}
    expected: list[int] = []
    for _ in range(16):
        counts = np.bincount(expected, minlength=600)
        logits = REFERENCE.logits(PROMPT + expected)[-1] - 0.75 * counts - 1.5 * (counts > 0)
        logits[list(biases)] += list(biases.values())
        expected.append(int(logits.argmax()))
    assert 1 < expected.count(PROMPT[0]) < 16
    options = {"max_tokens": 16, "frequency_penalty": 0.75, "presence_penalty": 1.5}
    assert generate(model, PROMPT, logit_bias=biases, **options) == expected
    as_json = json.loads(json.dumps(biases))
    assert generate(model, PROMPT, logit_bias=as_json, **options) == expected


@each_way
def test_several_completions_follow_one_seed(model: lw.Model, generate: Way) -> None:
    replies = generate(model, PROMPT, max_tokens=8, seed=3, n=3)
    assert len({tuple(reply) for reply in replies}) == 3
    assert replies == model.generate(PROMPT, max_tokens=8, seed=3, n=3)
    assert replies[0] == generate(model, PROMPT, max_tokens=8, seed=3, n=1)


@each_way
@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"logprobs": 21}, ValueError, "'logprobs' is 21"),
        ({"logprobs": -1}, ValueError, "'logprobs' is -1"),
        ({"logit_bias": {600: 1}}, ValueError, "600"),
        ({"logit_bias": {2**40: 1}}, ValueError, "1099511627776"),
        ({"logit_bias": {1: math.nan}}, ValueError, "nan"),
        ({"logit_bias": {"yes": 1}}, TypeError, "'yes', but needs token ids"),
        ({"logit_bias": {1: "2"}}, TypeError, "'logit_bias' needs a number"),
        ({"logit_bias": [1, 2]}, TypeError, "maps tokens to numbers"),
        ({"presence_penalty": math.inf}, ValueError, "'presence_penalty' is inf"),
        ({"stop": ""}, ValueError, "stop"),
        ({"stop": [7]}, TypeError, "'stop' needs text"),
        ({"stop": "\ud800"}, ValueError, "surrogate"),
        ({"n": 0}, ValueError, "'n' is 0"),
        ({"n": 1.5}, TypeError, "'n' needs an integer"),
    ],
)
def test_a_bad_option_is_named(
    model: lw.Model, generate: Way, options: Any, error: type[Exception], words: str
) -> None:
    with pytest.raises(error, match=words):
        generate(model, PROMPT, **options)


def test_a_context_holds_one_completion(model: lw.Model) -> None:
    with pytest.raises(ValueError, match="'n' is 2"):
        lw.Context(model).generate(PROMPT, n=2)
