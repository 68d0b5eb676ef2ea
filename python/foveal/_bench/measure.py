"""Times one case."""

import gc
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import numpy as np

from foveal._bench.workload import Case, Within

# A sample repeats a short call for this long, so that the clock's own cost does not count.
_SAMPLE_SECONDS = 0.01
# Calls so slow that all the rounds would take longer than this get fewer of them.
_CASE_SECONDS = 3.0
_MIN_ROUNDS = 3


class PeerResult(TypedDict):
    name: str
    seconds: float
    speedup: float
    agrees: bool | None


class TargetResult(TypedDict):
    against: str
    target: float
    speedup: float
    met: bool


class Measurement(TypedDict):
    seconds: float
    times_memory_floor: float | None
    peers: list[PeerResult]
    # Of the peers that do the same work, so never a yardstick.
    fastest_peer: str | None
    targets: list[TargetResult]


def measure(case: Case, rounds: int) -> Measurement:
    """Compare the results, then time foveal and the peers in turn and take the medians."""
    ours = case.call()
    agreement = [None if p.agrees is None else bool(p.agrees(ours, p.call())) for p in case.peers]
    del ours
    calls = [case.call, *(peer.call for peer in case.peers)]
    if case.moved_bytes is not None:
        calls.append(memcpy_moving(case.moved_bytes))
    seconds, *others = median_seconds(calls, rounds)
    peers = [
        PeerResult(name=peer.name, seconds=theirs, speedup=theirs / seconds, agrees=agrees)
        for peer, theirs, agrees in zip(case.peers, others, agreement, strict=False)
    ]
    rivals = [peer for peer in peers if peer["agrees"] is not None]
    return Measurement(
        seconds=seconds,
        times_memory_floor=None if case.moved_bytes is None else seconds / others[-1],
        peers=peers,
        fastest_peer=_fastest(rivals)["name"] if rivals else None,
        targets=_judge(case, peers),
    )


def _wall_seconds_per_call(call: Callable[[], Any], repeats: int) -> float:
    if isinstance(call, Within):
        with call.context():
            call.call()  # A hook's first call runs its self-check.
            return _wall_seconds_per_call(call.call, repeats)
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def median_seconds(
    calls: Sequence[Callable[[], Any]],
    rounds: int,
    seconds_per_call: Callable[[Callable[[], Any], int], float] = _wall_seconds_per_call,
) -> list[float]:
    """Each call's median time. The calls take turns, so that a slow spell hits them all."""
    gc.disable()
    try:
        first = [seconds_per_call(call, 1) for call in calls]
        warm = [
            seconds_per_call(call, 2) if seconds < _SAMPLE_SECONDS else seconds
            for call, seconds in zip(calls, first, strict=True)
        ]
        repeats = [max(1, round(_SAMPLE_SECONDS / max(seconds, 1e-7))) for seconds in warm]
        rounds = min(rounds, max(_MIN_ROUNDS, int(_CASE_SECONDS / sum(warm))))
        samples = [list(map(seconds_per_call, calls, repeats)) for _ in range(rounds)]
    finally:
        gc.enable()
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def memcpy_moving(moved_bytes: int) -> Callable[[], None]:
    source, target = np.ones((2, moved_bytes // 2), np.uint8)
    return lambda: np.copyto(target, source)


def _fastest(peers: list[PeerResult]) -> PeerResult:
    return min(peers, key=lambda peer: peer["seconds"])


def _judge(case: Case, peers: list[PeerResult]) -> list[TargetResult]:
    results = []
    for target in case.targets:
        rivals = [peer for peer in peers if peer["name"] in target.against]
        if rivals:
            fastest = _fastest(rivals)
            results.append(
                TargetResult(
                    against=fastest["name"],
                    target=target.speedup,
                    speedup=fastest["speedup"],
                    met=fastest["speedup"] >= target.speedup,
                )
            )
    return results
