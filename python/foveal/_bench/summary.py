"""The geometric means of the speed-ups over each row's fastest peer."""

import statistics
from collections.abc import Collection
from typing import Any, TypedDict

_SUITE_TARGETS = {"sampling": 5.5}


class Mean(TypedDict):
    suite: str | None  # None for all of them together.
    rows: int
    speedup: float
    target: float | None


def geometric_means(rows: list[dict[str, Any]], judged_suites: Collection[str]) -> list[Mean]:
    """One for each suite and then one for all, with the first of the allocators."""
    speedups: dict[str | None, list[float]] = {}
    for row in rows:
        for peer in row.get("peers", ()):
            if row["allocator"] == rows[0]["allocator"] and peer["name"] == row["fastest_peer"]:
                speedups.setdefault(row["suite"], []).append(peer["speedup"])
    if len(speedups) > 1:
        speedups[None] = [speedup for suite in speedups.values() for speedup in suite]
    return [
        Mean(
            suite=suite,
            rows=len(ratios),
            speedup=statistics.geometric_mean(ratios),
            target=_SUITE_TARGETS.get(suite) if suite and suite in judged_suites else None,
        )
        for suite, ratios in speedups.items()
    ]
