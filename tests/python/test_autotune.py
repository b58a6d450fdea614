"""`@lw.autotune`. tests/autotune has the tests of the tuner itself."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import lanewise as lw
from lanewise import dsl
from support.mirror import torch_device
from support.python import start_python

SLOW = 20_000


@pytest.fixture(autouse=True)
def _own_rankings(monkeypatch: pytest.MonkeyPatch) -> None:
    lw.default_device(), lw.Device("cpu")  # These keep the suite's own kernel cache.
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(Path("cache").absolute()))


@lw.jit
def add(x: lw.In, y: lw.InOut, detours: lw.Const = 0, error: lw.Const = 0) -> None:
    i = dsl.global_id()
    if i < x.size():
        noise = x[i]
        for _ in range(detours):  # An even number of steps keeps its lowest bit.
            noise = noise * noise + 3
        y[i] += x[i] + ((noise ^ x[i]) & 1) + error


def covering(named: dict[str, Any]) -> int:
    return -(-named["x"].shape[0] // named["threads"])


def arrays(size: int = 100) -> tuple[Any, Any]:
    return np.arange(size, dtype="i4"), np.ones(size, "i4")


def test_the_fastest_of_all_combinations_runs_once() -> None:
    tuned = lw.autotune([{"detours": SLOW}, {}], threads=[4096, 32])(add)
    x, y = arrays()
    with lw.use_device("cpu"), lw.profile() as profile:
        tuned.launch(x, y, groups=covering)
        ranking = tuned.tune(x, y=y, groups=covering)
    assert np.array_equal(y, x + 1)
    assert [(each.name, each.threads) for each in profile.launches] == [("add", 32)]
    assert ranking.best == {"threads": 32}
    assert [each.seconds is None for each in ranking.trials] == [False, False, True, True]
    assert "not 4096" in ranking.trials[-1].skipped
    assert str(ranking).splitlines()[2].startswith(f"detours={SLOW}, threads=32 ")


def test_it_works_in_place_on_the_default_device_and_from_several_threads() -> None:
    tuned = lw.autotune(threads=[32, 64], key=["x"], unchecked=["x"])(add)

    def doubled(size: int) -> bool:
        x = lw.arange(size, dtype=lw.i32)
        tuned.launch(x, x, groups=covering)
        return np.array_equal(x.numpy(), 2 * np.arange(size))

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(doubled, [50, 60, 50, 200]))


def test_a_later_process_takes_the_ranking_from_disk() -> None:
    Path("tuned.py").write_text(
        "import numpy as np, lanewise as lw\n"
        "@lw.autotune(threads=[32, 64], f=[lambda x: x + 1])\n"
        "@lw.jit\n"
        "def fill(y: lw.Out, f: lw.Const):\n"
        "    y[lw.dsl.global_id()] = f(1)\n"
        "r = fill.tune(np.zeros(64, 'i4'), groups=lambda a: 64 // a['threads'])\n"
        "print(r.is_from_disk, r.trials[0].seconds)\n"
    )
    first, again = (start_python("tuned.py", LANEWISE_DEVICE="cpu").stdout for _ in range(2))
    assert (first.split()[0], again) == ("False", first.replace("False", "True"))


def test_a_changed_captured_value_gives_new_kernels() -> None:
    value, fits = 1, 0

    @lw.autotune(threads=[32, 64])
    @lw.jit
    def fill(y: lw.Out, k: dsl.Kernel) -> None:
        k.shared("too_large", lw.f32, [1 if fits else 1 << 24])
        y[dsl.global_id()] = value

    y = np.zeros(64, "i4")
    with pytest.raises(lw.InvalidKernelError, match="too_large"):
        fill.launch(y, groups=lambda a: 64 // a["threads"])
    fits = 1
    for value in (1, 2):
        fill.launch(y, groups=lambda a: 64 // a["threads"])
        assert (y == value).all()


def test_a_disagreement_names_the_configurations_and_changes_nothing() -> None:
    x, y = arrays()
    with pytest.raises(lw.InvalidKernelError, match=r"\(error=0\) and \(error=1\) disagree on 'y'"):
        lw.autotune(error=[0, 1])(add).launch(x, y, groups=4, threads=32)
    assert (y == 1).all()


def test_the_tolerance_follows_the_dtype_unless_it_is_given() -> None:
    @lw.jit
    def scale(y: lw.InOut, factor: lw.Const) -> None:
        y[dsl.thread_id()] *= factor

    def tune(dtype: str, **options: Any) -> None:
        tuned = lw.autotune(factor=[1.0, 1.004], **options)(scale)
        tuned.tune(np.ones(32, dtype), groups=1, threads=32)

    tune("f2")
    tune("f4", tolerance=0.01)
    with pytest.raises(lw.InvalidKernelError, match="32 of 32 elements differ"):
        tune("f4")


def test_the_check_device_finds_a_fault_in_any_configuration() -> None:
    @lw.autotune(threads=[32, 48])
    @lw.jit
    def unguarded(x: lw.Out) -> None:
        x[dsl.global_id()] = 1

    with lw.use_device("check"), pytest.raises(lw.KernelFaultError, match="with threads=48"):
        unguarded.launch(np.zeros(64, "f4"), groups=covering)


def test_a_graph_is_not_tuned_while_it_is_recorded(capfd: pytest.CaptureFixture[str]) -> None:
    tuned = lw.autotune(threads=[64, 32])(add)
    x, y = map(lw.asarray, arrays())
    for remarks in (1, 0):
        with lw.Graph() as graph:
            tuned.launch(x, y, groups=covering)
        assert capfd.readouterr().err.count("add runs untuned, because a graph is") == remarks
        graph.replay()
        tuned.tune(x, y, groups=covering)
    assert np.array_equal(y.numpy(), 2 * np.arange(100) + 1)


def test_it_follows_a_torch_stream_and_its_capture() -> None:
    torch = pytest.importorskip("torch")
    if not (torch_device() or "").startswith("cuda"):
        pytest.skip("it needs CUDA tensors")
    tuned = lw.autotune(threads=[64, 32])(add)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        x = torch.arange(1000, dtype=torch.int32, device="cuda")
        y = torch.zeros_like(x)
        with lw.profile() as profile:
            tuned.launch(x, y, groups=covering)
    torch.cuda.synchronize()
    assert len(profile.launches) == 1
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()), lw.profile() as profile:
        tuned.launch(x, y, groups=covering)
        tuned.launch(x[:9], y[:9], groups=covering)
    graph.replay()
    assert profile.launches == []
    assert torch.equal(y[9:], 2 * x[9:]) and torch.equal(y[:9], 3 * x[:9])


def test_torch_compile_traces_a_tuned_launch() -> None:
    torch = pytest.importorskip("torch")
    tuned = lw.autotune(threads=[32, 64], detours=[0, 2])(add)

    @torch.compile(fullgraph=True, dynamic=True, backend="aot_eager")
    def plus_one(x: Any) -> Any:
        y = torch.ones_like(x)
        tuned.launch(x, y, groups=covering)
        return y

    for size in (100, 300):
        x = torch.arange(size, dtype=torch.int32, device=torch_device() or "cpu")
        assert torch.equal(plus_one(x), x + 1)


def test_a_tuned_kernel_is_collected() -> None:
    tuned = lw.autotune(threads=[32, 64])(add)
    tuned.launch(*arrays(), groups=covering)
    weak = weakref.ref(tuned)
    del tuned
    gc.collect()
    assert weak() is None


@lw.jit
def needs_two(y: lw.Out, m: lw.Const, n: lw.Const) -> None:
    y[0] = m + n


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: lw.autotune(add), "needs configurations"),
        (lambda: lw.autotune(threads=[32])(covering), "put @lw.jit below it"),
        (lambda: lw.autotune(threads=32), "`threads` needs a list of values"),
        (lambda: lw.autotune(threads=[]), "no configuration"),
        (lambda: lw.autotune({"threads": [32]}), "needs a list of dicts"),
        (lambda: lw.autotune([{"threads": 32}], threads=[64]), "both in a dict and"),
        (lambda: lw.autotune(x=[1])(add), "sets 'x', but can set only"),
        (lambda: lw.autotune(error=[0], key=["n"])(add), "`key` names 'n'"),
        (lambda: lw.autotune([{"m": 1}, {"n": 1}])(needs_two), r"\(m=1\) does not set 'n'"),
        (lambda: lw.autotune(error=[0])(add).launch(*arrays(), error=1), "'error' is tuned"),
        (lambda: lw.autotune(threads=[1])(add).launch(*arrays(), threads=2), "'threads' is tuned"),
        (lambda: lw.autotune(threads=[1])(add)[4], r"add.launch\("),
    ],
)
def test_a_mistake_is_explained(mistake: Any, message: str) -> None:
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


def test_if_none_fits_the_error_has_each_reason() -> None:
    with pytest.raises(lw.InvalidKernelError, match=r"(?s)threads=2048: .*not 2048.*not 4096"):
        lw.autotune(threads=[2048, 4096])(add).launch(*arrays(), groups=1)


def test_atomics_on_an_output_are_compared():
    @lw.autotune(amount=[1, 2])
    @lw.jit
    def bump(out: lw.Out, amount: lw.Const):
        out.atomic_add(0, amount)

    with pytest.raises(lw.InvalidKernelError, match="disagree"):
        bump.launch(np.zeros(1, np.float32), groups=1, threads=1)
