"""Tool calls and structured output, from Python and from the command."""

import json
import re
import subprocess
from pathlib import Path
from typing import Literal

import pydantic
import pytest

import lanewise as lw
from support.command import BUILD, ROOT, refusal, start
from support.python import start_python
from support.served_models import random_folder

SCHEMA = {"properties": {"port": {"enum": ["Bergen", "Hull"]}}, "required": ["port"]}
ANSWERS = [{"port": "Bergen"}, {"port": "Hull"}]
TOOLS = [{"name": name, "parameters": SCHEMA, "strict": True} for name in ("tides", "winds")]
DIRECT = {"chat_template_kwargs": {"enable_thinking": False}, "seed": 0}


class Place(pydantic.BaseModel):
    port: Literal["Bergen", "Hull"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return random_folder(tmp_path_factory.mktemp("models") / "random", 1024)


@pytest.fixture(scope="module")
def model(folder):
    return lw.Model(folder)


@pytest.mark.parametrize(
    "schema", [SCHEMA, json.dumps(SCHEMA), Place], ids=["dict", "str", "class"]
)
def test_an_answer_fits_its_schema(model, schema):
    answer = model.generate("Where?", json_schema=schema, **DIRECT)
    assert json.loads(answer) in ANSWERS
    assert model.generate_batch(["Where?"], json_schema=schema, **DIRECT) == [answer]


def test_a_regex_or_a_grammar_constrains_any_kind_of_prompt(model):
    assert re.fullmatch(r"\d{4}", model.generate("When?", regex=r"\d{4}", raw=True))
    assert model.tokenizer.decode(model.generate([1, 2], grammar='root ::= "yes"')) == "yes"
    with pytest.raises(ValueError, match="'regex' is empty"):
        model.generate("Hi", regex="")
    with pytest.raises(ValueError, match=r"'json_schema'.*uniqueItems"):
        model.generate("Hi", json_schema={"type": "array", "uniqueItems": True})


@pytest.mark.parametrize("choice", ["winds", {"type": "function", "function": {"name": "winds"}}])
def test_each_interface_gives_the_same_call(model, choice):
    options = {"tools": TOOLS, "tool_choice": choice, **DIRECT}
    answer = model.generate("Wind?", **options)
    (call,) = answer.tool_calls
    assert (answer, call.name) == ("", "winds")
    assert json.loads(call.arguments) in ANSWERS

    context = lw.Context(model)
    assert (list(context.stream("Wind?", **options)), context.tool_calls) == ([], [call])
    with lw.Engine(model, warm_up=False) as engine:
        request = engine.submit("Wind?", **options)
        parts = [part for piece in request.pieces() for part in piece.calls]
        assert "".join(part.name + part.arguments for part in parts) == "".join(call)
        assert request.result().tool_calls == request.completions()[0].tool_calls == [call]


def test_an_answer_without_a_call_has_an_empty_list(model):
    assert model.generate("Hi", tools=TOOLS, tool_choice="none", max_tokens=3).tool_calls == []
    with pytest.raises(ValueError, match="currents"):
        model.generate("Hi", tools=TOOLS, tool_choice="currents")


def test_the_examples_run():
    folder = random_folder(Path("direct"), 1024, thinks=False)
    assert "tides {'port': " in start_python(ROOT / "examples/tools_and_json.py", folder).stdout
    for name, words in (("json", '"kind"'), ("tool_calls", "tides{")):
        assert words in subprocess.check_output(
            [BUILD / f"bin/generate_{name}_example", folder], text=True
        )


def test_the_command_takes_schemas_and_tools(folder):
    def output(options):
        direct = '--chat-template-kwargs {"enable_thinking":false}'
        result = start(f"generate {folder} {direct} {options}")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    Path("schema.json").write_text(json.dumps(SCHEMA, indent=1), "utf-8-sig", newline="\r\n")
    Path("tools.json").write_text(json.dumps(TOOLS))
    Path("digit.gbnf").write_text('root ::= "4"\n', "utf-8-sig", newline="\r\n")
    Path("lines").write_text(json.dumps({"prompt": "Where?", "json_schema": SCHEMA}))
    assert output("-p Where? --json-schema schema.json") in ANSWERS
    assert output('-p Where? --json-schema {"const":3}') == 3
    assert output("-p Which? --grammar digit.gbnf") == output("-p Which? --regex 4") == 4
    assert json.loads(output("--prompts lines")["text"]) in ANSWERS
    (call,) = output("-p Tides? --tools tools.json --tool-choice tides")["tool_calls"]
    assert (call["name"], json.loads(call["arguments"]) in ANSWERS) == ("tides", True)
    Path("empty.gbnf").touch()
    assert "is empty" in refusal(f"generate {folder} -p a --grammar empty.gbnf", 2)
    assert "line 1, column 8" in refusal(f'generate {folder} -p a --json-schema {{"a":1,}}')
    assert "absent.json" in refusal(f"generate {folder} -p a --json-schema absent.json", 2)
