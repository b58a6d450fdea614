"""Profiles library ops and a kernel of our own, as a table and as a trace for Perfetto."""

import json
import tempfile
from pathlib import Path

import lanewise as lw
from lanewise import dsl


@lw.define_kernel
def square_plus_one(k: dsl.Kernel) -> None:
    x = k.inout("x", lw.f32)
    k.flops(2 * x.size())
    i = dsl.global_id()
    with dsl.when(i < x.size()):
        x[i] = dsl.fma(x[i], x[i], 1)


n = 32 if lw.default_device().name.startswith("check") else 1024
a = lw.full((n, n), 0.5)

with lw.profile() as p:
    scores = lw.softmax(lw.matmul(a, a))
    square_plus_one.launch(groups=n * n // 256, threads=256, x=scores)
print(p)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "trace.json")
    p.save_trace(path)  # Open it at ui.perfetto.dev.
    events = json.loads(path.read_text())["traceEvents"]

assert [each["name"] for each in events if each["ph"] == "X"] == [each.name for each in p.launches]
assert sum(each.flops or 0 for each in p.launches) == 2 * n**3 + 2 * n**2
assert p.launches[-1].bytes == 8 * n**2
