"""/v1/completions, through the official client."""

import numpy as np
import pytest

import lanewise as lw

GREEDY = {"model": "", "temperature": 0, "extra_body": {"ignore_eos": True}}
LISTS = ["tokens", "token_logprobs", "top_logprobs", "text_offset"]


@pytest.fixture(scope="module")
def model(random_model):
    return lw.Model(random_model, context=256)


def complete(client, prompt, **options):
    """The stream of the same request must join to the same choices."""
    options = GREEDY | options | {"prompt": prompt}
    plain = client.completions.create(**options)
    lenient = client.with_options()
    lenient._strict_response_validation = False  # Its types lack the nulls that OpenAI sends too.
    chunks = [chunk.choices[0] for chunk in lenient.completions.create(**options, stream=True)]
    for whole in plain.choices:
        own = [chunk for chunk in chunks if chunk.index == whole.index]
        assert "".join(chunk.text for chunk in own) == whole.text
        assert [chunk.finish_reason for chunk in own if chunk.finish_reason] == [
            whole.finish_reason
        ]
        for name in LISTS if whole.logprobs else []:
            joined = [item for chunk in own for item in getattr(chunk.logprobs, name)]
            assert joined == getattr(whole.logprobs, name)
    return plain


def test_a_reply_has_16_tokens_by_default(client, model):
    reply = complete(client, "The lanes")
    assert reply.usage.completion_tokens == 16
    assert reply.choices[0].finish_reason == "length"
    assert reply.choices[0].text == model.generate(
        "The lanes", max_tokens=16, stop_tokens=[], raw=True
    )


def test_a_prompt_is_a_text_or_ids_or_a_list_of_either(client, model):
    texts = ["The lanes", "differ; they're"]
    ids = [list(model.tokenizer.encode(text)) for text in texts]
    alone = [complete(client, text).choices[0].text for text in texts]
    assert complete(client, ids[0]).choices[0].text == alone[0]
    for prompts in (texts, ids):
        reply = complete(client, prompts, n=2)
        assert [(c.index, c.text) for c in reply.choices] == [(i, alone[i // 2]) for i in range(4)]
        assert reply.usage.prompt_tokens == sum(map(len, ids))


@pytest.mark.parametrize("max_tokens", [0, 3])
@pytest.mark.parametrize("text", ["a", "<|im_start|>Größe € " + "the lanes differ. " * 12])
def test_echo_gives_the_logprobs_of_the_prompt(server, model, text, max_tokens):
    client = server.client()
    client._strict_response_validation = False
    ids = list(model.tokenizer.encode(text))
    reply = complete(client, text, echo=True, logprobs=2, max_tokens=max_tokens)
    (choice,) = reply.choices
    found = choice.logprobs
    assert choice.text.startswith(text)
    assert (reply.usage.prompt_tokens, len(found.tokens)) == (len(ids), len(ids) + max_tokens)
    assert reply.usage.prompt_tokens_details.cached_tokens == 0
    assert found.token_logprobs[0] is found.top_logprobs[0] is None

    logits = np.asarray(lw.Context(model).logits(ids), np.float64)[:-1]
    expected = logits - np.log(np.exp(logits).sum(1, keepdims=True))
    own = slice(1, len(ids))
    np.testing.assert_allclose(
        found.token_logprobs[own], expected[range(len(ids) - 1), ids[1:]], atol=1e-5
    )
    best = [max(top.values()) for top in found.top_logprobs[own]]
    np.testing.assert_allclose(best, expected.max(1), atol=1e-5)
    for token, offset in zip(found.tokens[: len(ids)], found.text_offset, strict=False):
        assert token.startswith("bytes:") or text.startswith(token, offset)


def test_echo_needs_no_logprobs(client):
    echoed, plain = (complete(client, "The", echo=echo).choices[0] for echo in (True, False))
    assert (echoed.text, echoed.logprobs) == ("The" + plain.text, None)
