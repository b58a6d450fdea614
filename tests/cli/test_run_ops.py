"""Each op of `lanewise run`, against NumPy or against plain Python."""

import numpy as np
import pytest

from support.arrays import NUMPY_DTYPES, Array, assert_identical, random_array
from support.command import lanewise, load, refusal, run


def with_ties(shape: tuple[int, ...]) -> Array:
    return random_array("i4", shape) % 50


def stable_order(keys: Array, length: int) -> Array:
    """The indices that sort each stretch of `length` keys by itself."""
    order: Array = np.lexsort((keys, np.arange(keys.size) // length))
    return order


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--stop 5", np.arange(5)),
        ("--start 8 --stop 5 --step -1", np.array([8, 7, 6])),
        ("--start 6 --stop 6 --step=-1", np.arange(0)),
        ("--start -2 --stop -.5 --step 0.5", np.array([-2, -1.5, -1], "f4")),
        ("--stop 1e3 --dtype int16", np.arange(1000, dtype="i2")),
        ("--stop 144962911544046900 --step 1449629115440469", np.arange(100) * 1449629115440469),
        (f"--start {2**64 - 3} --stop {2**64 - 1} --dtype u64", np.array([-3, -2]).view("u8")),
        (f"--start {-(2**63)} --stop {2 - 2**63}", np.array([-(2**63), 1 - 2**63])),
    ],
)
def test_arange(options: str, expected: Array) -> None:
    assert_identical(run(f"arange {options}"), expected)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_argmax_and_argmin_give_index_and_value(axis: int | None) -> None:
    x = with_ties((5, 130, 7))
    options = "--values-out values.npy" + ("" if axis is None else f" --axis {axis}")
    assert_identical(run(f"argmax {options}", x), np.asarray(x.argmax(axis)))
    assert_identical(load("values.npy"), np.asarray(x.max(axis)))
    assert_identical(run(f"argmin {options}", x), np.asarray(x.argmin(axis)))
    assert_identical(load("values.npy"), np.asarray(x.min(axis)))


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_every_dtype_is_searched_and_sorted(dtype: str) -> None:
    x = random_array(dtype, (2500,))
    assert run("argmax", x) == x.argmax()
    assert_identical(run("sort", x), np.sort(x))


def test_nan_counts_as_largest() -> None:
    x = np.array([1, np.nan, 2, 0], "f4")
    assert run("argmax", x) == 1
    assert_identical(run("sort", x), x[[3, 0, 2, 1]])


@pytest.mark.parametrize(
    ("options", "axis", "sign"), [("", -1, 1), ("--axis 0 --descending", 0, -1)]
)
def test_sorts_are_stable(options: str, axis: int, sign: int) -> None:
    keys, values = with_ties((70, 1100)), random_array("f8", (70, 1100))
    order = np.argsort(sign * keys, axis, kind="stable")
    sorted_keys = np.take_along_axis(keys, order, axis)

    assert_identical(run(f"argsort {options}", keys), order)
    assert_identical(run(f"sort {options} --indices-out second.npy", keys), sorted_keys)
    assert_identical(load("second.npy"), order)
    by_key = run(f"sort_by_key {options} --values-out second.npy", keys, values)
    assert_identical(by_key, sorted_keys)
    assert_identical(load("second.npy"), np.take_along_axis(values, order, axis))


def test_the_stages_of_a_sort() -> None:
    keys = with_ties((2500,))
    blocks = run("sort_blocks", keys)
    assert_identical(blocks, keys[stable_order(keys, 1024)])
    assert_identical(run("merge_runs --run 1024", blocks), keys[stable_order(keys, 2048)])

    assert_identical(run("sort_blocks_by_key --values-out v.npy", keys, np.arange(2500)), blocks)
    assert_identical(load("v.npy"), stable_order(keys, 1024))
    run("merge_runs_by_key --run 1024 --values-out v.npy", blocks, load("v.npy"))
    assert_identical(load("v.npy"), stable_order(keys, 2048))


