"""How a result of ours compares with the original's."""

from collections.abc import Iterable
from typing import NamedTuple


class Comparison(NamedTuple):
    # The largest between two elements.
    difference: float = 0.0
    # Why the result is wrong, if it is. It follows the name of the call, as in "gave 3 for 4".
    problem: str | None = None


def worst_of(comparisons: Iterable[Comparison]) -> Comparison:
    difference, problem = 0.0, None
    for comparison in comparisons:
        difference, problem = max(difference, comparison.difference), problem or comparison.problem
    return Comparison(difference, problem)
