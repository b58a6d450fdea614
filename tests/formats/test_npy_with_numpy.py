"""Files that NumPy wrote pass through `lanewise run copy`, and NumPy reads what comes out."""

import gzip
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import ml_dtypes
import numpy as np
import pytest

from support.arrays import NUMPY_DTYPES, Array, assert_identical, random_array
from support.command import lanewise, load, npy_bytes, refusal, run, start


def assert_copied_as_numpy_saves(array: Array) -> None:
    expected = array.astype(array.dtype.newbyteorder("="), order="C")
    assert_identical(run("copy", array), expected)
    assert Path("out.npy").read_bytes() == npy_bytes(expected)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_every_dtype_in_every_order(dtype: str) -> None:
    for byte_order in "<>":
        array = random_array(byte_order + dtype, (3, 4, 5))
        assert_copied_as_numpy_saves(array)
        assert_copied_as_numpy_saves(np.asfortranarray(array))


@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 0, 2), (100_003,), (1,) * 30 + (2, 3)])
def test_edge_shapes(shape: tuple[int, ...]) -> None:
    assert_copied_as_numpy_saves(random_array("f4", shape))


@pytest.mark.parametrize("shape", [(33, 65), (1, 7, 1, 9, 1), (2, 3, 4, 5, 6), (2,) * 9])
def test_fortran_order_of_any_rank(shape: tuple[int, ...]) -> None:
    assert_copied_as_numpy_saves(np.asfortranarray(random_array("i2", shape)))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_format_version(version: tuple[int, int]) -> None:
    array = random_array("f8", (4, 7))
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, array, version=version)
    lanewise("run copy x.npy -o y.npy")
    assert_identical(load("y.npy"), array)


def test_bf16_as_ml_dtypes_saves_it() -> None:
    array = np.array([3.5, -1, 2**100, 0.25], dtype=ml_dtypes.bfloat16)
    as_loaded = run("sort", array)
    assert Path("out.npy").read_bytes() == npy_bytes(array[[1, 3, 0, 2]])
    assert run("argmax", as_loaded) == 3  # Saved again, its dtype is spelled '|V2'.


def test_any_nonzero_byte_is_true() -> None:
    flags = np.array([0, 1, 255, 2], dtype=np.uint8).view(np.bool_)
    assert run("argmax", flags) == np.argmax(flags)
    assert run("copy", flags).tobytes() == b"\0\1\1\1"


@pytest.mark.parametrize("names", ["- -o -", "/dev/stdin -o /dev/stdout"])
def test_pipes_on_both_ends(names: str) -> None:
    data = npy_bytes(random_array("f4", (700_001,)))
    assert start(f"run copy {names}", input=data).stdout == data


def test_a_pipe_that_ends_early_is_refused() -> None:
    data = npy_bytes(np.zeros(100))
    assert "only 799 follow" in refusal("run copy -", input=data[:-1])


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([1, None]), "pickled Python objects"),
        (np.zeros(3, dtype=[("a", "f4"), ("b", "i4")]), "structured"),
        (np.zeros(3, dtype=np.complex64), "complex"),
        (np.array(["one", "two"]), "strings"),
        (np.array([b"one", b"two"]), "strings"),
        (np.array(["2020-01-01"], dtype="datetime64[D]"), "dates"),
        (np.zeros(3, dtype=ml_dtypes.float8_e4m3fn), "custom type"),
    ],
)
def test_other_element_types_are_refused_by_name(array: Array, cause: str) -> None:
    np.save("x.npy", array)
    message = refusal("run copy x.npy")
    assert "x.npy" in message
    assert cause in message


SAMPLE = np.arange(6.0).reshape(2, 3)
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 176\n"


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda file: None, "empty"),
        (lambda file: np.savez(file, SAMPLE), ".npz"),
        (lambda file: np.savez_compressed(file, SAMPLE), ".npz"),
        (lambda file: pickle.dump(SAMPLE, file), "pickle"),
        (lambda file: np.savetxt(file, SAMPLE, delimiter=","), "CSV"),
        (lambda file: SAMPLE.tofile(file), "tofile"),
        (lambda file: file.write(gzip.compress(npy_bytes(SAMPLE))), "gzip"),
        (lambda file: file.write(LFS_POINTER), "git lfs pull"),
        (lambda file: file.write(npy_bytes(SAMPLE) * 2), "several arrays"),
        (lambda file: file.write(npy_bytes(SAMPLE)[:-8]), "cut short"),
        (lambda file: file.write(npy_bytes(SAMPLE).replace(b"\n", b"\r\n")), "damaged"),
        (lambda file: file.write(npy_bytes(SAMPLE).decode(errors="replace").encode()), "as text"),
    ],
)
def test_other_files_are_refused_by_name(write: Callable[[BinaryIO], object], cause: str) -> None:
    with open("x.npy", "wb") as file:
        write(file)
    message = refusal("run copy x.npy")
    assert "x.npy" in message
    assert cause in message
