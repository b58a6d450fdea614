"""An app that has nothing of Lanewise but what `lanewise build --emit metal` writes."""

import ctypes
import json
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from support.arrays import Array
from support.command import lanewise
from support.metal import STAND_IN, needs_stand_in

pytestmark = needs_stand_in
random = np.random.default_rng(0)


class Size(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_ulong) for name in ("width", "height", "depth"))


class Metal:
    def __init__(self) -> None:
        self.library = ctypes.CDLL(str(STAND_IN), os.RTLD_GLOBAL)

    def call(self, function: Any, *arguments: Any) -> int:
        function.restype = ctypes.c_void_p
        words = (ctypes.c_void_p(each) if isinstance(each, int) else each for each in arguments)
        return int(function(*words) or 0)

    def send(self, receiver: int, name: str, *arguments: Any) -> int:
        selector = self.call(self.library.sel_registerName, name.encode())
        owner = self.call(self.library.object_getClass, receiver)
        method = self.call(self.library.class_getMethodImplementation, owner, selector)
        return self.call(ctypes.CFUNCTYPE(None)(method), receiver, selector, *arguments)

    def new(self, name: str, init: str = "init", *arguments: Any) -> int:
        blank = self.send(self.call(self.library.objc_getClass, name.encode()), "alloc")
        return self.send(blank, init, *arguments)

    def string(self, text: str) -> int:
        return self.new("NSString", "initWithCString:encoding:", text.encode(), 4)


@pytest.fixture
def metal() -> Iterator[Metal]:
    system = Metal()
    pool = system.new("NSAutoreleasePool")
    yield system
    system.send(pool, "drain")


def value_of(argument: dict[str, Any], given: Any) -> bytes:
    role, bits = argument["role"], 8 * argument["size"]
    if role == "value" and argument["dtype"] == "f32":
        return np.float32(given).tobytes()
    if role == "stride":
        given = given.strides[argument["axis"]] // given.itemsize
    elif role != "value":
        extent = given.shape[argument["axis"]]
        shift = (extent - 1).bit_length()
        multiplier = 2**bits * (2**shift - extent) // extent + 1
        given = {"extent": extent, "shift": shift, "multiplier": multiplier}[role]
    return int(given % 2**bits).to_bytes(argument["size"], "little")


class Kernel:
    def __init__(self, metal: Metal, name: str, dtype: str) -> None:
        lanewise(f"build {name} --dtype {dtype} --emit metal -o out")
        kernels = json.loads(Path("out/manifest.json").read_text())["kernels"]
        (self.listed,) = (kernel for kernel in kernels if kernel["name"] == name)
        self.metal = metal
        self.device = metal.send(metal.call(metal.library.MTLCopyAllDevices), "objectAtIndex:", 0)

    def told(self, words: str) -> int:
        """The number that the launch's description has where the words have N."""
        (number,) = re.findall(words.replace("N", r"(\d+)"), self.listed["launch"])
        return int(number)

    def pipeline(self) -> int:
        metal, error = self.metal, ctypes.byref(ctypes.c_void_p())
        source = metal.string(Path("out", self.listed["files"]["metal"]).read_text())
        options = metal.new("MTLCompileOptions")
        metal.send(options, "setFastMathEnabled:", 0)
        library = metal.send(
            self.device, "newLibraryWithSource:options:error:", source, options, error
        )
        function = metal.send(library, "newFunctionWithName:", metal.string(self.listed["entry"]))
        return metal.send(
            self.device, "newComputePipelineStateWithFunction:error:", function, error
        )

    def launch(self, grid: tuple[float, float, float], **given: Any) -> None:
        send, listed = self.metal.send, self.listed
        queue = send(self.device, "newCommandQueueWithMaxCommandBufferCount:", 1)
        commands = send(queue, "commandBuffer")
        encoder = send(commands, "computeCommandEncoderWithDispatchType:", 0)
        send(encoder, "setComputePipelineState:", self.pipeline())
        values = bytearray(listed["argument_bytes"])
        shared: list[tuple[Array, int]] = []
        for argument in listed["arguments"]:
            data, slot, offset = (
                given[argument["parameter"]],
                argument["buffer"],
                argument["offset"],
            )
            if argument["role"] == "pointer":
                buffer = send(self.device, "newBufferWithLength:options:", data.nbytes, 0)
                shared.append((data, send(buffer, "contents")))
                ctypes.memmove(shared[-1][1], data.ctypes.data, data.nbytes)
                send(encoder, "setBuffer:offset:atIndex:", buffer, 0, slot)
            else:
                values[offset : offset + argument["size"]] = value_of(argument, data)
                send(encoder, "setBytes:length:atIndex:", bytes(values), len(values), slot)
        send(encoder, "setThreadgroupMemoryLength:atIndex:", listed["shared_bytes"], 0)
        groups, threads = Size(*map(math.ceil, grid)), Size(listed["threads"], 1, 1)
        send(encoder, "dispatchThreadgroups:threadsPerThreadgroup:", groups, threads)
        for receiver, name in ((encoder, "endEncoding"), (commands, "commit")):
            send(receiver, name)
        send(commands, "waitUntilCompleted")
        assert send(commands, "error") == 0
        for data, contents in shared:
            ctypes.memmove(data.ctypes.data, contents, data.nbytes)


