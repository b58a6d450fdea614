"""safetensors and GGUF files, beside the packages that define them."""

import json
import os
import struct
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

import lanewise as lw
from support.arrays import Array
from support.weight_files import Kind, random_blocks, write_gguf

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", ml_dtypes.bfloat16]
X = np.arange(6, dtype="f4").reshape(2, 3)


def of_every_dtype() -> dict[str, Array]:
    arrays = {np.dtype(dtype).name: X.astype(dtype) for dtype in DTYPES}
    return arrays | {"scalar": np.array(2.5), "empty": np.zeros((0, 3), "f4"), "näme ✓": X}


def assert_same(loaded: dict[str, Any], expected: dict[str, Array]) -> None:
    assert loaded.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_array_equal(np.asarray(loaded[name]), array, strict=True)


def refusal(path: str, error: type[Exception] = ValueError) -> str:
    with pytest.raises(error) as caught:
        lw.load(path)
    return str(caught.value)


def write_header(header: object, data: bytes = b"") -> str:
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    Path("w.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    return "w.safetensors"


def entry(dtype: str, shape: list[Any], start: int, stop: int) -> dict[str, Any]:
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, stop]}


def test_safetensors_of_every_dtype_load() -> None:
    safetensors.numpy.save_file(of_every_dtype(), "w.safetensors", {"format": "np"})
    assert_same(lw.load(Path("w.safetensors")), of_every_dtype())
    info = lw.file_info("w.safetensors")
    assert info.metadata == {"format": "np"}
    assert info.tensors["bfloat16"] == ("bf16", (2, 3), 12)


def test_the_package_reads_what_is_saved_from_any_layout() -> None:
    arrays = of_every_dtype() | {"turned": X.T[::-1]}
    lw.save("w.safetensors", arrays, {"key": "välue"})
    assert_same(safetensors.numpy.load_file("w.safetensors"), arrays)
    opened: Any = safetensors.safe_open
    assert opened("w.safetensors", "np").metadata() == {"key": "välue"}


def test_names_choose_and_progress_counts() -> None:
    safetensors.numpy.save_file({"a": X, "b": X[0], "c": X}, "w.safetensors")
    reports: list[tuple[int, int]] = []
    loaded = lw.load("w.safetensors", names=["b", "a"], progress=lambda *both: reports.append(both))
    assert_same(loaded, {"a": X, "b": X[0]})
    assert reports == [(12, 36), (36, 36)]
    assert list(lw.load("w.safetensors", names="c")) == ["c"]
    with pytest.raises(KeyError, match=r"w\.safetensors has no tensor 'd'"):
        lw.load("w.safetensors", names=["d"])


def test_a_true_is_one_and_fp8_is_its_bytes() -> None:
    header = {"b": entry("BOOL", [2], 0, 2), "w": entry("F8_E4M3", [1, 2], 2, 4)}
    loaded = lw.load(write_header(header, bytes([0, 7, 8, 9])))
    assert loaded["b"].view("u8").tolist() == [0, 1]
    assert loaded["w"].tolist() == [[8, 9]]


def write_shards(homes: dict[str, str]) -> None:
    os.mkdir("model")
    safetensors.numpy.save_file({"a": X}, "model/one.safetensors")
    safetensors.numpy.save_file({"b": -X}, "model/two.safetensors")
    index = {"metadata": {"total_size": 48}, "weight_map": homes}
    Path("model/model.safetensors.index.json").write_text(json.dumps(index))


@pytest.mark.parametrize("path", ["model", "model/model.safetensors.index.json"])
def test_shards_load_together(path: str) -> None:
    write_shards({"a": "one.safetensors", "b": "two.safetensors"})
    assert_same(lw.load(path), {"a": X, "b": -X})


@pytest.mark.parametrize(
    ("home", "error", "words"),
    [
        ("three.safetensors", OSError, "its part 'three.safetensors' is missing"),
        ("one.safetensors", ValueError, "the tensor 'b' in 'one.safetensors', which lacks it"),
        ("../model/two.safetensors", ValueError, "lies outside its folder"),
    ],
)
def test_a_wrong_index_is_refused(home: str, error: type[Exception], words: str) -> None:
    write_shards({"a": "one.safetensors", "b": home})
    assert words in refusal("model", error)


