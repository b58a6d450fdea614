"""Tool calls and structured output, through the official client."""

import enum
import json
import re
from pathlib import Path
from typing import Annotated, Literal

import jsonschema
import openai
import pydantic
import pytest

from support.command import ROOT
from support.python import start_python
from support.served_models import HI, chat, random_folder, serving_script
from support.server import serving

ARGUMENTS = {
    "type": "object",
    "properties": {"port": {"enum": ["Bergen", "Hull"]}, "high": {"type": "boolean"}},
    "required": ["port", "high"],
    "additionalProperties": False,
}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": ARGUMENTS, "strict": True}}
    for name in ("tides", "winds")
]
LOOSE = [{"type": "function", "function": {"name": name}} for name in ("tides", "winds")]
TWO_CALLS = [
    *("<think>", 'Try <tool_call>\n{"name": "winds"', "</think>", '<tool_call>\n{"name": "tid'),
    *('es", "arguments": {"port": "Hu', 'll"}}\n</tool_call>\n<tool_call>\n{"name": "winds", '),
    '"arguments": {}}\n</tool_call>',
]
NO_THINKING = {"reasoning_effort": "none"}


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Leaf(pydantic.BaseModel):
    colour: Colour
    size: Annotated[int, pydantic.Field(ge=1, le=99)] | None


class Tree(pydantic.BaseModel):
    kind: Literal["oak", "ash"]
    tag: Annotated[str, pydantic.Field(pattern=r"^[a-c]{2}\d$")]
    leaves: Annotated[list[Leaf], pydantic.Field(min_length=2, max_length=3)]


@pytest.fixture(scope="module", params=[[], ["--draft", "ngram"]], ids=["plain", "drafts"])
def roomy(random_model, request):
    with serving(random_model, "--context", "2048", *request.param) as server:
        yield server.client()


def test_calls_have_their_own_ids_and_a_cut_one_ends_with_length():
    with serving_script(*TWO_CALLS) as server:
        client = server.client()
        (reply,) = chat(client, tools=LOOSE)
        calls = [(name, json.loads(arguments)) for name, arguments in reply["calls"]]
        assert calls == [("tides", {"port": "Hull"}), ("winds", {})]
        assert (reply["reasoning"], reply["finish"]) == (TWO_CALLS[1], "tool_calls")
        with client.chat.completions.stream(model="", messages=HI, tools=LOOSE) as s:
            message = s.get_final_completion().choices[0].message
        assert len({call.id for call in message.tool_calls}) == 2
        assert not message.content

        (cut,) = chat(client, tools=LOOSE, max_tokens=5)
        assert (cut["finish"], cut["calls"][0][0]) == ("length", "tides")
        assert not chat(client)[0]["calls"]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"tool_choice": "required", "parallel_tool_calls": False}, {"tides", "winds"}),
        ({"tool_choice": {"type": "function", "function": {"name": "winds"}}}, {"winds"}),
        (
            {
                "tool_choice": {
                    "type": "allowed_tools",
                    "allowed_tools": {"mode": "required", "tools": LOOSE[:1]},
                },
                "parallel_tool_calls": False,
            },
            {"tides"},
        ),
    ],
)
def test_a_random_model_obeys_the_tool_choice(roomy, options, names):
    replies = chat(roomy, tools=TOOLS, n=8, seed=0, **options, **NO_THINKING)
    for reply in replies:
        ((_, arguments),) = reply["calls"]
        jsonschema.validate(json.loads(arguments), ARGUMENTS)
        assert (reply["content"], reply["finish"]) == ("", "tool_calls")
    assert {reply["calls"][0][0] for reply in replies} == names


def test_with_the_choice_none_a_model_cannot_call():
    with serving_script(*TWO_CALLS) as server:
        (reply,) = chat(server.client(), tools=LOOSE, tool_choice="none", max_tokens=20)
    assert not reply["calls"]
    assert "<tool_call>" not in reply["content"]


def test_the_clients_helpers_parse_a_random_models_reply(roomy):
    reply = roomy.chat.completions.parse(
        model="", messages=HI, response_format=Tree, n=6, seed=1, **NO_THINKING
    )
    assert len({choice.message.parsed.model_dump_json() for choice in reply.choices}) == 6
    off = {"effort": "none"}
    response = roomy.responses.parse(model="", input="Hi", text_format=Tree, reasoning=off)
    assert isinstance(response.output_parsed, Tree)


def test_the_example_runs():
    with serving(
        random_folder(Path("direct"), 2048, thinks=False), "--max-tokens", "200"
    ) as server:
        output = start_python(ROOT / "examples/openai_client.py", f"{server.url}/v1").stdout
    assert re.search(r"mood='(happy|sad)' is_question=", output)


def test_the_reasoning_before_json_is_free():
    with serving_script("<think>", "No JSON here", "</think>", '{"a": 1}') as server:
        (reply,) = chat(server.client(), response_format={"type": "json_object"}, logprobs=True)
    assert (reply["reasoning"], json.loads(reply["content"])) == ("No JSON here", {"a": 1})


@pytest.mark.parametrize(
    ("fields", "pattern"),
    [
        ({"regex": r"\d{3}-[äö]"}, r"\d{3}-[äö]"),
        ({"grammar": 'root ::= "(" [a-z] ")"'}, r"\([a-z]\)"),
        ({"structured_outputs": {"choice": ['a "b"', "c\n\\€"]}}, 'a "b"|c\n\\\\€'),
        ({"guided_json": {"type": "integer", "minimum": 10, "maximum": 19}}, r"1\d"),
    ],
)
def test_a_completion_follows_its_grammar(roomy, fields, pattern):
    reply = roomy.completions.create(model="", prompt="Hi", n=8, max_tokens=50, extra_body=fields)
    assert all(re.fullmatch(pattern, choice.text) for choice in reply.choices)


def test_what_cannot_be_enforced_is_refused_unless_the_tool_is_not_strict(roomy):
    schema = {"type": "object", "properties": {"a": {"type": "array", "uniqueItems": True}}}
    create = roomy.chat.completions.create
    options = {"model": "", "messages": HI, "max_tokens": 4}
    with pytest.raises(openai.BadRequestError, match="uniqueItems"):
        described = {"name": "s", "schema": schema}
        create(**options, response_format={"type": "json_schema", "json_schema": described})
    tool = {"type": "function", "function": {"name": "f", "parameters": schema}}
    create(**options, tools=[tool], tool_choice="required")
    tool["function"]["strict"] = True
    with pytest.raises(openai.BadRequestError, match="uniqueItems"):
        create(**options, tools=[tool])
