"""ALiBi, a document mask and a decoding step, as functions that `attention` traces."""

from typing import Any

import numpy as np

import lanewise as lw

Val = Any  # A traced value. NumPy's stubs do not know that it can be an index.

heads, tokens, size = 4, 300, 32
random = np.random.default_rng(0)
q, k, v = random.standard_normal((3, 1, heads, tokens, size), dtype=np.float32)


def in_numpy(score_mod: Any, mask_mod: Any) -> Any:  # noqa: ANN401
    scores = q @ k.swapaxes(2, 3) / np.sqrt(size)
    indices = np.indices(scores.shape)
    scores = np.where(mask_mod(*indices), score_mod(scores, *indices), -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ v


slopes = 2 ** (-8 * np.arange(1, heads + 1, dtype=np.float32) / heads)


def alibi(score: Val, b: Val, h: Val, q_idx: Val, kv_idx: Val) -> Val:
    return score + slopes[h] * (kv_idx - q_idx)


out = lw.attention(q, k, v, causal=True, score_mod=alibi)
np.testing.assert_allclose(out, in_numpy(alibi, lambda b, h, i, j: i >= j), atol=1e-4)

document = np.repeat([0, 1, 2], [150, 30, 120])


def same_document(b: Val, h: Val, q_idx: Val, kv_idx: Val) -> Val:
    return (document[q_idx] == document[kv_idx]) & (q_idx >= kv_idx)


packed = lw.attention(q, k, v, mask_mod=same_document)
np.testing.assert_allclose(packed, in_numpy(lambda score, *_: score, same_document), atol=1e-4)

lengths = np.zeros(1, np.int32)


def alibi_of_last_token(score: Val, b: Val, h: Val, q_idx: Val, kv_idx: Val) -> Val:
    return alibi(score, b, h, q_idx + lengths[b] - 1, kv_idx)


for position in (7, 200):
    lengths[0] = position + 1
    query = q[:, :, position : position + 1]
    step = lw.attention(query, k, v, lengths=lengths, score_mod=alibi_of_last_token)
    np.testing.assert_allclose(step[:, :, 0], out[:, :, position], atol=1e-4)
