"""`score_mod` and `mask_mod` against NumPy, which runs the same functions on whole matrices."""

import functools
import operator
import os
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

import lanewise as lw
from lanewise import dsl

Mod = Callable[..., Any]
HEADS, QUERIES, KEYS = 4, 70, 300
RANDOM = np.random.default_rng(0)
Q = RANDOM.standard_normal((2, HEADS, QUERIES, 16), dtype=np.float32)
K, V = RANDOM.standard_normal((2, 2, 2, KEYS, 16), dtype=np.float32)
SLOPES = 2.0 ** -np.arange(1, HEADS + 1)
TABLE = RANDOM.standard_normal((HEADS, QUERIES + KEYS), dtype=np.float32)
DOCUMENTS = np.arange(KEYS) // 50


def expected(score_mod: Mod | None = None, mask_mod: Mod | None = None) -> Any:
    k, v = (np.repeat(each.astype(np.float64), 2, axis=1) for each in (K, V))
    scores = Q @ k.swapaxes(2, 3) / 4
    indices = np.indices(scores.shape)
    scores = score_mod(scores, *indices) if score_mod else scores
    scores = np.where(mask_mod(*indices), scores, -np.inf) if mask_mod else scores
    weights = np.exp(scores - scores.max(-1, keepdims=True).clip(min=-1e30))
    return weights / weights.sum(-1, keepdims=True).clip(min=1e-30) @ v


def check(**mods: Mod) -> None:
    np.testing.assert_allclose(lw.attention(Q, K, V, **mods), expected(**mods), atol=5e-5)


def alibi(score, b, h, q_idx, kv_idx):
    return score + SLOPES[h] * (kv_idx - q_idx)


