"""The `lanewise` command on a system that seems to have Metal."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from support.command import lanewise, load, refusal, start
from support.metal import STAND_IN, needs_stand_in


def on_metal(quirks: str = "") -> dict[str, Any]:
    variables = {**os.environ, "LD_PRELOAD": str(STAND_IN), "LANEWISE_METAL_QUIRKS": quirks}
    variables.pop("LANEWISE_DEVICE", None)
    return {"env": {**variables, "CUDA_VISIBLE_DEVICES": ""}}


def devices(**options: Any) -> dict[str, dict[str, Any]]:
    return {device["name"]: device for device in json.loads(lanewise("device --json", **options))}


@needs_stand_in
def test_metal_is_the_default_once_its_self_test_passes() -> None:
    assert devices(**on_metal())["metal"]["default"]
    keys = np.random.default_rng(0).standard_normal(3000, np.float32)
    np.save("keys.npy", keys)
    lanewise("run sort keys.npy -o out.npy", **on_metal())
    np.testing.assert_array_equal(load("out.npy"), np.sort(keys))


@needs_stand_in
def test_after_a_failed_self_test_the_command_uses_the_cpu_and_says_why() -> None:
    result = start("run arange --stop 5 -o out.npy", **on_metal("contracts"))
    assert result.returncode == 0
    assert "using cpu and not metal, because the GPU failed its self-test" in result.stderr.decode()
    assert load("out.npy").tolist() == [0, 1, 2, 3, 4]
    assert "self-test" in refusal("test baseline --device metal", **on_metal("contracts"))


@needs_stand_in
def test_an_intel_mac_uses_the_cpu_without_a_word() -> None:
    assert devices(**on_metal("intel_gpu"))["cpu"]["default"]
    lanewise("run arange --stop 5", **on_metal("intel_gpu"))


@needs_stand_in
def test_a_case_beyond_metals_limits_is_skipped_with_the_reason() -> None:
    result = start("test f64 --device metal", **on_metal())
    assert result.returncode == 0
    assert "metal has no f64" in result.stdout.decode()


class TestMetallib:
    @staticmethod
    def build(xcrun: str | None) -> tuple[int, str]:
        """Builds where `xcrun` is a shell script with this body, or is absent."""
        Path("bin").mkdir()
        if xcrun is not None:
            Path("bin/xcrun").write_text(f"#!/bin/sh\n{xcrun}\n")
            Path("bin/xcrun").chmod(0o755)
        result = start("build arange --emit metal --dtype f32,f16 -o out", env={"PATH": "bin"})
        return result.returncode, (result.stdout + result.stderr).decode()

    @staticmethod
    def listed_files() -> list[dict[str, str]]:
        return [
            each["files"] for each in json.loads(Path("out/manifest.json").read_text())["kernels"]
        ]

    def test_is_made_of_all_the_sources_without_fast_math(self) -> None:
        # It links by writing the flags and then the sources into the file that -o names.
        status, _ = self.build(
            'flags="$*"; shift 6; [ "$1" = --version ] && exit; out=$2; shift 2\n'
            '{ echo "$flags"; /bin/cat "$@"; } > "$out"'
        )
        assert status == 0
        assert [files["metallib"] for files in self.listed_files()] == [
            "metal/kernels.metallib"
        ] * 2
        library = Path("out/metal/kernels.metallib").read_text()
        for part in ("-fno-fast-math -o", "void lanewise_arange_f32(", "void lanewise_arange_f16("):
            assert part in library

    @pytest.mark.parametrize("xcrun", [None, "echo unable to find utility >&2; exit 72"])
    def test_is_left_out_without_apples_compiler(self, xcrun: str | None) -> None:
        status, output = self.build(xcrun)
        assert status == 0
        assert "-o kernels.metallib out/metal/*.metal" in output
        assert [list(files) for files in self.listed_files()] == [["metal"]] * 2

    def test_that_fails_to_compile_leaves_nothing(self) -> None:
        status, output = self.build('[ "$7" = --version ] || { echo no such type >&2; exit 1; }')
        assert status == 1
        assert "no such type" in output
        assert not Path("out").exists()
