"""`lanewise inspect` and `lanewise build`, which need no device."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest

from support.command import lanewise, refusal, start


def kernel_names() -> list[str]:
    return [row.split()[0] for row in lanewise("inspect").splitlines()[1:]]


def build(options: str) -> list[dict[str, Any]]:
    lanewise(f"build {options} -o out")
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert (manifest["format"], manifest["version"]) == ("lanewise-kernels", 1)
    kernels: list[dict[str, Any]] = manifest["kernels"]
    return kernels


def test_every_listed_kernel_can_be_inspected() -> None:
    names = kernel_names()
    assert "arange" in names
    for name in names:
        assert "__global__" in lanewise(f"inspect {name} --target sm_90a")
        assert "define " in lanewise(f"inspect {name} --target cpu")
        assert "[[kernel" in lanewise(f"inspect {name} --target metal")
        assert "launch: " in lanewise(f"inspect {name} --target metal --stats")


def test_the_name_of_an_op_leads_to_its_kernels() -> None:
    variants = [name for name in kernel_names() if name.startswith("argmax_")]
    result = start("inspect argmax --ir")
    assert result.stdout.decode() == lanewise(f"inspect {variants[0]} --ir")
    assert ", ".join(variants) in result.stderr.decode()


def test_the_default_target_is_that_of_the_default_device() -> None:
    (device,) = (each for each in json.loads(lanewise("device --json")) if each["default"])
    assert f" on {device['target']}\n" in lanewise("inspect arange --stats")


def test_the_dtype_changes_the_kernel() -> None:
    assert "bf16" in lanewise("inspect arange --ir --dtype bf16")
    assert "bf16" not in lanewise("inspect arange --ir --dtype f32")
    assert "bool" in refusal("inspect arange --dtype bool")


def test_the_ir_can_be_shown_after_each_listed_pass() -> None:
    (passes,) = re.findall(r"passes: (.*)", lanewise("inspect arange --target cpu --stats"))
    for name in passes.split(", "):
        assert "arange" in lanewise(f"inspect arange --target cpu --pass {name}")
    assert passes in refusal("inspect arange --target cpu --pass polish")


def test_the_manifest_lists_every_kernel_and_exactly_the_files() -> None:
    kernels = build("--emit cuda,llvm,ir --target sm_90a,sm_120")
    assert sorted({kernel["name"] for kernel in kernels}) == kernel_names()
    assert {kernel["target"] for kernel in kernels} == {"sm_90a", "sm_120", "cpu"}
    listed = [Path("out", file) for kernel in kernels for file in kernel["files"].values()]
    assert sorted(listed) == sorted(Path("out").glob("*/*"))


def test_the_manifest_gives_the_arguments_in_the_order_of_the_source() -> None:
    for kernel in build("--emit cuda"):
        source = Path("out", kernel["files"]["cuda"]).read_text()
        (signature,) = re.findall(rf"\b{kernel['entry']}\(([^)]*)\)\s*{{", source)
        arguments = kernel["arguments"]
        assert re.findall(r"(\w+)\s*(?:,|$)", signature) == [each["name"] for each in arguments]
        parameters = {parameter["name"] for parameter in kernel["parameters"]}
        assert {each["parameter"] for each in arguments} <= parameters


def test_a_filter_and_a_dtype_narrow_the_build() -> None:
    (kernel,) = build("arange --emit cuda --dtype f16")
    source = Path("out", kernel["files"]["cuda"]).read_text()
    shown = lanewise("inspect arange --dtype f16 --target sm_80")
    assert source == shown.replace("lanewise_arange", kernel["entry"])


def test_each_kernel_of_a_target_has_an_entry_of_its_own() -> None:
    entries = [kernel["entry"] for kernel in build("--emit metal")]
    assert len(set(entries)) == len(entries)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_cuda_source_compiles_by_itself() -> None:
    (kernel,) = build("arange --emit cuda --dtype bf16")
    source = Path("out", kernel["files"]["cuda"])
    subprocess.run(["nvcc", "-arch=sm_80", "--ptx", source, "-o", "out.ptx"], check=True)
    assert f".entry {kernel['entry']}(" in Path("out.ptx").read_text()


def test_a_refused_build_writes_nothing() -> None:
    assert "'nothing'" in refusal("build nothing --emit cuda -o out")
    assert os.listdir() == []


def test_only_our_own_manifest_is_replaced() -> None:
    assert build("arange --emit ir") != build("arange --emit cuda")
    Path("out/manifest.json").write_text('{"name": "a web app"}')
    assert "not written by Lanewise" in refusal("build arange --emit ir -o out")
    assert "a web app" in Path("out/manifest.json").read_text()