def test_a_folder_must_hold_one_checkpoint() -> None:
    assert "holds no .safetensors file" in refusal(".", OSError)
    write_shards({})
    os.remove("model/model.safetensors.index.json")
    assert "one.safetensors, two.safetensors" in refusal("model", OSError)
    assert refusal("absent", FileNotFoundError)


def test_a_shard_without_its_index_is_not_taken_for_the_model() -> None:
    safetensors.numpy.save_file({"a": X}, "model-00001-of-00004.safetensors")
    assert "lacks the .safetensors.index.json" in refusal(".", OSError)
    os.rename("model-00001-of-00004.safetensors", "model-00001-of-00001.safetensors")
    assert_same(lw.load("."), {"a": X})


@pytest.mark.parametrize(
    ("header", "data", "words"),
    [
        (
            {"w": entry("F32", [1000, 1000], 0, 4)},
            4,
            "'w' is f32 [1000, 1000], which takes 4000000",
        ),
        ({"w": entry("F32", [4], 0, 16)}, 15, "cut short, as by a download that did not finish"),
        ({"w": entry("U8", [4], 0, 4)}, 5, "1 of its bytes belong to no tensor"),
        ({"v": entry("U8", [4], 0, 4), "w": entry("U8", [4], 2, 6)}, 8, "'v' and 'w' overlap"),
        ({"w": entry("U8", [1 << 40, 1 << 40], 0, 0)}, 0, "which no array can have"),
        ({"w": entry("U8", [-1], 0, 0)}, 0, "'w' needs a 'shape'"),
        ({"w": entry("U8", [1.0], 0, 1)}, 1, "'w' needs a 'shape'"),
        ({"w": 3}, 0, "'w' has no 'dtype'"),
        ({"__metadata__": {"a": 1}}, 0, "must map names to strings"),
        (b'{"w":{},"w":{}}', 0, "has 'w' twice"),
        (b'{"w":' + b"[" * 100_000, 0, "nested too deeply"),
        (b'{"\xff":1}', 0, "not JSON in UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_safetensors_file_is_refused(header: object, data: int, words: str) -> None:
    message = refusal(write_header(header, bytes(data)))
    assert words in message and "w.safetensors" in message


@pytest.mark.parametrize("dtype", ["F8_E5M2", "F128"])
def test_a_type_that_cannot_be_read_is_named(dtype: str) -> None:
    path = write_header({"w": entry(dtype, [1], 0, 1)}, b"0")
    message = refusal(path, NotImplementedError)
    assert "'w'" in message and dtype in message.upper()


@pytest.mark.parametrize("name", ["w.safetensors", "w.gguf", "model.safetensors.index.json"])
@pytest.mark.parametrize(
    ("start", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "a web page"),
        (b"PK\x03\x04" + bytes(30), "PyTorch's .bin"),
        (bytes(100), "the download has probably not finished"),
    ],
    ids=["pointer", "page", "zip", "zeros"],
)
def test_another_kind_of_file_is_named(name: str, start: bytes, words: str) -> None:
    Path(name).write_bytes(start)
    assert words in refusal(name)


def add_every_kind_of_key(writer: gguf.GGUFWriter) -> None:
    writer.add_custom_alignment(64)
    writer.add_int8("small", -3)
    writer.add_uint64("large", 2**64 - 1)
    writer.add_float32("real", 0.5)
    writer.add_bool("flag", True)
    writer.add_array("words", ["a", "", "ü"])
    writer.add_array("numbers", [1, -2])
    writer.add_array("flags", [True, False])


@pytest.mark.parametrize("version", [2, 3])
def test_gguf_keys_and_plain_tensors_load(version: int) -> None:
    arrays = {dtype: X.astype(dtype) for dtype in ["f2", "f4", "f8", "i1", "i2", "i4", "i8"]}
    halves = X.astype(ml_dtypes.bfloat16)
    write_gguf("w.gguf", {**arrays, "bf16": (halves.view("u1"), Kind.BF16)}, add_every_kind_of_key)
    patch(4, struct.pack("<I", version))
    assert_same(lw.load("w.gguf"), arrays | {"bf16": halves})
    assert lw.file_info("w.gguf").metadata == {
        "general.architecture": "llama",
        "general.alignment": 64,
        "small": -3,
        "large": 2**64 - 1,
        "real": 0.5,
        "flag": True,
        "words": ["a", "", "ü"],
        "numbers": [1, -2],
        "flags": [True, False],
    }


def test_every_type_of_the_gguf_package_is_listed_and_those_that_cannot_be_read_are_named() -> None:
    kinds = [kind for kind, (block, _) in gguf.GGML_QUANT_SIZES.items() if block > 1]
    kinds = [kind for kind in kinds if kind != Kind.Q8_1 and kind <= 41]  # No file has the first.
    blocks = {kind.name: (random_blocks(kind, 2, 256), kind) for kind in kinds}
    write_gguf("w.gguf", {**blocks})
    listed = {name: (name.lower(), (2, 256), data.nbytes) for name, (data, _) in blocks.items()}
    assert lw.file_info("w.gguf").tensors == listed
    assert "'Q8_K' is q8_k, which Lanewise cannot read" in refusal("w.gguf", NotImplementedError)
    assert lw.load("w.gguf", names=["Q4_K"])["Q4_K"].shape == (2, 256)


def test_a_split_gguf_loads_from_any_part_and_needs_them_all() -> None:
    arrays = {name: X + number for number, name in enumerate("abc")}
    write_gguf("w.gguf", {**arrays}, split_max_tensors=2, small_first_shard=True)
    for path in ["w-00001-of-00003.gguf", "w-00003-of-00003.gguf", "."]:
        assert_same(lw.load(path), arrays)
        assert lw.file_info(path).metadata["general.architecture"] == "llama"
    os.rename("w-00002-of-00003.gguf", "other.gguf")
    assert "'w-00002-of-00003.gguf' is missing" in refusal("w-00001-of-00003.gguf", OSError)
    assert "must end in -00002-of-00003.gguf" in refusal("other.gguf")


def patch(at: int, new: bytes) -> None:
    old = Path("w.gguf").read_bytes()
    Path("w.gguf").write_bytes(old[:at] + new + old[at + len(new) :])


@pytest.mark.parametrize(
    ("after", "skipped", "new", "error", "words"),
    [
        (b"GGUF", 0, struct.pack("<I", 1), NotImplementedError, "version is 1"),
        (b"GGUF", 0, struct.pack(">I", 3), NotImplementedError, "big-endian"),
        (b"GGUF", 4, struct.pack("<Q", 1 << 60), ValueError, f"has {1 << 60} tensors, but only"),
        (b"GGUF", 12, struct.pack("<Q", 1 << 20), ValueError, "keys, but only"),
        (b"alignment", 4, struct.pack("<I", 0), ValueError, "is 0, but must be a power of two"),
        (b"alignment", 0, struct.pack("<I", 6), ValueError, "'general.alignment' is not a u32"),
        (b"words", 8, struct.pack("<Q", 1 << 62), ValueError, "the key 'words' has"),
        (b"numbers", 4, struct.pack("<I", 9), NotImplementedError, "a list of lists"),
        (b"flag", 0, struct.pack("<I", 13), ValueError, "the type 13"),
        (b"tensor", 0, struct.pack("<I", 1000), ValueError, "has 1000 axes"),
        (b"tensor", 4, struct.pack("<Q", 48), ValueError, "rows of 48, but q4_0 comes in blocks"),
        (b"tensor", 12, struct.pack("<Q", 1 << 63), ValueError, "which no array can have"),
        (b"tensor", 12, struct.pack("<Q", 9), ValueError, "the tensor 'tensor' takes 162 bytes"),
        (b"tensor", 20, struct.pack("<I", 4), NotImplementedError, "'tensor' has the type 4"),
        (b"tensor", 24, struct.pack("<Q", 32), ValueError, "the alignment is 64"),
        (b"tensor", 24, struct.pack("<q", -64), ValueError, "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_gguf_file_is_refused(
    after: bytes, skipped: int, new: bytes, error: type[Exception], words: str
) -> None:
    tensor = (random_blocks(Kind.Q4_0, 2, 32), Kind.Q4_0)
    write_gguf("w.gguf", {"tensor": tensor}, add_every_kind_of_key)
    patch(Path("w.gguf").read_bytes().index(after) + len(after) + skipped, new)
    message = refusal("w.gguf", error)
    assert words in message and "w.gguf" in message
