"""The options of `install()`, which the hooks read on each call."""

from dataclasses import dataclass

# How `foveal run` reaches each process of a program. Only the last is for users to set.
LEDGERS_VARIABLE = "FOVEAL_RUN_LEDGERS"
VERIFY_VARIABLE = "FOVEAL_RUN_VERIFY"
NO_THRESHOLDS_VARIABLE = "FOVEAL_RUN_NO_THRESHOLDS"
SKIP_VARIABLE = "FOVEAL_SKIP"


@dataclass(slots=True)
class Settings:
    verify: bool = False
    # Whether a call that the original would finish sooner is declined.
    thresholds: bool = True
    # Rows of `stats()`, and libraries, that are not hooked.
    skip: frozenset[str] = frozenset()
    # Whether the hooks serve only the threads that have invited them.
    by_invitation: bool = False


settings = Settings()


def split_names(text: str) -> frozenset[str]:
    """The names in a value of FOVEAL_SKIP."""
    return frozenset(text.replace(",", " ").split())
