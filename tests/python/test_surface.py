"""The package is documented, typed and complete."""

import re
from pathlib import Path

import pytest

import lanewise as lw
from lanewise import _core, dsl
from lanewise._schemas import functions
from support.command import BUILD, ROOT
from support.python import start_python

# gemm is no op. It holds the kernels that the matrix products share.
FOLDERS = [each for each in (ROOT / "src/ops").iterdir() if each.is_dir() and each.name != "gemm"]


def test_everything_public_has_a_docstring() -> None:
    documented = set(lw.__all__) - {"boolean", *lw.DType.__members__}
    assert [name for name in documented if not getattr(lw, name).__doc__] == []


def test_every_op_of_the_library_has_a_schema() -> None:
    headers = [ROOT / "src/ops" / each.name / f"{each.name}.h" for each in FOLDERS]
    text = "".join(header.read_text() for header in headers)
    ops = set(re.findall(r"^\S+ (\w+)\(Commands&", text, re.M))
    assert ops - {"pack_weights"} == {each.op.name for each in functions()}  # It gives no tensor.


def test_every_op_folder_has_the_same_files() -> None:
    for folder in FOLDERS:
        wanted = {f"{folder.name}.h", f"{folder.name}.cpp", "schema.cpp", "cases.cpp"}
        assert wanted <= {file.name for file in folder.iterdir()}


def test_the_reference_is_that_of_the_schemas() -> None:
    written = start_python(ROOT / "scripts/op_reference.py").stdout
    assert written == (ROOT / "docs/reference/ops.md").read_text(), "run `make reference`"


def test_the_written_stub_matches_the_native_module() -> None:
    written = (ROOT / "python" / "lanewise" / "_core.pyi").read_text()
    declared = set(re.findall(r"^ *(?:def|class) (?!_)(\w+)", written, re.M))
    declared |= set(re.findall(r"^([a-z]\w*): ", written, re.M))
    owners = [_core, *(each for each in vars(_core).values() if isinstance(each, type))]
    present = {name for owner in owners for name in vars(owner) if not name.startswith("_")}
    assert present - set(lw.DType.__members__) == declared


def test_mypy_accepts_the_examples_and_finds_mistakes() -> None:
    Path("wrong.py").write_text(
        "import lanewise as lw\n"
        "lw.softmax(lw.zeros(1), axis='last')  # type: ignore[arg-type]\n"
        "lw.dsl.thread_id() + 'one'  # type: ignore[operator]\n"
        "lw.topk(lw.exp(lw.arange(3.0)).numpy(), 1).values\n"
    )
    examples = [
        ROOT / "examples" / name for name in ("arrays.py", "jit_kernel.py", "own_kernel.py")
    ]
    start_python("-m", "mypy", "--strict", "wrong.py", *examples)
    assert f"def {dsl.when.__name__}(" in (BUILD / "python" / "lanewise" / "dsl.pyi").read_text()


@pytest.mark.parametrize(
    "name",
    [
        "arrays",
        "attention_hooks",
        "autotuning",
        "axpy",
        "epilogues",
        "experts",
        "jit_kernel",
        "own_kernel",
        "profiling",
        "quantized",
        "tensors",
        "tile_attention",
        "tile_matmul",
        "tile_softmax",
        "top_tokens",
    ],
)
def test_an_example_runs(name: str) -> None:
    assert start_python(ROOT / "examples" / f"{name}.py").stderr == ""


@pytest.mark.parametrize("name", ["tile_attention", "tile_matmul"])
@pytest.mark.parametrize("target", ["sm_90a", "metal"])
def test_a_tile_example_checks_itself_for_each_gpu(
    name: str, target: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("LANEWISE_DEVICE", f"check:{target}")
    assert f"on check:{target}" in start_python(ROOT / "examples" / f"{name}.py").stdout
