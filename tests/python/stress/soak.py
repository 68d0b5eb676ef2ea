"""Many threads call every operator, with failures and forks in between, and memory stays flat."""

import argparse
import gc
import os
import random
import signal
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import foveal
from stress.calls import CALLS, Call, arrays_in, identical, photo
from stress.process import MIB, resident_bytes

CALLERS = 8
POOL_THREADS = 4
ROUNDS = 10
# Until then malloc's arenas and the scratch memory that is kept for reuse are still filling.
WARM_UP_ROUNDS = 3
# Large calls are the ones that keep the pool busy.
SHARES = {"small": 0.77, "large": 0.03, "failing": 0.198, "fork": 0.002}
CHILD_SECONDS = 120


class Usage(NamedTuple):
    resident_bytes: int
    python_objects: int
    references_to_inputs: int
    open_files: int


MOST_GROWTH = Usage(4 * MIB, 500, 0, 0)


class Soak:
    def __init__(self, folder):
        foveal.set_num_threads(1)
        self.small, self.large = (
            [(name, call, call()) for name in CALLS for call in [CALLS[name](scale)]]
            for scale in (0.001, 0.02)
        )
        foveal.set_num_threads(POOL_THREADS)

        whole, cut = Path(folder, "whole.jpg"), Path(folder, "cut.jpg")
        whole.write_bytes(photo((96, 96), progressive=True))
        cut.write_bytes(whole.read_bytes()[:-400])
        huge = np.broadcast_to(np.uint8(0), 2**60)
        self.failing = [
            (Call(foveal.decode_jpeg, (cut,)), foveal.DecodeError),
            (Call(foveal.probe_jpeg, (Path(folder, "none.jpg"),)), foveal.FileNotFound),
            (Call(foveal.load_batch, ([whole, whole, cut], (64, 64))), foveal.DecodeError),
            (Call(foveal.contiguous, (huge,)), foveal.OutOfMemory),
        ]
        # As many of those, which fail late, as of these, which lose their first argument.
        self.failing *= len(self.small) // len(self.failing)
        for _, call, _ in self.small:
            unfit = np.zeros((2, 2), object)
            self.failing.append((Call(call.function, (unfit, *call.arguments[1:])), foveal.Error))

    def usage(self):
        gc.collect()
        inputs = [array for _, call, _ in self.small for array in arrays_in(call.arguments)]
        return Usage(
            resident_bytes(),
            sys.getallocatedblocks(),
            sum(map(sys.getrefcount, inputs)),
            len(os.listdir("/proc/self/fd")),
        )

    def work(self, seed, steps):
        rng = random.Random(seed)
        kinds = rng.choices(list(SHARES), list(SHARES.values()), k=steps)
        for kind in kinds:
            if kind == "failing":
                expect_failure(*rng.choice(self.failing))
            elif kind == "fork":
                expect_result_in_child(*rng.choice(self.large))
            else:
                expect_result(*rng.choice(self.small if kind == "small" else self.large))
        return Counter(kinds)


def expect_result(name, call, expected):
    assert identical(call(), expected), f"{name} gave another result"


def expect_failure(call, error):
    try:
        call()
    except error:
        return
    raise AssertionError(f"{call.function} did not raise {error.__name__}")


def expect_result_in_child(name, call, expected):
    child = os.fork()
    if child == 0:
        is_right = False
        try:
            signal.alarm(CHILD_SECONDS)  # Ends a child that hangs.
            is_right = identical(call(), expected)
        finally:
            os._exit(0 if is_right else 1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == 0, f"{name} in a forked child ended with {status}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    steps = parser.parse_args().calls // (ROUNDS * CALLERS)
    warnings.filterwarnings("ignore", ".*use of fork.*", DeprecationWarning)

    done, usages = Counter(), []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(CALLERS) as callers:
        soak = Soak(folder)
        for first_seed in range(0, ROUNDS * CALLERS, CALLERS):
            seeds = range(first_seed, first_seed + CALLERS)
            done = sum(callers.map(soak.work, seeds, [steps] * CALLERS), done)
            usages.append(soak.usage())
            print(f"{done.total():>9,} calls: {usages[-1]}", flush=True)

    print(", ".join(f"{done[kind]:,} {kind}" for kind in SHARES))
    start = Usage(*map(max, *usages[:WARM_UP_ROUNDS]))
    growth = {
        field: after - before
        for field, before, after, most in zip(
            Usage._fields, start, usages[-1], MOST_GROWTH, strict=True
        )
        if after - before > most
    }
    sys.exit(f"These grew: {growth}" if growth else None)


if __name__ == "__main__":
    main()
