"""generate, chat, tokenize and perplexity."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path
from typing import Any

import pytest

import lanewise as lw
from support.checkpoints import config_of, write_folder
from support.command import BUILD, COMMAND, ROOT, lanewise, refusal, start
from support.metal import STAND_IN, needs_stand_in
from support.python import start_python
from support.texts import SAMPLES, of_package, write_tokenizer


@pytest.fixture(autouse=True)
def model(_own_folder: None) -> lw.Model:
    return lw.Model(write_tokenizer(write_folder(config_of("qwen2"))))


def speak(line: str, status: int = 0, **options: Any) -> tuple[str, str]:
    result = start(line, **options)
    assert result.returncode == status, result.stderr
    return result.stdout.decode(), result.stderr.decode()


def as_line(text: str) -> str:
    return text.removesuffix("\n") + "\n"


def test_the_answer_goes_to_standard_output_and_the_rest_to_standard_error(model: lw.Model) -> None:
    out, notes = speak("generate model -p Hi -n 12 --system Brief")
    assert out == as_line(model.generate("Hi", max_tokens=12, system="Brief"))
    assert re.fullmatch(
        r"qwen2 with .* needs [\d.]+ GB \(weights .*\)\n"
        r"prompt: \d+ tokens at \d+ tokens/s; reply: 12 tokens at [\d.]+ tokens/s, [\d.]+ GB/s\n",
        notes,
    )


def test_each_option_reaches_the_model(model: lw.Model) -> None:
    flags = (
        "--temperature 0.9 --top-k 50 --top-p 0.8 --min-p 0.01 --repetition-penalty 1.5 --seed 7"
    )
    options: Any = {
        "temperature": 0.9,
        "top_k": 50,
        "top_p": 0.8,
        "min_p": 0.01,
        "repetition_penalty": 1.5,
    }
    expected = model.generate("Hi", raw=True, max_tokens=20, seed=7, **options)
    assert speak(f"generate model --raw -n 20 {flags}", input=b"Hi")[0] == as_line(expected)


def test_a_model_without_a_chat_template_continues_the_text(model: lw.Model) -> None:
    write_tokenizer(Path("model"), template=None)
    assert speak("generate model -p Hi -n 9")[0] == as_line(
        model.generate("Hi", raw=True, max_tokens=9)
    )
    assert "no chat template" in refusal("generate model -p Hi --system Brief")
    assert "no chat template" in refusal("chat model", input=b"")


def test_a_tokenizer_is_refused_before_anything_loads() -> None:
    Path("model/tokenizer.json").write_text('{"model": {"type": "WordLevel"}}')
    assert re.fullmatch("lanewise: .*'WordLevel'.*\n", refusal("generate model -p Hi"))
    assert "no tokenizer: " in lanewise("info model")


def test_a_full_context_gives_a_clear_stop() -> None:
    assert "context of 256 tokens is full" in speak("generate model -p Hi --logit-bias 0=99")[1]
    assert "trained on 256 tokens" in speak("generate model -p Hi -n 1 --context 257")[1]
    assert (
        "stopped: the context of 9 tokens is full"
        in speak("generate model -p Hi --raw --context 9")[1]
    )
    assert "no room for a reply in a context of 9" in refusal("generate model -p Hi --context 9")


@pytest.mark.parametrize(
    "words", ["-n -1", "--top-p 2", "--temperature nan", "--context 0", "--raw --system a", "-f b"]
)
def test_bad_usage_is_found_before_anything_is_loaded(words: str) -> None:
    assert "--help" in refusal(f"generate absent -p a {words}", status=2)


def test_a_chat_reuses_its_cache_and_outlives_a_message_that_is_too_long(model: lw.Model) -> None:
    lines = f"Hi\r\n\n{'far too long ' * 99}\nMore\n/clear\nHi\n/exit\nNever\n"
    out, notes = speak("chat model -n 5 --context 200", 1, input=lines.encode())
    first = model.generate("Hi", max_tokens=5)
    talk = [
        {"role": r, "content": c}
        for r, c in [("user", "Hi"), ("assistant", first), ("user", "More")]
    ]
    assert out == "".join(map(as_line, [first, model.generate(talk, max_tokens=5), first]))
    assert (notes.count("from the cache"), notes.count("The message is left out")) == (2, 1)


@pytest.mark.parametrize(("command", "status"), [("generate -p Hi", 130), ("chat", 0)])
def test_ctrl_c_stops_a_reply(command: str, status: int) -> None:
    words = [str(COMMAND), *command.split(), "model", "--context", "1000000"]
    pipes: Any = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    process: Any = subprocess.Popen(words, bufsize=0, **pipes)
    with process:
        process.stdin.write(b"Hi\n")
        start = process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        out, notes = process.communicate(timeout=60)
    assert process.returncode == status
    assert (start + out).decode().endswith("\n")
    assert re.search(rb"interrupted\nprompt: .*reply: \d+ tokens", notes)


def test_a_template_and_its_variables_can_be_given(model: lw.Model) -> None:
    Path("own.jinja").write_text("{{ messages[0].content }}{{ '!' * count }}", "utf-8-sig")
    flags = '--chat-template own.jinja --chat-template-kwargs {"count":3}'
    assert lanewise(f"tokenize model --chat -p Hi {flags}") == lanewise("tokenize model -p Hi!!!")
    expected = model.tokenizer.decode(
        model.generate(model.tokenizer.encode("Hi!!!"), max_tokens=5), control_tokens=False
    )
    assert speak(f"generate model -p Hi -n 5 {flags}")[0] == as_line(expected)
    assert speak(f"chat model -n 5 {flags}", input=b"Hi\n")[0] == as_line(expected)
    assert "'count' is undefined" in refusal("chat model --chat-template own.jinja", input=b"")
    assert "not valid JSON" in refusal("generate model -p Hi --chat-template-kwargs count=3")
    assert "absent.jinja" in refusal("generate model -p Hi --chat-template absent.jinja")


@pytest.mark.parametrize("command", ["generate model -n 5", "chat model -n 5"])
def test_text_from_windows_gives_the_same_reply(command: str) -> None:
    saved = "\ufeffHi\r\nthere\r\n".encode()
    assert speak(command, input=saved)[0] == speak(command, input=b"Hi\nthere\n")[0]


@pytest.mark.parametrize("command", ["generate model -n 5", "chat model -n 5"])
def test_standard_error_may_be_closed_or_full_but_not_the_output(command: str) -> None:
    expected = speak(command, input=b"Hi")[0].encode()
    with open("/dev/full", "wb") as full:
        for options in ({"stderr": full}, {"preexec_fn": lambda: os.close(2)}):
            result = start(command, input=b"Hi", **options)
            assert (result.returncode, result.stdout) == (0, expected)
        result = start(command, input=b"Hi\nMore\n", stdout=full)
    assert result.returncode == 1
    assert result.stderr.endswith(b"cannot write the output: No space left on device\n")


def test_tokenize() -> None:
    text = "".join(SAMPLES)
    Path("text.txt").write_bytes(text.encode())
    theirs = of_package(Path("model/tokenizer.json"))
    assert json.loads(lanewise("tokenize model -f text.txt")) == theirs.encode(text).ids
    assert lanewise("tokenize model", input=b"") == "[]\n"
    assert lanewise("tokenize model", input="\ufeff".encode()) == "[]\n"
    counts = [
        len(json.loads(lanewise(f"tokenize model -p <|im_end|> {flag}")))
        for flag in ("", "--plain", "--chat")
    ]
    assert 1 == counts[0] < counts[1] < counts[2]
    assert "not UTF-8: its byte 1 is 0xe9" in refusal(
        "tokenize model", input="né".encode("latin-1")
    )


def test_perplexity(model: lw.Model) -> None:
    text = "".join(SAMPLES)
    out, notes = speak("perplexity model - --context 64", input=text.encode())
    assert float(out.split()[1]) == pytest.approx(model.perplexity(text, window=64), abs=1e-3)
    assert "tokens/s" in notes
    assert "must have at least 4" in refusal("perplexity model -", input=b"a")


def test_info_says_what_a_model_needs_or_why_it_is_refused() -> None:
    described = json.loads(lanewise("info model --json"))["model"]
    assert (described["architecture"], described["cache_bytes"]) == (
        "qwen2",
        lw.memory_need("model").cache,
    )
    write_folder(config_of("qwen2", hidden_act="gelu"))
    assert re.search(r"refused .*'hidden_act' is 'gelu'", lanewise("info model"))


@needs_stand_in
def test_a_model_runs_through_metal() -> None:
    line = "generate model -p Hi -n 6"
    out, notes = speak(f"{line} --device metal", env={**os.environ, "LD_PRELOAD": str(STAND_IN)})
    assert "on metal" in notes
    assert out == speak(f"{line} --device cpu")[0]


def test_the_examples_run() -> None:
    assert start_python(ROOT / "examples/generate.py", "model").stdout
    assert start_python(ROOT / "examples/chat.py", "model").stdout
    assert "<|im_start|>" in start_python(ROOT / "examples/chat_prompt.py", "model").stdout
    assert start_python(ROOT / "examples/engine.py", "model").stdout
    for name in ("generate_example", "generate_batch_example"):
        subprocess.run([BUILD / "bin" / name, "model"], check=True, capture_output=True)