@pytest.mark.parametrize(
    "mods",
    [
        {"score_mod": alibi, "mask_mod": lambda b, h, q, kv: DOCUMENTS[q] == DOCUMENTS[kv]},
        {"score_mod": lambda s, b, h, q, kv: s + TABLE[h, q - kv]},  # Negative indices too.
        {
            "score_mod": lambda s, b, h, q, kv: np.where(
                (q - kv) % 3 == b, 2 * np.tanh(s / 2), s * np.exp2(-h / 2) - (q > kv)
            ),
            "mask_mod": lambda b, h, q, kv: ((q - kv) // 100 == h - 2) | ((q - kv) ** 2 < 9),
        },
        # The product wraps around, which interval arithmetic must not overlook.
        {"mask_mod": lambda b, h, q, kv: kv.astype(np.int32) * (1 << 24) >= 0},
    ],
)
def test_mods_agree_with_numpy(mods: dict[str, Mod]) -> None:
    check(**mods)


def random_integer(draw: random.Random, depth: int) -> Mod:
    if depth == 0:
        axis, number = draw.choice([0, 1, 2, 2, 3, 3, 3, None]), draw.randint(-100, 200)
        return lambda *at: at[0] * 0 + number if axis is None else at[axis]
    x, y, n = random_integer(draw, depth - 1), random_integer(draw, depth - 1), draw.randint(1, 70)
    combine = draw.choice(
        [
            *(operator.add, operator.sub, operator.sub, operator.mul, np.minimum, np.maximum),
            *(lambda x, y: abs(x - y), lambda x, y: -x, lambda x, y: x // n, lambda x, y: x >> 6),
            *(lambda x, y: np.where(x < n, y, x), lambda x, y: x + (y > n), lambda x, y: x % n),
        ]
    )
    return lambda *at: combine(x(*at), y(*at))


def random_mask(draw: random.Random, depth: int) -> Mod:
    if depth == 0:
        x, y = random_integer(draw, draw.randint(1, 2)), random_integer(draw, draw.randint(0, 1))
        combine = getattr(operator, draw.choice(["lt", "le", "gt", "ge", "eq", "ne"]))
    else:
        x, y = random_mask(draw, depth - 1), random_mask(draw, depth - 1)
        combine = draw.choice([operator.and_, operator.or_, operator.xor, lambda x, y: x & ~y])
    return lambda *at: combine(x(*at), y(*at))


@pytest.mark.parametrize("seed", range(300 if os.environ.get("LANEWISE_TEST_FULL") else 2))
def test_tiles_of_a_random_mask_are_sorted_rightly(seed: int) -> None:
    check(mask_mod=random_mask(random.Random(seed), seed % 2))


class Constants:
    slopes = SLOPES


@dataclass
class Layer:
    slopes: Any

    def __call__(self, score, b, h, q_idx, kv_idx):
        return score + self.slope(h) * (kv_idx - q_idx)

    def slope(self, h):
        return self.slopes[h]


def with_slopes(slopes, score, b, h, q_idx, kv_idx):
    return score + slopes[h] * (kv_idx - q_idx)


def test_a_function_finds_its_arrays_wherever_they_are() -> None:
    wanted, nested = expected(alibi), {"all": [SLOPES[None]]}
    for function in (
        Layer(SLOPES),
        Layer(SLOPES).__call__,
        Layer(lw.asarray(SLOPES)),
        functools.partial(with_slopes, SLOPES),
        lambda *arguments: with_slopes(Constants.slopes, *arguments),
        lambda *arguments: alibi(*arguments),
        lambda s, b, h, q, kv, slopes=SLOPES: s + slopes[h] * (kv - q),
        lambda *arguments: with_slopes(nested["all"][0][0] * 1, *arguments),
    ):
        np.testing.assert_allclose(lw.attention(Q, K, V, score_mod=function), wanted, atol=5e-5)


def test_each_call_sees_the_present_values() -> None:
    offsets, reach = np.array([0], np.int32), 5

    def near(b, h, q_idx, kv_idx):
        return abs(q_idx + offsets[0] - kv_idx) < reach

    check(mask_mod=near)
    offsets[0] = 200
    check(mask_mod=near)
    offsets = np.array([100], np.int32)
    check(mask_mod=near)
    reach = 90
    check(mask_mod=near)


def test_a_replayed_graph_reads_the_arrays_again() -> None:
    q, k, v, limit = map(lw.asarray, (Q, K, V, np.array(10, np.int32)))
    with lw.Graph() as graph:
        out = lw.attention(q, k, v, mask_mod=lambda b, h, q, kv: kv < limit)
    limit[...] = 170
    graph.replay()
    wanted = expected(mask_mod=lambda b, h, q, kv: kv < 170)
    np.testing.assert_allclose(out.numpy(), wanted, atol=5e-5)


def test_hidden_tiles_are_not_loaded() -> None:
    """A NaN among the values of a tile that is only masked would reach the result."""
    is_seen = (np.arange(KEYS) < 5) | (np.arange(KEYS) >= KEYS - 5)
    v = V.copy()
    v[:, :, 128:172] = np.nan
    for mask in (lambda b, h, q, kv: is_seen[kv], lambda b, h, q, kv: (kv < 5) | (kv >= KEYS - 5)):
        result = lw.attention(Q, K, v, mask_mod=mask)
        np.testing.assert_allclose(result, expected(mask_mod=mask), atol=5e-5)


def test_on_a_cpu_a_query_has_the_same_bits_alone() -> None:
    if lw.attention(*map(lw.asarray, (Q, K, V))).device.name != "cpu":
        pytest.skip("only the cpu device is batch-invariant")

    def attend(first: int, end: int) -> Any:
        offset = np.array(first + 200, np.int32)
        return lw.attention(
            Q[:, :, first:end],
            K,
            V,
            score_mod=lambda s, b, h, q, kv: alibi(s, b, h, q + offset, kv),
            mask_mod=lambda b, h, q, kv: abs(q + offset - kv) < 40,
        )

    whole = attend(0, QUERIES)
    for query in (0, 31, QUERIES - 1):
        assert attend(query, query + 1).tobytes() == whole[:, :, query : query + 1].tobytes()


@pytest.mark.parametrize(
    ("mods", "error", "message"),
    [
        ({"mask_mod": DOCUMENTS}, TypeError, "'mask_mod' needs a function"),
        ({"mask_mod": lambda b, h, q, kv: q - kv}, lw.InvalidKernelError, "mods.py.*a bool"),
        ({"score_mod": lambda s, b, h, q, kv: q > kv}, lw.InvalidKernelError, "return a number"),
        ({"mask_mod": lambda b, h, q, kv: None}, TypeError, "NoneType"),
        ({"mask_mod": lambda b, h, q, kv: 0 < q < kv}, TypeError, "cannot branch"),
        ({"mask_mod": lambda b, h, q, kv: [1, 2][h] > q}, TypeError, "no list"),
        ({"mask_mod": lambda b, h, q, kv: np.ones(4)[h] > q}, TypeError, "that the function makes"),
        ({"mask_mod": lambda b, h, q, kv: TABLE[h] > q}, TypeError, "an index for each axis"),
        ({"mask_mod": lambda b, h, q, kv: SLOPES[b, h] > q}, IndexError, "cannot take 2 indices"),
        ({"mask_mod": lambda b, h, q, kv: SLOPES[h / 2] > q}, lw.InvalidKernelError, "an integer"),
        ({"mask_mod": lambda b, h, q, kv: SLOPES[:0][h] > q}, ValueError, "which is empty"),
        ({"mask_mod": lambda b, h, q, kv: dsl.group_id() > q}, lw.InvalidKernelError, "group_id"),
    ],
)
def test_mistakes_are_refused(mods: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        lw.attention(Q, K, V, **mods)
