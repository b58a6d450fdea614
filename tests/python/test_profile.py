"""`lw.profile()`: what it sees, what it counts, and its trace."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import lanewise as lw
from support.checkpoints import config_of, write_folder
from support.command import BUILD
from support.python import run_python
from support.texts import write_tokenizer


def launches_of(call: Callable[[], object]) -> list[lw.ProfiledLaunch]:
    with lw.profile() as profile:
        call()
    return profile.launches


def product_of(call: Callable[[], object]) -> lw.ProfiledLaunch:
    """The one launch that has a count of FLOPs."""
    (counted,) = (each for each in launches_of(call) if each.flops is not None)
    assert not re.search("reduce|merge|copy|quantize_|norm|sort", counted.name)
    return counted


def floats(*shape: int) -> lw.Tensor:
    return lw.uniform(shape, seed=1)


def test_a_repeated_call_is_seen_as_the_first_was(on_each_kind: str) -> None:
    x = np.ones((3, 64), "f4")
    with lw.use_device("cpu"):  # Host arrays would otherwise follow a check device.
        calls = [launches_of(lambda: lw.add(x, x[0].copy())) for _ in range(3)]
    for launches in calls:
        (launch,) = launches
        assert (launch.device, launch.bytes) == (
            lw.Device(on_each_kind).name,
            4 * (2 * 3 * 64 + 64),
        )
        assert launch.seconds > 0
        assert launch.gb_per_second == pytest.approx(launch.bytes / launch.seconds / 1e9)
        assert (launch.registers is not None) == on_each_kind.startswith("cuda")


def test_a_graph_is_seen_when_it_is_replayed() -> None:
    x = floats(4, 8)
    with lw.profile() as profile:
        with lw.Graph() as graph:
            total = lw.sum(lw.softmax(x))
        assert profile.launches == []
        graph.replay()
        graph.replay()
    graph.replay()
    assert {each.name: each.launches for each in profile.totals}["softmax"] == 2
    assert total.item() == pytest.approx(4)


def test_each_decode_step_is_seen_and_the_reply_is_the_same() -> None:
    model = lw.Model(write_tokenizer(write_folder(config_of("qwen2"))))
    expected = model.generate("Hi", max_tokens=3, temperature=0)
    with lw.profile() as profile:
        assert model.generate("Hi", max_tokens=3, temperature=0) == expected
    assert {each.name: each.launches for each in profile.totals}["engine_report_results"] >= 3


def test_products_count_their_flops() -> None:
    x, matrix = floats(5, 64), floats(48, 64)
    dense = product_of(lambda: lw.matmul(x, lw.matrix_transpose(matrix)))
    assert (dense.flops, dense.bytes) == (2 * 5 * 48 * 64, 4 * (5 * 64 + 48 * 64 + 5 * 48))
    assert dense.tflop_per_second == pytest.approx(dense.flops / dense.seconds / 1e12)
    evens = lw.Epilogue.at_site(halves=True)(lambda site, sums: site.pairs(sums)[0])
    assert product_of(lambda: lw.matmul(x, floats(64, 48), epilogue=evens)).flops == dense.flops
    deep = floats(2, 16, 2048)  # A GPU splits K.
    assert product_of(lambda: lw.matmul(deep, floats(2048, 16))).flops == 2 * 2 * 16 * 16 * 2048

    packed = lw.pack_weights("q8_0", *lw.quantize(matrix, "q8_0"))
    for weights in (matrix, packed):
        assert product_of(lambda w=weights: lw.linear(x, w)).flops == dense.flops
        assert product_of(lambda w=weights: lw.linear_argmax(x, w)).flops == dense.flops

    cache, table, at = floats(2, 1, 1, 500, 16), lw.RopeTable(16, interleaved=True), lw.arange(1)
    places = {"lengths": lw.full(1, 1, dtype=lw.i32)}
    token = floats(1, 1, 64)
    fused = product_of(
        lambda: lw.project_qkv(token, [matrix], at, table, cache[0], cache[1], **places)
    )
    assert (fused.flops, fused.bytes) == (2 * 48 * 64, 4 * (48 * 64 + 64 + 48))

    experts = lw.pack_weights("q8_0", *lw.quantize(floats(8, 48, 64), "q8_0"))
    routed = product_of(lambda: lw.expert_linear(x, experts, lw.zeros((5, 2), dtype=lw.i32)))
    assert (routed.flops, routed.bytes) == (2 * dense.flops, None)


@pytest.mark.parametrize(("queries", "keys"), [(9, 9), (3, 20), (7, 4)])
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("window", [None, 3])
def test_attention_counts_the_visible_pairs(
    queries: int, keys: int, causal: bool, window: int | None
) -> None:
    q, k, v = floats(2, 4, queries, 16), floats(2, 2, keys, 16), floats(2, 2, keys, 8)
    lead = np.arange(keys) - np.arange(keys - queries, keys)[:, None]
    visible = (abs(lead) < (window or 99)) & ((lead <= 0) | (not causal))
    launch = product_of(lambda: lw.attention(q, k, v, causal=causal, window=window))
    assert launch.flops == 2 * visible.sum() * 2 * 4 * (16 + 8)
    assert launch.bytes == 4 * 2 * (16 + 8) * (4 * queries + 2 * visible.any(0).sum())


def test_attention_with_a_mask_function_has_no_counts() -> None:
    q = floats(1, 1, 300, 16)
    launches = launches_of(lambda: lw.attention(q, q, q, mask_mod=lambda b, h, i, j: j < 5))
    assert [(each.flops, each.bytes) for each in launches if each.name == "attention"] == [
        (None, None)
    ]


def test_only_the_part_of_a_table_or_a_cache_that_is_touched_counts() -> None:
    table, ids = floats(1000, 16), lw.zeros(3, dtype=lw.i32)
    (lookup,) = launches_of(lambda: lw.embedding(ids, table))
    assert lookup.bytes == 4 * (3 + 2 * 3 * 16)

    new, keys, values = floats(1, 2, 1, 16), floats(1, 2, 500, 16), floats(1, 2, 500, 16)
    lengths = lw.full(1, 5, dtype=lw.i32)
    (append,) = launches_of(lambda: lw.append_kv(new, new, keys, values, lengths=lengths))
    assert append.bytes == 4 * 4 * 2 * 16
    decode = launches_of(lambda: lw.attention(new, keys, values, lengths=lengths))[0]
    assert (decode.name, decode.bytes, decode.flops) == ("attention", None, None)


def test_the_trace_has_a_complete_event_for_each_launch() -> None:
    x = floats(4, 8)
    with lw.profile() as profile:
        lw.sort(lw.exp(x))
    profile.save_trace("trace.json")
    events: list[dict[str, Any]] = json.loads(Path("trace.json").read_text())["traceEvents"]
    (thread,) = (each for each in events if each["name"] == "thread_name")
    assert (thread["ph"], thread["args"]) == ("M", {"name": lw.default_device().name})
    slices = [each for each in events if each["ph"] == "X"]
    assert len(slices) >= 2
    for event, launch in zip(slices, profile.launches, strict=True):
        assert (event["name"], event["pid"], event["tid"]) == (
            launch.name,
            thread["pid"],
            thread["tid"],
        )
        assert event["ts"] == pytest.approx(launch.start * 1e6, abs=1e-3)
        assert event["dur"] == pytest.approx(launch.seconds * 1e6, abs=1e-3)
        assert event["args"]["groups"] == list(launch.groups)
        assert event["args"].get("bytes") == launch.bytes


def test_a_profile_runs_once_and_ends_with_an_exception() -> None:
    profile, x = lw.profile(), floats(2)
    with pytest.raises(RuntimeError, match="has not begun"):
        profile.kernel_table()
    with pytest.raises(ZeroDivisionError), profile:
        lw.exp(x)
        raise ZeroDivisionError
    lw.exp(x)
    assert str(profile) == f"{profile.launch_table()}\n\n{profile.kernel_table()}"
    assert "1 launch took" in str(profile)
    with pytest.raises(RuntimeError, match="only once"), profile:
        pass


SPIN = """
import os, numpy as np, lanewise as lw
x = np.ones((256, 1024), "f4")
for _ in range(500):
    lw.softmax(x)
print(os.getpid())
"""
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="perf is Linux's")


@needs_linux
def test_a_perf_map_is_written_only_on_request() -> None:
    assert not Path(f"/tmp/perf-{run_python(SPIN).strip()}.map").exists()
    path = Path(f"/tmp/perf-{run_python(SPIN, LANEWISE_PERF_MAP='1').strip()}.map")
    text = path.read_text()
    path.unlink()
    assert re.fullmatch(r"[0-9a-f]+ [0-9a-f]{3,5} lanewise_softmax\n", text)


@needs_linux
def test_perf_shows_a_kernel_by_name() -> None:
    record = ["perf", "record", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "--"]
    if not shutil.which("perf") or subprocess.run([*record, "true"], check=False).returncode:
        pytest.skip("perf is absent, or may not sample")
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    pid = subprocess.check_output([*record, sys.executable, "-c", SPIN], env=environment, text=True)
    report = subprocess.check_output(
        ["perf", "report", "-i", "perf.data", "--stdio", "--sort", "sym"], text=True
    )
    Path(f"/tmp/perf-{pid.strip()}.map").unlink()
    assert "lanewise_softmax" in report
