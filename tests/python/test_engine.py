"""A request's reply is the one that it gets alone, whatever else the engine is doing."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest

import lanewise as lw
from support.checkpoints import ARCHITECTURES, config_of, random_ids, random_tensors, write_folder
from support.engines import held, wait_until_idle
from support.scripted import scripted_folder
from support.texts import write_tokenizer

CONFIG = config_of("qwen2")  # Its second layer has a window of 8.
PAGE = 64
SETTINGS: list[dict[str, Any]] = [
    {},
    {"seed": 1},
    {"seed": 2, "top_k": 5, "temperature": 3},
    {"seed": 3, "top_p": 0.5, "frequency_penalty": 2, "logit_bias": {9: 6}},
    {"repetition_penalty": 2, "logit_bias": {9: 5, 10: 5}},
    {"presence_penalty": 3, "logit_bias": {11: 5}},
]


@pytest.fixture
def model() -> lw.Model:
    return lw.Model(write_tokenizer(write_folder(CONFIG)), device="cpu")


def alone(model: lw.Model, prompt: Any, **options: Any) -> Any:
    return lw.Context(model).generate(prompt, **options)


def check_crowd(engine: lw.Engine, prompts: list[list[int]], length: int) -> None:
    """Each has its own settings and length. Log-probabilities show any bit that differs."""
    options = [
        SETTINGS[i % len(SETTINGS)] | {"max_tokens": length - i, "logprobs": i % 3}
        for i in range(len(prompts))
    ]
    with held(engine):
        requests = [engine.submit(p, **o) for p, o in zip(prompts, options, strict=True)]
    for request, prompt, own in zip(requests, prompts, options, strict=True):
        expected = alone(engine.model, prompt, **own)
        assert list(request) == request.result() == expected
        assert request.logprobs == expected.logprobs
    wait_until_idle(engine)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_requests_join_and_leave_with_their_own_settings(architecture: str) -> None:
    model = lw.Model(write_folder(config_of(architecture)), device="cpu")
    engine = lw.Engine(model, max_sequences=4, step_tokens=24, warm_up=False)
    check_crowd(engine, [random_ids(1 + 13 * i, i) for i in range(8)], 12)


def test_replies_run_together(model: lw.Model) -> None:
    engine = lw.Engine(model)
    with held(engine):
        requests = [engine.submit([i], max_tokens=20, stop_tokens=[]) for i in range(16)]
    assert {len(request.result()) for request in requests} == {20}
    wait_until_idle(engine)
    counts = engine.statistics
    assert (counts.requests, counts.generated_tokens) == (17, 16 * 20 + 1)
    assert counts.steps < 30


def test_a_preempted_reply_keeps_its_tokens_and_its_penalties() -> None:
    model = lw.Model(write_folder(config_of("llama")), device="cpu")
    engine = lw.Engine(model, cache_tokens=4 * PAGE)
    check_crowd(engine, [random_ids(50, i) for i in range(6)], 100)
    assert engine.statistics.preemptions > 0
    assert engine.statistics.generated_tokens == 1 + sum(range(95, 101))


def test_without_a_seed_each_request_draws_afresh(model: lw.Model) -> None:
    replies = model.generate_batch([[1]] * 4, max_tokens=12, temperature=2, stop_tokens=[])
    assert len({tuple(reply) for reply in replies}) == 4


@pytest.mark.parametrize("length", [PAGE, 2 * PAGE, 2 * PAGE + 30])
def test_a_cached_prompt_gives_the_same_reply(model: lw.Model, length: int) -> None:
    engine, prompt = lw.Engine(model), random_ids(length)
    for turn, seed in enumerate([1, 2, 3, 1]):
        request = engine.submit(prompt, max_tokens=6, seed=seed, logprobs=1)
        assert (
            request.logprobs == alone(model, prompt, max_tokens=6, seed=seed, logprobs=1).logprobs
        )
        assert request.prompt_tokens == length
        least = (length - 1) // PAGE * PAGE
        assert least <= request.cached_tokens < length if turn else request.cached_tokens == 0


def test_equal_pages_after_different_prefixes_are_not_shared(model: lw.Model) -> None:
    engine, rest = lw.Engine(model), random_ids(PAGE + 5)
    for start in (1, 2):
        prompt = [start] * PAGE + rest
        request = engine.submit(prompt, max_tokens=3, logprobs=0)
        assert request.logprobs == alone(model, prompt, max_tokens=3, logprobs=0).logprobs
        assert request.cached_tokens == 0


def test_completions_share_their_prompt_and_stream_with_their_index(model: lw.Model) -> None:
    engine = lw.Engine(model)
    request = engine.submit(random_ids(2 * PAGE + 1), n=3, seed=1, max_tokens=5, stop_tokens=[])
    pieces = list(request)
    streamed = [[piece.token for piece in pieces if piece.index == i] for i in range(3)]
    assert streamed == [[*reply, None] for reply in request.result()]
    assert request.stop_reason == ["max_tokens"] * 3
    assert engine.statistics.prompt_tokens < 3 * PAGE


@pytest.mark.parametrize("kind", ["ngram", "model"])
def test_drafts_change_no_reply(kind: str) -> None:
    config = config_of("qwen2", num_hidden_layers=12)
    tensors = random_tensors(config)
    for name in tensors:  # The first layer then foretells much of what all of them do.
        if ".0." not in name and name.endswith(("o_proj.weight", "down_proj.weight")):
            tensors[name] *= 0.05
    model = lw.Model(write_folder(config, tensors), device="cpu")
    first = {
        name: tensors[name] for name in random_tensors(config_of("qwen2", num_hidden_layers=1))
    }
    small = write_folder(config_of("qwen2", num_hidden_layers=1), first, "small")
    draft = lw.Model(small, device="cpu") if kind == "model" else kind
    engine = lw.Engine(model, draft=draft, max_sequences=2, warm_up=False)
    check_crowd(engine, [[9, 10, 9, 11, i] * 4 for i in range(6)], 30)
    assert 0 < engine.statistics.accepted_tokens < engine.statistics.draft_tokens
    drafted = lw.Context(model, draft=draft).generate([9, 9], max_tokens=20)
    assert drafted == alone(model, [9, 9], max_tokens=20)


def test_nothing_after_a_stop_token_among_drafts_counts() -> None:
    model = lw.Model(scripted_folder("abcd"), device="cpu")
    engine = lw.Engine(model, draft="ngram")
    request = engine.submit("abcd<|im_end|>abcd<|im_end|>ab", raw=True)
    assert (request.result(), request.stop_reason) == ("cd", "stop_token")
    wait_until_idle(engine)
    assert engine.statistics.accepted_tokens > 0
    assert engine.statistics.generated_tokens == 2


@pytest.mark.parametrize("architecture", ["llama", "qwen2"])
def test_the_edge_of_the_pool(architecture: str) -> None:
    model = lw.Model(write_folder(config_of(architecture)), device="cpu")
    engine = lw.Engine(model, cache_tokens=2 * PAGE)
    size = engine.context
    assert size == engine.statistics.cache_tokens == 2 * PAGE
    with pytest.raises(ValueError, match=f"{size} tokens.* {size}"):
        engine.submit(random_ids(size))
    prompts = [random_ids(length, length) for length in (size - 1, 1, size - 1, PAGE)]
    requests = [engine.submit(prompt) for prompt in prompts]
    for request, prompt in zip(requests, prompts, strict=True):
        assert request.result() == alone(model, prompt, max_tokens=size - len(prompt))
        assert request.stop_reason == "context_full"


def test_nan_fails_one_request_and_reaches_no_other() -> None:
    tensors = random_tensors(CONFIG)
    tensors["model.embed_tokens.weight"][599] = np.nan
    model = lw.Model(write_folder(CONFIG, tensors), device="cpu")
    engine = lw.Engine(model, cache_tokens=3 * PAGE)
    options: Any = {"max_tokens": 5, "logit_bias": {599: -np.inf}}
    poisoned = [1, 2, 599, *range(PAGE)]
    for prompt in ([3], poisoned[:2], [1, 2, 3]):
        with held(engine):
            bad, good = engine.submit(poisoned, **options), engine.submit(prompt, **options)
        for way in (bad.result, bad.result, lambda bad=bad: list(bad)):
            with pytest.raises(ValueError, match="NaN or infinite"):
                way()
        assert bad.stop_reason is None
        assert bad.cached_tokens <= 2
        assert good.result() == alone(model, prompt, **options)
    with pytest.raises(ValueError, match=r"prompt 1: .*NaN"):
        engine.generate_batch([[3], poisoned], **options)
    wait_until_idle(engine)


def nan_embedding_folder(name: str, layers: int) -> str:
    """Token 599 gives NaN, and is often the model's choice."""
    config = config_of("llama", tie_word_embeddings=False, num_hidden_layers=layers)
    tensors = random_tensors(config)
    tensors["model.embed_tokens.weight"][599] = np.nan
    tensors["lm_head.weight"][599] *= 100
    return write_folder(config, tensors, name)


