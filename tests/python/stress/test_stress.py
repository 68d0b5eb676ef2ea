import json
import platform
from pathlib import Path

import pytest

from foveal import _core
from support.process import run_python

pytest.importorskip("matplotlib")

from stress.calls import CALLS, photo

needs_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs Linux's glibc")


def test_every_operator_has_a_call():
    assert {name.split()[0] for name in CALLS} == {op["name"] for op in _core.operators()}


@needs_glibc
def test_every_operator_reports_a_lack_of_memory():
    # With these, every thread's larger blocks need address space of their own.
    malloc = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "8192", "MALLOC_TOP_PAD_": "0"}
    code = "import runpy; runpy.run_module('stress.starve', None, '__main__', True)"
    process = run_python(
        code, env=malloc | {"OPENBLAS_NUM_THREADS": "1"}, cwd=Path(__file__).parents[1]
    )
    assert process.stderr == ""
    never_refused = {name.split()[0] for name, n in json.loads(process.stdout).items() if n == 0}
    # These need next to nothing.
    assert never_refused <= {"probe_jpeg", "probe_image", "affine_grid_backward"}


@pytest.mark.parametrize("options", [[], ["--check"]], ids=["headers", "check"])
def test_ctrl_c_stops_a_scan(options, tmp_path):
    files = 3000
    (tmp_path / "0.jpg").write_bytes(photo((16, 16)))
    for index in range(1, files):
        (tmp_path / f"{index}.jpg").hardlink_to(tmp_path / "0.jpg")
    code = f"""
        import atexit, itertools, os, signal
        from foveal._cli import main, scan

        inspect, started = scan.inspect, itertools.count()

        def counted(*arguments, **options):
            if next(started) == 10:
                os.kill(os.getpid(), signal.SIGINT)
            return inspect(*arguments, **options)

        scan.inspect = counted
        signal.signal(signal.SIGINT, signal.default_int_handler)
        atexit.register(lambda: print(next(started)))
        main(["scan", ".", "--threads", "2", *{options}])
    """
    process = run_python(code, cwd=tmp_path, check=False)
    assert (process.returncode, process.stderr.strip()) == (1, "Aborted!")
    # Only what was already handed to the threads may still be read.
    assert 10 < int(process.stdout) < (30 if options else files // 2)


def test_a_fork_waits_for_another_threads_matrix_product():
    code = """
        import os, signal, threading
        import numpy as np
        import foveal

        signal.alarm(60)  # Ends a hang.
        x, weight = np.ones((1, 64, 32, 32), "f"), np.ones((64, 64, 3, 3), "f")
        offset, stop = np.zeros((1, 18, 30, 30), "f"), threading.Event()

        def convolve():
            while not stop.is_set():
                foveal.deform_conv2d(x, offset, weight)

        thread = threading.Thread(target=convolve, daemon=True)
        thread.start()
        for _ in range(40):
            if (child := os.fork()) == 0:
                signal.alarm(60)  # A child inherits none.
                os._exit(int(foveal.deform_conv2d(x, offset, weight).min() != 576))
            assert os.waitpid(child, 0)[1] == 0
        stop.set()
        thread.join()
    """
    run_python(code, env={"OPENBLAS_NUM_THREADS": "2"})


def test_a_fork_gets_its_turn_among_products_that_overlap():
    run_python("""
        import os, signal, threading, time
        from foveal import _blas

        signal.alarm(60)  # Ends a hang.
        started = threading.Semaphore(0)

        def multiply(seconds):
            while True:
                with _blas._holding_off_forks():
                    started.release()
                    time.sleep(seconds)

        for index in range(16):
            threading.Thread(target=multiply, args=[0.02 + index / 997], daemon=True).start()
        for _ in range(16):
            started.acquire()
        if os.fork() == 0:
            with _blas._holding_off_forks():
                os._exit(0)
        assert os.wait()[1] == 0
    """)
