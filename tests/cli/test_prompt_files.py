"""`generate --prompts`, and the flags of the engine."""

import json
import os
import pty
import select
import signal
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import lanewise as lw
from support.checkpoints import config_of, random_tensors, write_folder
from support.command import COMMAND, refusal, start
from support.scripted import scripted_folder
from support.texts import write_tokenizer

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Größe?"}]
ENDLESS = {"prompt": "Hi", "max_tokens": 199_000, "stop_tokens": []}


@pytest.fixture(autouse=True)
def model(_own_folder: None) -> lw.Model:
    return lw.Model(write_tokenizer(write_folder(config_of("qwen2"))))


def as_lines(*values: Any) -> bytes:
    return b"".join(json.dumps(value).encode() + b"\n" for value in values)


def results(data: bytes, flags: str = "-n 5", status: int = 0, model: str = "model") -> list[Any]:
    Path("prompts.jsonl").write_bytes(data)
    result = start(f"generate {model} --prompts prompts.jsonl {flags}")
    assert result.returncode == status, result.stderr
    return sorted(map(json.loads, result.stdout.splitlines()), key=lambda each: each["line"])


def running(*flags: str, **streams: Any) -> Any:
    words = [str(COMMAND), "generate", "model", "--context", "200000", "--prompts", "-", *flags]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
    return subprocess.Popen(words, bufsize=0, **pipes)


def test_each_line_has_its_own_options_over_the_flags(model: lw.Model) -> None:
    own = {"seed": 1, "top_k": 9, "logit_bias": {"7": 3}, "presence_penalty": 1, "max_tokens": 8}
    found = results(
        as_lines(
            "Hi",
            {"id": "a", "messages": CHAT},
            {"id": {"row": 3}, "prompt": "Hi", "raw": True, "tools": [], **own},
            {"prompt": "Größe?", "system": "Be brief.", "seed": None, "max_tokens": 5.0},
            {"id": 2**64 - 1, "prompt": [1, 2], "chat_template_kwargs": {}},
        )
    )
    ids = model.tokenizer.encode_chat([{"role": "user", "content": "Hi"}])
    assert found[0] | {"cached_tokens": 0} == {
        "version": 1,
        "line": 1,
        "index": 0,
        "text": model.generate("Hi", max_tokens=5),
        "stop_reason": "max_tokens",
        "prompt_tokens": len(ids),
        "cached_tokens": 0,
        "tokens": model.generate(ids, max_tokens=5),
    }
    assert [each.get("id") for each in found] == [None, "a", {"row": 3}, None, 2**64 - 1]
    assert found[1]["text"] == found[3]["text"] == model.generate(CHAT, max_tokens=5)
    assert found[2]["text"] == model.generate("Hi", raw=True, **own)
    assert found[4]["tokens"] == model.generate([1, 2], max_tokens=5)


def test_tools_and_variables_reach_the_template(model: lw.Model) -> None:
    Path("own.jinja").write_text("{{ messages[0].content }}{{ tools | tojson }}{{ mood }}")
    line = {"prompt": "Hi", "tools": [{"z": 1, "a": 2}], "chat_template_kwargs": {"mood": "!"}}
    (found,) = results(as_lines(line), "-n 5 --chat-template own.jinja")
    ids = model.tokenizer.encode('Hi[{"z": 1, "a": 2}]!')
    assert found["tokens"] == model.generate(ids, max_tokens=5)