def test_a_draft_that_gives_nan_changes_no_reply() -> None:
    model = lw.Model(nan_embedding_folder("target", layers=24), device="cpu")
    draft = lw.Model(nan_embedding_folder("draft", layers=1), device="cpu")
    options = {"max_tokens": 30, "logit_bias": {599: -np.inf}}
    engine = lw.Engine(model, draft=draft, warm_up=False)
    assert engine.submit([1, 2], **options).result() == model.generate([1, 2], **options)
    assert 0 < engine.statistics.draft_tokens < 10


def test_the_graphs_of_all_batch_sizes_share_their_scratch() -> None:
    model = lw.Model(write_folder(config_of("llama", vocab_size=50_000)), device="cpu")
    before = model.device.memory_stats()["in_use"]
    with lw.Engine(model, max_sequences=16, warm_up=False) as engine:
        options = {"logprobs": 1, "top_p": 0.9, "seed": 1, "stop_tokens": []}
        with held(engine):
            requests = [engine.submit([i], max_tokens=2 + i, **options) for i in range(16)]
        for request in requests:
            request.result()
        logits = 16 * 50_000 * 4
        assert logits < model.device.memory_stats()["in_use"] - before < 5 * logits
    assert model.device.memory_stats()["pooled"] == 0


def test_a_bias_that_bans_every_token_is_refused_at_once(model: lw.Model) -> None:
    engine = lw.Engine(model, warm_up=False)
    all_but_one = dict.fromkeys(range(1, model.config.vocabulary), -np.inf)
    assert engine.submit([1], max_tokens=2, logit_bias=all_but_one | {0: 1}).result() == [0, 0]
    with pytest.raises(ValueError, match="leaves none of the model's 600 tokens"):
        engine.submit([1], logit_bias=all_but_one | {0: -np.inf})


