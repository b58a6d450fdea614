"""Includes follow the arrows between layers, and never point back."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import pytest

ROOT = Path(__file__).resolve().parents[2]

# What each layer uses directly. It may also include whatever those use.
USES: dict[str, list[str]] = {
    "base": [],
    "ir": ["base"],
    "dsl": ["ir"],
    "tile": ["dsl"],
    "tiles": ["tile"],
    "codegen": ["ir"],
    "runtime": ["ir"],
    "autotune": ["runtime", "dsl"],
    "backends": ["runtime", "codegen", "dsl"],
    "schema": ["runtime"],
    "ops": ["tiles", "schema"],
    "formats": ["runtime"],
    "c_api": ["engine"],
    "text": ["base"],
    "grammar": ["text"],
    "models": ["ops", "formats", "grammar"],
    "engine": ["models"],
    "server": ["engine"],
    "suite": ["engine"],
    "cli": ["autotune", "backends", "server", "suite"],
}

# Headers of dependencies, by their folder, and the layers that may include them.
DEPENDENCIES: dict[str, set[str]] = {
    "fmt": set(USES),
    "nlohmann": {"formats", "text", "grammar", "models", "server", "suite", "cli"},
    "boost": {"server"},
    "CLI": {"cli"},
    "xgrammar": {"grammar"},
}


def reachable(layer: str) -> set[str]:
    return {layer}.union(*map(reachable, USES[layer]))


def layer_of(parts: Sequence[str]) -> str:
    """The layer of a path below src/ or include/lanewise/. A header such as dsl.h gathers one."""
    return "cli" if parts[0] == "lanewise.h" else parts[0].removesuffix(".h")


def is_of_suite(path: str) -> bool:
    """An op's cases and references lie in its folder, but are no part of the library."""
    return re.search(r"(case|reference)[^/]*$", path) is not None


def objection(file: PurePosixPath, include: str) -> str | None:
    """What is wrong with `#include <include>` in `file`, which is named from the root."""
    is_in_include = file.parts[0] == "include"
    layer = layer_of(file.parts[2 if is_in_include else 1 :])
    is_public = is_in_include or (layer == "ops" and file.name == f"{file.parent.name}.h")
    if layer == "ops" and is_of_suite(file.name):
        layer = "suite"
    if layer not in USES:
        return f"{layer} is not a layer"

    if layer == "server" and include == '"page_files.inc"':  # The build generates it.
        return None

    first, *rest = include[1:-1].split("/")
    if include.startswith('"'):
        if is_public:
            return "a public header includes a private one"
        used = first
    elif first == "lanewise":
        used = layer_of(rest)
    elif first in USES:
        return "a private header is included with quotes"
    elif first in DEPENDENCIES and (is_public or layer not in DEPENDENCIES[first]):
        return f"{first} is not a dependency here"
    else:
        return None

    if used == "ops" and is_of_suite(include):
        used = "suite"
    if used not in USES or ".." in rest:
        return "a header is named from src/"
    return None if used in reachable(layer) else f"{layer} may not use {used}"


def test_every_include_follows_the_arrows() -> None:
    files = [
        file
        for folder in ("src", "include/lanewise")
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".h", ".cpp")
    ]
    assert files
    objections = [
        f"{file.relative_to(ROOT)}: {include}: {reason}"
        for file in files
        for include in re.findall(r'^\s*#\s*include\s*([<"][^>"]+[>"])', file.read_text(), re.M)
        if (reason := objection(PurePosixPath(file.relative_to(ROOT)), include))
    ]
    assert not objections, "\n".join(objections)


def test_the_gemm_family_includes_none_of_its_clients() -> None:
    sources = "".join(file.read_text() for file in (ROOT / "src/ops/gemm").iterdir())
    used = set(re.findall(r'#include [<"](?:lanewise/)?ops/(\w+)', sources))
    assert "gemm" in used
    assert not used & {"matmul", "linear", "experts", "project_qkv", "rope", "kv_cache"}


@pytest.mark.parametrize(
    ("file", "include"),
    [
        ("src/base/a.cpp", '"ir/b.h"'),
        ("src/runtime/a.cpp", '"backends/cpu/b.h"'),
        ("src/runtime/a.cpp", "<backends/cpu/b.h>"),
        ("src/runtime/a.cpp", '"ir/../dsl/b.h"'),
        ("src/ops/sort/a.cpp", "<lanewise/codegen/b.h>"),
        ("src/ops/sort/a.cpp", "<lanewise/lanewise.h>"),
        ("src/ops/sort/a.cpp", "<nlohmann/json.hpp>"),
        ("src/ops/sort/a.cpp", '"ops/sort/reference.h"'),
        ("src/ops/sort/sort.h", '"ops/checks.h"'),
        ("src/runtime/a.cpp", "<lanewise/dsl.h>"),
        ("src/helpers/a.cpp", '"base/b.h"'),
        ("include/lanewise/ops/a.h", '"base/b.h"'),
        ("include/lanewise/ops/a.h", "<fmt/core.h>"),
    ],
)
def test_an_include_against_the_arrows_is_caught(file: str, include: str) -> None:
    assert objection(PurePosixPath(file), include) is not None
