"""A shared library, which a project builds through FetchContent and then installs."""

import os
import re
import sys
from pathlib import Path

import pytest

from support import consumers
from support.command import ROOT
from support.consumers import C_EXAMPLE, CPP_EXAMPLE, succeed

pytestmark = pytest.mark.skipif(
    not os.environ.get("LANEWISE_TEST_FULL"), reason="`make test-full` builds the shared library"
)


@pytest.fixture(scope="module")
def build(tmp_path_factory: pytest.TempPathFactory) -> Path:
    url = consumers.make_repository(tmp_path_factory.mktemp("repository"))
    fetched = f"""
        include(FetchContent)
        FetchContent_Declare(lanewise GIT_REPOSITORY "{url}" GIT_TAG main)
        FetchContent_MakeAvailable(lanewise)
    """
    options = ["-DBUILD_SHARED_LIBS=ON", "-DLANEWISE_INSTALL=ON", "-DLANEWISE_FAST_BUILD=ON"]
    folder = consumers.configure(tmp_path_factory.mktemp("user"), CPP_EXAMPLE, fetched, *options)
    succeed("cmake", "--build", folder)
    return folder


@pytest.fixture(scope="module")
def prefix(build: Path) -> Path:
    succeed("cmake", "--install", build, "--prefix", build / "installed")
    return build / "installed"


def test_the_project_that_fetched_it_runs(build: Path) -> None:
    assert "token 3" in succeed(build / "user")


@pytest.mark.parametrize("source", [ROOT / "examples" / "own_matmul.cpp", C_EXAMPLE])
def test_an_example_builds_against_it(prefix: Path, source: Path) -> None:
    assert not list(prefix.rglob("liblanewise.a"))
    assert consumers.run_with_find_package(prefix, source)


def test_pkg_config_serves_a_c_compiler(prefix: Path) -> None:
    assert "token 3" in consumers.run_with_pkg_config(prefix)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads an ELF file")
def test_it_exports_the_public_api_and_nothing_else(prefix: Path) -> None:
    library = next(prefix.rglob("liblanewise.so"))
    lines = succeed("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    symbols = [re.sub(r"^\w+ \w (.*? for )?|\[abi:\w+\]", "", line) for line in lines]
    names = {re.split(r"[(<]|operator", symbol)[0].split()[-1] for symbol in symbols}

    headers = "".join(file.read_text() for file in (prefix / "include").rglob("*.h"))
    public = set(re.findall(r"\w+", re.sub(r"//.*", "", headers)))
    only_declared = set(re.findall(r"\b(?:class|struct) (\w+);", headers)) - set(
        re.findall(r"\b(?:class|struct) (\w+) (?:final )?[{:]", headers)
    )
    assert {
        name for name in names if set(re.findall(r"\w+", name)) - (public - only_declared)
    } == set()

    c_functions = set(re.findall(r"\b(lanewise_\w+)\(", headers))
    assert c_functions | {"lanewise::matmul", "lanewise::Error"} <= names
