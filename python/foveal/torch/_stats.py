"""What foveal served, what it declined and why, and how its results compared."""

import functools
import os
import warnings
from typing import Any

from foveal._run import LEDGERS_VARIABLE
from foveal._run.ledger import Ledger, OperatorStats
from foveal.torch._compare import Comparison, compare_exactly
from foveal.torch._settings import settings

_ledger = Ledger(os.environ.get(LEDGERS_VARIABLE))


class MismatchWarning(UserWarning):
    """Under verification, a result was not the original's."""

    __module__ = "foveal.torch"


class Counter:
    """One operator's row of `stats()`."""

    def __init__(self, operator: str) -> None:
        self._operator = operator
        self._calls = self._slot("calls")
        self._seconds = self._slot("seconds")
        self._reasons: dict[str, int] = {}

    @property
    def verifying(self) -> bool:
        return settings.verify

    def serve(self, seconds: float, calls: int = 1) -> None:
        values = _ledger.values
        values[self._calls] += calls
        values[self._seconds] += seconds

    def decline(self, reason: str, calls: int = 1) -> None:
        """`reason` is one of a few fixed phrases."""
        try:
            slot = self._reasons[reason]
        except KeyError:
            slot = self._reasons[reason] = self._slot("declined", reason)
        _ledger.values[slot] += calls

    def compare_exactly(
        self, ours: Any, theirs: Any, our_seconds: float, their_seconds: float
    ) -> None:
        self.record(compare_exactly(ours, theirs), our_seconds, their_seconds)

    def record(self, comparison: Comparison, our_seconds: float, their_seconds: float) -> None:
        values = _ledger.values
        values[self._slot("verified")] += 1
        values[self._slot("verified_seconds")] += our_seconds
        values[self._slot("original_seconds")] += their_seconds
        largest = self._slot("max_difference")
        values[largest] = max(values[largest], comparison.difference)
        if comparison.problem:
            values[self._slot("mismatches")] += 1
            message = f"foveal: {self._operator}: {comparison.problem}"
            warnings.warn(message, MismatchWarning, stacklevel=2)

    def _slot(self, field: str, reason: str = "") -> int:
        return _ledger.slot((self._operator, field, reason))


@functools.cache
def counter(operator: str) -> Counter:
    return Counter(operator)


def stats() -> dict[str, OperatorStats]:
    """Return this process's counts for each operator, since it began or since `reset_stats()`.

    "calls" and "seconds" are of the calls that foveal served. "declined" counts those that went to
    the original, and "reasons" says why. The other fields are filled in by verification.
    """
    return _ledger.stats()


def reset_stats() -> None:
    """Set every count of `stats()` to zero."""
    _ledger.reset()
