"""/v1/responses, through the official client."""

import json

import openai
import pytest

from support.served_models import HI, chat, serving_script

TOOL = {"type": "function", "name": "add", "parameters": {"type": "object"}, "strict": False}
SCRIPT = [
    *("<think>", "Let me", " add.", "</think>", "One", " moment."),
    *('<tool_call>\n{"name": "add", ', '"arguments": {"a"', ": 1}}\n</tool_call>"),
]


def without_ids(response):
    return [
        {key: value for key, value in item.to_dict().items() if key not in ("id", "call_id")}
        for item in response.output
    ]


def respond(client, **options):
    """The stream of the same request must keep the protocol's order, and give the same items."""
    options = {"model": "", "input": "Hi"} | options
    plain = client.responses.create(**options)
    events = list(client.responses.create(**options, stream=True))
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert (events[0].type, events[-1].type) == ("response.created", f"response.{plain.status}")
    final = events[-1].response
    assert without_ids(final) == without_ids(plain)
    assert final.usage.total_tokens == plain.usage.total_tokens

    for index, item in enumerate(final.output):
        own = [event for event in events if getattr(event, "output_index", None) == index]
        deltas = [event for event in own if event.type.endswith(".delta")]
        is_call = item.type == "function_call"
        assert "".join(e.delta for e in deltas) == (
            item.arguments if is_call else item.content[0].text
        )
        assert {getattr(event, "item_id", None) or event.item.id for event in own} == {item.id}
        assert {getattr(event, "content_index", 0) for event in own} == {0}
        ends = [event.type.rpartition(".")[2] for event in own]
        assert ends == ["added"] * (2 - is_call) + ["delta"] * len(deltas) + ["done"] * (
            3 - is_call
        )
        assert own[-1].item == item
    return plain


def test_reasoning_a_message_and_a_call_are_three_items():
    with serving_script(*SCRIPT) as server:
        client = server.client()
        response = respond(client, tools=[TOOL])
        reasoning, _, call = response.output
        assert reasoning.content[0].text == "Let me add."
        assert response.output_text == "One moment."
        assert (call.name, json.loads(call.arguments)) == ("add", {"a": 1})
        assert (response.status, response.usage.output_tokens) == ("completed", len(SCRIPT))
        assert response.usage.output_tokens_details.reasoning_tokens >= 2
        with client.responses.stream(model="", input="Hi", tools=[TOOL]) as stream:
            assert stream.get_final_response().output_text == "One moment."

        cut = respond(client, tools=[TOOL], max_output_tokens=len(SCRIPT) - 1)
        assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "max_output_tokens")
        assert [item.status for item in cut.output] == ["completed", "completed", "incomplete"]

        # Sent back, the items are one turn, as in Chat Completions.
        result = {"type": "function_call_output", "call_id": call.call_id, "output": "2"}
        again = respond(client, input=[*HI, *response.output, result], instructions="Be brief.")
        turn = {"role": "assistant", "content": "One moment.", "reasoning_content": "Let me add."}
        turn["tool_calls"] = [{"function": {"name": "add", "arguments": call.arguments}}]
        answer = {"role": "tool", "tool_call_id": call.call_id, "content": "2"}
        messages = [{"role": "system", "content": "Be brief."}, *HI, turn, answer]
        usage = client.chat.completions.create(model="", messages=messages).usage
        assert usage.prompt_tokens == again.usage.input_tokens
        assert usage.prompt_tokens_details.cached_tokens == usage.prompt_tokens - 1


def test_the_text_and_its_logprobs_are_those_of_a_chat(client):
    (expected,) = chat(client, temperature=0, max_tokens=6, logprobs=True, top_logprobs=2)
    parts = [{"role": "user", "content": [{"type": "input_text", "text": "Hi"}]}]
    response = respond(client, input=parts, temperature=0, max_output_tokens=6, top_logprobs=2)
    (part,) = response.output[0].content
    assert part.text == expected["content"]
    assert [entry.to_dict() for entry in part.logprobs] == expected["logprobs"]


def test_an_empty_reply_is_an_empty_message(client):
    assert respond(client, max_output_tokens=0).output[0].content[0].text == ""


def test_a_stored_response_is_never_found(client):
    with pytest.raises(openai.BadRequestError) as caught:
        client.responses.create(model="", input="Hi", previous_response_id="resp_1")
    assert caught.value.param == "previous_response_id"