BAD_LINES = {
    b"Hi": "not one whole JSON value: at column 1, near 'Hi': syntax error",
    b'{"prompt": "a", "seed": NaN}': '"seed": NaN}',
    b'{"prompt": "a", "seed": 1e999}': "a number that is too large",
    b'{"prompt": "Hi"} "Ho"': "not one whole JSON value",
    b'["Hi"]': "it is a JSON array",
    b"{}": "has neither",
    b'{"prompt": "a", "messages": []}': "has both",
    b'{"text": "Hi"}': "takes no 'text'; it takes prompt, messages, id",
    b'{"prompt": 3}': "'prompt' needs text or a list of token ids",
    b'{"prompt": [{"role": "user"}]}': "a chat goes in 'messages'",
    b'{"prompt": [600]}': "token 600 is outside",
    b'{"messages": ["Hi"]}': "message 1 must be an object with a 'role'",
    b'{"prompt": "a", "raw": true, "system": "b"}': "a raw prompt can have no",
    b'{"prompt": "a", "top_k": "9"}': "'top_k' needs a number, but got text",
    b'{"prompt": "a", "top_p": 2}': "'top_p' is 2",
    b'{"prompt": "a", "logit_bias": {"yes": 1}}': "has the key 'yes'",
    b'{"prompt": "a", "logit_bias": [1, 2]}': "must be an object",
    b'{"prompt": "a", "stop": {"a": "b"}}': "'stop' cannot be an object",
    as_lines({"prompt": "a", "id": [2**64]}).strip(): "too large to be copied exactly",
    b'"\\ud800"': "surrogate",
    b'"n\xe9"': "not UTF-8",
    b"[" * 100_000: "100 levels of nesting",
    as_lines("q" * 300).strip(): "context of 256",
}


def test_a_bad_line_gets_an_error_and_the_others_go_on(model: lw.Model) -> None:
    data = b"\n".join([*BAD_LINES, b'{"id": 7, "prompt": "Hi", "n": 0}', b'"Hi"'])
    *errors, with_id, good = results(data, status=1)
    for number, (found, words) in enumerate(zip(errors, BAD_LINES.values(), strict=True), 1):
        assert set(found) == {"version", "line", "error"}
        assert found["error"].startswith(f"line {number}: ")
        assert words in found["error"]
    assert (with_id["id"], "error" in with_id) == (7, True)
    assert good["text"] == model.generate("Hi", max_tokens=5)
    notes = start("generate model --prompts prompts.jsonl -n 1").stderr.decode()
    assert f"{len(errors) + 1} of {len(errors) + 2} prompts failed, first line 1: " in notes


def test_a_request_that_fails_gets_an_error_too() -> None:
    tensors = random_tensors(config_of("qwen2"))
    tensors["model.embed_tokens.weight"][599] = np.nan
    write_folder(config_of("qwen2"), tensors)
    bad, good = results(as_lines({"prompt": [599]}, "Hi"), "-n 1", 1)
    assert "NaN" in bad["error"]
    assert len(good["tokens"]) == 1


def test_a_line_past_the_limit_is_skipped() -> None:
    long, good = results(b'"' + b"a" * (65 << 20) + b'"\n"Hi"', status=1)
    assert long["error"] == "line 1: it is past the limit of 64 MiB"
    assert (good["line"], len(good["tokens"])) == (2, 5)


def test_files_as_people_save_them() -> None:
    plain = [each["text"] for each in results(as_lines("Hi", "Ho"))]
    found = results('\ufeff"Hi"\r\n\r\n \t\n\ufeff"Ho"'.encode())
    assert [(each["line"], each["text"]) for each in found] == list(zip((1, 4), plain, strict=True))
    assert results(b"") == []
    Path("wide.jsonl").write_text('"Hi"\n', "utf-16")
    assert refusal("generate model --prompts wide.jsonl").startswith(
        "lanewise: wide.jsonl: it is in UTF-16"
    )
    assert refusal("generate model --prompts absent").startswith("lanewise: cannot read absent")
    assert refusal("generate model --prompts .").startswith("lanewise: cannot read .")
    assert b"--prompts takes" in start("generate model -n 1 -f prompts.jsonl").stderr


def test_results_come_as_they_finish_and_ctrl_c_loses_none() -> None:
    with running("-n", "2") as process:
        process.stdin.write(as_lines(ENDLESS, "Hi"))
        assert json.loads(process.stdout.readline())["line"] == 2
        process.stdin.write(as_lines("Ho"))
        assert json.loads(process.stdout.readline())["line"] == 3
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert process.stdout.read() == b""
        assert b"answered 2 prompts" in process.stderr.read()


