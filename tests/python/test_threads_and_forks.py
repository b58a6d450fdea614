"""Other threads run during a call, and a forked child works on."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from lanewise import dsl
from support.arrays import assert_identical, random_array
from support.python import run_python


def test_the_gil_is_released_while_a_kernel_runs() -> None:
    @lw.define_kernel
    def handshake(k: dsl.Kernel) -> None:
        flags = k.inout("flags", lw.i32)
        flags.atomic_store(0, 1, scope=dsl.Scope.system)
        for _ in dsl.range(2**31 - 2):  # Seconds at most, if Python never answers.
            dsl.break_if(flags.atomic_load(1, scope=dsl.Scope.system) == 1)
        flags.atomic_store(2, flags.atomic_load(1))

    flags = np.zeros(3, np.int32)
    with lw.use_device("cpu"), ThreadPoolExecutor() as pool:
        running = pool.submit(handshake.launch, 1, 1, flags=lw.asarray(flags))
        while flags[0] == 0 and not running.done():
            pass
        flags[1] = 1
        running.result()
    assert flags.tolist() == [1, 1, 1]


def test_threads_share_a_formula_that_none_has_traced() -> None:
    formula = lw.Formula(lambda x: x * 3 + 1)
    start = threading.Barrier(6)

    def work(seed: int) -> None:
        x = random_array("i4", (999,), seed)
        start.wait()
        for _ in range(20):
            assert_identical(lw.sort(formula(x)), np.sort(x * 3 + 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


def test_the_chosen_device_is_that_of_one_thread() -> None:
    with lw.use_device("check:metal"), ThreadPoolExecutor() as pool:
        assert lw.zeros(1).device.name == "check:metal"
        assert pool.submit(lw.default_device).result() == lw.Device()
    assert lw.default_device() == lw.Device()


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_a_child_has_its_threads_though_it_was_forked_amid_calls() -> None:
    code = """
        import os, signal, threading
        import lanewise as lw

        x = lw.uniform(300_000, seed=1)  # With one seed in a hundred, the largest is a tie.
        expected = lw.argmax(x).item()
        stop = threading.Event()

        def work():
            while not stop.is_set():
                lw.sort(x)
                lw.Formula(lambda value: value + 1)(x)

        worker = threading.Thread(target=work)
        worker.start()
        statuses = []
        for _ in range(12):
            if (child := os.fork()) == 0:
                signal.alarm(120)
                is_right = lw.argsort(x)[-1].item() == expected
                os._exit(len(os.listdir("/proc/self/task")) if is_right else 0)
            statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        stop.set()
        worker.join()
        print(set(statuses))
    """
    assert run_python(code, LANEWISE_DEVICE="cpu", LANEWISE_THREADS="3") == "{3}\n"


def test_the_interpreter_ends_quietly_with_everything_still_alive() -> None:
    code = """
        import numpy as np
        import lanewise as lw

        lw._core._report_leaks()
        x = np.ones((2, 2), "f4")
        held = lw.asarray(x)
        table = lw.RopeTable(2)
        formula, epilogue = lw.Formula(lambda a: a + 1), lw.Epilogue(lambda a: a + 1)
        kernel = lw.define_kernel(lambda k: k.output("y", lw.f32).store(0, 1.0))
        kernel.launch(1, 1, y=x)
        result = lw.matmul(formula(x), lw.rope(held, np.array(0), table), epilogue=epilogue)
        print(result.tolist())
    """
    assert run_python(code) == "[[5.0, 5.0], [5.0, 5.0]]\n"