def test_fill_random_keeps_every_bit_of_key_and_offset() -> None:
    fill = "fill_random --shape 3584 --key 1019827666124465388 --offset 12345678901234567890"
    words = run(f"{fill} --dtype u32")
    assert list(words[[0, 1, 3583]]) == [0x5CC8F386, 0x073B54B0, 0x2BF3C84F]
    floats = run(f"{fill} --min -1 --max 1.5 --threads 128 --max-groups 2")
    assert list(floats.view("u4")[[0, 1, 3583]]) == [0x3F93FB30, 0x3EA428A7, 0x3F2DE175]


def test_uniform_fills_its_range() -> None:
    x = run("uniform --shape 200,500 --low -3 --high -1 --dtype f64")
    assert x.dtype == np.float64
    assert x.shape == (200, 500)
    assert -3 <= x.min() < -2.99
    assert -1.01 < x.max() < -1


def test_normal_has_its_moments() -> None:
    x = run("normal --shape 100000 --mean -5 --stddev 2")
    assert x.dtype == np.float32
    assert (x.mean(), x.std()) == pytest.approx((-5, 2), abs=0.03)


@pytest.mark.parametrize("op", ["uniform", "normal"])
def test_seed_and_offset_choose_the_stream(op: str) -> None:
    seed = 2**64 - 1
    stream = run(f"{op} --shape 100 --seed {seed}")
    assert_identical(run(f"{op} --shape 60 --seed {seed:#x} --offset 40"), stream[40:])
    assert not np.any(run(f"{op} --shape 100 --seed {seed - 1}") == stream)


@pytest.mark.parametrize(
    ("line", "axes"),
    [
        ("permute --axes 2,0,1", (2, 0, 1)),
        ("permute --axes -1,1,0", (2, 1, 0)),
        ("permute_021", (1, 0, 2)),
        ("transpose", (0, 2, 1)),
    ],
)
def test_layout_ops(line: str, axes: tuple[int, ...]) -> None:
    x = random_array("f2", (5, 37, 66))
    assert_identical(run(line, x), x.transpose(axes))


@pytest.mark.parametrize(
    ("text", "shape"),
    [("(2,3)", (2, 3)), ("[4]", (4,)), ("(4,)", (4,)), ("()", ()), ("0,3", (0, 3))],
)
def test_a_shape_may_be_spelled_as_in_python(text: str, shape: tuple[int, ...]) -> None:
    assert run(f"uniform --shape {text}").shape == shape


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("argmax empty.npy", "argmax"),
        ("argmax x.npy --axis 7", "7"),
        ("permute x.npy --axes 0,0", "[0, 0]"),
        ("sort_by_key x.npy empty.npy", "[0]"),
        ("arange --stop 5 --step 0", "step"),
        ("fill_random --shape 4 --key 1 --min 2 --max 1", "min"),
        ("uniform --shape 4 --dtype i32", "i32"),
        ("uniform --shape -4", "-4"),
        ("uniform --shape 1e15", "cannot allocate"),
    ],
)
def test_an_op_that_refuses_says_why(line: str, word: str) -> None:
    np.save("x.npy", np.zeros((2, 3)))
    np.save("empty.npy", np.zeros(0))
    assert word in refusal(f"run {line}")


def test_a_small_result_is_printed_whole() -> None:
    np.save("x.npy", np.array([1, 5.1, 3, -np.inf], "f4"))
    assert lanewise("run argmax x.npy") == "indices (i64): 1\nvalues (f32): 5.1\n"
    assert lanewise("run sort x.npy") == "values (f32 [4]): [-inf, 1, 3, 5.1]\n"
    assert lanewise("run arange --stop 0") == "values (i64 [0]): []\n"


def test_a_large_result_is_printed_by_its_edges() -> None:
    np.save("x.npy", np.arange(2400).reshape(4, 6, 100))
    lines = lanewise("run copy x.npy").splitlines()
    assert lines[0] == "values (i64 [4, 6, 100]):"
    assert lines[1] == "  [0, 0, :] = [0, 1, 2, 3, 4, ..., 95, 96, 97, 98, 99]"
    assert lines[4] == "  ..."
    assert lines[7].startswith("  [3, 5, :] = [2300, ")
    assert len(lines) == 8