def test_only_so_many_lines_are_read_ahead() -> None:
    data = as_lines(*[{"prompt": [1], "max_tokens": 1}] * 3000)
    result = start("generate model --prompts - --max-sequences 1", input=data + b"bad")
    lines = [json.loads(line)["line"] for line in result.stdout.splitlines()]
    assert sorted(lines) == list(range(1, 3002))
    assert lines.index(3001) >= 3000 - 512


def test_a_terminal_shows_progress() -> None:
    screen, own = pty.openpty()
    with running("-n", "2", stderr=own, env={**os.environ, "TERM": "xterm"}) as process:
        process.stdin.write(as_lines(ENDLESS, "Hi", 3))
        shown = b""
        while b"2 done, 1 failed, 1 running" not in shown:
            assert select.select([screen], [], [], 60)[0], shown
            shown += os.read(screen, 4096)
        process.kill()
    os.close(screen)
    os.close(own)


def test_a_full_disk_ends_the_run() -> None:
    with open("/dev/full", "wb") as full:
        line = "generate model --prompts - -n 1 --context 200000"
        result = start(line, input=as_lines(ENDLESS, "Hi"), stdout=full)
    assert result.returncode == 1
    assert result.stderr.endswith(b"cannot write the output: No space left on device\n")


def test_completions_and_logprobs_come_as_json(model: lw.Model) -> None:
    out = start("generate model -p Hi -n 3 --seed 1 --completions 2 --logprobs 2").stdout
    found = [json.loads(line) for line in out.splitlines()]
    expected = model.generate("Hi", max_tokens=3, seed=1, n=2, logprobs=2)
    assert [(each["index"], each["text"]) for each in found] == list(enumerate(expected))
    for each, reply in zip(found, expected, strict=True):
        for entry, (token, logprob, top) in zip(each["logprobs"], reply.logprobs, strict=True):
            assert (entry["token"], entry["logprob"]) == (token, pytest.approx(logprob, abs=1e-4))
            assert entry["text"] == model.tokenizer.decode([token])
            assert [other["token"] for other in entry["top"]] == [other for other, _ in top]


def test_stop_strings_and_reasoning() -> None:
    scripted_folder("<think>q</think>one two three")
    flags = ["--stop", "[a,b]", "--stop", "ne tw"]
    for command in ("generate", "chat"):
        assert (
            subprocess.run(
                [COMMAND, command, "scripted", *flags], input=b"Hi", capture_output=True, check=True
            ).stdout
            == b"o\n"
        )
    assert start("generate scripted -p Hi --stop [e,w] --stop x,n").stdout == b"one two three\n"
    found = json.loads(start("generate scripted -p Hi --stop three --json").stdout)
    assert (found["reasoning"], found["text"]) == ("q", "one two ")
    assert found["stop_reason"] == "stop_string"


@pytest.mark.parametrize("draft", ["", "--draft ngram", "--draft model --reproducible"])
def test_each_new_flag_reaches_the_reply(model: lw.Model, draft: str) -> None:
    flags = f"-n 12 --logit-bias 97=9,98=8 --presence-penalty -1 --frequency-penalty 2 {draft}"
    options: Any = {"logit_bias": {97: 9, 98: 8}, "presence_penalty": -1, "frequency_penalty": 2}
    expected = model.generate("Hi", max_tokens=12, **options)
    for command in ("generate", "chat"):
        out = start(f"{command} model {flags}", input=b"Hi").stdout.decode()
        assert out == expected.removesuffix("\n") + "\n"
    sizes = "--max-sequences 2 --cache-tokens 512 --step-tokens 16"
    found = results(as_lines(*["Hi"] * 3), f"{flags} {sizes}")
    assert [each["text"] for each in found] == [expected] * 3


@pytest.mark.parametrize(
    "words",
    [
        "-p a --prompts b",
        "-p a --max-sequences 2",
        "-p a --logit-bias 3",
        "-p a --logit-bias a=1",
        "-p a --presence-penalty nan",
        "-p a --completions 0",
        "--prompts b --cache-tokens 0",
    ],
)
def test_bad_usage_is_found_before_anything_is_loaded(words: str) -> None:
    assert "--help" in refusal(f"generate absent {words}", status=2)
