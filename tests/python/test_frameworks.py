"""With PyTorch and JAX, whose results are also the reference."""

import sys
from types import ModuleType
from typing import Any

import numpy as np
import pytest

import lanewise as lw
from support.command import ROOT
from support.frameworks import framework
from support.python import start_python

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


@pytest.fixture(scope="module")
def torch() -> ModuleType:
    return framework("torch")


@pytest.fixture(scope="module")
def jax() -> ModuleType:
    return framework("jax")


@pytest.mark.parametrize("name", ["bool", "uint8", "int64", "float16", "bfloat16", "float64"])
def test_pytorch_shares_its_memory(torch: Any, name: str) -> None:
    x = torch.arange(24).reshape(4, 6).to(getattr(torch, name))[1:, 1::2].T
    back = torch.from_dlpack(lw.asarray(x))
    assert (back.dtype, back.stride(), back.data_ptr()) == (x.dtype, x.stride(), x.data_ptr())
    torch.testing.assert_close(lw.copy(x), x, rtol=0, atol=0)
    assert lw.empty(1, dtype=x.dtype).dtype == lw.asarray(x).dtype


def test_a_parameter_is_read_and_gives_a_plain_tensor(torch: Any) -> None:
    result = lw.square(torch.nn.Parameter(torch.tensor([3.0])))
    assert (type(result), result.requires_grad, result.item()) == (torch.Tensor, False, 9)


def test_a_lazily_negated_tensor_is_refused(torch: Any) -> None:
    with pytest.raises(BufferError, match="resolve_neg"):
        lw.copy(torch.tensor([1j]).conj().imag)


@pytest.mark.parametrize("name", ["float32", "bfloat16"])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_transformer_layer_agrees_with_pytorch(torch: Any, device: str, name: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    torch.manual_seed(0)
    dtype, functional = getattr(torch, name), torch.nn.functional
    x = torch.randn(9, 64).to(device, dtype)
    weight, bias = torch.randn(2, 64).to(device, dtype)
    q, k, v = torch.randn(3, 1, 4, 9, 32).to(device, dtype)
    wide = [each.double() for each in (x, weight, bias)]
    attended = functional.scaled_dot_product_attention(
        q.double(), k[:, :2].double(), v[:, :2].double(), is_causal=True, enable_gqa=True
    )
    for actual, expected in [
        (lw.rms_norm(x, weight), functional.rms_norm(wide[0], [64], wide[1], 1e-6)),
        (lw.layer_norm(x, weight, bias), functional.layer_norm(wide[0], [64], *wide[1:], 1e-6)),
        (lw.softmax(x), wide[0].softmax(-1)),
        (lw.log_softmax(x), wide[0].log_softmax(-1)),
        (lw.gelu(x), functional.gelu(wide[0])),
        (lw.gelu_tanh(x), functional.gelu(wide[0], approximate="tanh")),
        (lw.swiglu(x, weight), functional.silu(wide[0]) * wide[1]),
        (lw.matmul(x, x.T), wide[0] @ wide[0].T),
        (lw.cumsum(x), wide[0].cumsum(-1)),
        (lw.topk(x, 5).values, wide[0].topk(5).values),
        (lw.attention(q, k[:, :2], v[:, :2], causal=True), attended),
    ]:
        assert actual.dtype == dtype
        bound = 2e-5 if name == "float32" else 2**-7
        torch.testing.assert_close(actual.double(), expected, rtol=bound, atol=bound)


@pytest.mark.parametrize("name", ["float32", "bfloat16"])
def test_jax_arrays_are_shared_and_never_written(jax: Any, name: str) -> None:
    x = jax.device_put(jax.numpy.array([3, 1, 2], name), jax.devices("cpu")[0])
    assert lw.asarray(x).numpy().ctypes.data == x.unsafe_buffer_pointer()
    result = lw.sort(x)
    assert isinstance(result, jax.Array)
    assert (result.dtype, result.tolist()) == (x.dtype, [1, 2, 3])
    assert lw.empty(1, dtype=getattr(jax.numpy, name)).dtype == lw.asarray(x).dtype
    with pytest.raises(ValueError, match="read-only"):
        lw.sort(x, out=x)
    assert np.asarray(x).tolist() == [3, 1, 2]


@pytest.mark.parametrize("backend", ["gloo", "nccl"])
def test_the_ranks_agree_on_the_top_k(torch: Any, backend: str) -> None:
    count = 2 if backend == "gloo" else min(torch.cuda.device_count(), 2)
    if count == 0:
        pytest.skip("PyTorch finds no GPU")
    launcher = (
        f"-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node {count}"
    )
    example = ROOT / "examples" / "distributed_topk.py"
    lines = start_python(
        *launcher.split(),
        example,
        backend,
        GLOO_SOCKET_IFNAME=LOOPBACK,
        NCCL_SOCKET_IFNAME=LOOPBACK,
    ).stdout.splitlines()
    reports = sorted(line.split(":") for line in lines if line.startswith("rank"))
    ranks, findings = zip(*reports, strict=True)
    assert ranks == ("rank 0 agrees", "rank 1 agrees")[:count]
    assert len(set(findings)) == 1
