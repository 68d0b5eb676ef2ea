"""What foveal served, what it declined and why, and how its results compared."""

import functools
import os
import warnings

from foveal._takeover.comparison import Comparison
from foveal._takeover.ledger import SCREENED, Ledger, OperatorStats
from foveal._takeover.settings import LEDGERS_VARIABLE

# The reasons to decline a call on which foveal has nothing to gain.
SMALL = "too small to gain"
AS_FAST = "the original is as fast"

# It counts samples, whose calls and time the other rows have too.
SAMPLES_ROW = "torchvision.datasets.ImageFolder"

_ledger = Ledger(os.environ.get(LEDGERS_VARIABLE))


class MismatchWarning(UserWarning):
    """Under verification, a result was not the original's."""

    __module__ = "foveal"


class Counter:
    """One row of `stats()`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._calls = self._slot("calls")
        self._seconds = self._slot("seconds")
        self._declined = functools.cache(self._slot_of_reason)
        self._screened = functools.cache(functools.partial(self._slot, SCREENED))

    def serve(self, seconds: float, calls: int = 1) -> None:
        values = _ledger.values
        values[self._calls] += calls
        values[self._seconds] += seconds

    def decline(self, reason: str) -> None:
        """`reason` is one of a few fixed phrases."""
        _ledger.values[self._declined(reason)] += 1

    def screen_out(self, reason: str) -> None:
        """`decline`, for a call on which foveal had nothing to gain."""
        _ledger.values[self._screened(reason)] += 1

    def record(self, comparison: Comparison, our_seconds: float, their_seconds: float) -> None:
        values = _ledger.values
        values[self._slot("verified")] += 1
        values[self._slot("verified_seconds")] += our_seconds
        values[self._slot("original_seconds")] += their_seconds
        largest = self._slot("max_difference")
        values[largest] = max(values[largest], comparison.difference)
        if comparison.problem:
            values[self._slot("mismatches")] += 1
            message = f"foveal: {self._name}: {comparison.problem}"
            warnings.warn(message, MismatchWarning, stacklevel=2)

    def _slot_of_reason(self, reason: str) -> int:
        return self._slot(SCREENED if reason in (SMALL, AS_FAST) else "declined", reason)

    def _slot(self, field: str, reason: str = "") -> int:
        return _ledger.slot((self._name, field, reason))


@functools.cache
def counter(name: str) -> Counter:
    return Counter(name)


def stats() -> dict[str, OperatorStats]:
    """Return this process's counts for each hook, since it began or since `reset_stats()`.

    "calls" and "seconds" are of the calls that foveal served. "declined" counts those that went to
    the original, and "reasons" says why. The other fields are filled in by verification.
    """
    return _ledger.stats()


def reset_stats() -> None:
    """Set every count of `stats()` to zero."""
    _ledger.reset()
