"""Measures each operator's time and peak memory at the benchmark's size and at ten times it."""

import argparse
import sys
from dataclasses import dataclass

import foveal
from foveal._bench.measure import median_seconds, memcpy_moving
from stress.calls import CALLS, arrays_in
from stress.process import MIB, in_child, keep_freed_pages, with_peak_bytes

SCALE = 10
# The larger size falls out of the caches. Work of order n^1.5 would still exceed this.
MOST_TIME_GROWTH = 2.5 * SCALE
# A memcpy slows down by more than that, so a call which keeps up with one is as linear as can be.
MOST_TIMES_MEMCPY = 1.5
MOST_MEMORY_GROWTH = 1.2 * SCALE
# Resident memory comes in huge pages.
MEMORY_GRAIN = 2 * MIB
ROUNDS = 3
# Another program can slow one of the two measurements down, so a row may be measured again.
ATTEMPTS = 2


@dataclass(frozen=True)
class Cost:
    seconds: float
    memcpy_seconds: float  # For as many bytes as the inputs and results have.
    peak: int  # The bytes that the call adds to its inputs.
    scratch: int  # Those of them that are not its results.
    scratch_bound: int


def measure(name, scale):
    foveal.set_num_threads(1)
    call = CALLS[name](scale)
    result, peak = with_peak_bytes(call)
    inputs, outputs = (sum(a.nbytes for a in arrays_in(x)) for x in (call.arguments, result))
    del result
    keep_freed_pages()
    call()
    [seconds] = median_seconds([call], ROUNDS)
    [memcpy_seconds] = median_seconds([memcpy_moving(inputs + outputs)], ROUNDS)
    bound = (call.scratch_bytes or 4 * (inputs + outputs)) + MIB
    return Cost(seconds, memcpy_seconds, max(peak, 0), max(peak - outputs, 0), bound)


def faults(small, large):
    if large.seconds > max(
        MOST_TIME_GROWTH * small.seconds, MOST_TIMES_MEMCPY * large.memcpy_seconds
    ):
        yield "time"
    if large.peak > MOST_MEMORY_GROWTH * (small.peak + MEMORY_GRAIN):
        yield "memory"
    if any(cost.scratch > cost.scratch_bound for cost in (small, large)):
        yield "scratch"


def measure_both(name):
    for _ in range(ATTEMPTS):
        costs = in_child(measure, name, 1), in_child(measure, name, SCALE)
        if "time" not in faults(*costs):
            break
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="keep the names that hold one")
    patterns = parser.parse_args().patterns
    names = [name for name in CALLS if any(pattern in name for pattern in patterns)]
    if not names:
        parser.error(f"no workload matches; there are: {'; '.join(CALLS)}")

    print(
        "| Workload | ms | At 10x | Growth | memcpy | Peak MiB | At 10x | Scratch, of its bound |"
    )
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |")
    failures = []
    for name in names:
        costs = small, large = measure_both(name)
        cells = [
            name,
            *(f"{float(f'{cost.seconds * 1e3:.3g}'):,g}" for cost in costs),
            f"{large.seconds / small.seconds:.1f}x",
            f"{large.memcpy_seconds / small.memcpy_seconds:.1f}x",
            *(f"{cost.peak / MIB:,.1f}" for cost in costs),
            f"{max(cost.scratch / cost.scratch_bound for cost in costs):.0%}",
        ]
        print("|", " | ".join(cells), "|", flush=True)
        failures += [f"{name}: too much {fault}" for fault in faults(small, large)]
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
