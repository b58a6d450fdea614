"""The wheel that pip builds from a git URL, in an environment with nothing else."""

import os
import sys
import zipfile
from pathlib import Path

import pytest

from support.command import ROOT
from support.consumers import make_repository, succeed

# What the build needs, and nothing that leads to the checkout.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("wheel")
    # Optimising takes most of the time, and is not what could go wrong here.
    quick = "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"
    url = "git+" + make_repository(tmp_path_factory.mktemp("repository"))
    succeed(sys.executable, "-m", "pip", "wheel", quick, "--wheel-dir", folder, url)
    [built] = folder.glob("lanewise-*.whl")
    return built


@pytest.fixture(scope="module")
def programs(tmp_path_factory: pytest.TempPathFactory, wheel: Path) -> Path:
    folder = tmp_path_factory.mktemp("environment")
    succeed(sys.executable, "-m", "venv", folder)
    succeed(folder / "bin" / "pip", "install", "--no-index", wheel)
    return folder / "bin"


def python(programs: Path, code: str, **variables: str) -> str:
    return succeed(programs / "python", "-c", code, env=ENVIRONMENT | variables)


def test_it_holds_the_package_with_its_types_and_the_command(wheel: Path) -> None:
    names = zipfile.ZipFile(wheel).namelist()
    assert {"lanewise/py.typed", "lanewise/_core.pyi", "lanewise/dsl.pyi"} <= set(names)
    assert any(name.endswith("/licenses/THIRD_PARTY_LICENSES") for name in names)
    assert [name for name in names if name.endswith((".h", ".a", ".cpp", ".cmake"))] == []


def test_the_package_and_the_command_have_its_version(wheel: Path, programs: Path) -> None:
    version = wheel.name.split("-")[1]
    assert python(programs, "import lanewise; print(lanewise.__version__)") == f"{version}\n"
    assert succeed(programs / "lanewise", "--version") == f"lanewise {version}\n"
    assert "passed" in succeed(programs / "lanewise", "test", "arange")
    assert "--api-key" in succeed(programs / "lanewise", "serve", "--help")


def test_ops_run_without_numpy(programs: Path) -> None:
    code = "import lanewise as lw; print(lw.sort(lw.arange(3), descending=True).tolist())"
    assert python(programs, code) == "[2, 1, 0]\n"


def test_the_examples_run(programs: Path, tmp_path: Path) -> None:
    succeed(programs / "pip", "install", "--target", tmp_path / "numpy", "numpy")
    for name in ("arrays.py", "own_kernel.py"):
        python(programs, (ROOT / "examples" / name).read_text(), PYTHONPATH=f"{tmp_path}/numpy")