def test_a_batch_takes_every_kind_of_prompt(model: lw.Model) -> None:
    prompts = ["Hi", [{"role": "user", "content": "Ho"}], [1, 2], np.array([3, 4])]
    expected = [alone(model, prompt, max_tokens=5) for prompt in prompts]
    assert model.generate_batch(iter(prompts), max_tokens=5) == expected
    assert model.generate_batch([]) == []
    for options in ({"raw": True}, {"system": "Be brief."}):
        reply = alone(model, "Hi", max_tokens=5, **options)
        assert model.generate_batch(["Hi"], max_tokens=5, **options) == [reply]
    with pytest.raises(TypeError, match="in a list"):
        model.generate_batch("Hi")


def test_a_bad_prompt_in_a_batch_is_named_and_stops_the_rest(model: lw.Model) -> None:
    engine = lw.Engine(model)
    with held(engine), pytest.raises(ValueError, match=r"prompt 2: .*token 600") as kept:
        engine.generate_batch([[1], [2], [600]])
    wait_until_idle(engine)
    assert kept.traceback
    assert engine.statistics.generated_tokens <= 1


def test_threads_share_an_engine(model: lw.Model) -> None:
    engine = lw.Engine(model, max_sequences=3)
    prompts = [random_ids(20, seed) for seed in range(12)]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda prompt: list(engine.submit(prompt, max_tokens=9)), prompts))
    assert replies == [alone(model, prompt, max_tokens=9) for prompt in prompts]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"max_sequences": 0}, ValueError, "'max_sequences' is 0"),
        ({"cache_tokens": -1}, ValueError, "'cache_tokens' is -1"),
        ({"cache_tokens": 1.5}, TypeError, "needs an integer"),
        ({"draft": "other.gguf"}, ValueError, "'ngram' or a loaded model"),
        ({"draft": 3}, TypeError, "'draft' needs a loaded Model"),
    ],
)
def test_a_bad_engine_is_refused(
    model: lw.Model, options: Any, error: type[Exception], words: str
) -> None:
    with pytest.raises(error, match=words):
        lw.Engine(model, **options)


def test_the_default_context_is_the_models_own(model: lw.Model) -> None:
    assert model.context == lw.Context(model).size == lw.Engine(model).context == 256
    assert lw.memory_need("model") == lw.memory_need("model", context=256)