def test_arange(metal: Metal) -> None:
    out = np.zeros(5003, np.float32)
    Kernel(metal, "arange", "f32").launch((1, 1, 1), start=-3, step=0.5, out=out)
    np.testing.assert_array_equal(out, np.arange(5003) / 2 - 3)


def test_argmax(metal: Metal) -> None:
    kernel = Kernel(metal, "argmax_rows", "f32")
    x = random.standard_normal((5, 1000), np.float32)
    values, indices = np.zeros((5, 1), np.float32), np.zeros((5, 1), np.int64)
    groups = 5 * kernel.told("N threads for each row") / kernel.listed["threads"]
    kernel.launch((groups, 1, 1), x=x, values=values, indices=indices, split_length=1000)
    np.testing.assert_array_equal(indices[:, 0], x.argmax(axis=1))


def test_transpose(metal: Metal) -> None:
    kernel = Kernel(metal, "transpose", "u32")
    x = random.integers(0, 2**32, (2, 100, 72), np.uint32)
    out = np.zeros((2, 72, 100), np.uint32)
    tiles = math.ceil(100 / kernel.told("N rows")) * math.ceil(72 / kernel.told("N columns"))
    kernel.launch((2 * tiles, 1, 1), x=x, out=out)
    np.testing.assert_array_equal(out, x.transpose(0, 2, 1))


def test_sort(metal: Metal) -> None:
    blocks, partition, merge = (
        Kernel(metal, name, "f32") for name in ("sort_blocks", "merge_partition", "merge_runs")
    )
    keys = random.standard_normal((1, 1800), np.float32)
    runs, out = np.zeros_like(keys), np.zeros_like(keys)
    assert blocks.told("block of N keys") == 1024
    groups = 2 * blocks.told("N threads") / blocks.listed["threads"]
    blocks.launch((groups, 1, 1), keys=keys, out_keys=runs, descending=False)

    tiles = math.ceil(1800 / merge.told("and tiles N"))
    given = {"keys": runs, "descending": False, "run": 1024, "starts": np.zeros(tiles, np.int32)}
    given |= {"tiles_in_pair": tiles, "tiles_in_row": tiles}
    groups = tiles * partition.told("N threads") / partition.listed["threads"]
    partition.launch((groups, 1, 1), **given)
    merge.launch((tiles, 1, 1), out_keys=out, **given)
    np.testing.assert_array_equal(out, np.sort(keys))


def test_matmul(metal: Metal) -> None:
    a, b = (random.integers(-3, 4, (1, rows, 40)).astype(np.float16) for rows in (70, 88))
    out = np.zeros((1, 70, 88), np.float16)
    Kernel(metal, "matmul", "f16").launch((2, 1, 1), a=a, b=b, out=out)
    np.testing.assert_array_equal(out[0], a[0] @ b[0].T)


def test_attention(metal: Metal) -> None:
    kernel = Kernel(metal, "attention", "f32")
    q, k, v = (random.standard_normal((1, heads, 21, 128), np.float32) for heads in (8, 2, 2))
    out = np.zeros_like(q)
    blocks = math.ceil(4 * 21 / kernel.told("queries / N"))
    grid = (2 * blocks, 1, 128 / kernel.told("N columns"))
    kernel.launch(grid, q=q, k=k, v=v, out=out, scale=0.1, blocks=blocks, section=1, sequences=1)
    weights = np.tril(np.exp(0.1 * q @ k.repeat(4, axis=1).swapaxes(2, 3)))
    expected = weights / weights.sum(axis=3, keepdims=True) @ v.repeat(4, axis=1)
    np.testing.assert_allclose(out, expected, atol=1e-5)
