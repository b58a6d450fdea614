"""Generation: the cache, the ways to stop, and sampling."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import lanewise as lw
from support.checkpoints import config_of, random_ids, random_tensors, write_folder
from support.reference_model import Reference, relative_errors, softmax
from support.texts import SAMPLES, write_tokenizer

CONFIG = config_of("qwen2")
REFERENCE = Reference(CONFIG, random_tensors(CONFIG))
PROMPT = random_ids(30)


@pytest.fixture
def model() -> lw.Model:
    return lw.Model(write_tokenizer(write_folder(CONFIG)), context=4096)


def test_only_what_differs_from_the_last_sequence_is_read(model: lw.Model) -> None:
    context = lw.Context(model)
    assert context.size == 4096
    reply = context.generate(PROMPT, max_tokens=5)
    turns = [
        (PROMPT + reply + [1, 2], 34),
        ([*PROMPT[:11], 599, 3], 11),
        (PROMPT[:4], 3),
        ([599], 0),
    ]
    for prompt, reused in turns:
        assert context.generate(prompt, max_tokens=5) == lw.Context(model).generate(
            prompt, max_tokens=5
        )
        assert context.statistics[:2] == (reused, len(prompt) - reused)
    context.clear()
    context.generate([599, 1], max_tokens=0)
    assert context.statistics.reused_tokens == 0


def test_a_sequence_of_several_chunks_and_graphs(model: lw.Model) -> None:
    prompt = random_ids(760)
    reply = model.generate(prompt, max_tokens=20)
    expected = REFERENCE.logits(prompt + reply)
    assert reply == expected[759:-1].argmax(-1).tolist()
    assert (
        relative_errors(lw.Context(model).logits(prompt, last=300), expected[460:760]).max() < 2e-5
    )
    scores = np.log(softmax(expected))[np.arange(759), prompt[1:]]
    np.testing.assert_allclose(lw.Context(model).log_probabilities(prompt), scores, atol=1e-4)


def test_each_reason_to_stop(model: lw.Model) -> None:
    context = lw.Context(model, 40)
    reply = context.generate(PROMPT)
    assert (len(reply), context.stop_reason) == (10, "context_full")
    assert (context.generate(PROMPT, max_tokens=10), context.stop_reason) == (reply, "max_tokens")
    stopped = context.generate(PROMPT, stop_tokens=[reply[4]])
    assert (stopped, context.stop_reason) == (reply[: reply.index(reply[4])], "stop_token")
    with pytest.raises(ValueError, match=r"40 tokens, which leaves no room .* context of 40"):
        context.generate(PROMPT + reply)
    with pytest.raises(ValueError, match="41 tokens, but the context holds 40"):
        context.logits([*PROMPT, *reply, 1])


def test_the_end_of_a_turn_stops_a_reply(model: lw.Model) -> None:
    assert model.config.stop_tokens == [model.tokenizer.find("<|im_end|>")]


def test_the_models_own_settings_stand_unless_others_are_given(model: lw.Model) -> None:
    greedy = model.generate(PROMPT, max_tokens=8)
    settings = {"do_sample": True, "temperature": 0.8, "top_k": 5, "eos_token_id": [greedy[0], 599]}
    Path("model/generation_config.json").write_text(json.dumps(settings))
    own = lw.Model("model")
    assert own.generate(PROMPT, temperature=0) == []
    drawn = own.generate(PROMPT, max_tokens=8, seed=1, stop_tokens=[])
    assert drawn == model.generate(PROMPT, max_tokens=8, seed=1, temperature=0.8, top_k=5) != greedy


def test_draws_follow_the_seed_and_the_filters(model: lw.Model) -> None:
    replies = [model.generate(PROMPT, max_tokens=24, top_k=3, seed=seed) for seed in (1, 2, 1)]
    assert replies[0] == replies[2] != replies[1]
    ranks = np.argsort(np.argsort(-REFERENCE.logits(PROMPT + replies[0])[29:-1]))
    assert set(ranks[np.arange(24), replies[0]]) == {0, 1, 2}
    assert len({tuple(model.generate(PROMPT, max_tokens=9, temperature=2)) for _ in range(3)}) == 3


def test_a_penalty_sees_the_prompt_and_the_reply(model: lw.Model) -> None:
    reply = model.generate(PROMPT, max_tokens=60, repetition_penalty=100)
    assert len(set(reply) - set(PROMPT)) == 60


@pytest.mark.parametrize(
    ("prompt", "options", "error", "words"),
    [
        ([], {}, ValueError, "no tokens"),
        ([600], {}, ValueError, "token 600 is outside"),
        ([-1], {}, ValueError, "token -1 is outside"),
        ([2**40], {}, ValueError, "outside"),
        ([1.0], {}, TypeError, "integer"),
        ([1], {"temperature": -1}, ValueError, "'temperature' is -1"),
        ([1], {"top_p": float("nan")}, ValueError, "'top_p' is nan"),
        ([1], {"max_tokens": -1}, ValueError, "'max_tokens' is -1"),
        ([1], {"max_token": 1}, TypeError, "max_token"),
        ("a", {"raw": True, "system": "b"}, ValueError, "raw"),
        ({"role": "user", "content": "a"}, {}, TypeError, "in a list"),
        ([{"content": "a"}], {}, TypeError, "'role'"),
    ],
)
def test_a_refused_call_leaves_the_context_working(
    model: lw.Model, prompt: Any, options: Any, error: type[Exception], words: str
) -> None:
    reply = model.generate(PROMPT, max_tokens=3)
    running = model.stream_ids(PROMPT, max_tokens=3)
    with pytest.raises(error, match=words):
        model.generate(prompt, **options)
    assert list(running) == reply
    assert model.generate(PROMPT, max_tokens=3) == reply


def test_text_goes_through_the_chat_template_unless_it_is_raw(model: lw.Model) -> None:
    tokenizer = model.tokenizer
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    ids = model.generate(tokenizer.encode_chat(messages), max_tokens=9)
    answer = tokenizer.decode(ids, control_tokens=False)
    assert model.generate("Hi", system="Be brief.", max_tokens=9) == answer
    assert "".join(piece.text for piece in model.stream(messages, max_tokens=9)) == answer
    ids = model.generate(tokenizer.encode("Hi"), max_tokens=9)
    assert model.generate("Hi", raw=True, max_tokens=9) == tokenizer.decode(ids)


def test_logits_come_as_the_kind_that_was_given(model: lw.Model) -> None:
    assert isinstance(model.logits(PROMPT), lw.Tensor)
    batch = model.logits(np.array([PROMPT[:9], PROMPT[9:18]]), last=2)
    assert isinstance(batch, np.ndarray)
    assert relative_errors(batch[1], REFERENCE.logits(PROMPT[9:18])[-2:]).max() < 2e-5


def test_perplexity_scores_the_second_half_of_each_window(model: lw.Model) -> None:
    text = " ".join(SAMPLES[:8])
    ids = model.tokenizer.encode(text)
    windows = np.reshape(ids[: len(ids) // 64 * 64], (-1, 64))
    scores = [np.log(softmax(REFERENCE.logits(w)))[np.arange(32, 63), w[33:]] for w in windows]
    assert len(windows) > 1
    assert model.perplexity(text, window=64) == pytest.approx(np.exp(-np.mean(scores)), rel=1e-5)


def test_a_reply_that_was_overtaken_says_so(model: lw.Model) -> None:
    first = model.stream_ids(PROMPT)
    next(first)
    model.logits([1])
    with pytest.raises(RuntimeError, match="another sequence"):
        next(first)


def test_threads_share_a_model_or_a_context(model: lw.Model) -> None:
    prompts = [random_ids(20, seed) for seed in range(6)]
    expected = [model.generate(prompt, max_tokens=20) for prompt in prompts]

    def reply(prompt: list[int], shares_context: bool) -> list[int]:
        return (model if shares_context else lw.Context(model)).generate(prompt, max_tokens=20)

    with ThreadPoolExecutor(3) as pool:
        for shares_context in (True, False):
            assert list(pool.map(reply, prompts, [shares_context] * 6)) == expected


def test_ctrl_c_stops_loading(model: lw.Model) -> None:
    seen = []

    def interrupt(done: int, total: int) -> None:
        seen.append((done, total))
        os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        lw.Model("model", progress=interrupt)
    assert seen == [(600 * 64 * 4, lw.memory_need("model").weights)]
