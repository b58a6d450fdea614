"""--profile, --profile-trace, and what `inspect --stats` learns by compiling."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from support.checkpoints import config_of, write_folder
from support.command import lanewise, refusal, start
from support.texts import write_tokenizer


def test_run_prints_its_launches_beside_the_result() -> None:
    np.save("x.npy", np.ones((4, 8), "f4"))
    result = start("run softmax x.npy --profile")
    assert result.stdout.decode() == lanewise("run softmax x.npy")
    assert re.match(r"kernel +groups +threads .* GB/s .*\nsoftmax +\d", result.stderr.decode())

    assert lanewise("run softmax x.npy -o y.npy --profile-trace trace.json") == ""
    event = json.loads(Path("trace.json").read_text())["traceEvents"][-1]
    assert (event["name"], event["args"]["bytes"]) == ("softmax", 256)


def test_a_trace_that_cannot_be_written_is_refused_before_the_work() -> None:
    message = refusal("generate absent -p Hi --profile-trace no/trace.json", status=2)
    assert "no/trace.json" in message


@pytest.mark.parametrize("line", ["generate model -n 2", "chat model -n 2", "perplexity model -"])
def test_the_commands_for_models_print_totals(line: str) -> None:
    write_tokenizer(write_folder(config_of("qwen2")))
    result = start(f"{line} --profile", input=b"Hello there, how are you today?\n")
    assert result.returncode == 0
    assert re.search(r"^attention +\d+ +[\d.]+ +[\d.]+%", result.stderr.decode(), re.M)


def test_the_statistics_have_registers_occupancy_and_each_pass() -> None:
    text = lanewise("inspect matmul --dtype bf16 --target sm_90a --stats")
    (passes,) = re.findall(r"passes: (.*)", text)
    for name in passes.split(", "):
        assert re.search(rf"^{name} +[\d.]+$", text, re.M)
    if "cuda device compiles with NVRTC" in text or "macOS has no CUDA" in text:
        pytest.skip("there is no NVRTC")
    assert re.search(r"registers: \d+ a thread\nspills: 0 bytes of stores, 0 bytes of loads", text)
    assert "occupancy: 18%, with 1 group of 384 threads" in text
