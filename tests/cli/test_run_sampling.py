"""Top-k and sampling through `lanewise run`, against NumPy."""

import numpy as np

from support.command import run

random = np.random.default_rng(0)


def test_topk_is_the_start_of_a_sort() -> None:
    x = random.normal(size=(3, 5000)).astype(np.float32)
    np.testing.assert_array_equal(run("topk --k 7", x), np.sort(x)[:, :-8:-1])
    np.testing.assert_array_equal(run("topk --k 2 --axis 0 --smallest", x), np.sort(x, 0)[:2])


def test_tokens_come_as_often_as_their_filtered_probabilities() -> None:
    logits = np.tile(np.log([0.1, 0.4, 0.05, 0.3, 0.15]).astype(np.float32), (20_000, 1))
    ids = run("sample --top-p 0.8 --seed 1", logits)
    shares = np.bincount(ids, minlength=5) / len(ids)
    np.testing.assert_allclose(shares, np.array([0, 0.4, 0, 0.3, 0.15]) / 0.85, rtol=0.05)
    np.testing.assert_array_equal(
        run("sample --top-p 0.8 --seed 1 --offset 9", logits[9:]), ids[9:]
    )
    assert set(run("sample --temperature 0", logits)) == {1}
