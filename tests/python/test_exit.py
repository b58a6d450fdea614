"""The interpreter ends at once and without a word, whatever is still alive or running."""

import gc
import textwrap

import numpy as np
import pytest

import lanewise as lw
from support.checkpoints import config_of, write_folder
from support.python import run_python

# `work` calls `ready` once it is where the test wants it to be at the exit.
DAEMON = """
import itertools, threading, time
import numpy as np
import lanewise as lw

x = np.ones((100, 1000), "f4")
started = threading.Event()
ready = started.set

def spin(*arguments):
    ready()
    while True:
        pass

def doze(*arguments):
    ready()
    while True:
        time.sleep(0.001)

def repeat(call):
    for count in itertools.count():
        call(count)
        ready()

class SlowArray:
    __dlpack__ = spin

class SlowToEnd:
    # It lets the other threads run while the interpreter shuts down.
    def __del__(self, sleep=time.sleep):
        sleep(0.05)

import sys
sys.slow = SlowToEnd()
threading.Thread(target=lambda: {work}, daemon=True).start()
assert started.wait(200)
"""

WORK = {
    "an op": "repeat(lambda _: lw.sort(x))",
    "a small op": "repeat(lambda _: lw.add(x[0, :2], 1))",
    "loading LLVM": "(ready(), lw.sort(x))",
    "compiling": "repeat(lambda n: lw.Formula(lambda v: lw.dsl.erf(v * time.time()))(x))",
    "tracing a kernel": "lw.define_kernel(spin).launch(1, 1, x=x)",
    "tracing a formula": "lw.Formula(lambda v: doze())(x)",
    "tracing an epilogue": "lw.matmul(x, x.T, epilogue=lw.Epilogue(spin))",
    "an array's method": "lw.sort(SlowArray())",
    "naming a dtype": "repeat(lambda _: lw._core.as_dtype(x.dtype))",
    "a report of progress": "lw.Model('m', progress=doze)",
    "loading a model": "repeat(lambda _: lw.Model('m'))",
    "loading tensors": "repeat(lambda _: lw.load('m'))",
    "generating": "repeat(lambda n, m=lw.Model('m'): m.generate([n % 9], max_tokens=20))",
    "batching": "repeat(lambda n, m=lw.Model('m'): m.generate_batch([[n % 9]], max_tokens=20))",
}


@pytest.mark.parametrize("name", WORK)
def test_a_daemon_thread_is_in(name: str) -> None:
    write_folder(config_of("llama"), name="m")
    variables = {"LANEWISE_CACHE_MB": "0"} if name == "compiling" else {}
    assert run_python(DAEMON.format(work=WORK[name]), **variables) == ""


def test_the_last_thread_can_still_trace_and_compile() -> None:
    code = """
        import os, sys
        import numpy as np
        import lanewise as lw

        class Late:
            def __init__(self):
                self.formula, self.x = lw.Formula(lambda v: v + 1), lw.asarray(np.ones(1, "f4"))

            def __del__(self, write=os.write):
                write(1, b"%d" % self.formula(self.x.broadcast_to((2, 1)))[0].item())

        sys.last_value = Late()  # It is dropped while the modules are still whole.
    """
    assert run_python(code) == "2"


def test_a_formula_in_a_dropped_cycle_can_be_called_by_a_finalizer() -> None:
    results = []

    class Owner:
        def __del__(self):
            results.append(self.formula(np.ones(1, "f4")).item())

    owner = Owner()
    owner.formula, owner.cycle = lw.Formula(lambda v: v + 1), owner
    del owner
    gc.collect()
    assert results == [2]


@pytest.mark.parametrize(
    "keep",
    [
        "class Own(np.ndarray): pass\nowner = x.view(Own)\nowner.cycle = lw.asarray(owner)",
        "try: lw.matmul(t, t[:1])\nexcept ValueError as error: sys.last_value = error",
        "threading.Thread(target=lambda held=t: time.sleep(999), daemon=True).start()",
        "ctypes.pythonapi.Py_IncRef(ctypes.py_object([t, lw.Formula(lambda v: v), t.device]))",
    ],
    ids=["a cycle through DLPack", "an exception", "a daemon thread", "another library"],
)
def test_no_leak_is_reported_of_objects_held_by(keep: str) -> None:
    start = """
        import ctypes, sys, threading, time
        import numpy as np
        import lanewise as lw

        x = np.ones((2, 2), "f4")
        t = lw.asarray(x)
    """
    assert run_python(textwrap.dedent(start) + keep) == ""
